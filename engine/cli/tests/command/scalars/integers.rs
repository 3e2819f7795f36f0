//! Cases for integers. Operands are often results themselves, so that spare bits arrive in every state.

use hotlink_generator::scalars::Scalar::{self, Int};

use super::program::Program;

pub(super) const WIDTHS: &[usize] =
    &[1, 2, 3, 7, 8, 13, 16, 24, 31, 32, 33, 48, 56, 63, 64, 65, 72, 100, 120, 127, 128, 129, 192, 255, 256, 321, 384];

/// Builds an operation on two operands, which never gives poison, and gives a result of their type.
type Operation = fn(&mut Program, &str, Scalar, &str, &str) -> String;

/// The ones that are cheap for LLVM to compile at any width, and so also make operands.
const BASIC: &[(Operation, &[&str])] = &[
    (plain, &["add", "sub", "and", "or", "xor"]),
    (shift, &["shl", "lshr", "ashr"]),
    (without_wrapping, &["add nuw", "add nsw", "sub nuw", "sub nsw"]),
    (comparison, &["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]),
    (movement, &["select", "freeze", "call", "loop", "pointer"]),
];

const OTHERS: &[(Operation, &[&str])] = &[
    (plain, &["mul"]),
    (without_wrapping, &["mul nuw", "mul nsw"]),
    (division, &["udiv", "urem", "sdiv", "srem"]),
    (switch, &["switch"]),
    (intrinsic, &["abs", "smin", "smax", "umin", "umax", "scmp", "ucmp", "fshl", "fshr"]),
    (intrinsic, &["ctpop", "ctlz", "cttz", "bswap", "bitreverse"]),
    (intrinsic, &["sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "sshl.sat", "ushl.sat"]),
    (fixed_point, &["smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat"]),
    (fixed_point, &["sdiv.fix", "udiv.fix", "sdiv.fix.sat", "udiv.fix.sat"]),
];

/// Adds a case for each operation, at each width.
pub(super) fn generate(program: &mut Program) {
    for &(operation, names) in BASIC.iter().chain(OTHERS) {
        for (name, &width) in names.iter().flat_map(|name| WIDTHS.iter().map(move |width| (name, width))) {
            let [a, b] = [(); 2].map(|()| operand(program, width, 2));
            let result = operation(program, name, Int(width), &a, &b);
            let stored = if program.rng.bool() { width } else { program.pick(WIDTHS).max(width) };
            let result = resize(program, &result, width, stored);
            program.finish_case(Int(stored), &result, false);
        }
    }
}

fn operand(program: &mut Program, width: usize, depth: u32) -> String {
    match program.rng.u8(..10) {
        0 => program.constant(width),
        1 | 2 if depth > 0 => {
            let from = program.pick(WIDTHS);
            let value = operand(program, from, depth - 1);
            resize(program, &value, from, width)
        }
        3..6 if depth > 0 => {
            let [a, b] = [(); 2].map(|()| operand(program, width, depth - 1));
            let (operation, names) = program.pick(BASIC);
            let name = program.pick(names);
            operation(program, name, Int(width), &a, &b)
        }
        _ => program.load(Int(width)),
    }
}

fn resize(program: &mut Program, value: &str, from: usize, to: usize) -> String {
    let op = if from > to { "trunc" } else { program.pick(&["zext", "sext"]) };
    if from == to { value.to_owned() } else { program.value(format!("{op} i{from} {value} to i{to}")) }
}

fn plain(program: &mut Program, name: &str, ty: Scalar, a: &str, b: &str) -> String {
    program.value(format!("{name} {ty} {a}, {b}"))
}

/// An amount below the width: a constant, or one that depends on the case's last index.
fn amount(program: &mut Program, ty: Scalar) -> String {
    let (width, step) = (ty.width(), program.pick(&[1, 8, 37]));
    if program.rng.bool() {
        return program.rng.usize(..width).to_string();
    }
    let spread = program.value(format!("mul i32 %k, {step}"));
    let amount = program.value(format!("urem i32 {spread}, {width}"));
    resize(program, &amount, 32, width)
}

fn shift(program: &mut Program, name: &str, ty: Scalar, a: &str, _: &str) -> String {
    let amount = amount(program, ty);
    plain(program, name, ty, a, &amount)
}

/// Shifts both operands down far enough for the flag to hold.
fn without_wrapping(program: &mut Program, name: &str, ty: Scalar, a: &str, b: &str) -> String {
    if ty.width() < 3 {
        return a.to_owned();
    }
    let down = if name.ends_with("nuw") { "lshr" } else { "ashr" };
    let by = if name.starts_with("mul") { ty.width().div_ceil(2) } else { 1 }.to_string();
    let [a, b] = [a, b].map(|operand| plain(program, down, ty, operand, &by));
    let a = if name == "sub nuw" { plain(program, "or", ty, &a, &b) } else { a };
    plain(program, name, ty, &a, &b)
}

fn division(program: &mut Program, name: &str, ty: Scalar, a: &str, b: &str) -> String {
    if ty.width() == 1 {
        return plain(program, name, ty, if name.starts_with('s') { "0" } else { a }, "1");
    }
    let b = divisor(program, name, ty, a, b);
    plain(program, name, ty, a, &b)
}

/// `b`, or 1 if dividing by it would be undefined.
fn divisor(program: &mut Program, name: &str, ty: Scalar, a: &str, b: &str) -> String {
    let mut undefined = plain(program, "icmp eq", ty, b, "0");
    if name.starts_with('s') {
        let least = plain(program, "shl", ty, "1", &(ty.width() - 1).to_string());
        let (is_least, negates) = (plain(program, "icmp eq", ty, a, &least), plain(program, "icmp eq", ty, b, "-1"));
        let overflows = plain(program, "and", Int(1), &is_least, &negates);
        undefined = plain(program, "or", Int(1), &undefined, &overflows);
    }
    program.select(&undefined, ty, "1", b)
}

fn comparison(program: &mut Program, name: &str, ty: Scalar, a: &str, b: &str) -> String {
    let holds = plain(program, &format!("icmp {name}"), ty, a, b);
    resize(program, &holds, 1, ty.width())
}

fn movement(program: &mut Program, name: &str, ty: Scalar, a: &str, b: &str) -> String {
    match name {
        "select" => {
            let condition = program.value("trunc i32 %k to i1");
            program.select(&condition, ty, a, b)
        }
        "freeze" => program.value(format!("freeze {ty} {a}")),
        "call" => program.through_call(ty, a),
        "loop" => program.through_loop(ty, "sub", a, b),
        _ => {
            let base = program.value(format!("inttoptr {ty} {a} to ptr"));
            let address = program.value(format!("getelementptr i16, ptr {base}, {ty} {b}"));
            program.value(format!("ptrtoint ptr {address} to {ty}"))
        }
    }
}

fn switch(program: &mut Program, _: &str, ty: Scalar, a: &str, b: &str) -> String {
    let mut cases: Vec<_> = (0..6).map(|_| program.constant(ty.width())).collect();
    cases.sort();
    cases.dedup();
    let name = program.name();
    let arms: String = (0..).zip(&cases).map(|(arm, case)| format!("    {ty} {case}, label %{name}.{arm}\n")).collect();
    program.lines(format!("  switch {ty} {a}, label %{name}.default [\n{arms}  ]"));
    let mut incoming = format!("[ {b}, %{name}.default ]");
    for arm in 0..cases.len() {
        program.lines(format!("{name}.{arm}:\n  br label %{name}"));
        incoming += &format!(", [ {}, %{name}.{arm} ]", program.constant(ty.width()));
    }
    program.lines(format!("{name}.default:\n  br label %{name}\n{name}:"));
    program.value(format!("phi {ty} {incoming}"))
}

fn intrinsic(program: &mut Program, name: &str, ty: Scalar, a: &str, b: &str) -> String {
    let third = match name {
        // LLVM has no wide division to reduce a variable amount with.
        "fshl" | "fshr" if ty.width() > 128 && !ty.width().is_power_of_two() => program.constant(ty.width()),
        "fshl" | "fshr" => operand(program, ty.width(), 0),
        _ => amount(program, ty),
    };
    let args = match name {
        "bswap" if !ty.width().is_multiple_of(16) => return a.to_owned(),
        "scmp" | "ucmp" => {
            let width = program.pick(&[2, 8, 32, 129]);
            let order = program.intrinsic(name, &[Int(width), ty], &format!("i{width}"), &[(ty, a), (ty, b)]);
            return resize(program, &order, width, ty.width());
        }
        "ctpop" | "bswap" | "bitreverse" => &[(ty, a)][..],
        "abs" | "ctlz" | "cttz" => &[(ty, a), (Int(1), "false")],
        "sshl.sat" | "ushl.sat" => &[(ty, a), (ty, &third)],
        "fshl" | "fshr" => &[(ty, a), (ty, program.pick(&[a, b])), (ty, &third)],
        _ => &[(ty, a), (ty, b)],
    };
    program.intrinsic(name, &[ty], &ty.to_string(), args)
}

fn fixed_point(program: &mut Program, name: &str, ty: Scalar, a: &str, b: &str) -> String {
    // LLVM cannot compile these at every width.
    if !(2..=64).contains(&ty.width()) {
        return a.to_owned();
    }
    let scale = program.rng.usize(..ty.width());
    let (mut a, mut b) = (a.to_owned(), b.to_owned());
    if name.contains("div") {
        if !name.ends_with("sat") {
            // The quotient has to fit.
            let down = if name.starts_with('s') { "ashr" } else { "lshr" };
            a = plain(program, down, ty, &a, &(scale + 1).min(ty.width() - 1).to_string());
        }
        b = divisor(program, name, ty, &a, &b);
    }
    program.intrinsic(name, &[ty], &ty.to_string(), &[(ty, &a), (ty, &b), (Int(32), &scale.to_string())])
}
