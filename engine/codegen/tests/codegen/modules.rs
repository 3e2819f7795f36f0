//! Compiles modules of LLVM text, with Cranelift's verifier on.

use std::path::{Path, PathBuf};

use hotlink_codegen::{Compiled, Compiler, Effort, Options, Target};
use hotlink_ir::{Architecture, GlobalId, GlobalKind, Module, Result, Types};

pub(crate) const ARCHITECTURES: [Architecture; 2] = [Architecture::X86_64, Architecture::Aarch64];
pub(crate) const EFFORTS: [Effort; 3] = [Effort::Fast, Effort::Plain, Effort::Optimised];

pub(crate) struct Source {
    types: Types,
    pub(crate) module: Module,
}

impl Source {
    pub(crate) fn parse(text: &str) -> Self {
        let types = Types::default();
        let module = hotlink_read::text::parse(text.as_bytes(), &types).unwrap_or_else(|error| {
            let line = error.position().and_then(|at| text.lines().nth(at.line as usize - 1));
            panic!("{error}\n{}", line.unwrap_or_default())
        });
        Self { types, module }
    }

    /// Compiles each function. Needing a second attempt fails the test.
    pub(crate) fn compile(&self, target: &Target, options: Options) -> Vec<(GlobalId, Result<Compiled>)> {
        let mut compiler = Compiler::default();
        let compile = |(id, _)| {
            let name = self.module.display_name(id);
            let function = self.module.function(&self.types, id).unwrap_or_else(|error| panic!("{name}: {error}"));
            hotlink_ir::verify(&function, &self.types).unwrap_or_else(|error| panic!("{name}: {error}"));
            let compiled = compiler.compile(target, &function, &self.types, options);
            let retry = compiled.as_ref().ok().and_then(|compiled| compiled.retry.as_ref());
            assert_eq!(retry, None, "{name} for {target:?} at {:?}", options.effort);
            (id, compiled)
        };
        let globals = self.module.globals.iter();
        globals.filter(|(_, global)| global.defined && global.kind == GlobalKind::Function).map(compile).collect()
    }
}

pub(crate) fn verified(effort: Effort) -> Options {
    Options { verify: true, ..Options::new(effort) }
}

/// The `.ll` files in a folder of `tests/`. `ONLY=text` picks them by their path.
pub(crate) fn inputs(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    let only = std::env::var("ONLY").unwrap_or_default();
    let paths = folder.read_dir().expect("the folder exists").map(|entry| entry.expect("it can be listed").path());
    paths.filter(|path| path.extension() == Some("ll".as_ref()) && path.to_string_lossy().contains(&only)).collect()
}

/// The rest of the comment line that starts with `key`.
pub(crate) fn directive<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(": "))
}

/// The architectures that a `; targets:` line names, or both.
pub(crate) fn targets(text: &str) -> impl Iterator<Item = Architecture> {
    let names = directive(text, "targets");
    ARCHITECTURES.into_iter().filter(move |&architecture| names.is_none_or(|names| names.contains(name(architecture))))
}

pub(crate) fn name(architecture: Architecture) -> &'static str {
    architecture.triple().split('-').next().unwrap_or_default()
}
