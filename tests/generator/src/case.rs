//! What the functions of one seed share: features, types, globals and each other.
//!
//! Each case has only some of the features and a few types. That makes values meet again, which is what optimisations
//! look for, and lets no feature hide another.

use std::fmt::Write;

use fastrand::Rng;

use crate::function::{self, Callee, Place};
use crate::program::{Architecture, Module};
use crate::scalars::Scalar::{self, Float, Int, Ptr};
use crate::scalars::{DOUBLE, FLOAT, HALF, QUAD, X87, bytes};
use crate::types::{I32, I64, Shape, Type, listed};

const WORDS: &[usize] = &[1, 8, 8, 16, 32, 32, 32, 64, 64];
const ODD_WIDTHS: &[usize] = &[2, 3, 4, 7, 9, 13, 17, 24, 31, 33, 40, 48, 56, 63];
const WIDE_WIDTHS: &[usize] = &[65, 72, 96, 127, 128, 128, 128, 129, 192, 256];
/// LLVM 22 itself mishandles masks of 12 or 17 lanes, and loads of `<24 x i7>`.
const LANES: &[usize] = &[1, 2, 2, 2, 3, 4, 4, 4, 5, 6, 7, 8, 8, 9, 16, 16, 32, 48, 64];
const LANE_WIDTHS: &[usize] = &[4, 7, 24, 128];
/// It also loads the first of these wrongly, and on aarch64 stores the second wrongly after a truncation.
const MISCOMPILED: &[(usize, Scalar)] = &[(48, Int(7)), (3, Int(8))];
const MAX_VECTOR_BITS: usize = 1024;

#[derive(Clone, Copy)]
pub(crate) enum Feature {
    OddIntegers,
    WideIntegers,
    Floats,
    OddFloats,
    Pointers,
    Vectors,
    Aggregates,
    Intrinsics,
    Poison,
    Atomics,
    Exceptions,
    DynamicAllocas,
    IndirectBranches,
    Conventions,
    LongLoops,
}

/// Where something is defined.
#[derive(Clone, Copy)]
pub(crate) struct Home {
    pub(crate) module: usize,
    pub(crate) is_internal: bool,
}

impl Home {
    pub(crate) fn is_seen_from(self, module: usize) -> bool {
        !self.is_internal || self.module == module
    }
}

pub(crate) struct Case<'a> {
    pub(crate) rng: Rng,
    pub(crate) architecture: Architecture,
    pub(crate) globals: Vec<(Home, Place)>,
    pub(crate) callees: Vec<Callee>,
    seed: u64,
    features: u32,
    shapes: Vec<Shape>,
    aggregates: Vec<Type>,
    symbols: usize,
    modules: &'a mut [Module; 2],
}

impl<'a> Case<'a> {
    /// Adds a case to the modules, and gives the function that runs it.
    pub(crate) fn write(seed: u64, architecture: Architecture, modules: &'a mut [Module; 2]) -> String {
        let mut rng = Rng::with_seed(seed);
        let features = rng.u32(..) & if rng.bool() { rng.u32(..) } else { u32::MAX };
        let (globals, callees, shapes, aggregates) = (Vec::new(), Vec::new(), vec![I32, I64], Vec::new());
        let mut case =
            Self { rng, architecture, globals, callees, seed, features, shapes, aggregates, symbols: 0, modules };
        for _ in 0..case.rng.usize(1..5) {
            let shape = case.new_shape();
            case.shapes.push(shape);
        }
        for _ in 0..2 * usize::from(case.has(Feature::Aggregates)) {
            let aggregate = case.new_aggregate();
            case.aggregates.push(aggregate);
        }
        (0..case.rng.usize(..4)).for_each(|_| case.add_global());
        (0..case.rng.usize(..6)).for_each(|_| function::write_helper(&mut case));
        function::write_root(&mut case)
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 != 0
    }

