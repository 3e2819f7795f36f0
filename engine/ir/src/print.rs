//! Writes IR as text that LLVM 22 reads with the same meaning.
//!
//! Values and blocks are numbered in the order they are printed. Intrinsics have neither declarations nor type
//! suffixes, since LLVM works those out. Address arithmetic is `getelementptr` on bytes.

mod body;
mod constants;
mod instructions;
mod modules;
mod names;
mod obsolete;
mod types;

use crate::{Block, Body, Function, GlobalId, Module, Result, Signature, Types, Value};

use body::BodyPrinter;
pub use modules::{Definition, ModulePrinter, data};
use names::{Layout, Names};
use types::TypeNames;

/// The definition of `function`, which is the global `id` of `module`, after those of any types that it names.
pub fn function(function: &Function, id: GlobalId, module: &Module, types: &Types) -> String {
    let (mut names, type_names) = (Names::as_they_are(Some(module)), TypeNames::new(types));
    names.layouts.insert(id, Layout::of(&function.body));
    let printer = BodyPrinter::new(&function.body, &names, &type_names);
    let definition = printer.definition(function, id, module.globals[id], "", "");
    modules::paragraphs([type_names.definitions(), definition])
}

/// A declaration of a function that needs no other definition. Each call has its own signature, so one that is unknown,
/// or that would need named types, is left out.
pub fn function_declaration(name: &[u8], signature: Option<&Signature>, types: &Types) -> String {
    let (name, type_names) = (names::identifier('@', name), TypeNames::new(types));
    let spell = |signature| {
        let params = types::parameters(signature, |_, param| type_names.param(param));
        format!("declare {} {name}{params}", type_names.result(signature))
    };
    signature.map(spell).filter(|_| type_names.definitions().is_empty()).unwrap_or(format!("declare void {name}()"))
}

/// A signature as LLVM's text spells a function's type, for a message.
pub fn signature(signature: &Signature, types: &Types) -> String {
    let names = TypeNames::abridged(types);
    format!("{} {}", names.result(signature), types::parameters(signature, |_, param| names.param(param)))
}

/// A declaration of a variable of unknown size.
pub fn variable_declaration(name: &[u8], thread_local: bool) -> String {
    let qualifier = if thread_local { "thread_local " } else { "" };
    format!("{} = external {qualifier}global [0 x i8]", names::identifier('@', name))
}

/// A whole module. `transform` may change each function and initialiser before it is printed.
///
/// # Errors
///
/// If a definition cannot be decoded or transformed. The message names it.
pub fn module(module: &Module, types: &Types, transform: impl FnMut(Definition<'_>) -> Result<()>) -> Result<String> {
    let mut printer = ModulePrinter::new(types);
    printer.add(module, transform)?;
    Ok(printer.finish())
}

/// One instruction or constant, for a message. It need not be valid, and what is very long is cut short.
pub fn value(body: &Body, value: Value, module: Option<&Module>, types: &Types) -> String {
    let (names, type_names) = (Names::as_they_are(module), TypeNames::abridged(types));
    BodyPrinter::new(body, &names, &type_names).excerpt(value)
}

/// What a block is called when its function is printed, for a message.
pub fn block(body: &Body, block: Block) -> String {
    Layout::of(body).name(block).to_string()
}
