//! Brings a CLIF function from a user's front end under the code model.
//!
//! A front end has one name for a function, whether it calls it or takes its address, and may claim that it is near.
//! Here calls are pointed at the function's slot, `func_addr` at its address, and nothing is near.

use cranelift_codegen::ir::function::FunctionParameters;
use cranelift_codegen::ir::{self as clif, ExternalName, GlobalValueData, InstructionData};
use cranelift_entity::SecondaryMap;
use hotlink_ir::{Error, Result};

use crate::Symbol;
use crate::names::{Name, Names, known_symbol, library_call};

/// Makes `function` a copy of `original` whose external names are those of `names`.
pub(crate) fn adopt(original: &clif::Function, function: &mut clif::Function, names: &mut Names) -> Result<()> {
    function.stencil.clone_from(&original.stencil);
    function.name = original.name.clone();
    function.params = FunctionParameters::new();
    function.params.ensure_base_srcloc(original.params.base_srcloc());

    for (value, data) in &original.global_values {
        if let &GlobalValueData::Symbol { ref name, offset, tls, .. } = data {
            let name = Name::Address(names.symbol(Symbol::of_clif(original, name)?)).declare(function);
            function.global_values[value] = GlobalValueData::Symbol { name, offset, colocated: false, tls };
        }
    }
    for (callee, data) in &original.dfg.ext_funcs {
        if data.patchable {
            return Err(Error::unsupported("a patchable call"));
        }
        let name = Name::Slot(names.symbol(Symbol::of_clif(original, &data.name)?)).declare(function);
        function.dfg.ext_funcs[callee] = clif::ExtFuncData { name, colocated: false, ..data.clone() };
    }

    let mut addresses = SecondaryMap::<clif::FuncRef, Option<clif::FuncRef>>::new();
    for instruction in original.layout.blocks().flat_map(|block| original.layout.block_insts(block)) {
        let InstructionData::FuncAddr { opcode, func_ref: callee } = original.dfg.insts[instruction] else { continue };
        let data = original.dfg.ext_funcs.get(callee).ok_or_else(undeclared)?;
        let name = Name::Address(names.symbol(Symbol::of_clif(original, &data.name)?));
        let func_ref = *addresses[callee].get_or_insert_with(|| name.import(function, data.signature));
        function.dfg.insts[instruction] = InstructionData::FuncAddr { opcode, func_ref };
    }
    Ok(())
}

impl Symbol {
    /// What an external name of a front end's function stands for.
    pub fn of_clif(function: &clif::Function, name: &ExternalName) -> Result<Self> {
        Ok(match name {
            ExternalName::User(name) => {
                let name = function.params.user_named_funcs().get(*name).ok_or_else(undeclared)?;
                Symbol::User { namespace: name.namespace, index: name.index }
            }
            ExternalName::TestCase(name) => Symbol::Named(String::from_utf8_lossy(name.raw()).into()),
            ExternalName::LibCall(call) => library_call(*call),
            ExternalName::KnownSymbol(symbol) => known_symbol(*symbol),
        })
    }
}

fn undeclared() -> Error {
    Error::invalid("the function uses an external name that it does not declare")
}
