//! File tests. Each `.ll` file under `tests/files/` is a module, with directives in comments:
//!
//! ```text
//! ; passes: atomics aggregates    the passes to run, in this order, or `all` for the pipeline
//! ; targets: x86_64 aarch64       optional; the default is x86_64
//! ; expect: nothing               optional, for a program whose output is too long to read
//! ```
//!
//! Below the module, comments hold what each function becomes, or the error that refuses it. Those that do not change
//! are left out, and so are `main` and `main.*`. What the passes leave must verify, and the whole pipeline must take
//! it to the subset. A file with a `main` is also run by LLVM, before and after, and must do the same.
//!
//! `BLESS=1 cargo test -p hotlink-passes` rewrites the expectations. `ONLY=text` picks the files by their path.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hotlink_ir::print::{self, Definition};
use hotlink_ir::{Architecture, ErrorKind, Function, GlobalId, GlobalKind, Module, Types, verify, verify_subset};
use hotlink_passes::{Context, Pass, simplify, simplify_initializer, write_subset, write_with_support_code};
use hotlink_read::text::parse;

use crate::symbols::WholeProgram;
use crate::tools::{check_each, files_under, run};

const EXPECTED: &str = "\n; ---- expected on ";
const TARGETS: [(&str, Architecture); 2] = [("x86_64", Architecture::X86_64), ("aarch64", Architecture::Aarch64)];

#[test]
fn passes_give_the_expected_output() {
    check_each(&files(), |path| {
        let test = Test::read(path)?;
        let text = test.source().to_owned() + &test.expectations()?;
        if env::var_os("BLESS").is_some() {
            return if text == test.text { Ok(()) } else { fs::write(path, text).map_err(|error| error.to_string()) };
        }
        let differs = text.lines().zip(test.text.lines()).position(|(actual, expected)| actual != expected);
        let line = differs.unwrap_or(text.lines().count().min(test.text.lines().count()));
        match (text.lines().nth(line), test.text.lines().nth(line)) {
            (None, None) => Ok(()),
            (actual, expected) => {
                Err(format!("line {} is {actual:?}, not {expected:?}; BLESS=1 rewrites the file", line + 1))
            }
        }
    });
}

#[test]
#[ignore = "needs lli-22"]
fn passes_keep_the_meaning() {
    check_each(&files(), |path| {
        let test = Test::read(path)?;
        let on_host = test.targets()?.iter().any(|&(_, architecture)| architecture == Architecture::HOST);
        if !on_host || test.module.find(b"main").is_none() {
            return Ok(());
        }
        let context = Context::new(&test.types, Architecture::HOST, &test.module);
        let expected = interpret(test.source())?;
        for lowered in [test.lowered_module(&context), write_subset(&context, parse)] {
            let actual = interpret(&lowered.map_err(|error| error.to_string())?)?;
            if actual != expected {
                return Err(format!("before the passes: {expected:?}\nafter them: {actual:?}"));
            }
        }
        Ok(())
    });
}

fn files() -> Vec<PathBuf> {
    let mut files = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files"), &["ll"]);
    let only = env::var("ONLY").unwrap_or_default();
    files.retain(|path| path.to_string_lossy().contains(&only));
    files
}

pub(crate) fn interpret(module: &str) -> Result<crate::tools::Outcome, String> {
    let file = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    fs::write(&file, module).map_err(|error| error.to_string())?;
    run(Command::new("lli-22").arg(file.path()))
}

struct Test {
    text: String,
    types: Types,
    module: Module,
    /// `None` for the whole pipeline.
    passes: Option<Vec<&'static Pass>>,
    /// Whether functions are shown without their dead blocks, of which optimisations leave many.
    compacts: bool,
}

impl Test {
    fn read(path: &Path) -> Result<Self, String> {
        let (text, types) = (fs::read_to_string(path).map_err(|error| error.to_string())?, Types::default());
        let module = parse(text.as_bytes(), &types).map_err(|error| error.to_string())?;
        let named = |name| Pass::named(name).ok_or(format!("there is no pass `{name}`"));
        let passes = match directive(&text, "passes").ok_or("there is no `; passes:` line")? {
            "all" => None,
            names => Some(names.split_whitespace().map(named).collect::<Result<_, _>>()?),
        };
        Ok(Self { text, types, module, passes, compacts: path.parent().is_some_and(|it| it.ends_with("optimise")) })
    }

