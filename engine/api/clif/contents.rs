//! What a front end can define an item as, in the forms that the linker takes.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::{Context, ir as clif};
use cranelift_module::{DataDescription, FuncId, Init, ModuleError, ModuleReloc, ModuleRelocTarget, ModuleResult};
use hotlink_codegen::{Artefact, Compiled, Reference, Relocation, Sites, Symbol};
use hotlink_ir::{Align, Architecture};
use hotlink_link::{Fixup, Pipeline, Variable};
use object::elf;

use super::JITModule;
use super::declarations::DATA;
use super::description::Description;
use crate::{Error, ErrorKind};

const POINTER_SIZE: u8 = 8;

pub(super) type Generator = Box<dyn Fn(&mut JITModule, &mut Context) -> ModuleResult<()> + Send + Sync>;

pub(super) enum Contents {
    Clif(Box<clif::Function>),
    /// It is not lifted, which would lose its variables.
    Described(Box<(clif::Function, Description)>),
    Generator(Generator),
    Code(Box<Compiled>),
    Data(Variable),
}

impl Contents {
    pub(super) fn of_function(
        mut function: clif::Function,
        description: Option<Description>,
        pipeline: &Pipeline,
    ) -> Self {
        match description.and_then(|description| description.keep_if_wanted(&mut function, pipeline)) {
            Some(description) => Self::Described(Box::new((function, description))),
            None => Self::Clif(Box::new(function)),
        }
    }
}

/// An error of the engine's, as a front end gets it. It can be downcast again.
pub(super) fn backend(error: impl Into<Error>) -> ModuleError {
    ModuleError::Backend(error.into().into())
}

/// The other way.
pub(super) fn unwrap_backend(error: ModuleError, kind: ErrorKind) -> Error {
    match error {
        ModuleError::Backend(error) => {
            error.downcast().unwrap_or_else(|error| Error::new(kind, format_args!("{error:#}")))
        }
        ModuleError::Compilation(cranelift_codegen::CodegenError::Verifier(errors)) => {
            let first = errors.0.first().map(ToString::to_string).unwrap_or_default();
            Error::new(ErrorKind::Invalid, format_args!("Cranelift's verifier rejects the function: {first}"))
        }
        error => Error::new(kind, error),
    }
}

/// Lays out data. `item_of` gives the item that an address in it stands for.
pub(super) fn variable(
    description: &DataDescription,
    writable: bool,
    item_of: impl Fn(&ModuleRelocTarget) -> ModuleResult<u32>,
) -> ModuleResult<Variable> {
    let invalid = |cause: &str| backend(Error::new(ErrorKind::Invalid, cause));
    let (size, mut bytes) = match &description.init {
        Init::Uninitialized => return Err(invalid("the data has neither contents nor a size")),
        Init::Zeros { size } => (*size, Vec::new()),
        Init::Bytes { contents } => (contents.len(), contents.to_vec()),
    };
    let functions = description.function_relocs.iter().map(|&(at, it)| (at, description.function_decls.get(it), 0));
    let data = description.data_relocs.iter().map(|&(at, it, addend)| (at, description.data_decls.get(it), addend));
    let mut fixups = Vec::new();
    for (offset, target, addend) in functions.chain(data) {
        let end = offset as usize + usize::from(POINTER_SIZE);
        if end > size {
            return Err(invalid("an address lies outside its data"));
        }
        bytes.resize(bytes.len().max(end), 0);
        let plus = item_of(target.ok_or_else(|| invalid("the data holds an address that it does not declare"))?)?;
        fixups.push(Fixup { offset: offset.into(), size: POINTER_SIZE, plus: Some(plus), minus: None, addend });
    }
    let align = Align::from_bytes(description.align.unwrap_or(POINTER_SIZE.into())).map_err(backend)?;
    Ok(Variable { size: size as u64, align, writable, bytes, fixups })
}

/// Wraps machine code that the front end made for the function `id`. It has no unwind table.
pub(super) fn machine_code(
    (id, alignment): (FuncId, u64),
    bytes: &[u8],
    relocations: &[ModuleReloc],
    symbol_of: impl Fn(&ModuleRelocTarget) -> ModuleResult<Symbol>,
) -> ModuleResult<Compiled> {
    let len = u32::try_from(bytes.len()).map_err(|_| cranelift_codegen::CodegenError::CodeTooLarge)?;
    let mut artefact = Artefact {
        bytes: bytes.to_vec(),
        align: Align::from_bytes(alignment.max(1)).map_err(backend)?,
        code_len: len,
        eh_frame: len,
        symbols: Vec::new(),
        relocations: Vec::with_capacity(relocations.len()),
        sites: Sites::default(),
    };
    let mut numbers = rustc_hash::FxHashMap::default();
    for relocation @ &ModuleReloc { offset, ref name, mut addend, .. } in relocations {
        let (kind, size) = elf_kind(relocation)?;
        if offset.checked_add(size).is_none_or(|end| end > len) {
            return Err(backend(Error::new(ErrorKind::Invalid, "a relocation lies outside its function")));
        }
        let target = match *name {
            ModuleRelocTarget::FunctionOffset(function, into) if function == id => {
                addend = addend.wrapping_add(into.into());
                Reference::Own
            }
            _ => Reference::Address(*numbers.entry(symbol_of(name)?).or_insert_with_key(|symbol| {
                artefact.symbols.push(symbol.clone());
                artefact.symbols.len() as u32 - 1
            })),
        };
        artefact.relocations.push(Relocation { offset, kind, target, addend });
    }
    Ok(Compiled { artefact, retry: None, times: Vec::new(), listing: None, debug: None })
}

/// The ELF type of a relocation, and the size of its field.
fn elf_kind(relocation: &ModuleReloc) -> ModuleResult<(u32, u32)> {
    use Architecture::{Aarch64, X86_64};
    // Cranelift gives `lea` the relocation of a call, and a veneer cannot stand in for data.
    let is_data = matches!(relocation.name, ModuleRelocTarget::User { namespace: DATA, .. });
    let kind = match (Architecture::HOST, relocation.kind) {
        (X86_64, Reloc::Abs8) => elf::R_X86_64_64,
        (X86_64, Reloc::Abs4) => elf::R_X86_64_32,
        (X86_64, Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4) if !is_data => elf::R_X86_64_PLT32,
        (X86_64, Reloc::X86CallPCRel4 | Reloc::X86PCRel4) => elf::R_X86_64_PC32,
        (X86_64, Reloc::X86GOTPCRel4) => elf::R_X86_64_GOTPCREL,
        (Aarch64, Reloc::Abs8) => elf::R_AARCH64_ABS64,
        (Aarch64, Reloc::Abs4) => elf::R_AARCH64_ABS32,
        (Aarch64, Reloc::Arm64Call) => elf::R_AARCH64_CALL26,
        (Aarch64, Reloc::Aarch64AdrPrelPgHi21) => elf::R_AARCH64_ADR_PREL_PG_HI21,
        (Aarch64, Reloc::Aarch64AddAbsLo12Nc) => elf::R_AARCH64_ADD_ABS_LO12_NC,
        (Aarch64, Reloc::Aarch64AdrGotPage21) => elf::R_AARCH64_ADR_GOT_PAGE,
        (Aarch64, Reloc::Aarch64Ld64GotLo12Nc) => elf::R_AARCH64_LD64_GOT_LO12_NC,
        (_, kind) => return Err(backend(hotlink_ir::Error::unsupported(format_args!("the relocation {kind:?}")))),
    };
    Ok((kind, if relocation.kind == Reloc::Abs8 { 8 } else { 4 }))
}
