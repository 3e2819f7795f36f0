//! Every operation that the subset's tables allow, on every type that they allow it on, against LLVM's code.

use hotlink_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Intrinsic, Type, Types, subset};

use crate::modules::ARCHITECTURES;
use crate::native;

const DIVISORS: &[i64] = &[
    1,
    2,
    3,
    5,
    7,
    10,
    19,
    64,
    127,
    641,
    1_000_000_007,
    (1 << 31) - 1,
    i64::MAX,
    -2,
    -3,
    -7,
    -128,
    -1 << 31,
    i64::MIN,
];
const SHIFTS: &[u32] = &[0, 1, 7, 31, 63, 64, 65, 127];

fn register_types() -> Vec<Type> {
    let scalars = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::I128, Type::F32, Type::F64];
    let vectors = scalars.iter().flat_map(|&lane| [2, 4, 8, 16].map(|lanes| Type::vector(lane, lanes).unwrap()));
    scalars.into_iter().chain(vectors).filter(|&ty| subset::is_register(ty)).collect()
}

fn is_float(ty: Type) -> bool {
    matches!(ty.scalar(), Type::Float(_))
}

fn show(ty: Type) -> String {
    Types::default().display(ty).to_string()
}

/// The type of a comparison's result.
fn truth(ty: Type) -> Type {
    ty.with_lane(hotlink_ir::Lane::Int(1))
}

/// The type that `i1` or a mask is kept in memory as; any other type is its own.
fn stored(ty: Type) -> Type {
    let bits = ty.lanes().map_or(8, |lanes| 128 / lanes as u16);
    if ty.scalar() == Type::I1 { ty.with_lane(hotlink_ir::Lane::Int(bits)) } else { ty }
}

fn constant(ty: Type, scalar: impl std::fmt::Display) -> String {
    if ty.lanes().is_some() { format!("splat ({} {scalar})", show(ty.scalar())) } else { scalar.to_string() }
}

#[derive(Default)]
struct Suite {
    text: String,
    count: usize,
    declarations: std::collections::BTreeSet<String>,
}

impl Suite {
    /// Adds a test whose `code` makes `%r`, of type `result`, from `%a`, `%b` and `%c`, of type `ty`.
    fn add(&mut self, title: &str, ty: Type, result: Type, code: &str) {
        let (t, r, kept) = (show(ty), show(result), show(stored(result)));
        let title = format!("{title} {t} {r}").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.count += 1;
        self.text += &format!("define void @own.test.{}.{title}() {{\n", self.count);
        for (name, offset) in [("a", 0), ("b", 16), ("c", 32)] {
            let from = format!("ptr getelementptr (i8, ptr @input, i64 {})", offset + self.count % 200 * 16);
            self.text += &match show(stored(ty)) {
                kept if kept == t => format!("  %{name} = load {t}, {from}\n"),
                kept => format!("  %{name}.kept = load {kept}, {from}\n  %{name} = trunc {kept} %{name}.kept to {t}\n"),
            };
        }
        // The bits of a NaN are not specified.
        let finish = match show(truth(result)) {
            mask if is_float(result) => {
                format!(
                    "%nan = fcmp uno {r} %r, %r\n  %out = select {mask} %nan, {r} {}, {r} %r",
                    constant(result, "77.0")
                )
            }
            _ if kept != r => format!("%out = sext {r} %r to {kept}"),
            _ => format!("%out = freeze {r} %r"),
        };
        self.text += &format!("  {code}\n  {finish}\n  store {kept} %out, ptr @output\n  ret void\n}}\n");
    }

