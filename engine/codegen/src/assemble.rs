//! Joins Cranelift's code, the routines, and the exception and unwind tables into an [`Artefact`].

use std::sync::Arc;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::TrapCode;
use cranelift_codegen::ir::{self as clif, ExternalName, LibCall};
use cranelift_codegen::{CompiledCode, FinalizedMachReloc, FinalizedRelocTarget};
use hotlink_ir::{Align, Architecture, Error, Result};
use object::elf;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::abi::Plan;
use crate::blob::Blob;
use crate::describe::Anchor;
use crate::exceptions::ExceptionTable;
use crate::names::{Name, Names, library_call};
use crate::routines::{Machine, Writer, machine};
use crate::unwind::{FrameRules, Handler};
use crate::{Artefact, Line, Reference, Relocation, Sites, StackMap, Trap};

/// The reach of aarch64's relative calls, with which a function calls its routines.
const MAX_CODE_SIZE: u32 = 1 << 27;

/// What a function needs besides its CLIF.
#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) names: Names,
    pub(crate) exceptions: ExceptionTable,
    /// The function's own plan, if it needs an entry routine.
    pub(crate) entry: Option<Arc<Plan>>,
    pub(crate) align: Align,
    /// Whether it was translated from LLVM's IR, where a trap is a signal that the program may expect.
    pub(crate) is_translated: bool,
    /// The trap codes that come from lifted CLIF, and keep the signals that Cranelift gives them.
    pub(crate) lifted_traps: FxHashSet<TrapCode>,
    /// Whether it makes a call that returns twice.
    pub(crate) returns_twice: bool,
    /// Whether it may depend on the floating-point environment.
    pub(crate) is_strict: bool,
    /// Where each of its debug bindings starts from.
    pub(crate) anchors: Vec<Option<Anchor>>,
    /// Whether it can have a value in a vector register across a [`Routine::PreservingCall`](crate::routines::Routine).
    pub(crate) preserves_vectors: bool,
    /// A buffer for unwind rules, kept for its capacity.
    rules: Blob,
}

impl Extras {
    pub(crate) fn clear(&mut self) {
        self.names.clear();
        self.lifted_traps.clear();
        (self.exceptions, self.entry, self.align, self.is_translated, self.returns_twice, self.is_strict) =
            Default::default();
    }
}

pub(crate) fn assemble(
    architecture: Architecture,
    function: &clif::Function,
    compiled: &CompiledCode,
    extras: &mut Extras,
) -> Result<Artefact> {
    let (machine, buffer) = (machine(architecture), &compiled.buffer);
    let code_align = buffer.alignment.max(machine.function_align());
    let mut blob = Blob {
        bytes: Vec::with_capacity(buffer.data().len() + 128),
        relocations: Vec::with_capacity(buffer.relocs().len()),
    };
    let mut rules = FrameRules::new(machine.dwarf(), std::mem::take(&mut extras.rules));
    let mut writer = Writer { machine, code: &mut blob, rules: &mut rules };
    let (start, routines) = write_code(&mut writer, compiled, code_align, extras)?;
    let code_len = blob.here();

    for relocation in buffer.relocs() {
        let offset = start + relocation.offset;
        match name(function, relocation, &mut extras.names)? {
            Some(Name::Routine(index)) => {
                let leaves = extras.names.routines[index as usize].leaves();
                machine.link(&mut blob, offset, routines[index as usize], leaves);
            }
            name => blob.relocations.push(translate_relocation(relocation, offset, name)?),
        }
    }

    let sites = sites(compiled, start);
    if extras.is_translated {
        let native = sites.traps.iter().filter(|trap| !extras.lifted_traps.contains(&trap.code));
        native.for_each(|&trap| machine.match_native_signal(&mut blob, trap));
    }
    let handler = write_handler(machine, &mut blob, compiled, &extras.exceptions, (start, code_len));
    blob.align(4);
    let eh_frame = blob.here();
    extras.rules = rules.write(&mut blob, code_len, handler);
    Ok(Artefact {
        bytes: blob.bytes,
        align: Align::covering(code_align.max(8)).max(extras.align),
        code_len,
        eh_frame,
        symbols: extras.names.symbols.clone(),
        relocations: blob.relocations,
        sites,
    })
}

