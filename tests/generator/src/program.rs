//! Puts cases together as modules.

use std::fmt::{self, Display, Write};
use std::ops::Range;

use crate::case::Case;

/// The module with `main`, which every program is linked with.
pub const DRIVER: &str = include_str!("driver.ll");

const IMPORTS: &str = "\
@input = external global [512 x i32], align 16
@shared = external global [128 x i8], align 16
@other = external global [128 x i8], align 16
@scratch = external global [512 x i8], align 16
@_ZTIl = external constant ptr
@_ZTIm = external constant ptr
@_ZTIx = external constant ptr
declare void @run(ptr, i64)
declare void @mix(i64) nounwind
declare void @absorb(ptr, i64) nounwind
declare void @poke(ptr) nounwind
declare void @throw(ptr, i64) noreturn
declare i32 @memcmp(ptr, ptr, i64) nounwind
declare ptr @__cxa_begin_catch(ptr) nounwind
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)
";

/// The processor that a program is for.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Architecture {
    /// Only it has `x86_fp80`, and a `va_arg` that LLVM can compile.
    #[value(name = "x86_64")]
    X86_64,
    /// 64-bit Arm.
    Aarch64,
}

impl Architecture {
    /// The one that this code was built for.
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 };
}

impl Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::X86_64 { "x86_64" } else { "aarch64" })
    }
}

/// The text of one module.
#[derive(Default)]
pub(crate) struct Module {
    pub(crate) definitions: String,
    /// Those of what the other module defines.
    pub(crate) declarations: String,
}

/// The cases of some seeds, spread over two modules that call each other.
pub struct Program {
    header: String,
    modules: [Module; 2],
}

impl Program {
    /// A case is the same whichever others it is written with.
    pub fn new(seeds: Range<u64>, architecture: Architecture) -> Self {
        let (mut modules, mut calls) = (<[Module; 2]>::default(), String::new());
        for seed in seeds {
            let root = Case::write(seed, architecture, &mut modules);
            _ = writeln!(calls, "  call void @run(ptr {root}, i64 {seed})");
        }
        _ = writeln!(modules[0].definitions, "\ndefine void @cases() {{\n{calls}  ret void\n}}");
        Self { header: format!("target triple = \"{architecture}-unknown-linux-gnu\"\n\n{IMPORTS}"), modules }
    }

    /// The text of both modules.
    pub fn modules(&self) -> [String; 2] {
        self.modules.each_ref().map(|module| format!("{}{}{}", self.header, module.declarations, module.definitions))
    }

    /// The same as one module.
    pub fn joined(&self) -> String {
        format!("{}{}{}", self.header, self.modules[0].definitions, self.modules[1].definitions)
    }
}
