//! Describing the source of a CLIF function, and of the host's data.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use api::Result;
use api::clif::codegen::ir::StackSlot;
use api::debug::{self, FunctionBuilder, LocationId, Scope, ScopeKind, SlotHome};

use crate::boundary::{Out, Outcome, Text, attempt, free, give, give_handle, required};
use crate::engine::Library;
use crate::files::File;
use crate::types::{DebugFlags, TypeRef, flags, known, strings};

type SourceUnit = Arc<debug::Unit>;
type Module = api::ModuleHandle;
type Language = u32;
type ScopeId = u32;
type SourceLocation = u32;

/// The slot of a variable that has none.
const NO_SLOT: u32 = u32::MAX;

struct Description {
    builder: FunctionBuilder,
    homes: Vec<SlotHome>,
}

/// The header's `hotlink_global` is another name for it.
#[repr(C)]
struct Subprogram {
    unit: *const SourceUnit,
    name: *const c_char,
    linkage_name: *const c_char,
    file: *const c_char,
    line: u32,
    scope: TypeRef,
    r#type: TypeRef,
    flags: DebugFlags,
}

#[repr(C)]
struct SourceVariable {
    name: *const c_char,
    r#type: TypeRef,
    scope: ScopeId,
    line: u32,
    parameter: u32,
    flags: DebugFlags,
    slot: u32,
    offset: u32,
}

impl Subprogram {
    fn convert(&self) -> Result<debug::Subprogram> {
        // SAFETY: only C makes one, under the header's contract.
        let (unit, [name, linkage_name, file]) =
            unsafe { (required(self.unit.as_ref())?, strings([self.name, self.linkage_name, self.file])?) };
        Ok(debug::Subprogram {
            linkage_name: linkage_name.into(),
            scope: debug::TypeRef::from_bits(self.scope),
            ty: debug::TypeRef::from_bits(self.r#type),
            file: if file.is_empty() { unit.file.clone() } else { debug::File::new(&unit.file.directory, file) },
            flags: flags(self.flags)?,
            ..debug::Subprogram::new(unit.clone(), name, self.line)
        })
    }
}

/// The header counts scopes from 0, so that a zeroed variable is the function's own.
fn scope(number: ScopeId) -> Result<debug::ScopeId> {
    known(debug::ScopeId::from_bits(number.wrapping_add(1)), number, "hotlink_scope_id")
}

fn give_scope(out: Out<'_, ScopeId>, scope: debug::ScopeId) -> Result<()> {
    give(out, scope.to_bits() - 1);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_source_unit_new(
    directory: Text<'_>,
    file: Text<'_>,
    language: Language,
    producer: Text<'_>,
    environment: TypeRef,
    unit: Out<'_, Box<SourceUnit>>,
) -> Outcome {
    give_handle(unit, || {
        let language = known(debug::Language::from_number(language), language, "hotlink_language")?;
        let unit = debug::Unit::new(debug::File::new(directory.str()?, file.str()?), language, producer.str()?);
        Ok(Arc::new(debug::Unit { environment: debug::TypeRef::from_bits(environment), ..unit }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_source_unit_free(unit: Option<Box<SourceUnit>>) {
    free(unit);
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_description_new(
    function: Option<&Subprogram>,
    description: Out<'_, Box<Description>>,
) -> Outcome {
    give_handle(description, || {
        Ok(Description { builder: FunctionBuilder::new(required(function)?.convert()?), homes: Vec::new() })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_description_block(
    description: Option<&mut Description>,
    parent: ScopeId,
    file: Text<'_>,
    block: Out<'_, ScopeId>,
) -> Outcome {
    attempt(|| {
        let (builder, parent) = (&mut required(description)?.builder, scope(parent)?);
        if file.is_null() {
            return give_scope(block, builder.block(parent));
        }
        give_scope(
            block,
            builder.scope(Scope { kind: ScopeKind::Block(parent), file: debug::File::new("", file.str()?) }),
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_description_inlined(
    description: Option<&mut Description>,
    callee: Option<&Subprogram>,
    call: SourceLocation,
    frame: Out<'_, ScopeId>,
) -> Outcome {
    attempt(|| {
        let call = known(LocationId::from_bits(call), call, "hotlink_source_location")?;
        give_scope(frame, required(description)?.builder.inlined(required(callee)?.convert()?.into(), call))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_description_location(
    description: Option<&mut Description>,
    around: ScopeId,
    line: u32,
    column: u32,
    location: Out<'_, SourceLocation>,
) -> Outcome {
    attempt(|| {
        give(location, required(description)?.builder.location(scope(around)?, line, column).to_bits());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_description_variable(
    description: Option<&mut Description>,
    variable: Option<&SourceVariable>,
) -> Outcome {
    attempt(|| {
        let (Description { builder, homes }, given) = (required(description)?, required(variable)?);
        // SAFETY: the header's contract.
        let [name] = unsafe { strings([given.name]) }?;
        let variable = builder.variable(debug::Variable {
            name: name.into(),
            ty: debug::TypeRef::from_bits(given.r#type),
            scope: scope(given.scope)?,
            line: given.line,
            parameter: given.parameter,
            flags: flags(given.flags)?,
        });
        if given.slot != NO_SLOT {
            homes.push(SlotHome { variable, slot: StackSlot::from_u32(given.slot), offset: given.offset });
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_file_describe_function(
    file: Option<&mut File>,
    name: Text<'_>,
    description: Option<Box<Description>>,
) -> Outcome {
    attempt(|| {
        let Description { builder, homes } = *required(description)?;
        required(file)?.describe_function(name.str()?, builder.finish()?, &homes)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_description_free(description: Option<Box<Description>>) {
    free(description);
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_define_described_data(
    library: Option<&Library>,
    name: Text<'_>,
    address: *const c_void,
    global: Option<&Subprogram>,
    module: Out<'_, Box<Module>>,
) -> Outcome {
    give_handle(module, || {
        let debug::Subprogram { unit, name: own, linkage_name, scope, ty, file, line, flags, .. } =
            required(global)?.convert()?;
        let global = debug::Global { unit, name: own, linkage_name, scope, ty, file, line, flags };
        required(library)?.define_described_data(name.bytes()?, address, global)
    })
}
