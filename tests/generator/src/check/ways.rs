//! The ways to build and run a program.

use std::fmt::{self, Display};
use std::str::FromStr;

/// What the modules go through before Hotlink runs them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    Text,
    /// `llvm-as`
    Bitcode,
    /// `opt -O2`
    Optimised,
    /// `hotlink emit --as simplified`
    Stored,
}

/// A command line of Hotlink's.
#[derive(PartialEq)]
pub struct Setting {
    name: &'static str,
    pub(super) input: Input,
    pub(super) words: &'static str,
}

/// Without workers, the moment at which a function changes tier is the same in every run.
static SETTINGS: &[Setting] = &[
    Setting { name: "fast", input: Input::Text, words: "run --tier=fast" },
    Setting { name: "counting", input: Input::Bitcode, words: "run" },
    Setting { name: "optimised", input: Input::Text, words: "run --tier=optimised" },
    Setting { name: "changing", input: Input::Text, words: "run --workers=0 --hot-calls=2 --hot-loops=2" },
    Setting { name: "profiled", input: Input::Text, words: "run --workers=0 --hot-calls=6 --hot-loops=300" },
    Setting { name: "reloadable", input: Input::Text, words: "watch --workers=0 --hot-calls=3 --hot-loops=16" },
    Setting { name: "stored", input: Input::Stored, words: "run --tier=fast" },
    Setting { name: "O2", input: Input::Optimised, words: "run --workers=0 --hot-calls=4 --hot-loops=64" },
];

/// One way to build and run a program.
#[derive(Clone, PartialEq)]
pub enum Way {
    /// `llvm`: clang's build, unoptimised.
    Llvm,
    /// `llvm-O2`: the same, after `opt -O2` of each module, so that it gets the very input of the way `O2`.
    LlvmOptimised,
    /// Hotlink runs it.
    Hotlink(&'static Setting),
    /// `built`: what `hotlink build` makes of it.
    Built,
    /// `built-fast`: the same, with `--no-optimise`.
    BuiltFast,
    /// `passes=A,B`: only these passes, and then the fast tier.
    Passes(Vec<String>),
}

impl Way {
    /// Every tier and every form of input.
    pub fn tiers() -> impl Iterator<Item = Self> {
        SETTINGS.iter().map(Self::Hotlink).chain([Self::Built, Self::BuiltFast])
    }

    /// The way with the least to go wrong.
    pub fn fast() -> Self {
        Self::Hotlink(&SETTINGS[0])
    }

    /// Whether it needs a linker, or any of LLVM's tools.
    pub fn needs_tools(&self) -> bool {
        self.is_llvm()
            || matches!(
                self,
                Self::Built | Self::BuiltFast | Self::Hotlink(Setting { input: Input::Bitcode | Input::Optimised, .. })
            )
    }

    pub(super) fn is_llvm(&self) -> bool {
        matches!(self, Self::Llvm | Self::LlvmOptimised)
    }
}

impl Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Llvm => f.write_str("llvm"),
            Self::LlvmOptimised => f.write_str("llvm-O2"),
            Self::Built => f.write_str("built"),
            Self::BuiltFast => f.write_str("built-fast"),
            Self::Hotlink(setting) => f.write_str(setting.name),
            Self::Passes(names) => write!(f, "passes={}", names.join(",")),
        }
    }
}

impl FromStr for Way {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let named = || Self::tiers().chain([Self::Llvm, Self::LlvmOptimised]);
        let passes = name.strip_prefix("passes=").map(|names| Self::Passes(names.split(',').map(Into::into).collect()));
        passes
            .or_else(|| named().find(|way| way.to_string() == name))
            .ok_or_else(|| format!("the ways are {} and passes=A,B", crate::types::listed(named())))
    }
}