    fn binary(&mut self, op: BinaryOp, ty: Type) {
        let (name, t) = (op.keyword(), show(ty));
        let mut by =
            |operand: &str, first: &str| self.add(name, ty, ty, &format!("{first}\n  %r = {name} {t} %a, {operand}"));
        let width = ty.scalar().bits();
        match op {
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
                SHIFTS.iter().filter(|&&amount| amount < width).for_each(|amount| by(&constant(ty, amount), ""));
                let masked = format!("%m = and {t} %b, {}", constant(ty, width - 1));
                match ty.lanes() {
                    None => by("%m", &masked),
                    Some(n) => by(
                        "%s",
                        &format!("{masked}\n  %s = shufflevector {t} %m, {t} poison, <{n} x i32> zeroinitializer"),
                    ),
                }
            }
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => {
                by("%d", &format!("%e = and {t} %b, -4\n  %d = or {t} %e, 2"));
                for divisor in DIVISORS.iter().filter(|&&d| d == d << (64 - width) >> (64 - width)) {
                    self.add(name, ty, ty, &format!("%r = {name} {t} %a, {divisor}"));
                    if let Some(sign) = name.strip_suffix("div") {
                        let multiple = format!("%rest = {sign}rem {t} %a, {divisor}\n  %m = sub {t} %a, %rest");
                        self.add("exact", ty, ty, &format!("{multiple}\n  %r = {name} exact {t} %m, {divisor}"));
                    }
                }
            }
            _ => by("%b", ""),
        }
    }

    fn cast(&mut self, op: CastOp, from: Type, to: Type) {
        let (same_shape, widens) = (from.lanes() == to.lanes(), from.scalar().bits().cmp(&to.scalar().bits()));
        let is_valid = match (op, is_float(from), is_float(to)) {
            (CastOp::Bitcast, ..) => from != to && from.bits() == to.bits(),
            (CastOp::Trunc, false, false) | (CastOp::FpTrunc, true, true) => same_shape && widens.is_gt(),
            (CastOp::ZExt | CastOp::SExt, false, false) | (CastOp::FpExt, true, true) => same_shape && widens.is_lt(),
            (CastOp::UiToFp | CastOp::SiToFp, false, true) => same_shape,
            (CastOp::FpToUi | CastOp::FpToSi, true, false) => same_shape && to != Type::I1,
            _ => false,
        };
        if !is_valid || !subset::has_cast(op, from, to) {
            return;
        }
        let (name, f, t, mask) = (op.keyword(), show(from), show(to), show(truth(from)));
        let mut code = format!("%r = {name} {f} %a to {t}");
        if let CastOp::FpToUi | CastOp::FpToSi = op {
            // Out of range the result is poison, but the conversion must not trap.
            let limit = 2f64.powi(to.scalar().bits() as i32 - i32::from(op == CastOp::FpToSi));
            let [low, high] = [if op == CastOp::FpToSi { -limit } else { 0.0 }, limit]
                .map(|bound| constant(from, format_args!("{:#018X}", bound.to_bits())));
            code = format!(
                "%v = {name} {f} %a to {t}\n  %low = fcmp oge {f} %a, {low}\n  %high = fcmp olt {f} %a, {high}\n  \
                 %ok = and {mask} %low, %high\n  %r = select {mask} %ok, {t} %v, {t} zeroinitializer"
            );
        }
        self.add(name, from, to, &code);
    }

    fn compare(&mut self, ty: Type) {
        let (t, mask) = (show(ty), show(truth(ty)));
        let tests: Vec<_> = match is_float(ty) {
            true => FloatPredicate::ALL.iter().map(|predicate| format!("fcmp {}", predicate.keyword())).collect(),
            false => IntPredicate::ALL.iter().map(|predicate| format!("icmp {}", predicate.keyword())).collect(),
        };
        for test in tests {
            self.add(&test, ty, truth(ty), &format!("%r = {test} {t} %a, %b"));
            self.add(&test, ty, ty, &format!("%k = {test} {t} %a, %b\n  %r = select {mask} %k, {t} %a, {t} %b"));
            if let (Some(lanes @ (2 | 4)), false) = (ty.lanes(), is_float(ty)) {
                let bits = format!("%bits = bitcast {mask} %k to i{lanes}\n  %r = zext i{lanes} %bits to i32");
                self.add(&test, ty, Type::I32, &format!("%k = {test} {t} %a, zeroinitializer\n  {bits}"));
            } else if ty.lanes().is_none() {
                let code = format!(
                    "%k = {test} {t} %a, zeroinitializer\n  %l = {test} {t} %b, %c\n  %either = or i1 %k, %l\n  \
                     br i1 %either, label %yes, label %no\nno:\n  br label %yes\nyes:\n  %r = phi i32 [1, %0], [2, %no]"
                );
                self.add(&test, ty, Type::I32, &code);
            }
        }
    }

    fn intrinsic(&mut self, id: Intrinsic, ty: Type, result: Type) {
        use Intrinsic::*;
        let (t, name) = (show(ty), id.keyword());
        let args: &[&str] = match id {
            FpToSiSat | FpToUiSat if is_float(ty) && !is_float(result) && ty.lanes() == result.lanes() => &["%a"],
            _ if ty != result => return,
            BSwap if ty == Type::I8 => return,
            BitReverse | BSwap | CtPop | Sqrt | FAbs | Floor | Ceil | Trunc | RoundEven => &["%a"],
            Abs | Ctlz | Cttz => &["%a", "false"],
            SMax | SMin | UMax | UMin | SAddSat | UAddSat | SSubSat | USubSat | CopySign | Minimum | Maximum => {
                &["%a", "%b"]
            }
            _ if name.ends_with("overflow") => &["%a", "%b"],
            FShl | FShr => &["%a", "%a", "%b"],
            Fma => &["%a", "%b", "%c"],
            _ => return,
        };
        if !subset::has_intrinsic(id, ty, result) {
            return;
        }
        let suffix = |ty: Type| {
            let scalar = if is_float(ty) { 'f' } else { 'i' };
            format!(".{}{scalar}{}", ty.lanes().map_or(String::new(), |lanes| format!("v{lanes}")), ty.scalar().bits())
        };
        let callee = format!("@llvm.{name}{}{}", if ty == result { String::new() } else { suffix(result) }, suffix(ty));
        let types: Vec<_> = args.iter().map(|&arg| if arg == "false" { "i1" } else { &t }).collect();
        let list: Vec<_> = types.iter().zip(args).map(|(ty, arg)| format!("{ty} {arg}")).collect();
        let r = if name.ends_with("overflow") { format!("{{ {t}, i1 }}") } else { show(result) };
        self.declarations.insert(format!("declare {r} {callee}({})\n", types.join(", ")));
        let call = format!("call {r} {callee}({})", list.join(", "));
        if r.starts_with('{') {
            for (member, result) in [ty, Type::I1].into_iter().enumerate() {
                self.add(name, ty, result, &format!("%pair = {call}\n  %r = extractvalue {r} %pair, {member}"));
            }
        } else {
            self.add(name, ty, result, &format!("%r = {call}"));
        }
    }

    fn lanes(&mut self, ty: Type, lanes: u32) {
        let (t, lane, mut random) = (show(ty), show(ty.scalar()), fastrand::Rng::with_seed(lanes.into()));
        for at in [0, lanes - 1] {
            let extract = format!("extractelement {t} %a, i32 {at}");
            self.add("extract", ty, ty.scalar(), &format!("%r = {extract}"));
            let insert = format!("insertelement {t} %b, {lane} %e, i32 {}", lanes - 1 - at);
            self.add("insert", ty, ty, &format!("%e = {extract}\n  %r = {insert}"));
            let splat = format!("shufflevector {t} %v, {t} poison, <{lanes} x i32> zeroinitializer");
            self.add("splat", ty, ty, &format!("%e = {extract}\n  %v = {insert}\n  %r = {splat}"));
        }
        for range in [0..lanes, lanes..2 * lanes, 0..2 * lanes, 0..2 * lanes] {
            let mask: Vec<_> = (0..lanes).map(|_| format!("i32 {}", random.u32(range.clone()))).collect();
            self.add(
                "shuffle",
                ty,
                ty,
                &format!("%r = shufflevector {t} %a, {t} %b, <{lanes} x i32> <{}>", mask.join(", ")),
            );
        }
    }
}

