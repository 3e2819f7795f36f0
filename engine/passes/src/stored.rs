//! Writes a whole module in the simplified subset, as text that needs nothing of Hotlink's to compile and run.

use hotlink_ir::print::{Definition, ModulePrinter};
use hotlink_ir::{Error, Module, Result, Symbol, Types, subset, verify, verify_initializer, verify_subset};

use crate::{Context, SupportCode, simplify, simplify_initializer, support_code, type_table};

/// Reads a module from LLVM's text. This crate has no reader, so its caller lends one for the support code.
pub type Parse = fn(&[u8], &Types) -> Result<Module>;

/// The context's module in the subset, with the support code that it needs and the version of the format.
///
/// # Errors
///
/// If a definition cannot be decoded, is not valid or cannot be lowered. The message names it.
pub fn write_subset(context: &Context<'_>, parse: Parse) -> Result<String> {
    let text = write_with_support_code(context, parse, |definition| match definition {
        Definition::Function(module, function) => {
            verify(function, context.types)?;
            simplify(function, &Context { module, ..*context })?;
            if function.body.symbols().values().any(|&symbol| symbol == Symbol::Library(type_table::ROOT)) {
                return Err(Error::unsupported("storing a type test, whose answer depends on the whole program,"));
            }
            verify_subset(function, context.types)
        }
        Definition::Initializer(_, initializer) => {
            verify_initializer(initializer, context.types)?;
            simplify_initializer(initializer);
            Ok(())
        }
    })?;
    Ok(format!("{text}\n!{}{} = !{{}}\n", subset::VERSION_PREFIX, subset::VERSION))
}

/// The context's module and the support code that it comes to need, each definition after `transform`.
///
/// # Errors
///
/// If a definition cannot be decoded or transformed. The message names it.
pub fn write_with_support_code(
    context: &Context<'_>,
    parse: Parse,
    mut transform: impl FnMut(Definition<'_>) -> Result<()>,
) -> Result<String> {
    let mut printer = ModulePrinter::new(context.types);
    printer.add(context.module, &mut transform)?;
    let mut included: Vec<&SupportCode> = Vec::new();
    while let Some(code) =
        printer.undefined().into_iter().filter_map(support_code).find(|code| !included.contains(code))
    {
        included.push(code);
        printer.add(parse(code.text.as_bytes(), context.types)?, &mut transform)?;
    }
    // Lowered code is for one target, also if the original was for any.
    Ok(match context.module.architecture {
        Some(_) => printer.finish(),
        None => format!("target triple = \"{}\"\n\n{}", context.architecture.triple(), printer.finish()),
    })
}
