//! Compiles a function, and takes its artefact apart: code, exception tables and unwind records go to different sections.

use std::borrow::Cow;

use hotlink_codegen::{Artefact, Compiled, FramePointers, Reference, Relocation, Symbol};
use hotlink_ir::{self as ir, Architecture, GlobalId, Linkage};
use object::elf;

use super::piece::{Class, Form, Link, Part, Piece, Stored, Target, To, data_relocation};
use super::program::Program;
use crate::error::contain;
use crate::tables::{Definition, Name};
use crate::{Error, ErrorKind, ItemKind, Job, Result};

const TERMINATOR_SIZE: usize = 4;
const TLS_GET_ADDR: &Symbol = &Symbol::Library(Cow::Borrowed("__tls_get_addr"));

/// A relocation of an artefact, and what it leads to.
type Aimed = (Relocation, To);

impl Program<'_> {
    pub(super) fn function(&self, at: Definition) -> Result<Piece> {
        let (linker, source) = (self.linker, self.source(at));
        let mut job = Job::new(linker, self.link.tier);
        (job.root, job.listing, job.stages) = (Some(at), self.output.stages, self.output.stages.then(Vec::new));
        let symbol = linker.bind(at.unit, at.index)?;
        let compiled = contain(ErrorKind::Internal, || match self.output.stages {
            true => source.compile(at.index, &mut job),
            false => linker.compile_or_load(symbol, at, source, &mut job),
        });
        let Compiled { mut artefact, retry, listing, debug, .. } = match compiled {
            Ok(compiled) => compiled,
            Err(error) => {
                let (object, entry) = linker.object_for_function(source, at.index, error)?;
                return Ok(Piece { form: Form::Supplied(object, entry), targets: Vec::new() });
            }
        };
        retry.inspect(|cause| linker.report_retry(source, at.index, cause));
        let stages = self.stages(at, &mut job, &artefact, listing);
        artefact.drop_unused_symbols();
        let (targets, relocations) = self.targets_of(at, &job, &artefact)?;
        let stored = take_apart(&artefact, &relocations, linker.options.architecture);
        let stored = stored.ok_or_else(|| Error::new(ErrorKind::Internal, "its unwind table cannot be read"))?;
        let section = source.section(at.index).map(Name::from_slice);
        Ok(Piece::new(Stored { section, description: debug, stages, ..stored }, targets))
    }

    /// The item that a symbol of an artefact stands for, unless it is a library's.
    pub(super) fn item_of(&self, at: Definition, job: &Job<'_>, symbol: &Symbol) -> Option<Definition> {
        let symbol = match (self.source(at).index_of(symbol), symbol) {
            (Some(index), _) => ir::Symbol::Global(GlobalId::from_u32(index)),
            (None, &Symbol::Foreign(number)) => ir::Symbol::Foreign(number),
            _ => return None,
        };
        job.record.item(at, symbol)
    }

    /// What an artefact refers to, and its relocations in terms of that.
    fn targets_of(&self, at: Definition, job: &Job<'_>, artefact: &Artefact) -> Result<(Vec<Target>, Vec<Aimed>)> {
        let (mut targets, mut relocations) = (Vec::new(), Vec::with_capacity(artefact.relocations.len()));
        // For each symbol as an address and as a callee, and then for `__tls_get_addr`.
        let mut numbers = vec![None; 2 * artefact.symbols.len() + 1];
        for &relocation in &artefact.relocations {
            let (index, is_called) = match relocation.target {
                Reference::Slot(index) => (index as usize, true),
                Reference::Address(index) | Reference::ThreadLocal(index) => (index as usize, false),
                Reference::TlsGetAddr => (artefact.symbols.len(), false),
                Reference::Own => {
                    relocations.push((relocation, To::Own(Part::Body)));
                    continue;
                }
            };
            let number = &mut numbers[2 * index + usize::from(is_called)];
            if number.is_none() {
                let symbol = artefact.symbols.get(index).unwrap_or(TLS_GET_ADDR);
                *number = Some(targets.len() as u32);
                targets.push(self.target_of(at, job, symbol, is_called)?);
            }
            relocations.extend(number.map(|number| (relocation, To::Symbol(number))));
        }
        Ok((targets, relocations))
    }

    fn target_of(&self, at: Definition, job: &Job<'_>, symbol: &Symbol, is_called: bool) -> Result<Target> {
        match (self.item_of(at, job, symbol), symbol) {
            (Some(item), _) if is_called && self.is_only_copy(item) => Ok(Target::Item(item)),
            (Some(item), _) => Ok(self.target(item).clone()),
            (None, Symbol::Library(name)) => Ok(Target::Library(name.clone())),
            _ => Err(Error::new(ErrorKind::Unsupported, format_args!("an object file cannot refer to {symbol:?}"))),
        }
    }

    /// Whether an `available_externally` body may be the only one there is. A native build may inline it everywhere, and
    /// never find out.
    fn is_only_copy(&self, at: Definition) -> bool {
        let source = self.source(at);
        let item = source.item(at.index);
        (item.kind, item.linkage) == (ItemKind::Function, Linkage::AvailableExternally)
            && matches!(self.target(at), Target::Outside(_))
            && !self.is_known_outside(&source.name(at.index))
    }
}

fn take_apart(artefact: &Artefact, relocations: &[Aimed], architecture: Architecture) -> Option<Stored> {
    let Artefact { bytes, align, code_len, eh_frame, .. } = artefact;
    let FramePointers { code, handler } = artefact.frame_pointers()?;
    let tables = handler.map_or(*eh_frame, |[_, (_, table)]| table);
    let mut stored = Stored {
        class: Class::Code,
        bytes: bytes.get(..*code_len as usize)?.to_vec(),
        size: (*code_len).into(),
        align: *align,
        tables: bytes.get(tables as usize..*eh_frame as usize)?.to_vec(),
        frames: bytes.get(*eh_frame as usize..bytes.len() - TERMINATOR_SIZE)?.to_vec(),
        ..Stored::default()
    };
    let mut pointers = vec![(code, To::Own(Part::Body))];
    pointers.extend(handler.map(|[_, (place, _)]| (place, To::Own(Part::Tables))));
    for &(Relocation { offset, kind, addend, .. }, to) in relocations {
        let (part, start) = match (to, handler) {
            _ if offset < *code_len => (Part::Body, 0),
            // Functions with one personality share its word, so that the linker can merge their CIEs.
            (To::Symbol(routine), Some([(place, word), _])) if offset == word => {
                pointers.push((place, To::Cell(routine)));
                continue;
            }
            _ => (Part::Tables, tables),
        };
        let kind = relaxable(architecture, kind, bytes.get(..offset as usize)?);
        stored.links.push(Link { part, offset: offset.checked_sub(start)?.into(), kind, to, addend });
    }
    pointers.sort_unstable_by_key(|&(place, _)| place);
    for (place, to) in pointers {
        let (offset, kind) = (place - eh_frame, data_relocation(architecture, 4, true)?);
        stored.frames.get_mut(offset as usize..offset as usize + 4)?.fill(0);
        stored.links.push(Link { part: Part::Frames, offset: offset.into(), kind, to, addend: 0 });
    }
    Some(stored)
}

/// Lets the linker turn a `mov` from the GOT into a `lea`.
fn relaxable(architecture: Architecture, kind: u32, before: &[u8]) -> u32 {
    match (architecture, kind, before) {
        (Architecture::X86_64, elf::R_X86_64_GOTPCREL, [.., 0x48 | 0x4c, 0x8b, _]) => elf::R_X86_64_REX_GOTPCRELX,
        _ => kind,
    }
}
