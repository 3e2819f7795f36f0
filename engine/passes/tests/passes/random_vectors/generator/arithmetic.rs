//! Operations that compute new lanes.

use super::{Case, Lane, Vector};

const INTEGER_PREDICATES: &[&str] = &["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
const FLOAT_PREDICATES: &[&str] =
    &["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"];

impl Case {
    pub(super) fn comparison(&mut self, ty: Vector) -> String {
        let source = ty.of(self.lane(ty.lanes, |_| true));
        let (a, b) = (self.value(source), self.value(source));
        match source.lane {
            _ if self.rng.u32(..20) == 0 => {
                let (base, limit) = (self.index(ty.lanes), self.index(2 * ty.lanes));
                let limit = emit!(self, "add i16 {limit}, 1");
                emit!(self, "call {ty} @llvm.get.active.lane.mask(i16 {base}, i16 {limit})")
            }
            Lane::Float(_) => {
                // A difference of infinities is the one way to a NaN.
                let a = emit!(self, "fsub {source} {a}, {b}");
                emit!(self, "fcmp {} {source} {a}, {b}", self.pick(FLOAT_PREDICATES))
            }
            _ => emit!(self, "icmp {} {source} {a}, {b}", self.pick(INTEGER_PREDICATES)),
        }
    }

    pub(super) fn integer_operation(&mut self, ty: Vector, bits: u32) -> String {
        if self.rng.u32(..3) == 0 {
            return self.conversion(ty, bits);
        }
        let (a, b) = (self.value(ty), self.value(ty));
        match self.rng.u32(..12) {
            0 | 1 => emit!(self, "{} {ty} {a}, {}", self.pick(&["shl", "lshr", "ashr"]), self.counts(ty, &b)),
            2 if bits > 1 => {
                let positive = emit!(self, "lshr {ty} {b}, splat (i{bits} 1)");
                let divisor = emit!(self, "or {ty} {positive}, splat (i{bits} 1)");
                emit!(self, "{} {ty} {a}, {divisor}", self.pick(&["udiv", "sdiv", "urem", "srem"]))
            }
            3 | 4 => {
                let names = ["smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"];
                emit!(self, "call {ty} @llvm.{}({ty} {a}, {ty} {b})", self.pick(&names))
            }
            5 => emit!(self, "call {ty} @llvm.{}({ty} {a}, i1 false)", self.pick(&["abs", "ctlz", "cttz"])),
            6 if bits.is_multiple_of(16) && self.rng.bool() => emit!(self, "call {ty} @llvm.bswap({ty} {a})"),
            6 => emit!(self, "call {ty} @llvm.{}({ty} {a})", self.pick(&["ctpop", "bitreverse"])),
            7 => {
                let (name, counts) = (self.pick(&["fshl", "fshr"]), self.value(ty));
                emit!(self, "call {ty} @llvm.{name}({ty} {a}, {ty} {b}, {ty} {counts})")
            }
            8 if bits >= 8 => emit!(self, "add {ty} {a}, {}", emit!(self, "call {ty} @llvm.stepvector()")),
            _ => emit!(self, "{} {ty} {a}, {b}", self.pick(&["add", "sub", "mul", "and", "or", "xor"])),
        }
    }

    /// Shift counts: constant or not, and alike or not.
    fn counts(&mut self, ty: Vector, any: &str) -> String {
        let bits = ty.lane.bits();
        match self.rng.u32(..4) {
            0 => self.list(ty, |case| case.rng.u32(..bits).to_string()),
            1 if bits > 1 => emit!(self, "urem {ty} {any}, splat (i{bits} {bits})"),
            2 if bits > 1 => {
                let first = emit!(self, "extractelement {ty} {any}, i32 0");
                let count = emit!(self, "urem i{bits} {first}, {bits}");
                self.splat(ty, &count)
            }
            _ => format!("splat (i{bits} {})", self.rng.u32(..bits)),
        }
    }

    fn conversion(&mut self, ty: Vector, bits: u32) -> String {
        let source = ty.of(self.lane(ty.lanes, |_| true));
        let value = self.value(source);
        match source.lane {
            Lane::Ptr => emit!(self, "ptrtoint {source} {value} to {ty}"),
            Lane::Float(_) if bits < 8 || self.rng.bool() => {
                emit!(self, "call {ty} @llvm.{}.sat({source} {value})", self.pick(&["fptosi", "fptoui"]))
            }
            Lane::Float(_) => {
                let size = emit!(self, "call {source} @llvm.fabs({source} {value})");
                let limit = emit!(self, "uitofp {} splat (i8 127) to {source}", ty.of(Lane::Int(8)));
                let fits = emit!(self, "fcmp olt {source} {size}, {limit}");
                let (op, value) = self.pick(&[("fptosi", &value), ("fptoui", &size)]);
                let converted = emit!(self, "{op} {source} {value} to {ty}");
                emit!(self, "select {} {fits}, {ty} {converted}, {ty} zeroinitializer", ty.mask())
            }
            Lane::Int(from) if from > bits => emit!(self, "trunc {source} {value} to {ty}"),
            Lane::Int(from) if from < bits => emit!(self, "{} {source} {value} to {ty}", self.pick(&["zext", "sext"])),
            Lane::Int(_) if bits >= 8 => {
                let mask = emit!(self, "icmp slt {ty} {value}, zeroinitializer");
                let count = emit!(self, "call i{bits} @llvm.experimental.cttz.elts({} {mask}, i1 false)", ty.mask());
                self.splat(ty, &count)
            }
            Lane::Int(_) => value,
        }
    }

    pub(super) fn float_operation(&mut self, ty: Vector) -> String {
        let result = match self.rng.u32(..8) {
            0 | 1 => {
                let source = self.integers_like(ty);
                emit!(self, "{} {source} {} to {ty}", self.pick(&["sitofp", "uitofp"]), self.value(source))
            }
            2 => match self.floats_like(ty) {
                same if same == ty => emit!(self, "fneg {ty} {}", self.value(ty)),
                source if source.bits() < ty.bits() => emit!(self, "fpext {source} {} to {ty}", self.value(source)),
                source => emit!(self, "fptrunc {source} {} to {ty}", self.value(source)),
            },
            3 => {
                let name = self.pick(&["sqrt", "fabs", "floor", "ceil", "trunc", "round", "roundeven", "rint"]);
                emit!(self, "call {ty} @llvm.{name}({ty} {})", self.value(ty))
            }
            4 if ty.lane != Lane::Float(128) => {
                let name = self.pick(&["copysign", "minimum", "maximum", "minimumnum", "maximumnum"]);
                emit!(self, "call {ty} @llvm.{name}({ty} {}, {ty} {})", self.value(ty), self.value(ty))
            }
            5 if ty.lane != Lane::Float(16) => {
                emit!(
                    self,
                    "call {ty} @llvm.fma({ty} {}, {ty} {}, {ty} {})",
                    self.value(ty),
                    self.value(ty),
                    self.value(ty)
                )
            }
            _ => {
                let op = self.pick(&["fadd", "fsub", "fmul", "fdiv", "frem"]);
                emit!(self, "{op} {ty} {}, {}", self.value(ty), self.value(ty))
            }
        };
        self.without_nans(ty, result)
    }

    pub(super) fn pointer_operation(&mut self, ty: Vector) -> String {
        let indices = self.integers_like(ty);
        let (index, element) = (self.value(indices), self.pick(&["i8", "i32", "[3 x i16]"]));
        match self.rng.u32(..4) {
            0 => emit!(self, "inttoptr {indices} {index} to {ty}"),
            1 => emit!(self, "getelementptr {element}, ptr {}, {indices} {index}", self.scalar(Lane::Ptr)),
            2 => emit!(self, "getelementptr {element}, {ty} {}, i16 {}", self.value(ty), self.index(99)),
            _ => emit!(self, "getelementptr [2 x {element}], {ty} {}, {indices} {index}, i32 1", self.value(ty)),
        }
    }
}
