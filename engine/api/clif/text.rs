//! A `.clif` file as a [`Source`].
//!
//! `function %name` is exported, and a reference to `%name` links by that name. `function u0:1` is local to its file.

mod prepare;

use std::borrow::Cow;
use std::fmt::Write;

use cranelift_codegen::ir::{self as clif, ExternalName, GlobalValueData, SourceLoc, UserFuncName};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_codegen::{Context, verify_function};
use cranelift_reader::{Details, ParseOptions, parse_test};
use hotlink_codegen::{self as codegen, Compiled, Effort, Symbol, Target};
use hotlink_ir::{self as ir, Linkage};
use hotlink_link::{Item, ItemKind, Job, Pipeline, Source, contain};
use rustc_hash::FxHashMap;

use self::prepare::{Prepared, error_at};
use super::description::Description;
use super::source::settle_effort;
use super::{lifting, signature};
use crate::debug::{FunctionInfo, SlotHome};
use crate::{Error, ErrorKind, Form, Limit, Result, demangle, emit};

pub(crate) struct TextSource {
    label: Box<str>,
    target: Target,
    effort: Effort,
    /// Whether its functions are lifted.
    tiers: bool,
    /// The first items are these.
    functions: Vec<clif::Function>,
    items: Vec<(Symbol, ItemKind)>,
    indices: FxHashMap<Symbol, u32>,
    /// Of the functions that have been described; `None` if only the lines were wanted.
    descriptions: FxHashMap<u32, Option<Description>>,
}

impl TextSource {
    /// Whether a file is CLIF, to judge by its first words.
    pub(crate) fn recognises(bytes: &[u8]) -> bool {
        prepare::is_clif(bytes)
    }

    /// Parses and verifies a file.
    pub(crate) fn read(label: &str, bytes: &[u8], pipeline: &Pipeline) -> Result<Self> {
        let read = || contain(ErrorKind::Invalid, || Self::parse(label, bytes, pipeline));
        pipeline.step("read index", read).map_err(|error| error.in_file(label))
    }

    fn parse(label: &str, bytes: &[u8], pipeline: &Pipeline) -> Result<Self> {
        pipeline.types.limits().check(Limit::FileBytes, bytes.len() as u64)?;
        let Prepared { text, flags } = Prepared::new(bytes)?;
        let options = ParseOptions { default_calling_convention: CallConv::SystemV, ..ParseOptions::default() };
        let file = parse_test(&text, options).map_err(|it| error_at(&text, it.location.line_number, it.message))?;
        let (target, effort) = (pipeline.target.with_flags(&flags), Effort::of(&flags));
        let (functions, items, indices, descriptions) = Default::default();
        let tiers = effort == Effort::Optimised && lifting::suits(&target, pipeline);
        let mut source = Self { label: label.into(), target, effort, tiers, functions, items, indices, descriptions };
        for (mut function, details) in file.functions {
            let symbol = own_symbol(&function.name);
            let blame = |error: Error| error.in_symbol(&name_of(&symbol));
            verify(&function, &details, &text, &**source.target.isa(effort, false)?).map_err(blame)?;
            if source.indices.contains_key(&symbol) {
                return Err(blame(error_at(&text, details.location.line_number, "the function is defined twice")));
            }
            locate_by_lines(&mut function, &details);
            source.declare(symbol, ItemKind::Function);
            source.functions.push(function);
        }
        let references: Vec<_> = source.functions.iter().flat_map(references).collect();
        references.into_iter().for_each(|(symbol, kind)| source.declare(symbol, kind));
        Ok(source)
    }

    fn declare(&mut self, symbol: Symbol, kind: ItemKind) {
        self.indices.entry(symbol).or_insert_with_key(|symbol| {
            self.items.push((symbol.clone(), kind));
            self.items.len() as u32 - 1
        });
    }

    fn compile_function(&self, index: u32, effort: Effort, pipeline: &Pipeline, listing: bool) -> Result<Compiled> {
        let options = codegen::Options { listing, ..pipeline.options(effort) };
        let mut described = self.description(index).map(|description| (description, Context::new()));
        let context = described.as_mut().map(|(_, context)| context);
        let mut compiled = pipeline.compile_clif(&self.target, &self.functions[index as usize], options, context)?;
        described.inspect(|(description, context)| description.apply(&mut compiled, context, pipeline));
        Ok(compiled)
    }

    fn description(&self, index: u32) -> Option<&Description> {
        self.descriptions.get(&index)?.as_ref()
    }

    pub(crate) fn describe(
        &mut self,
        name: &str,
        info: FunctionInfo,
        homes: &[SlotHome],
        pipeline: &Pipeline,
    ) -> Result<()> {
        let refuse = |kind, cause| Error::new(kind, format_args!("the function `{name}` {cause}")).in_file(&self.label);
        let index = self.indices.get(&Symbol::Named(name.into())).copied();
        let index = index.or_else(|| (0..self.item_count()).find(|&index| *self.name(index) == *name.as_bytes()));
        let index = index.filter(|&index| (index as usize) < self.functions.len());
        let index = index.ok_or_else(|| refuse(ErrorKind::Undefined, "is not defined"))?;
        if self.descriptions.contains_key(&index) {
            return Err(refuse(ErrorKind::Duplicate, "is described twice"));
        }
        let (function, description) = (&mut self.functions[index as usize], Description::new(info, homes, pipeline)?);
        description.check(function)?;
        self.descriptions.insert(index, description.keep_if_wanted(function, pipeline));
        Ok(())
    }

