//! Finds where x86-64 instructions and their fields lie, without knowing what they do.

use std::ops::Range;

const MAX_LEN: usize = 15;

pub(super) const REX_W: u8 = 8;
pub(super) const REX_R: u8 = 4;
pub(super) const REX_X: u8 = 2;
pub(super) const REX_B: u8 = 1;

/// The layout of one instruction. Positions count from the start of the section.
#[derive(Clone, Debug, Default)]
pub(super) struct Instruction {
    pub(super) start: usize,
    /// Where the legacy prefixes end.
    pub(super) prefixes_end: usize,
    /// The low bits of a REX prefix, or what a VEX or EVEX prefix says instead.
    pub(super) rex: u8,
    /// The further register that a VEX or EVEX prefix names.
    pub(super) vvvv: Option<u8>,
    /// 0 for one-byte opcodes, and 1, 2 and 3 for those after `0f`, `0f 38` and `0f 3a`.
    pub(super) map: u8,
    pub(super) opcode: u8,
    /// The position and the value of the ModRM byte.
    pub(super) modrm: Option<(usize, u8)>,
    pub(super) displacement: Range<usize>,
    /// It ends the instruction.
    pub(super) immediate: Range<usize>,
}

impl Instruction {
    pub(super) fn end(&self) -> usize {
        self.immediate.end
    }

    /// The `reg` field: a register's low bits, or more of the opcode.
    pub(super) fn reg(&self) -> u8 {
        self.modrm.map_or(0, |(_, modrm)| modrm >> 3 & 7)
    }

    fn read(code: &[u8], start: usize) -> Option<Self> {
        let is_prefix = |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
        let prefixes_end = start + code.get(start..)?.iter().take(MAX_LEN).take_while(is_prefix).count();
        let mut it = Self { start, prefixes_end, ..Self::default() };
        let mut next = prefixes_end + it.read_opcode(code.get(prefixes_end..)?)?;
        let mut displacement = 0;
        if it.has_modrm() {
            let modrm = *code.get(next)?;
            it.modrm = Some((next, modrm));
            next += 1 + usize::from(modrm < 0xc0 && modrm & 7 == 4);
            // The low bits of either a ModRM byte or a SIB byte name the base.
            displacement = match (modrm >> 6, code.get(next - 1)? & 7) {
                (0, 5) | (2, _) => 4,
                (1, _) => 1,
                _ => 0,
            };
        }
        it.displacement = next..next + displacement;
        it.immediate = it.displacement.end..it.displacement.end + it.immediate_len(&code[start..prefixes_end]);
        (it.end() <= code.len()).then_some(it)
    }

    /// Reads what follows the legacy prefixes up to the opcode's last byte, and gives its length.
    fn read_opcode(&mut self, bytes: &[u8]) -> Option<usize> {
        let len = match *bytes {
            [0xc5, payload, ..] => {
                (self.rex, self.vvvv, self.map) = (!payload >> 5 & REX_R, Some(!payload >> 3 & 15), 1);
                2
            }
            [escape @ (0xc4 | 0x62), first, second, ..] => {
                (self.rex, self.vvvv, self.map) =
                    (!first >> 5 | second >> 4 & REX_W, Some(!second >> 3 & 15), first & 7);
                if escape == 0xc4 { 3 } else { 4 }
            }
            [first, ..] => {
                let rex_len = usize::from(first & 0xf0 == 0x40);
                self.rex = if rex_len == 1 { first & 15 } else { 0 };
                self.map = match bytes[rex_len..] {
                    [0x0f, 0x38, ..] => 2,
                    [0x0f, 0x3a, ..] => 3,
                    [0x0f, ..] => 1,
                    _ => 0,
                };
                rex_len + usize::from(self.map.min(2))
            }
            [] => return None,
        };
        self.opcode = *bytes.get(len)?;
        Some(len + 1)
    }

    fn has_modrm(&self) -> bool {
        match (self.map, self.opcode) {
            (0, opcode @ ..0x40) => opcode & 7 < 4,
            (0, 0x63 | 0x69 | 0x6b | 0x80..=0x8f | 0xc0 | 0xc1 | 0xc6 | 0xc7 | 0xd0..=0xd3 | 0xd8..=0xdf) => true,
            (0, opcode) => matches!(opcode, 0xf6 | 0xf7 | 0xfe | 0xff),
            (1, 0x05..=0x0b | 0x0e | 0x30..=0x37 | 0x77 | 0x80..=0x8f | 0xa0..=0xa2 | 0xa8..=0xaa | 0xc8..=0xcf) => {
                false
            }
            _ => true,
        }
    }

    fn immediate_len(&self, prefixes: &[u8]) -> usize {
        let is_wide = self.rex & REX_W != 0;
        let word = if prefixes.contains(&0x66) && !is_wide { 2 } else { 4 };
        match (self.map, self.opcode) {
            (0, opcode @ ..0x40) if opcode & 7 == 4 => 1,
            (0, opcode @ ..0x40) if opcode & 7 == 5 => word,
            (0, 0x6a | 0x6b | 0x70..=0x80 | 0x83 | 0xa8 | 0xb0..=0xb7 | 0xc0 | 0xc1 | 0xc6 | 0xcd) => 1,
            (0, 0xe0..=0xe7 | 0xeb) | (1, 0x0f | 0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6) | (3, _) => 1,
            (0, 0xc2 | 0xca) => 2,
            (0, 0xc8) => 3,
            (0, 0xe8 | 0xe9) | (1, 0x80..=0x8f) => 4,
            (0, 0xa0..=0xa3) if prefixes.contains(&0x67) => 4,
            (0, 0xa0..=0xa3) => 8,
            (0, 0xb8..=0xbf) if is_wide => 8,
            (0, 0x68 | 0x69 | 0x81 | 0xa9 | 0xb8..=0xbf | 0xc7) => word,
            (0, 0xf6) if self.reg() < 2 => 1,
            (0, 0xf7) if self.reg() < 2 => word,
            _ => 0,
        }
    }
}

/// Instructions cannot be read backwards, so this goes forwards from the start of a function.
pub(crate) struct Walk<'a> {
    starts: &'a [u32],
    /// The start of the instruction that was last found.
    reached: usize,
    /// Where the immediate of the last instruction that was moved lay, and where it lies now.
    pub(super) moved: Option<(usize, usize)>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(starts: &'a [u32]) -> Self {
        Self { starts, reached: 0, moved: None }
    }

    /// The instruction that holds `offset`.
    pub(super) fn instruction_at(&mut self, code: &[u8], offset: usize) -> Option<Instruction> {
        let before = &self.starts[..self.starts.partition_point(|&start| start as usize <= offset)];
        let function = before.last().map_or(0, |&start| start as usize);
        if !(function..=offset).contains(&self.reached) {
            self.reached = function;
        }
        loop {
            let instruction = Instruction::read(code, self.reached)?;
            if instruction.end() > offset {
                return Some(instruction);
            }
            self.reached = instruction.end();
        }
    }
}