/// Writes all machine code. Gives the offset of Cranelift's, and that of each routine.
fn write_code(
    writer: &mut Writer<'_>,
    compiled: &CompiledCode,
    align: u32,
    extras: &Extras,
) -> Result<(u32, SmallVec<[u32; 8]>)> {
    if let Some(plan) = &extras.entry {
        let call = writer.entry(plan);
        writer.code.align(align);
        writer.machine.link(writer.code, call, writer.code.here(), false);
    }
    let start = writer.code.here();
    writer.code.put(compiled.code_buffer());
    writer.rules.prologue(start, &compiled.buffer.unwind_info)?;
    let mut routines = SmallVec::new();
    for routine in &extras.names.routines {
        writer.code.align(4);
        routines.push(writer.code.here());
        writer.routine(routine, extras.preserves_vectors);
    }
    if writer.code.bytes.len() >= MAX_CODE_SIZE as usize {
        return Err(Error::limit("a function can have at most 128 MiB of code"));
    }
    Ok((start, routines))
}

fn write_handler(
    machine: &dyn Machine,
    blob: &mut Blob,
    compiled: &CompiledCode,
    exceptions: &ExceptionTable,
    code: (u32, u32),
) -> Option<Handler> {
    let symbol = exceptions.personality?;
    blob.align(8);
    let personality = blob.here();
    blob.put_pointer(machine.pointer_relocation(), Some(symbol));
    let table = blob.here();
    exceptions.write(blob, machine.pointer_relocation(), compiled.buffer.call_sites(), code);
    Some(Handler { personality, table })
}

/// What one of Cranelift's relocations refers to; `None` for `__tls_get_addr`.
fn name(function: &clif::Function, relocation: &FinalizedMachReloc, names: &mut Names) -> Result<Option<Name>> {
    match relocation.target {
        FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
            Ok(Some(Name::of(&function.params.user_named_funcs()[name])))
        }
        FinalizedRelocTarget::ExternalName(ExternalName::LibCall(LibCall::ElfTlsGetAddr)) => Ok(None),
        FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
            Ok(Some(Name::Slot(names.symbol(library_call(call)))))
        }
        _ => Err(unknown(relocation)),
    }
}

fn translate_relocation(relocation: &FinalizedMachReloc, offset: u32, name: Option<Name>) -> Result<Relocation> {
    let (kind, is_thread_local) = match relocation.kind {
        Reloc::X86GOTPCRel4 => (elf::R_X86_64_GOTPCREL, false),
        Reloc::X86CallPLTRel4 if name.is_none() => (elf::R_X86_64_PLT32, false),
        Reloc::ElfX86_64TlsGd => (elf::R_X86_64_TLSGD, true),
        Reloc::Aarch64AdrGotPage21 => (elf::R_AARCH64_ADR_GOT_PAGE, false),
        Reloc::Aarch64Ld64GotLo12Nc => (elf::R_AARCH64_LD64_GOT_LO12_NC, false),
        Reloc::Aarch64TlsDescAdrPage21 => (elf::R_AARCH64_TLSDESC_ADR_PAGE21, true),
        Reloc::Aarch64TlsDescLd64Lo12 => (elf::R_AARCH64_TLSDESC_LD64_LO12, true),
        Reloc::Aarch64TlsDescAddLo12 => (elf::R_AARCH64_TLSDESC_ADD_LO12, true),
        Reloc::Aarch64TlsDescCall => (elf::R_AARCH64_TLSDESC_CALL, true),
        _ => return Err(unknown(relocation)),
    };
    let target = match name {
        Some(Name::Address(symbol)) if is_thread_local => Reference::ThreadLocal(symbol),
        Some(Name::Address(symbol)) => Reference::Address(symbol),
        Some(Name::Slot(symbol)) => Reference::Slot(symbol),
        Some(Name::Routine(_)) => return Err(unknown(relocation)),
        None => Reference::TlsGetAddr,
    };
    Ok(Relocation { offset, kind, target, addend: relocation.addend })
}

fn unknown(relocation: &FinalizedMachReloc) -> Error {
    Error::unsupported(format_args!("the relocation {} to {}", relocation.kind, relocation.target.display(None)))
}

fn sites(compiled: &CompiledCode, start: u32) -> Sites {
    let buffer = &compiled.buffer;
    let mut lines = Vec::<Line>::new();
    for run in buffer.get_srclocs_sorted().iter().filter(|run| !run.loc.is_default()) {
        if lines.last().is_none_or(|last| last.line != run.loc.bits()) {
            lines.push(Line { offset: start + run.start, line: run.loc.bits() });
        }
    }
    let mut traps: Box<[_]> =
        buffer.traps().iter().map(|trap| Trap { offset: start + trap.offset, code: trap.code }).collect();
    traps.sort_unstable_by_key(|trap| trap.offset);
    let stack_maps = buffer.user_stack_maps().iter().map(|(offset, frame_size, map)| StackMap {
        offset: start + offset,
        frame_size: *frame_size,
        entries: map.entries().collect(),
    });
    Sites { lines: lines.into(), traps, stack_maps: stack_maps.collect() }
}
