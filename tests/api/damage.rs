//! The properties that the fuzz targets check, on seeded damage. Set `HOTLINK_DAMAGE_ROUNDS` for a longer run.

#[path = "../../fuzz/properties.rs"]
#[expect(unreachable_pub, reason = "it is also a library")]
mod properties;

use fastrand::Rng;

macro_rules! samples {
    ($($name:literal),*) => { &[$(include_bytes!(concat!("../../engine/", $name)).as_slice()),*] };
}

/// Requires that each original is accepted, that the property holds of damaged ones, and that some of those get through.
fn check(property: fn(&[u8]) -> bool, originals: &[&[u8]], damage: fn(&mut Vec<u8>, &mut Rng), rounds: u64) {
    assert!(originals.iter().all(|original| property(original)));
    let rounds = std::env::var("HOTLINK_DAMAGE_ROUNDS").map_or(rounds, |rounds| rounds.parse().unwrap());
    let accepts = |&seed: &u64| {
        let mut random = Rng::with_seed(seed);
        let mut input = random.choice(originals).unwrap().to_vec();
        (0..random.usize(1..3)).for_each(|_| damage(&mut input, &mut random));
        std::panic::catch_unwind(|| property(&input)).unwrap_or_else(|_| panic!("it fails with the seed {seed}"))
    };
    assert_ne!((0..rounds).filter(accepts).count(), 0);
}

#[expect(clippy::ptr_arg, reason = "other damage changes the length")]
fn change_a_byte(bytes: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..bytes.len());
    bytes[at] = [bytes[at] ^ 1 << random.u8(..8), random.u8(..32), random.u8(..)][random.usize(..3)];
}

/// Puts in place of a word another that starts alike, which often gets past the parser.
fn change_a_word(text: &mut Vec<u8>, random: &mut Rng) {
    let mut words: Vec<&[u8]> = text.chunk_by(|a, b| [a, b].iter().all(|byte| !b" ,()\n".contains(byte))).collect();
    let at = std::iter::repeat_with(|| random.usize(..words.len())).find(|&at| words[at].len() > 1).unwrap();
    let alike: Vec<&[u8]> = words.iter().copied().filter(|word| word[0] == words[at][0]).collect();
    words[at] = random.choice(alike).unwrap();
    *text = words.concat();
}

const BITCODE: &[&[u8]] = samples!("read/tests/read/samples/lines.bc", "read/tests/read/samples/described_rust.bc");
const OBJECTS: &[&[u8]] = samples!("read/tests/read/samples/native.o", "read/tests/read/samples/fat.o");

#[test]
fn bitcode() {
    check(properties::bitcode, BITCODE, change_a_byte, 100);
}

#[test]
fn text() {
    let programs = samples!("cli/tests/programs/hello.ll", "cli/tests/programs/relative_tables.ll");
    check(properties::text, programs, change_a_word, 60);
}

#[test]
fn objects() {
    check(properties::object, OBJECTS, change_a_byte, 200);
}

#[test]
fn archives() {
    let member = |bytes: &[u8]| {
        let header = format!("{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", "member.o/", 0, 0, 0, 644, bytes.len());
        [header.as_bytes(), bytes].concat()
    };
    let archive = [b"!<arch>\n".to_vec(), member(OBJECTS[0]), member(BITCODE[0])].concat();
    check(properties::archive, &[&archive], change_a_byte, 100);
}

#[test]
fn type_blobs() {
    check(properties::type_blob, samples!("debuginfo/tests/debuginfo/shapes-1.types"), change_a_byte, 1000);
}

#[test]
fn cache_entries() {
    let add_an_edit = |edits: &mut Vec<u8>, random: &mut Rng| edits.extend([(); 3].map(|()| random.u8(..)));
    check(properties::cache_entry, &[&[]], add_an_edit, 200);
}
