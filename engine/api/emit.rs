//! Prints code at each stage of its way.

use std::fmt::Write;

use hotlink_codegen::Symbol;
use hotlink_ir::{self as ir, Function, GlobalId, GlobalKind, Module, print};
use hotlink_link::{Job, Linker, LlvmSource, Pipeline, Source};
use hotlink_passes::{Context, Pass};
use hotlink_read::text;

use crate::{ModuleFile, Result, demangle};

/// A stage of compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form<'a> {
    /// LLVM text, as it was read.
    Read,
    /// LLVM text, after only the passes with these names, in this order.
    AfterPasses(&'a [&'a str]),
    /// LLVM text in the simplified subset. A whole module is self-contained and can be stored.
    Simplified,
    /// What Cranelift is given.
    Clif,
    /// The instructions that Cranelift chose.
    Assembly,
}

impl Form<'_> {
    /// The names of the passes: the optimisations, and then the lowerings in the order in which they run.
    pub fn pass_names() -> impl Iterator<Item = &'static str> {
        Pass::all().map(|pass| pass.name)
    }
}

impl ModuleFile {
    /// Prints the function with this linker name or demangled name; `None` if the file defines none.
    pub fn emit_function(&self, name: &str, form: Form<'_>) -> Result<Option<String>> {
        if let Some(clif) = self.clif() {
            return clif.emit(Some(name), form, self.linker.pipeline());
        }
        for source in self.modules() {
            let (source, wanted) = (source?, name.as_bytes());
            let module = source.module();
            let found = functions(module).find(|&id| module.name(id) == wanted);
            if let Some(id) = found.or_else(|| functions(module).find(|&id| demangle(module.name(id)) == name)) {
                return self.printing(&source, |linker| function_text(&source, id, form, linker)).map(Some);
            }
        }
        Ok(None)
    }

    /// Prints the whole module, or each member of an archive.
    pub fn emit(&self, form: Form<'_>) -> Result<String> {
        if let Some(clif) = self.clif() {
            return clif.emit(None, form, self.linker.pipeline()).map(Option::unwrap_or_default);
        }
        let print = |source: &LlvmSource| self.printing(source, |linker| module_text(source, form, linker));
        self.modules().map(|source| print(&*source?)).collect()
    }

    fn printing(&self, source: &LlvmSource, print: impl FnOnce(&Linker) -> Result<String>) -> Result<String> {
        source.require_target(self.linker.pipeline())?;
        self.linker.on_engine_stack(|| print(&self.linker)).map_err(|error| error.in_file(source.label()))
    }
}

fn functions(module: &Module) -> impl Iterator<Item = GlobalId> {
    module.globals.iter().filter(|(_, global)| global.defined && global.kind == GlobalKind::Function).map(|(id, _)| id)
}

fn module_text(source: &LlvmSource, form: Form<'_>, linker: &Linker) -> Result<String> {
    let (module, pipeline) = (source.module(), linker.pipeline());
    let context = Context::new(&pipeline.types, pipeline.target.architecture(), module);
    let each = |definition: print::Definition<'_>| match definition {
        print::Definition::Function(module, function) => {
            ir::verify_in(function, module, &pipeline.types)?;
            transform(module, function, form, pipeline)
        }
        print::Definition::Initializer(.., initializer) => ir::verify_initializer(initializer, &pipeline.types),
    };
    match form {
        Form::Read => Ok(print::module(module, &pipeline.types, each)?),
        Form::AfterPasses(_) => Ok(hotlink_passes::write_with_support_code(&context, text::parse, each)?),
        Form::Simplified => Ok(hotlink_passes::write_subset(&context, text::parse)?),
        Form::Clif | Form::Assembly => functions(module).map(|id| function_text(source, id, form, linker)).collect(),
    }
}

pub(crate) fn function_text(source: &LlvmSource, id: GlobalId, form: Form<'_>, linker: &Linker) -> Result<String> {
    let (module, pipeline) = (source.module(), linker.pipeline());
    let text = match form {
        Form::Clif | Form::Assembly => listing(module, id, form, linker),
        _ => pipeline.read_with_hints(module, id).and_then(|mut function| {
            transform(module, &mut function, form, pipeline)?;
            Ok(print::function(&function, id, module, &pipeline.types))
        }),
    };
    text.map_err(|error| (source as &dyn Source).blame(id.as_u32(), error))
}

fn transform(module: &Module, function: &mut Function, form: Form<'_>, pipeline: &Pipeline) -> ir::Result<()> {
    match form {
        Form::AfterPasses(names) => names.iter().try_for_each(|name| {
            let pass =
                Pass::named(name).ok_or_else(|| ir::Error::invalid(format_args!("there is no pass `{name}`")))?;
            pass.run(function, &Context::new(&pipeline.types, pipeline.target.architecture(), module))
        }),
        Form::Simplified => pipeline.simplify(module, function),
        _ => Ok(()),
    }
}

fn listing(module: &Module, id: GlobalId, form: Form<'_>, linker: &Linker) -> ir::Result<String> {
    let mut job = Job::new(linker, linker.final_tier());
    job.listing = true;
    let compiled = job.compile(module, id)?;
    let text = heading(module.name(id), &compiled.artefact.symbols, |symbol| match symbol {
        Symbol::Global(id) => demangle(module.name(*id)),
        Symbol::Library(name) => name.to_string(),
        other => format!("{other:?}"),
    });
    let listing = compiled.listing.ok_or_else(|| ir::Error::internal("the compiler gave no listing"))?;
    Ok(text + if form == Form::Clif { &listing.clif } else { &listing.assembly } + "\n")
}

/// The comments above a listing. Cranelift knows symbols only by number, so these name them.
pub(crate) fn heading(function: &[u8], symbols: &[Symbol], name_of: impl Fn(&Symbol) -> String) -> String {
    let mut text = format!("; {}\n", demangle(function));
    for (number, symbol) in symbols.iter().enumerate() {
        let _ = writeln!(text, ";   u0:{number} is {}", name_of(symbol));
    }
    text
}
