//! Writes random programs of vector operations, in LLVM text, whose every result is defined.
//!
//! A case is a function that reads `%in` and writes `%out`. `main` runs each on many inputs, and prints a digest of all
//! of `%out`, so a store that strays is seen too. Whatever LLVM leaves open is kept out: shift counts and lane indices
//! are reduced, divisors are positive, and every NaN is replaced as soon as it can arise.

use std::fmt::{self, Display, Write};

use fastrand::Rng;

/// Appends an instruction, and gives the name of its result.
macro_rules! emit {
    ($case:ident, $($text:tt)*) => {{
        let text = format!($($text)*);
        let name = $case.name();
        $case.line(format!("%{name} = {text}"));
        format!("%{name}")
    }};
}

mod arithmetic;
mod movement;

const DRIVER: &str = include_str!("driver.ll");
/// LLVM 22 itself mishandles masks of 12 or 17 lanes, and loads of `<24 x i7>`.
const LANES: &[u32] = &[1, 2, 2, 2, 3, 4, 4, 4, 5, 6, 8, 8, 7, 16, 16, 9, 32, 48, 64];
/// It also loads the first of these wrongly, and on aarch64 stores the second wrongly after a truncation.
const MISCOMPILED: &[(u32, Lane)] = &[(48, Lane::Int(7)), (3, Lane::Int(8))];
const WIDTHS: &[u32] = &[1, 1, 8, 8, 8, 16, 16, 16, 32, 32, 32, 64, 64, 64, 4, 7, 24, 128];
const MAX_BITS: u32 = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Int(u32),
    Float(u32),
    Ptr,
}

#[derive(Clone, Copy, PartialEq)]
struct Vector {
    lanes: u32,
    lane: Lane,
}

impl Lane {
    fn bits(self) -> u32 {
        match self {
            Self::Int(bits) | Self::Float(bits) => bits,
            Self::Ptr => 64,
        }
    }
}

impl Vector {
    fn of(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }

    fn mask(self) -> Self {
        self.of(Lane::Int(1))
    }

    fn bits(self) -> u32 {
        self.lanes * self.lane.bits()
    }
}

impl Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(16) => f.write_str("half"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(64) => f.write_str("double"),
            Self::Float(_) => f.write_str("fp128"),
            Self::Ptr => f.write_str("ptr"),
        }
    }
}

impl Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} x {}>", self.lanes, self.lane)
    }
}

/// A module with `count` cases, or with those that `SEEDS` names.
pub(super) fn program(count: u64) -> String {
    cases(crate::seeds::seeds(count))
}

/// Compares what two builds of a [`program`] printed. A failure shows the first case that differs.
pub(super) fn compare(expected: &str, actual: &str) {
    assert!(!expected.is_empty() && expected.lines().count() == actual.lines().count(), "a run ended early");
    let differing = expected.lines().zip(actual.lines()).filter(|(expected, actual)| expected != actual);
    let seeds: Vec<u64> =
        differing.filter_map(|(line, _)| line.strip_prefix("case")?.split(':').next()?.parse().ok()).collect();
    let Some(&first) = seeds.first() else { return };
    panic!("the cases {seeds:?} differ; the first is\n{}", &cases(first..first + 1)[DRIVER.len()..]);
}

fn cases(seeds: std::ops::Range<u64>) -> String {
    let (mut text, mut calls) = (String::from(DRIVER), String::new());
    for seed in seeds {
        let mut case =
            Case { rng: Rng::with_seed(seed), seed, body: String::new(), callees: String::new(), names: 0, depth: 0 };
        case.whole();
        let _ = writeln!(
            text,
            "{}define void @case{seed}(ptr %in, ptr %out) {{\n{}  ret void\n}}",
            case.callees, case.body
        );
        let _ = writeln!(calls, "  call void @run(ptr @case{seed}, i32 {seed})");
    }
    text + &format!("define i32 @main() {{\n{calls}  ret i32 0\n}}\n")
}

struct Case {
    rng: Rng,
    seed: u64,
    body: String,
    callees: String,
    names: u32,
    /// How many more operations may nest.
    depth: u32,
}

impl Case {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn line(&mut self, text: String) {
        let _ = writeln!(self.body, "  {text}");
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// An element type of which `lanes` are not too wide.
    fn lane(&mut self, lanes: u32, wanted: fn(Lane) -> bool) -> Lane {
        loop {
            let lane = match self.rng.u32(..12) {
                0 => Lane::Ptr,
                1..=3 => Lane::Float(self.pick(&[16, 32, 32, 32, 32, 64, 64, 64, 128])),
                _ => Lane::Int(self.pick(WIDTHS)),
            };
            if wanted(lane) && !MISCOMPILED.contains(&(lanes, lane)) && lanes * lane.bits() <= MAX_BITS.max(lanes * 32)
            {
                return lane;
            }
        }
    }

    fn integers_like(&mut self, ty: Vector) -> Vector {
        ty.of(self.lane(ty.lanes, |lane| matches!(lane, Lane::Int(_))))
    }

    fn floats_like(&mut self, ty: Vector) -> Vector {
        ty.of(self.lane(ty.lanes, |lane| matches!(lane, Lane::Float(_))))
    }

