//! Bitcode that LLVM never writes, put together record by record.

use hotlink_ir::{Result, Types};

use crate::samples::{decode_all, open};

/// Each record is its code and then its fields.
type Records<'a> = &'a [&'a [u64]];

const ENTRY_WIDTH: u32 = 4;

#[derive(Default)]
struct Writer(Vec<bool>);

impl Writer {
    fn fixed(&mut self, value: u64, width: u32) -> &mut Self {
        self.0.extend((0..width).map(|bit| value >> bit & 1 == 1));
        self
    }

    fn vbr(&mut self, value: u64, width: u32) -> &mut Self {
        let rest = value >> (width - 1);
        self.fixed(value, width - 1).fixed((rest != 0).into(), 1);
        if rest == 0 { self } else { self.vbr(rest, width) }
    }

    fn align(&mut self) -> &mut Self {
        self.0.resize(self.0.len().next_multiple_of(32), false);
        self
    }

    fn records(&mut self, records: Records<'_>) -> &mut Self {
        for record in records {
            self.fixed(3, ENTRY_WIDTH).vbr(record[0], 6).vbr(record.len() as u64 - 1, 6);
            record[1..].iter().for_each(|&field| _ = self.vbr(field, 6));
        }
        self
    }

    fn block(&mut self, outer_width: u32, id: u64, contents: &mut Self) -> &mut Self {
        let contents = &contents.fixed(0, ENTRY_WIDTH).align().0;
        self.fixed(1, outer_width).vbr(id, 8).vbr(ENTRY_WIDTH.into(), 4).align().fixed(contents.len() as u64 / 32, 32);
        self.0.extend(contents);
        self
    }
}

/// Decodes `i64 ()`, unnamed and with no table of offsets. Its value is 0, so its constants start at 1.
fn decode(constants: Records<'_>, body: Records<'_>) -> Result<()> {
    let of = |records: Records<'_>| std::mem::take(Writer::default().records(records));
    let mut module = of(&[&[1, 2]]);
    module
        .block(ENTRY_WIDTH, 17, &mut of(&[&[7, 64], &[21, 0, 0], &[11, 1, 2]]))
        .records(&[&[8, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0]])
        .block(ENTRY_WIDTH, 11, of(&[&[1, 0]]).records(constants))
        .block(ENTRY_WIDTH, 12, &mut of(body));
    let name: Vec<u64> = b"\x01LLVM22.1.0".map(u64::from).into();
    let mut file = Writer::default();
    file.fixed(0xdec0_4342, 32).block(2, 13, &mut of(&[&name])).block(2, 8, &mut module).block(2, 23, &mut of(&[]));

    let bytes = file.0.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit)));
    let types = Types::default();
    decode_all(&open(bytes.collect(), &types)?, &types)
}

const ONE_BLOCK: &[u64] = &[1, 1];
const RETURN_LAST: &[u64] = &[10, 1];
const SEVEN: &[u64] = &[4, 14];

#[test]
fn bodies_are_found_without_a_table_of_offsets() {
    decode(&[SEVEN], &[ONE_BLOCK, RETURN_LAST]).unwrap();
}

#[test]
fn a_long_chain_of_constants_reaches_the_verifier() {
    let sums: Vec<[u64; 4]> = (1..50_000).map(|previous| [10, 0, previous, 1]).collect();
    let constants: Vec<&[u64]> = [SEVEN].into_iter().chain(sums.iter().map(|sum| &sum[..])).collect();
    let message = decode(&constants, &[ONE_BLOCK, RETURN_LAST]).unwrap_err().to_string();
    assert!(message.contains("a constant is nested too deeply"), "{message}");
}

#[test]
fn each_fault_is_named() {
    let far_ahead = u64::from(u32::MAX / 2) + 9;
    let cases: &[(Records<'_>, Records<'_>, &str)] = &[
        (&[&[10, 0, 2, 2], &[10, 0, 1, 1]], &[ONE_BLOCK, RETURN_LAST], "a constant is made of itself"),
        (&[&[10, 0, 9, 9]], &[ONE_BLOCK, RETURN_LAST], "an operand does not exist"),
        (&[&[1, 2], &[2]], &[ONE_BLOCK, RETURN_LAST], "a type holds itself"),
        (&[&[21, 1, 0, 5]], &[ONE_BLOCK, RETURN_LAST], "`blockaddress` names a block that does not exist"),
        (&[&[99]], &[ONE_BLOCK, RETURN_LAST], "unknown kind of constant, number 99"),
        (&[SEVEN], &[ONE_BLOCK, &[99]], "unknown instruction, number 99"),
        (&[SEVEN], &[&[1, 1 << 31], RETURN_LAST], "an impossible number of blocks"),
        (&[SEVEN], &[&[1, 2], RETURN_LAST], "ends before its last block"),
        (&[SEVEN], &[ONE_BLOCK, RETURN_LAST, RETURN_LAST], "an instruction is in no block"),
        (&[SEVEN], &[ONE_BLOCK, &[11, 1]], "names a block that does not exist"),
        (&[SEVEN], &[ONE_BLOCK, &[10, 0, 0]], "used but never defined"),
        (&[SEVEN], &[ONE_BLOCK, &[16, 0, 9, 0], RETURN_LAST], "an operand does not exist"),
        (&[SEVEN], &[ONE_BLOCK, &[10, far_ahead, 0]], "an operand is out of range"),
        (&[SEVEN], &[ONE_BLOCK, &[3, 0, 0, 0, 11], RETURN_LAST], "defined as itself"),
    ];
    for &(constants, body, expected) in cases {
        let message = decode(constants, body).unwrap_err().to_string();
        assert!(message.contains(expected), "expected \"{expected}\", got \"{message}\"");
    }
}
