//! Bitcode must mean what its text means, and what cannot be read must say why.

use hotlink_ir::{Block, ErrorKind, Op, Summary, Types};

use crate::samples::{assert_same, decode_all, open, refusal, sample};

#[test]
fn bitcode_reads_as_its_source_does() {
    for name in ["instructions", "llvm14"] {
        assert_same(name, sample(&format!("{name}.bc")), sample(&format!("{name}.ll")));
    }
}

#[test]
fn an_unsupported_construct_fails_only_its_function() {
    let types = Types::default();
    let module = open(sample("unsupported.bc"), &types).unwrap();
    for (id, _) in module.globals.iter().filter(|(_, global)| global.name.len > 3 && global.defined) {
        let name = module.display_name(id);
        match module.function(&types, id) {
            Ok(_) => assert_eq!(name, "fine"),
            Err(error) => {
                assert!(error.kind() == ErrorKind::Unsupported && error.message().contains(&*name), "{error}")
            }
        }
    }
}

#[test]
fn instructions_keep_their_lines() {
    let types = Types::default();
    let module = open(sample("lines.bc"), &types).unwrap();
    let body = module.function(&types, module.find(b"twice").unwrap()).unwrap().body;
    let line_of = |wanted: fn(&Op) -> bool| {
        body[Block::ENTRY].iter().map(|&value| body[value]).find(|node| wanted(&node.op)).unwrap().line
    };
    assert_eq!(line_of(|op| matches!(op, Op::Alloca { .. })), 0);
    assert_eq!(line_of(|op| matches!(op, Op::Binary(..))), 2);
    assert_eq!(line_of(|op| matches!(op, Op::Ret(_))), 3);
}

#[test]
fn a_wrapper_header_is_looked_through() {
    let bitcode = sample("instructions.bc");
    let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 7].map(u32::to_le_bytes).concat();
    assert_same("wrapped", [&header, &bitcode[..], b"padding"].concat(), bitcode);
}

#[test]
fn a_split_unit_is_one_module() {
    let types = Types::default();
    let module = open(sample("split.bc"), &types).unwrap();
    for name in ["_ZTV5Shape", "_ZN5Shape5sidesEv", "_Z11count_sidesv"] {
        let entries = module.globals.iter().filter(|&(id, _)| module.name(id) == name.as_bytes());
        assert_eq!(entries.map(|(_, global)| global.defined).collect::<Vec<_>>(), [true], "{name}");
    }
    decode_all(&module, &types).unwrap();
}

#[test]
fn thin_summaries_agree_with_the_bodies() {
    let types = Types::default();
    let module = open(sample("split.bc"), &types).unwrap();
    for name in ["_ZN5Shape5sidesEv", "_Z11count_sidesv"] {
        let id = module.find(name.as_bytes()).unwrap();
        let (stated, actual) =
            (module.contents.summary(id).unwrap(), Summary::of(&module.function(&types, id).unwrap()));
        assert_eq!((&stated.callees, &stated.references), (&actual.callees, &actual.references), "{name}");
        assert!((actual.instructions..actual.instructions + 4).contains(&stated.instructions), "{name}");
    }
    let plain = open(sample("lines.bc"), &types).unwrap();
    assert!(plain.globals.keys().all(|id| plain.contents.summary(id).is_none()));
}

#[test]
fn files_end_to_end_are_one_module_unless_they_clash() {
    let types = Types::default();
    let module = open([sample("lines.bc"), sample("instructions.bc")].concat(), &types).unwrap();
    assert!(module.find(b"twice").is_some() && module.find(b"control").is_some());
    decode_all(&module, &types).unwrap();
    assert!(refusal(sample("lines.bc").repeat(2)).contains("both define `twice`"));
    assert!(refusal([sample("lines.bc"), sample("llvm14.bc")].concat()).contains("different targets"));
}

/// `bitcode` as if another major version had written it. The digits are 6-bit characters at a fixed place.
fn with_version(mut bitcode: Vec<u8>, version: u32) -> Vec<u8> {
    let character = |digit: u32| 52 + digit;
    let digits = |version| u128::from(character(version / 10) | character(version % 10) << 6);
    let start = u128::from_le_bytes(bitcode[12..28].try_into().unwrap());
    let shift = (0..116).find(|shift| start >> shift & 0xfff == digits(22)).unwrap();
    bitcode[12..28].copy_from_slice(&(start & !(0xfff << shift) | digits(version) << shift).to_le_bytes());
    bitcode
}

#[test]
fn an_older_producer_is_named() {
    let message = refusal(with_version(sample("instructions.bc"), 13));
    assert!(message.contains("too old") && message.contains("LLVM13."), "{message}");
}

#[test]
fn a_newer_producer_is_named_only_if_something_is_unknown() {
    let newer = with_version(sample("instructions.bc"), 23);
    assert_same("newer", newer.clone(), sample("instructions.bc"));

    let types = Types::default();
    let mut unknown = (100..newer.len()).filter_map(|position| {
        let mut changed = newer.clone();
        changed[position] ^= 0x10;
        let module = open(changed, &types).ok()?;
        module.function(&types, module.find(b"integer")?).err().filter(|error| error.message().contains("an unknown"))
    });
    let error = unknown.next().unwrap();
    assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("written by LLVM23."), "{error}");
}

#[test]
fn every_truncation_is_reported_at_open() {
    let bitcode = sample("split.bc");
    for length in 3..bitcode.len() {
        assert_eq!(refusal(bitcode[..length].to_vec()), "the bitcode is truncated", "at {length}");
    }
}

/// Set `HOTLINK_DAMAGE_ROUNDS` for a longer run.
#[test]
fn damage_never_panics() {
    let rounds = std::env::var("HOTLINK_DAMAGE_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap());
    let originals = ["instructions.bc", "llvm14.bc", "split.bc", "lines.bc", "fat.o", "thin.a"].map(sample);
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = originals[random.usize(..10) % originals.len()].clone();
        for _ in 0..random.usize(1..4) {
            let position = random.usize(..bytes.len());
            bytes[position] ^= if random.bool() { 1 << random.u8(..8) } else { random.u8(..) };
        }
        let survived = std::panic::catch_unwind(|| {
            let types = Types::default();
            open(bytes, &types).and_then(|module| decode_all(&module, &types)).ok();
        });
        assert!(survived.is_ok(), "seed {seed}");
    }
}

#[test]
fn threads_share_a_module() {
    let types = Types::default();
    let module = open(sample("instructions.bc"), &types).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| decode_all(&module, &types).unwrap());
        }
    });
}