    pub(crate) fn one_in(&mut self, times: usize) -> bool {
        self.rng.usize(..times) == 0
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub(crate) fn symbol(&mut self, stem: &str) -> String {
        self.symbols += 1;
        format!("@s{}.{stem}{}", self.seed, self.symbols)
    }

    pub(crate) fn home(&mut self) -> Home {
        Home { module: self.rng.usize(..2), is_internal: self.one_in(4) }
    }

    pub(crate) fn define(&mut self, home: Home, definition: &str, declaration: &str) {
        _ = writeln!(self.modules[home.module].definitions, "\n{definition}");
        if !home.is_internal {
            _ = writeln!(self.modules[1 - home.module].declarations, "{declaration}");
        }
    }

    /// One of the case's own.
    pub(crate) fn shape(&mut self) -> Shape {
        self.shapes[self.rng.usize(..self.shapes.len())]
    }

    /// One of the case's own.
    pub(crate) fn ty(&mut self) -> Type {
        match self.aggregates.len() {
            count @ 1.. if self.one_in(3) => self.aggregates[self.rng.usize(..count)].clone(),
            _ => self.shape().into(),
        }
    }

    /// A shape with the lanes of `like` and a scalar that is `wanted`: if possible, one of the case's own.
    pub(crate) fn shape_like(&mut self, like: Shape, wanted: impl Fn(Scalar) -> bool) -> Option<Shape> {
        (0..12).find_map(|attempt| {
            let scalar = if attempt < 2 { self.shape().scalar } else { self.new_scalar(like.lanes.is_some()) };
            Some(like.of(scalar)).filter(|&shape| wanted(scalar) && is_usable(shape))
        })
    }

    /// A vector of `scalar`, if there are such.
    pub(crate) fn vector_of(&mut self, scalar: Scalar) -> Option<Shape> {
        let own = self.shape().lanes.filter(|_| !self.one_in(3));
        let lanes = own.unwrap_or_else(|| self.pick(LANES));
        Some(Shape::scalar(scalar).with_lanes(lanes)).filter(|&shape| self.has(Feature::Vectors) && is_usable(shape))
    }

    fn new_scalar(&mut self, is_lane: bool) -> Scalar {
        match self.rng.u8(..10) {
            0..=2 if self.has(Feature::OddIntegers) => Int(self.pick(if is_lane { LANE_WIDTHS } else { ODD_WIDTHS })),
            3 if self.has(Feature::WideIntegers) && !is_lane => Int(self.pick(WIDE_WIDTHS)),
            4..=6 if self.has(Feature::Floats) => match self.rng.u8(..6) {
                0 if self.has(Feature::OddFloats) && self.architecture == Architecture::X86_64 => Float(X87),
                1 | 2 if self.has(Feature::OddFloats) => Float(self.pick(&[HALF, QUAD])),
                _ => Float(self.pick(&[FLOAT, DOUBLE])),
            },
            7 if self.has(Feature::Pointers) => Ptr,
            _ => Int(self.pick(WORDS)),
        }
    }

    fn new_shape(&mut self) -> Shape {
        let is_vector = self.has(Feature::Vectors) && !self.one_in(3);
        let scalar = self.new_scalar(is_vector);
        is_vector.then(|| self.vector_of(scalar)).flatten().unwrap_or(Shape::scalar(scalar))
    }

    fn new_aggregate(&mut self) -> Type {
        match self.rng.u8(..24) {
            // Long enough to be kept in memory.
            0 => Type::Array(self.rng.usize(41..50), Box::new(Shape::scalar(self.new_scalar(false)).into())),
            1..8 => Type::Array(self.rng.usize(..5), Box::new(self.ty())),
            _ => {
                Type::Struct { is_packed: self.one_in(4), members: (0..self.rng.u8(..5)).map(|_| self.ty()).collect() }
            }
        }
    }

    pub(crate) fn scalar_constant(&mut self, scalar: Scalar) -> String {
        match scalar {
            Int(1) => self.rng.bool().to_string(),
            Int(width @ 8..) if self.one_in(5) => {
                self.pick(&[8, 16, 24, 32, 64, 127, 255].map(|it| it % (1 << width.min(9)))).to_string()
            }
            Int(3..) if self.rng.bool() => self.rng.i8(-2..4).to_string(),
            Float(HALF | FLOAT | DOUBLE) if self.rng.bool() => format!("{:.2}", f64::from(self.rng.i8(-20..20)) / 4.0),
            Ptr if self.rng.bool() => "null".into(),
            _ => scalar.literal(&bytes(&scalar.pattern(self.rng.usize(..16), &mut self.rng))),
        }
    }

    pub(crate) fn constant(&mut self, ty: &Type) -> String {
        let members: Vec<_> = match *ty {
            Type::Shape(Shape { scalar, lanes: None }) => return self.scalar_constant(scalar),
            _ if self.one_in(5) => return "zeroinitializer".into(),
            Type::Shape(shape) if self.one_in(3) => return shape.splat(self.scalar_constant(shape.scalar)),
            Type::Shape(Shape { scalar, lanes: Some(lanes) }) => {
                (0..lanes).map(|_| format!("{scalar} {}", self.scalar_constant(scalar))).collect()
            }
            _ => ty.members().into_iter().map(|member| format!("{member} {}", self.constant(member))).collect(),
        };
        let [open, close] = ty.brackets();
        format!("{open}{}{close}", listed(members))
    }

    /// A packed struct of arrays of words, so that an access may span several members.
    fn add_global(&mut self) {
        let (mut members, mut size) = (Vec::new(), 0);
        while size < Place::LEAST_SIZE || self.rng.bool() {
            let (length, width) = (self.rng.usize(1..9), self.pick(&[8, 16, 32, 64]));
            members.push(Type::Array(length, Box::new(Shape::scalar(Int(width)).into())));
            size += length * width / 8;
        }
        let (ty, name, home) = (Type::Struct { is_packed: true, members }, self.symbol("global"), self.home());
        let kind = self.pick(&["constant", "constant", "global", "global", "thread_local global"]);
        let linkage = if home.is_internal { "internal " } else { self.pick(&["", "", "weak ", "weak_odr "]) };
        let (align, value) = (self.pick(&[1, 8, 16, 64]), self.constant(&ty));
        let definition = format!("{name} = {linkage}{kind} {ty} {value}, align {align}");
        self.define(home, &definition, &format!("{name} = external {kind} {ty}, align {align}"));
        let place = Place { is_writable: kind != "constant", ..Place::lasting(name, size, align) };
        self.globals.push((home, Place { is_thread_local: kind.starts_with("thread"), ..place }));
    }
}

/// Whether LLVM can be trusted with it, and it is not too large.
pub(crate) fn is_usable(shape: Shape) -> bool {
    let Some(lanes) = shape.lanes else { return true };
    let is_lane = match shape.scalar {
        Int(width) => WORDS.contains(&width) || LANE_WIDTHS.contains(&width),
        scalar => scalar != Float(X87),
    };
    is_lane
        && LANES.contains(&lanes)
        && shape.bits() <= MAX_VECTOR_BITS
        && !MISCOMPILED.contains(&(lanes, shape.scalar))
}
