//! Cases for floats. Which NaN comes out is not specified, so all are stored alike.

use hotlink_generator::scalars::Scalar::{self, Float, Int};
use hotlink_generator::scalars::{BFLOAT, Format, HALF};

use super::integers::WIDTHS;
use super::program::Program;

const ARITHMETIC: &[&str] = &["fadd", "fsub", "fmul", "fdiv", "frem"];
const PREDICATES: &[&str] = &[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
];

/// Intrinsics whose operands and result have one type, by how many operands they take.
const FUNCTIONS: &[(usize, &[&str])] = &[
    (1, &["fabs", "sqrt", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint", "canonicalize"]),
    (1, &["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"]),
    (1, &["exp", "exp2", "exp10", "log", "log2", "log10"]),
    (2, &["copysign", "pow", "atan2"]),
    (3, &["fmuladd"]),
];

/// Adds the cases for one format. `formats` are those that it converts to.
pub(super) fn generate(program: &mut Program, format: Format, formats: &[Format]) {
    let ty = Float(format);
    operators(program, ty);
    functions(program, ty);
    mixed_functions(program, ty);
    for &to in formats.iter().filter(|to| to.width != format.width) {
        let (op, to) = (if to.width > format.width { "fpext" } else { "fptrunc" }, Float(to));
        let result = program.exactly(ty, to, |program, [a]| program.value(format!("{op} {ty} {a} to {to}")));
        finish(program, to, &result, false);
    }
    for &width in WIDTHS {
        integer_conversions(program, ty, Int(width));
    }
}

fn finish(program: &mut Program, ty: Scalar, result: &str, varies_rounding: bool) {
    let integer = Int(ty.width());
    let is_nan = program.value(format!("fcmp uno {ty} {result}, {result}"));
    let bits = program.value(format!("bitcast {ty} {result} to {integer}"));
    let bits = program.select(&is_nan, integer, "-1", &bits);
    program.finish_case(integer, &bits, varies_rounding);
}

fn operators(program: &mut Program, ty: Scalar) {
    for op in ARITHMETIC {
        let (a, b) = (program.load(ty), program.load(ty));
        let result = program.value(format!("{op} {ty} {a}, {b}"));
        finish(program, ty, &result, ty.width() > 16);
    }
    for predicate in PREDICATES {
        let (a, b) = (program.load(ty), program.load(ty));
        let result = program.value(format!("fcmp {predicate} {ty} {a}, {b}"));
        program.finish_case(Int(1), &result, false);
    }
    let (a, b, condition) = (program.load(ty), program.load(ty), program.value("trunc i32 %k to i1"));
    let (negated, frozen) = (program.value(format!("fneg {ty} {a}")), program.value(format!("freeze {ty} {b}")));
    let chosen = program.select(&condition, ty, &negated, &frozen);
    let passed = program.through_call(ty, &chosen);
    let result = program.through_loop(ty, "fsub", &passed, "zeroinitializer");
    finish(program, ty, &result, false);
}

fn call(program: &mut Program, name: &str, ty: Scalar, args: &[String]) -> String {
    let args: Vec<_> = args.iter().map(|arg| (ty, arg.as_str())).collect();
    program.intrinsic(name, &[ty], &ty.to_string(), &args)
}

fn functions(program: &mut Program, ty: Scalar) {
    for &(count, names) in FUNCTIONS {
        for &name in names {
            let args: Vec<_> = (0..count).map(|_| program.load(ty)).collect();
            let result = call(program, name, ty, &args);
            finish(program, ty, &result, matches!(name, "rint" | "nearbyint"));
        }
    }
    // LLVM's back ends crash on some of these, and round `fma` of `bfloat` twice.
    for name in ["minimum", "maximum", "minimumnum", "maximumnum"] {
        let result = program.exactly::<2>(ty, ty, |program, args| call(program, name, ty, &args));
        finish(program, ty, &result, false);
    }
    let result = program.exactly::<3>(ty, ty, |program, args| call(program, "fma", ty, &args));
    finish(program, ty, &result, false);
    // Targets differ on signalling NaNs and on the sign of a zero, and adding zero removes both.
    for name in ["minnum", "maxnum"] {
        let plus_zero = |program: &mut Program, a| program.value(format!("fadd {ty} {a}, zeroinitializer"));
        let args = [program.load(ty), program.load(ty)].map(|a| plus_zero(program, a));
        let result = call(program, name, ty, &args);
        finish(program, ty, &result, false);
    }
}

/// The intrinsics that also take or give an integer, or give two results.
fn mixed_functions(program: &mut Program, ty: Scalar) {
    for exponent in ["1", "-9", "100", "-140", "20000", "-2147483648"] {
        let result = program.exactly(ty, ty, |program, [a]| with_exponent(program, "ldexp", ty, &a, exponent));
        finish(program, ty, &result, false);
    }
    let small = program.load(Int(8));
    let (a, exponent) = (program.load(ty), program.value(format!("sext i8 {small} to i32")));
    let result = with_exponent(program, "powi", ty, &a, &exponent);
    finish(program, ty, &result, false);
    // Whether a 16-bit format is rounded after each multiplication depends on the target.
    for exponent in ["0", if ty.width() == 16 { "2" } else { "-13" }] {
        let a = program.load(ty);
        let result = with_exponent(program, "powi", ty, &a, exponent);
        finish(program, ty, &result, false);
    }
    for name in ["lrint", "llrint", "lround", "llround"] {
        let a = program.load(ty);
        let a = in_range(program, ty, &a, 15, true);
        let result = program.intrinsic(name, &[Int(64), ty], "i64", &[(ty, &a)]);
        program.finish_case(Int(64), &result, name.ends_with("rint"));
    }
    for (name, second) in [("frexp", Int(32)), ("modf", ty), ("sincos", ty)] {
        // LLVM can neither compile nor fold these.
        if matches!((name, ty), ("modf", Float(HALF | BFLOAT)) | ("frexp", Float(BFLOAT))) {
            continue;
        }
        for (member, member_type) in [ty, second].into_iter().enumerate() {
            let (a, pair) = (program.load(ty), format!("{{ {ty}, {second} }}"));
            let suffixes = if second == ty { &[ty][..] } else { &[ty, second] };
            let both = program.intrinsic(name, suffixes, &pair, &[(ty, &a)]);
            let result = program.value(format!("extractvalue {pair} {both}, {member}"));
            match member_type {
                Int(_) => program.finish_case(second, &result, false),
                _ => finish(program, ty, &result, false),
            }
        }
    }
    for single in 0..20 {
        let (a, classes) = (program.load(ty), if single < 10 { 1 << single } else { program.rng.u32(..1024) });
        let result = program.intrinsic("is.fpclass", &[ty], "i1", &[(ty, &a), (Int(32), &classes.to_string())]);
        program.finish_case(Int(1), &result, false);
    }
}

fn with_exponent(program: &mut Program, name: &str, ty: Scalar, a: &str, exponent: &str) -> String {
    program.intrinsic(name, &[ty, Int(32)], &ty.to_string(), &[(ty, a), (Int(32), exponent)])
}

/// `a` if it converts to an integer of `width` bits, and otherwise zero.
fn in_range(program: &mut Program, ty: Scalar, a: &str, width: usize, signed: bool) -> String {
    let integer = Int(width + 1);
    let power = program.value(format!("shl {integer} 1, {}", width - usize::from(signed)));
    let limit = program.value(format!("uitofp {integer} {power} to {ty}"));
    let magnitude = call(program, "fabs", ty, &[a.to_owned()]);
    let fits = program.value(format!("fcmp olt {ty} {magnitude}, {limit}"));
    program.select(&fits, ty, if signed { a } else { &magnitude }, "zeroinitializer")
}

fn integer_conversions(program: &mut Program, ty: Scalar, integer: Scalar) {
    for (from_integer, to_integer) in [("sitofp", "fptosi"), ("uitofp", "fptoui")] {
        let result =
            program.exactly(integer, ty, |program, [a]| program.value(format!("{from_integer} {integer} {a} to {ty}")));
        finish(program, ty, &result, false);

        let result = program.exactly(ty, integer, |program, [a]| {
            let a = in_range(program, ty, &a, integer.width(), to_integer == "fptosi");
            program.value(format!("{to_integer} {ty} {a} to {integer}"))
        });
        program.finish_case(integer, &result, false);

        let result = program.exactly(ty, integer, |program, [a]| {
            program.intrinsic(&format!("{to_integer}.sat"), &[integer, ty], &integer.to_string(), &[(ty, &a)])
        });
        program.finish_case(integer, &result, false);
    }
}