    /// The file without its expectations.
    fn source(&self) -> &str {
        self.text.split_once(EXPECTED).map_or(&self.text, |(source, _)| source)
    }

    fn targets(&self) -> Result<Vec<(&'static str, Architecture)>, String> {
        let named = |name| TARGETS.into_iter().find(|target| target.0 == name).ok_or(format!("no target is `{name}`"));
        directive(&self.text, "targets").unwrap_or("x86_64").split_whitespace().map(named).collect()
    }

    fn lower(&self, function: &mut Function, context: &Context<'_>) -> hotlink_ir::Result<()> {
        let context = &Context { symbols: &WholeProgram(context.module), ..*context };
        match &self.passes {
            Some(passes) => passes.iter().try_for_each(|pass| pass.run(function, context)),
            None => simplify(function, context),
        }
    }

    fn expectations(&self) -> Result<String, String> {
        let mut text = String::new();
        for (target, architecture) in self.targets()? {
            text += &format!("{EXPECTED}{target}\n");
            let context = Context::new(&self.types, architecture, &self.module);
            for (id, _) in self.module.globals.iter().filter(|(_, g)| g.defined && g.kind == GlobalKind::Function) {
                let name = self.module.display_name(id);
                let outcome = self.outcome(id, &context).map_err(|fault| format!("`{name}` on {target}: {fault}"))?;
                if !outcome.is_empty() && name != "main" && !name.starts_with("main.") {
                    text.extend(
                        format!("\n{outcome}").lines().map(|line| format!("; {line}").trim_end().to_owned() + "\n"),
                    );
                }
            }
        }
        Ok(if directive(&self.text, "expect") == Some("nothing") { String::new() } else { text })
    }

    /// What a function becomes; empty if it stays as it is.
    fn outcome(&self, id: GlobalId, context: &Context<'_>) -> Result<String, String> {
        let text = |function: &Function| self.show(function, id);
        let mut function = self.module.function_with_hints(&self.types, id).map_err(|error| error.to_string())?;
        verify(&function, &self.types).map_err(|error| format!("the input is not valid: {error}"))?;
        let before = text(&function);
        match self.lower(&mut function, context) {
            Err(error) if error.kind() == ErrorKind::Internal => return Err(error.to_string()),
            Err(error) => return Ok(format!("@{} is refused: {error}", self.module.display_name(id))),
            Ok(()) => {}
        }
        verify(&function, &self.types).map_err(|error| format!("the output is not valid: {error}"))?;
        let after = text(&function);
        simplify(&mut function, context)
            .and_then(|()| verify(&function, &self.types))
            .and_then(|()| verify_subset(&function, &self.types))
            .map_err(|error| format!("after the whole pipeline: {error}"))?;
        Ok(if after == before { String::new() } else { after })
    }

    fn show(&self, function: &Function, id: GlobalId) -> String {
        let mut function = function.clone();
        if self.compacts {
            function.compact();
        }
        let cold = function.body.blocks().filter(|&block| function.body.is_cold(block));
        let notes: String = cold.map(|block| format!("{} is cold\n", print::block(&function.body, block))).collect();
        print::function(&function, id, &self.module, &self.types) + &notes
    }

    fn lowered_module(&self, context: &Context<'_>) -> hotlink_ir::Result<String> {
        let numbers_labels = self.passes.as_ref().is_none_or(|all| all.iter().any(|p| p.name == "indirect-branches"));
        write_with_support_code(context, parse, |definition| match definition {
            Definition::Function(module, function) => self.lower(function, &Context { module, ..*context }),
            Definition::Initializer(_, initializer) => {
                if numbers_labels {
                    simplify_initializer(initializer);
                }
                Ok(())
            }
        })
    }
}

fn directive<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}
