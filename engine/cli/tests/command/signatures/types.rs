//! Random C types, each a `typedef` with the function that marks its significant bits.

use std::fmt::{self, Display};

use fastrand::Rng;

/// Types that C promotes to `int`, with their widths.
const NARROW: &[(&str, u32)] =
    &[("_Bool", 1), ("signed char", 8), ("unsigned char", 8), ("short", 16), ("unsigned short", 16)];
const INTEGERS: &[(&str, u32)] =
    &[("int", 32), ("unsigned", 32), ("long", 64), ("void *", 64), ("__int128", 128), ("unsigned __int128", 128)];
const FLOATS: &[(&str, &str)] =
    &[("float", "32"), ("double", "64"), ("_Float16", "16"), ("long double", "LONG_DOUBLE_BITS"), ("__bf16", "16")];
const LANES: &[&str] = &["char", "short", "int", "long", "float", "double", "_Float16"];
const BIT_INT_WIDTHS: &[u32] = &[2, 7, 8, 17, 32, 33, 63, 64, 65, 100, 128, 129, 200, 256];
const BIT_FIELDS: &[(&str, u32)] = &[("unsigned char", 8), ("short", 16), ("int", 32), ("unsigned long", 64)];
const MAX_NESTING: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Type {
    number: usize,
    /// Whether it is an integer that a sender may have to extend.
    pub(super) is_narrow: bool,
    /// Whether it turns into another type when it is passed to `...`.
    pub(super) is_promoted: bool,
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.number)
    }
}

/// The members of a struct or union, each with the statement that marks its bits in a variable `v`.
type Members = Vec<(String, String)>;

pub(super) struct Types {
    rng: Rng,
    count: usize,
    /// C text that has not been written out yet.
    pub(super) definitions: String,
}

impl Types {
    pub(super) fn new(rng: Rng) -> Self {
        Self { rng, count: 0, definitions: String::new() }
    }

    pub(super) fn any(&mut self) -> Type {
        self.nested(MAX_NESTING)
    }

    /// A type that takes one register, to use registers up with.
    pub(super) fn filler(&mut self, is_float: bool) -> Type {
        self.scalar(if is_float { "double" } else { "long" }, 1, 64)
    }

    fn nested(&mut self, depth: u32) -> Type {
        match self.rng.u32(..if depth == 0 { 12 } else { 22 }) {
            0..2 => self.narrow(),
            2..5 => self.integer(),
            5..9 => self.float(),
            9 => self.bit_int(),
            10 => self.complex(),
            11 => self.vector(),
            12..15 => self.homogeneous(),
            15 | 16 => self.record("union", depth),
            _ => self.record("struct", depth),
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn define(&mut self, definition: &str, mask: &str) -> Type {
        let ty = Type { number: self.count, is_narrow: false, is_promoted: false };
        self.count += 1;
        self.definitions += &format!("typedef {definition} {ty};\nDEFINE_MASK({ty}, {mask})\n");
        ty
    }

    fn scalar(&mut self, name: &str, parts: u32, bits: impl Display) -> Type {
        self.define(name, &format!("set_bits(&v, sizeof v, {parts}, {bits})"))
    }

    fn narrow(&mut self) -> Type {
        let (name, bits) = self.pick(NARROW);
        Type { is_narrow: true, is_promoted: true, ..self.scalar(name, 1, bits) }
    }

    fn integer(&mut self) -> Type {
        let (name, bits) = self.pick(INTEGERS);
        self.scalar(name, 1, bits)
    }

    fn bit_int(&mut self) -> Type {
        let (sign, bits) = (self.pick(&["signed", "unsigned"]), self.pick(BIT_INT_WIDTHS));
        Type { is_narrow: bits < 64, ..self.scalar(&format!("{sign} _BitInt({bits})"), 1, bits) }
    }

    fn float(&mut self) -> Type {
        let choices = if self.rng.bool() { &FLOATS[..2] } else { FLOATS };
        let (name, bits) = self.pick(choices);
        Type { is_promoted: name == "float", ..self.scalar(name, 1, bits) }
    }

    fn complex(&mut self) -> Type {
        let (name, bits) = self.pick(&FLOATS[..4]);
        self.scalar(&format!("_Complex {name}"), 2, bits)
    }

    fn vector(&mut self) -> Type {
        let (lane, size) = (self.pick(LANES), self.pick(&[8, 16, 32]));
        self.scalar(&format!("{lane} __attribute__((vector_size({size})))"), 1, size * 8)
    }

    /// Up to six floats or vectors of one type. aarch64 passes as many as four in registers.
    fn homogeneous(&mut self) -> Type {
        let element = if self.rng.u32(..3) == 0 { self.vector() } else { self.float() };
        let mut members: Members = (0..self.rng.usize(1..=4)).map(|index| member(element, index)).collect();
        if self.rng.u32(..3) == 0 {
            members[0] = array(element, 0, self.rng.usize(1..=3));
        }
        self.compose("struct", &members)
    }

    fn record(&mut self, keyword: &str, depth: u32) -> Type {
        let count = self.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 6]);
        let members: Members = (0..count).map(|index| self.any_member(index, depth - 1)).collect();
        self.compose(keyword, &members)
    }

    fn any_member(&mut self, index: usize, depth: u32) -> (String, String) {
        match self.rng.u32(..16) {
            0 | 1 => array(self.nested(depth), index, self.pick(&[0, 1, 2, 3, 5, 17])),
            2 | 3 => {
                let (name, bits) = self.pick(BIT_FIELDS);
                (format!("{name} m{index} : {}", self.rng.u32(1..=bits)), format!("v.m{index} = -1"))
            }
            4 => (format!("int : {}", self.pick(&[0, 3, 32])), String::new()),
            _ => member(self.nested(depth), index),
        }
    }

    fn compose(&mut self, keyword: &str, members: &Members) -> Type {
        let attribute = match self.rng.u32(..12) {
            0 => " __attribute__((packed))".into(),
            1 => format!(" __attribute__((aligned({})))", self.pick(&[8, 16, 32, 64])),
            _ => String::new(),
        };
        let declarations: String = members.iter().map(|(declaration, _)| format!("{declaration}; ")).collect();
        let mut masks: Vec<_> = members.iter().map(|(_, mask)| mask.as_str()).collect();
        if keyword == "union" {
            masks = self.rng.choice(masks).into_iter().collect();
        }
        self.define(&format!("{keyword}{attribute} {{ {declarations}}}"), &masks.join("; "))
    }
}

fn member(ty: Type, index: usize) -> (String, String) {
    (format!("{ty} m{index}"), format!("mask_{ty}(&v.m{index})"))
}

fn array(ty: Type, index: usize, length: usize) -> (String, String) {
    (format!("{ty} m{index}[{length}]"), format!("for (int i = 0; i < {length}; i++) mask_{ty}(&v.m{index}[i])"))
}