fn module() -> String {
    let (mut suite, types) = (Suite::default(), register_types());
    for &ty in &types {
        let ops = BinaryOp::ALL.iter().filter(|&&op| op.is_float() == is_float(ty) && subset::has_binary(op, ty));
        ops.for_each(|&op| suite.binary(op, ty));
        if subset::has_compare(ty) {
            suite.compare(ty);
        }
        if let (Some(lanes), subset::Class::Vector) = (ty.lanes(), subset::Class::of(ty)) {
            suite.lanes(ty, lanes);
        }
        let t = show(ty);
        suite.add(
            "select",
            ty,
            ty,
            &format!("%x = load i8, ptr @input\n  %k = trunc i8 %x to i1\n  %r = select i1 %k, {t} %a, {t} %b"),
        );
        for &to in &types {
            CastOp::ALL.iter().for_each(|&op| suite.cast(op, ty, to));
            Intrinsic::ALL.iter().for_each(|&id| suite.intrinsic(id, ty, to));
        }
    }
    let declarations: String = suite.declarations.into_iter().collect();
    format!("@input = external global i8\n@output = external global i8\n{declarations}{}", suite.text)
}

#[test]
fn operations_compile() {
    ARCHITECTURES.into_iter().for_each(|architecture| native::compile(&module(), architecture));
}

#[test]
#[ignore = "needs llc-22, clang++-22 and QEMU"]
fn operations_agree_with_llvm() {
    ARCHITECTURES.into_iter().for_each(|architecture| native::compare("operations", &module(), architecture));
}
