//! Whole modules. Everything is decoded before anything is written, since names depend on what the bodies use.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::body::{BodyPrinter, attributes, qualifiers};
use super::names::{Layout, Names, identifier, quoted};
use super::types::{TypeNames, parameters};
use crate::{
    Architecture, Attributes, Body, Error, Function, Global, GlobalId, GlobalKind, Initializer, Linkage, Module,
    Result, Signature, SignatureId, Symbol, Type, Types, coroutine,
};

/// A definition that is about to be printed, and its module.
pub enum Definition<'a> {
    /// A function's body.
    Function(&'a Module, &'a mut Function),
    /// A variable's initial value, an alias's target or an ifunc's resolver.
    Initializer(&'a Module, &'a mut Initializer),
}

enum Decoded {
    Function(Function),
    Initializer(Initializer),
    Declaration,
}

impl Decoded {
    fn body(&self) -> Option<&Body> {
        match self {
            Self::Function(Function { body, .. }) | Self::Initializer(Initializer { body, .. }) => Some(body),
            Self::Declaration => None,
        }
    }
}

struct Part<'a> {
    module: Box<dyn Borrow<Module> + 'a>,
    globals: Vec<Decoded>,
    /// The `!type` attachments of each global.
    attachments: Vec<Vec<String>>,
}

impl Part<'_> {
    fn module(&self) -> &Module {
        (*self.module).borrow()
    }
}

/// Prints a module, and after it any others that supply what it uses, as one.
pub struct ModulePrinter<'a> {
    types: &'a Types,
    parts: Vec<Part<'a>>,
    /// Each [`Symbol::Library`], with the signature of a call of it.
    library: BTreeMap<&'static str, Option<SignatureId>>,
}

/// The output, sorted by kind.
#[derive(Default)]
struct Sections {
    comdats: String,
    data: String,
    functions: Vec<String>,
    declarations: String,
}

impl<'a> ModulePrinter<'a> {
    /// A printer with no module yet.
    pub fn new(types: &'a Types) -> Self {
        Self { types, parts: Vec::new(), library: BTreeMap::new() }
    }

