//! Random signatures, called in both directions between Hotlink's code and LLVM's.

use fastrand::Rng;
use hotlink_ir::Architecture;

use crate::modules::ARCHITECTURES;
use crate::native;

const COMMON: &[&str] = &["i8", "i16", "i32", "i64", "i64", "ptr", "i128", "float", "double", "double", "<4 x float>"];
const RARE: &[&str] = &[
    "i1",
    "i7",
    "i24",
    "i40",
    "i96",
    "i200",
    "half",
    "bfloat",
    "fp128",
    "<2 x float>",
    "<3 x float>",
    "<8 x float>",
    "<1 x double>",
    "<3 x double>",
    "<8 x double>",
    "<2 x half>",
    "<4 x half>",
    "<1 x i8>",
    "<2 x i8>",
    "<3 x i8>",
    "<4 x i8>",
    "<8 x i8>",
    "<16 x i8>",
    "<2 x i16>",
    "<3 x i16>",
    "<1 x i32>",
    "<2 x i32>",
    "<3 x i32>",
    "<6 x i32>",
    "<1 x i64>",
    "<4 x i64>",
    "<2 x ptr>",
    "<1 x i128>",
];
/// What is too large for an aggregate, or cannot be loaded from random bytes.
const UNFIT_MEMBERS: &[&str] = &["<8 x double>", "i1", "i7"];
/// Each argument and the result have this many bytes of the input and of the output.
const SPACING: usize = 192;

struct Generator {
    random: Rng,
    architecture: Architecture,
}

impl Generator {
    fn leaf(&mut self) -> &'static str {
        match self.random.u8(..12) {
            0 if self.architecture == Architecture::X86_64 => "x86_fp80",
            0..4 => RARE[self.random.usize(..RARE.len())],
            _ => COMMON[self.random.usize(..COMMON.len())],
        }
    }

    /// A type that is an aggregate so many times in ten.
    fn value(&mut self, aggregate_odds: u8) -> String {
        if self.random.u8(..10) >= aggregate_odds {
            return self.leaf().into();
        }
        let (count, is_array) = (self.random.usize(1..=5), self.random.bool());
        let leaves = std::iter::repeat_with(|| self.leaf()).filter(|leaf| !UNFIT_MEMBERS.contains(leaf));
        let leaves: Vec<_> = leaves.take(count).collect();
        if is_array { format!("[{count} x {}]", leaves[0]) } else { format!("{{ {} }}", leaves.join(", ")) }
    }

    fn param(&mut self) -> Param {
        if self.random.u8(..12) == 0 {
            let (size, align) = (self.random.usize(1..SPACING), 1 << self.random.u8(..7));
            return Param { ty: "ptr".into(), attribute: format!("byval([{size} x i8]) align {align}"), copied: size };
        }
        let ty = self.value(2);
        let attribute = match (&*ty, self.random.u8(..3)) {
            ("i1" | "i8" | "i16" | "i40", 0) => "zeroext",
            ("i8" | "i16" | "i7", 1) => "signext",
            (ty, 0) if ty.starts_with('[') && self.architecture == Architecture::Aarch64 => "alignstack(16)",
            _ => "",
        };
        Param { ty, attribute: attribute.into(), copied: 0 }
    }

    fn case(&mut self, index: usize) -> String {
        let mut params: Vec<_> = (0..self.random.usize(..18)).map(|_| self.param()).collect();
        let result = self.value(5);
        if self.random.u8(..10) == 0 {
            params.insert(0, Param { ty: "ptr".into(), attribute: "nest".into(), copied: 0 });
        }
        let list = |name: &dyn Fn(usize, &Param) -> String| {
            let each = params.iter().enumerate().map(|(at, it)| format!("{} {} {}", it.ty, it.attribute, name(at, it)));
            each.collect::<Vec<_>>().join(", ")
        };
        let named = list(&|at, _| format!("%a{at}"));
        let passed = list(&|at, param| if param.copied > 0 { place("input", at + 1) } else { format!("%a{at}") });
        let (mut loads, mut stores) = (String::new(), String::new());
        for (at, Param { ty, copied, .. }) in params.iter().enumerate() {
            let (from, to) = (place("input", at + 1), place("output", at + 1));
            loads += &load(&format!("%a{at}"), ty, &from);
            stores += &match copied {
                0 => format!("  store {ty} %a{at}, ptr {to}, align 1\n"),
                _ => format!("  call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr %a{at}, i64 {copied}, i1 false)\n"),
            };
        }
        let callee = if self.random.bool() { format!("@peer.callee.{index}") } else { "%callee".into() };
        let given = load("%result", &result, "@input");
        format!(
            "define {result} @own.callee.{index}({named}) {{\n{stores}{given}  ret {result} %result\n}}\n\
             declare {result} @peer.callee.{index}({named})\n\
             define void @own.test.{index}() {{\n{loads}  %callee = freeze ptr @peer.callee.{index}\n  \
             %result = call {result} {callee}({passed})\n  store {result} %result, ptr @output, align 1\n  ret void\n}}\n"
        )
    }
}

struct Param {
    ty: String,
    attribute: String,
    /// The size of a `byval` argument, or 0.
    copied: usize,
}

fn place(buffer: &str, index: usize) -> String {
    format!("getelementptr (i8, ptr @{buffer}, i64 {})", index * SPACING)
}

fn load(name: &str, ty: &str, from: &str) -> String {
    match ty {
        "i1" | "i7" => format!("  {name}.byte = load i8, ptr {from}\n  {name} = trunc i8 {name}.byte to {ty}\n"),
        _ => format!("  {name} = load {ty}, ptr {from}, align 1\n"),
    }
}

fn module(architecture: Architecture, count: usize) -> String {
    let mut generator = Generator { random: Rng::with_seed(count as u64), architecture };
    let cases: String = (0..count).map(|index| generator.case(index)).collect();
    "@input = external global i8\n@output = external global i8\ndeclare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\n"
        .to_owned()
        + &cases
}

#[test]
fn signatures_compile() {
    ARCHITECTURES.into_iter().for_each(|architecture| native::compile(&module(architecture, 30), architecture));
}

#[test]
#[ignore = "needs llc-22, clang++-22 and QEMU"]
fn calls_agree_with_llvm() {
    for architecture in ARCHITECTURES {
        let text = module(architecture, 400);
        native::compare("random signatures", &text, architecture);
    }
}
