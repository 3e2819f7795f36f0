//! The stored format.

use hotlink_debuginfo::{Blob, Kind, Member, MemberKind, Type, TypesBuilder, Value};
use hotlink_ir::ErrorKind;

use crate::shapes::shapes;

/// Written by the first release. It must always be read, so never rewrite it: add one for each new format.
const SAMPLE: &[u8] = include_bytes!("shapes-1.types");
const HEADER_SIZE: usize = 16;

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[HEADER_SIZE..]);
    bytes[8..HEADER_SIZE].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

#[test]
fn the_sample_is_what_the_builder_writes() {
    let built = shapes().types.finish().unwrap();
    assert_eq!(built.to_bytes(), SAMPLE);
    let read = Blob::from_bytes(SAMPLE).unwrap();
    assert_eq!(read.to_bytes(), SAMPLE);
    assert_eq!(read.get(shapes().square).unwrap().members[2].name, "sides");
    assert_eq!(read.symbols(), ["origin"]);
}

#[test]
fn extreme_values_survive() {
    let values = [Value::Signed(i128::MIN), Value::Signed(i128::MAX), Value::Signed(-1), Value::Unsigned(u128::MAX)];
    let members = values.map(|value| Member { value, ..Member::new(MemberKind::Enumerator, "é", None) }).into();
    let (ty, mut types) = (Type { members, size_bits: u64::MAX, ..Type::new(Kind::Enum, "E") }, TypesBuilder::new());
    let id = types.add(&ty);
    assert_eq!(Blob::from_bytes(&types.finish().unwrap().to_bytes()).unwrap().get(id), Some(ty));
}

#[test]
fn each_fault_is_named() {
    let message = |bytes: &[u8]| Blob::from_bytes(bytes).unwrap_err().message().to_owned();
    let body = |body: &[u8]| message(&with_checksum([&SAMPLE[..HEADER_SIZE], body].concat()));
    assert_eq!(message(b"BC\xc0\xde"), "this is not a blob of types");
    assert_eq!(message(&SAMPLE[..100]), "the blob of types is damaged: its checksum is wrong");
    assert_eq!(message(b"HLTY\x02\0\0\0"), "the blob of types has format 2, and this Hotlink reads up to 1");
    assert_eq!(Blob::from_bytes(b"HLTY\x02\0\0\0").unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(
        body(b"\0\x01\x03\x03\x02\x07"),
        "the blob of types is damaged: type 1 refers to type 7, but there are only 1"
    );
    assert_eq!(body(b"\0\xff\xff\xff\xff\xff\xff\x7f"), "the blob of types is damaged: it is cut short");
    assert_eq!(body(b"\x01\xff\xff\xff\xff\x0f"), "the blob of types is damaged: it is cut short");
    (0..SAMPLE.len()).for_each(|length| _ = message(&SAMPLE[..length]));
}