    /// Decodes a module and passes each definition through `transform`. The external definitions of every module but
    /// the first become `linkonce_odr`, so that several outputs that hold them still link together.
    ///
    /// # Errors
    ///
    /// If a definition cannot be decoded or transformed. The message names it.
    pub fn add(
        &mut self,
        module: impl Borrow<Module> + 'a,
        mut transform: impl FnMut(Definition<'_>) -> Result<()>,
    ) -> Result<()> {
        let borrowed = module.borrow();
        let mut globals = Vec::with_capacity(borrowed.globals.len());
        let mut attachments = Vec::with_capacity(borrowed.globals.len());
        for id in borrowed.globals.keys() {
            attachments.push(type_attachments(borrowed, self.types, id).map_err(|error| blame(borrowed, id, &error))?);
            let decoded = self.decode(borrowed, id, &mut transform).map_err(|error| blame(borrowed, id, &error))?;
            decoded.body().into_iter().for_each(|body| self.note_library_symbols(body));
            globals.push(decoded);
        }
        self.parts.push(Part { module: Box::new(module), globals, attachments });
        Ok(())
    }

    fn decode(
        &self,
        module: &Module,
        id: GlobalId,
        transform: &mut impl FnMut(Definition<'_>) -> Result<()>,
    ) -> Result<Decoded> {
        Ok(match module.globals[id] {
            Global { defined: false, .. } => Decoded::Declaration,
            Global { kind: GlobalKind::Function, .. } => {
                let mut function = module.function_with_hints(self.types, id)?;
                transform(Definition::Function(module, &mut function))?;
                Decoded::Function(function)
            }
            _ => {
                let mut initializer = module.initializer(self.types, id)?;
                transform(Definition::Initializer(module, &mut initializer))?;
                Decoded::Initializer(initializer)
            }
        })
    }

    fn note_library_symbols(&mut self, body: &Body) {
        for symbol in body.symbols().values() {
            if let Symbol::Library(name) = symbol {
                self.library.entry(name).or_default();
            }
        }
        for call in body.values().filter_map(|value| body[value].op.call()) {
            if let Some(Symbol::Library(name)) = body.symbol_at(call.callee) {
                self.library.entry(name).or_default().get_or_insert(call.signature);
            }
        }
    }

    /// The names of the globals that other modules can see, and that are defined or else only declared.
    fn external_names(&self, defined: bool) -> impl Iterator<Item = &[u8]> {
        self.parts.iter().map(Part::module).flat_map(move |module| {
            let globals = module.globals.values().filter(move |g| g.defined == defined && !g.linkage.is_local());
            globals.map(|global| module.text(global.name))
        })
    }

    /// The names that the modules so far use or declare, and do not define.
    pub fn undefined(&self) -> Vec<&[u8]> {
        let mut seen: FxHashSet<&[u8]> = self.external_names(true).collect();
        let library = self.library.keys().map(|name| name.as_bytes());
        self.external_names(false).chain(library).filter(|name| seen.insert(name)).collect()
    }

    /// The text.
    pub fn finish(self) -> String {
        let (types, mut sections) = (TypeNames::new(self.types), Sections::default());
        let mut declared: FxHashSet<&[u8]> = self.external_names(true).collect();
        let external = declared.iter().copied().chain(self.undefined());
        let mut taken: FxHashSet<Vec<u8>> = external.map(<[u8]>::to_vec).collect();
        for (index, part) in self.parts.iter().enumerate() {
            let (module, names) = (part.module(), unique_names(part, &mut taken));
            let mut writer = PartWriter { module, names: &names, types: &types, sections: &mut sections };
            writer.comdats();
            for ((id, global), decoded) in module.globals.iter().zip(&part.globals) {
                let is_shared = index > 0 && global.defined && global.linkage == Linkage::External;
                let global =
                    Global { linkage: if is_shared { Linkage::LinkOnceOdr } else { global.linkage }, ..*global };
                let name = module.text(global.name);
                if global.defined || name.is_empty() || !name.starts_with(b"llvm.") && declared.insert(name) {
                    writer.global(id, global, decoded, &part.attachments[id.as_u32() as usize]);
                }
            }
        }
        for (name, signature) in self.library.iter().filter(|(name, _)| !declared.contains(name.as_bytes())) {
            let name = identifier('@', name.as_bytes()).to_string();
            sections.declarations += &declaration(&types, "", &name, *signature, &Attributes::default());
        }
        let Sections { comdats, data, functions, declarations } = sections;
        paragraphs(
            [self.preamble(), types.definitions(), comdats, data].into_iter().chain(functions).chain([declarations]),
        )
    }

    fn preamble(&self) -> String {
        let mut text = String::new();
        if let Some(architecture) = self.parts.first().and_then(|part| part.module().architecture) {
            let layout = match architecture {
                Architecture::X86_64 => {
                    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
                }
                Architecture::Aarch64 => {
                    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
                }
            };
            text = format!("target datalayout = \"{layout}\"\ntarget triple = \"{}\"\n", architecture.triple());
        }
        for line in
            self.parts.iter().flat_map(|part| part.module().contents.assembly().split_inclusive(|&b| b == b'\n'))
        {
            _ = writeln!(text, "module asm {}", quoted(line.strip_suffix(b"\n").unwrap_or(line)));
        }
        text
    }
}

/// The definition of the variable, alias or ifunc `id`, after those of any types that it names.
pub fn data(initializer: Initializer, id: GlobalId, module: &Module, types: &Types) -> String {
    let (names, types, mut sections) = (Names::as_they_are(Some(module)), TypeNames::new(types), Sections::default());
    let mut writer = PartWriter { module, names: &names, types: &types, sections: &mut sections };
    writer.global(id, module.globals[id], &Decoded::Initializer(initializer), &[]);
    paragraphs([types.definitions(), sections.data])
}

fn type_attachments(module: &Module, types: &Types, id: GlobalId) -> Result<Vec<String>> {
    let members = module.contents.type_members(module, types, id)?;
    Ok(members.iter().map(|member| format!("!type !{{i64 {}, !{}}}", member.offset, quoted(&member.id))).collect())
}

fn blame(module: &Module, id: GlobalId, error: &Error) -> Error {
    let named = Error::new(error.kind(), format_args!("in `{}`: {}", module.display_name(id), error.message()));
    error.position().into_iter().fold(named, Error::at)
}

/// Renames the globals that have no name, and the local ones whose name something else has.
fn unique_names<'a>(part: &'a Part<'_>, taken: &mut FxHashSet<Vec<u8>>) -> Names<'a> {
    let module = part.module();
    let mut names = Names::as_they_are(Some(module));
    for (id, decoded) in module.globals.keys().zip(&part.globals) {
        if let Decoded::Function(function) = decoded {
            names.layouts.insert(id, Layout::of(&function.body));
        }
    }
    for (id, global) in &module.globals {
        let name = module.text(global.name);
        if name.is_empty() || global.linkage.is_local() && !taken.insert(name.to_vec()) {
            let stem = if name.is_empty() { b"unnamed" } else { name };
            let mut candidates = (id.as_u32()..).map(|number| [stem, format!(".{number}").as_bytes()].concat());
            names.renamed.extend(candidates.find(|name| taken.insert(name.clone())).map(|name| (id, name)));
        }
    }
    names
}

/// The pieces that are not empty, with a blank line between them.
pub(super) fn paragraphs(pieces: impl IntoIterator<Item = String>) -> String {
    pieces.into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Each call has its own signature, so a declaration whose signature is unknown loses nothing.
fn declaration(
    types: &TypeNames<'_>,
    prefix: &str,
    name: &str,
    id: Option<SignatureId>,
    stated: &Attributes,
) -> String {
    let unknown = Signature::plain([], Type::Void);
    let signature = id.map_or(&unknown, |id| &types.types[id]);
    let params = parameters(signature, |_, param| types.param(param));
    format!("declare {prefix}{} {name}{params}{}\n", types.result(signature), attributes(stated))
}

struct PartWriter<'a> {
    module: &'a Module,
    names: &'a Names<'a>,
    types: &'a TypeNames<'a>,
    sections: &'a mut Sections,
}

impl PartWriter<'_> {
    fn comdats(&mut self) {
        for comdat in self.module.comdats.values() {
            let selection = if comdat.deduplicate { "any" } else { "nodeduplicate" };
            _ = writeln!(
                self.sections.comdats,
                "{} = comdat {selection}",
                identifier('$', self.module.text(comdat.name))
            );
        }
    }

    /// The section and the comdat, each after `separator`.
    fn placement(&self, id: GlobalId, separator: &str) -> String {
        let section = self.module.contents.section(id).map(|name| format!("{separator}section {}", quoted(name)));
        let comdat = self.module.globals[id].comdat.map(|comdat| self.module.text(self.module.comdats[comdat].name));
        section.into_iter().chain(comdat.map(|name| format!("{separator}comdat({})", identifier('$', name)))).collect()
    }

    fn global(&mut self, id: GlobalId, global: Global, decoded: &Decoded, attachments: &[String]) {
        let attached = |separator: &str| attachments.iter().flat_map(|it| [separator, it]).collect::<String>();
        let (name, prefix) = (self.names.global(id).to_string(), qualifiers(global).to_string());
        match decoded {
            // Whoever reads the coroutine makes its entries again.
            Decoded::Function(function)
                if matches!(
                    coroutine::part(&function.body),
                    Some(coroutine::Part::Resume | coroutine::Part::Destroy)
                ) => {}
            Decoded::Function(function) => {
                let printer = BodyPrinter::new(&function.body, self.names, self.types);
                let definition = printer.definition(function, id, global, &self.placement(id, " "), &attached(" "));
                self.sections.functions.push(definition);
            }
            Decoded::Declaration if global.kind == GlobalKind::Function => {
                let (signature, attributes) = self.module.declaration(self.types.types, id).ok().unzip();
                let attributes = attributes.unwrap_or_default();
                let prefix = attachments.iter().flat_map(|it| [it, " "]).collect::<String>() + &prefix;
                self.sections.declarations += &declaration(self.types, &prefix, &name, signature, &attributes);
            }
            Decoded::Declaration => {
                let ty = self.module.variable_type(self.types.types, id).ok().flatten().unwrap_or(Type::I8);
                let external = if global.linkage == Linkage::External { "external " } else { "" };
                let rest = self.data(id, global, &self.types.ty(ty).to_string());
                _ = writeln!(self.sections.data, "{name} = {external}{prefix}{rest}{}", attached(", "));
            }
            Decoded::Initializer(Initializer { body, root }) => {
                let value = BodyPrinter::new(body, self.names, self.types).typed(*root).to_string();
                let rest = self.data(id, global, &value);
                _ = writeln!(self.sections.data, "{name} = {prefix}{rest}{}", attached(", "));
            }
        }
    }

    /// What follows the qualifiers of a variable, an alias or an ifunc.
    fn data(&self, id: GlobalId, global: Global, value: &str) -> String {
        match global.kind {
            GlobalKind::Alias => format!("alias i8, {value}"),
            GlobalKind::IFunc => match self.module.declaration(self.types.types, id) {
                Ok((signature, _)) => {
                    let signature = &self.types.types[signature];
                    let params = parameters(signature, |_, param| self.types.ty(param.ty));
                    format!("ifunc {} {params}, {value}", self.types.ty(signature.result.ty))
                }
                Err(_) => format!("ifunc void (), {value}"),
            },
            GlobalKind::Variable | GlobalKind::Function => {
                let align = global.align.map_or_else(String::new, |align| format!(", align {}", align.bytes()));
                let kind = if global.constant { "constant" } else { "global" };
                format!("{kind} {value}{}{align}", self.placement(id, ", "))
            }
        }
    }
}
