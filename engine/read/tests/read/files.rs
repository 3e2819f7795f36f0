//! Telling files apart: objects, archives, and what is neither.

use hotlink_ir::Types;
use hotlink_read::{Archive, Input};

use crate::samples::{decode_all, open, path, refusal, sample};

#[test]
fn what_cannot_be_run_says_what_it_is() {
    let cases = [
        (Vec::new(), "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0".to_vec(), "not LLVM bitcode"),
        (sample("native.o")[..100].to_vec(), "truncated"),
        (std::fs::read("/bin/sh").unwrap(), "native executable"),
        (sample("riscv.bc"), "the target riscv64-unknown-linux-gnu"),
        (sample("thin.a"), "thin archive"),
        (pack(&["lines.bc"])[..500].to_vec(), "truncated"),
    ];
    for (bytes, expected) in cases {
        let message = refusal(bytes);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn embedded_bitcode_is_found() {
    let types = Types::default();
    let module = open(sample("fat.o"), &types).unwrap();
    assert!(module.find(b"twice").is_some());
    decode_all(&module, &types).unwrap();
}

/// An archive of samples, with no symbol table.
fn pack(names: &[&str]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for name in names {
        let bytes = sample(name);
        archive.extend(
            format!("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", format!("{name}/"), 0, 0, 0, 644, bytes.len()).bytes(),
        );
        archive.extend(bytes);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    archive
}

/// Checks an archive that holds `lines.bc` and `native.o`.
pub(crate) fn check_archive(input: Input, types: &Types) {
    let Input::Archive(archive) = input else { panic!("not an archive") };
    let (bitcode, native) = (definer(&archive, "twice"), definer(&archive, "_Z11count_sidesv"));
    assert!(archive.member_name(bitcode).ends_with("lines.bc") && archive.member_name(native).ends_with("native.o"));
    let Ok(Input::Module(module)) = archive.open(bitcode, types) else { panic!("not a module") };
    decode_all(&module, types).unwrap();
    assert!(matches!(archive.open(native, types), Ok(Input::Native(_))));
}

fn definer(archive: &Archive, symbol: &str) -> usize {
    archive.symbols().find(|&(name, _)| name == symbol.as_bytes()).unwrap().1
}

#[test]
fn an_archive_without_a_table_is_indexed_by_its_members() {
    let types = Types::default();
    check_archive(hotlink_read::open(pack(&["lines.c", "native.o", "lines.bc"]).into(), &types).unwrap(), &types);
}

#[test]
fn a_thin_archive_finds_its_members_beside_it() {
    let types = Types::default();
    check_archive(hotlink_read::open_at(sample("thin.a").into(), &path("thin.a"), &types).unwrap(), &types);
}