    fn whole(&mut self) {
        let lanes = self.pick(LANES);
        let ty = Vector { lanes, lane: self.lane(lanes, |_| true) };
        self.depth = self.rng.u32(1..=2);
        let value = self.value(ty);
        let is_in_bytes = ty.lane.bits().is_power_of_two() && ty.lane.bits() >= 8;
        match self.rng.u32(..12) {
            0 if is_in_bytes => self.masked_store(ty, &value),
            _ if ty.bits().is_multiple_of(8) => self.line(format!("store {ty} {value}, ptr %out, align 1")),
            _ => {
                let bits = emit!(self, "bitcast {ty} {value} to i{}", ty.bits());
                let padded = emit!(self, "zext i{} {bits} to i{}", ty.bits(), ty.bits().next_multiple_of(8));
                self.line(format!("store i{} {padded}, ptr %out, align 1", ty.bits().next_multiple_of(8)));
            }
        }
    }

    fn value(&mut self, ty: Vector) -> String {
        if self.depth == 0 {
            return if self.rng.u32(..6) == 0 { self.constant(ty) } else { self.input(ty) };
        }
        self.depth -= 1;
        let value = match (self.rng.bool(), ty.lane) {
            (true, Lane::Int(1)) if self.rng.u32(..3) > 0 => self.comparison(ty),
            (true, Lane::Int(bits)) => self.integer_operation(ty, bits),
            (true, Lane::Float(_)) => self.float_operation(ty),
            (true, Lane::Ptr) => self.pointer_operation(ty),
            (false, _) => self.movement(ty),
        };
        self.depth += 1;
        value
    }

    fn address(&mut self) -> String {
        emit!(self, "getelementptr i8, ptr %in, i64 {}", self.rng.u32(..32) * 16)
    }

    /// An integer from the input, below `limit`.
    fn index(&mut self, limit: u32) -> String {
        let address = self.address();
        let any = emit!(self, "load i16, ptr {address}");
        emit!(self, "urem i16 {any}, {limit}")
    }

    fn input(&mut self, ty: Vector) -> String {
        let address = self.address();
        if ty.bits().is_multiple_of(8) {
            let loaded = emit!(self, "load {ty}, ptr {address}, align {}", self.pick(&[1, 16]));
            return self.without_nans(ty, loaded);
        }
        let padded = emit!(self, "load i{}, ptr {address}", ty.bits().next_multiple_of(8));
        let bits = emit!(self, "trunc i{} {padded} to i{}", ty.bits().next_multiple_of(8), ty.bits());
        emit!(self, "bitcast i{} {bits} to {ty}", ty.bits())
    }

    fn without_nans(&mut self, ty: Vector, value: String) -> String {
        let Lane::Float(_) = ty.lane else { return value };
        let is_nan = emit!(self, "fcmp uno {ty} {value}, zeroinitializer");
        emit!(self, "select {} {is_nan}, {ty} zeroinitializer, {ty} {value}", ty.mask())
    }

    fn scalar_constant(&mut self, lane: Lane) -> String {
        match lane {
            Lane::Int(bits) => (self.rng.i64(..) >> (64 - self.rng.u32(1..=bits.min(64)))).to_string(),
            Lane::Float(128) => format!("0xL0000000000000000{:04X}000000000000", self.rng.u32(0x3ff0..0x4010)),
            Lane::Float(_) => format!("{:.2}", f64::from(self.rng.i32(-20..20)) / 4.0),
            Lane::Ptr => "null".into(),
        }
    }

    fn list(&mut self, ty: Vector, mut lane: impl FnMut(&mut Self) -> String) -> String {
        let lanes: Vec<_> = (0..ty.lanes).map(|_| format!("{} {}", ty.lane, lane(self))).collect();
        format!("<{}>", lanes.join(", "))
    }

    fn constant(&mut self, ty: Vector) -> String {
        match self.rng.u32(..5) {
            0 => "zeroinitializer".into(),
            1 => format!("splat ({} {})", ty.lane, self.scalar_constant(ty.lane)),
            _ => self.list(ty, |case| case.scalar_constant(ty.lane)),
        }
    }

    fn scalar(&mut self, lane: Lane) -> String {
        let ty = Vector { lanes: self.pick(&LANES[..15]).min(MAX_BITS / lane.bits()), lane };
        let vector = self.value(ty);
        let reductions: &[&str] = match lane {
            Lane::Int(_) => &["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"],
            Lane::Float(32 | 64) => &["fadd", "fmul", "fmaximum", "fminimum"],
            _ => &[""],
        };
        match (self.rng.u32(..4), self.pick(reductions)) {
            (0, _) | (_, "") => emit!(self, "extractelement {ty} {vector}, i32 {}", self.rng.u32(..ty.lanes)),
            (1, _) => emit!(self, "extractelement {ty} {vector}, i16 {}", self.index(ty.lanes)),
            (_, name @ ("fadd" | "fmul")) => {
                let total = emit!(self, "call {lane} @llvm.vector.reduce.{name}({lane} 1.5, {ty} {vector})");
                emit!(self, "call {lane} @llvm.maximumnum({lane} {total}, {lane} -1.0e3)")
            }
            (_, name) => emit!(self, "call {lane} @llvm.vector.reduce.{name}({ty} {vector})"),
        }
    }

    fn splat(&mut self, ty: Vector, scalar: &str) -> String {
        let single = emit!(self, "insertelement {ty} poison, {} {scalar}, i64 0", ty.lane);
        emit!(self, "shufflevector {ty} {single}, {ty} poison, {} zeroinitializer", ty.of(Lane::Int(32)))
    }
}