    /// Prints the function with this name, or else all of them. Gives `None` if there is no such function.
    pub(crate) fn emit(&self, name: Option<&str>, form: Form<'_>, pipeline: &Pipeline) -> Result<Option<String>> {
        let is_wanted = |&index: &u32| name.is_none_or(|name| *self.name(index) == *name.as_bytes());
        let mut text = name.is_none().then(String::new);
        for index in (0..self.functions.len() as u32).filter(is_wanted) {
            let printed =
                self.print(index, form, pipeline).map_err(|error| (self as &dyn Source).blame(index, error))?;
            let _ = writeln!(text.get_or_insert_default(), "{printed}");
        }
        Ok(text)
    }

    pub(crate) fn print(&self, index: u32, form: Form<'_>, pipeline: &Pipeline) -> Result<String> {
        match form {
            Form::Read | Form::Clif => Ok(self.functions[index as usize].display().to_string()),
            Form::Assembly => {
                let Compiled { artefact, listing, .. } = self.compile_function(index, self.effort, pipeline, true)?;
                let text = emit::heading(&self.name(index), &artefact.symbols, |symbol| demangle(&name_of(symbol)));
                Ok(text + &listing.map(|listing| listing.assembly).unwrap_or_default())
            }
            _ => Err(Error::new(ErrorKind::Unsupported, "CLIF cannot be printed as LLVM text")),
        }
    }
}

fn verify(function: &clif::Function, details: &Details<'_>, text: &str, isa: &dyn TargetIsa) -> Result<()> {
    if function.layout.entry_block().is_none() {
        return Err(error_at(text, details.location.line_number, "the function has no blocks"));
    }
    let Some(first) = verify_function(function, isa).err().and_then(|errors| errors.0.into_iter().next()) else {
        return Ok(());
    };
    Err(error_at(text, details.map.location(first.location).unwrap_or(details.location).line_number, first.message))
}

/// Gives each instruction its line as its source location, unless the function has locations of its own.
fn locate_by_lines(function: &mut clif::Function, details: &Details<'_>) {
    let instructions: Vec<_> = function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).collect();
    if instructions.iter().all(|&instruction| function.srcloc(instruction).is_default()) {
        for instruction in instructions {
            let line = details.map.location(instruction.into()).unwrap_or(details.location).line_number;
            function.set_srcloc(instruction, SourceLoc::new(line as u32));
        }
    }
}

fn own_symbol(name: &UserFuncName) -> Symbol {
    match name {
        UserFuncName::User(name) => Symbol::User { namespace: name.namespace, index: name.index },
        UserFuncName::Testcase(name) => Symbol::Named(String::from_utf8_lossy(name.raw()).into()),
    }
}

/// What a function refers to, apart from the calls that Cranelift knows by itself.
fn references(function: &clif::Function) -> impl Iterator<Item = (Symbol, ItemKind)> {
    let callees = function.dfg.ext_funcs.values().map(|callee| (&callee.name, ItemKind::Function));
    let data = function.global_values.values().filter_map(|value| match value {
        GlobalValueData::Symbol { name, tls: true, .. } => Some((name, ItemKind::ThreadLocal)),
        GlobalValueData::Symbol { name, .. } => Some((name, ItemKind::Variable)),
        _ => None,
    });
    // The reader fills gaps in the numbering with empty names.
    let is_named = |name: &ExternalName| !matches!(name, ExternalName::TestCase(name) if name.raw().is_empty());
    let symbols = callees.chain(data).filter(move |(name, _)| is_named(name));
    let symbols = symbols.filter_map(|(name, kind)| Some((Symbol::of_clif(function, name).ok()?, kind)));
    symbols.filter(|(symbol, _)| !matches!(symbol, Symbol::Library(_)))
}

fn name_of(symbol: &Symbol) -> Cow<'_, [u8]> {
    match symbol {
        Symbol::Named(name) => name.as_bytes().into(),
        Symbol::Library(name) => name.as_bytes().into(),
        Symbol::User { namespace, index } => format!("u{namespace}:{index}").into_bytes().into(),
        other => format!("{other:?}").into_bytes().into(),
    }
}

impl Source for TextSource {
    fn label(&self) -> &str {
        &self.label
    }

    fn item_count(&self) -> u32 {
        self.items.len() as u32
    }

    fn item(&self, index: u32) -> Item {
        let (symbol, kind) = &self.items[index as usize];
        let linkage = if matches!(symbol, Symbol::Named(_)) { Linkage::External } else { Linkage::Private };
        Item { kind: *kind, linkage, defined: (index as usize) < self.functions.len(), hidden: false }
    }

    fn name(&self, index: u32) -> Cow<'_, [u8]> {
        name_of(&self.items[index as usize].0)
    }

    fn lift(&self, index: u32, instructions: usize, pipeline: &Pipeline) -> Option<ir::Function> {
        let function =
            self.functions.get(index as usize).filter(|_| self.tiers && self.description(index).is_none())?;
        lifting::lift(self, function, instructions, pipeline, |_| Some(()))
    }

    fn compile(&self, index: u32, job: &mut Job<'_>) -> Result<Compiled> {
        if let Some(compiled) = job.compile_lifted(self, index)? {
            return Ok(compiled);
        }
        let mut compiled = self.compile_function(index, settle_effort(job, self.effort), job.pipeline(), false)?;
        compiled.artefact.drop_unused_symbols();
        Ok(compiled)
    }

    fn index_of(&self, symbol: &Symbol) -> Option<u32> {
        if let Symbol::Global(item) = symbol { Some(item.as_u32()) } else { self.indices.get(symbol).copied() }
    }

    fn signature(&self, index: u32, _: &Pipeline) -> Result<Option<ir::Signature>> {
        Ok(self.functions.get(index as usize).map(|function| signature::translate(&function.signature)))
    }
}
