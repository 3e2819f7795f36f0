//! A section of an object from the hook as a [piece](Piece) of an object file. Its references reach the module's own
//! functions and variables, as they do when it is placed in memory.

use gimli::constants::{DW_EH_PE_indirect, DW_EH_PE_pcrel, DW_EH_PE_sdata8};
use hotlink_ir::Architecture;
use hotlink_read::Bytes;
use hotlink_read::native::{Relocation, SectionKind};
use object::elf;

use super::{Meaning, NativeSource};
use crate::objects::piece::{Class, Link, Part, Piece, Stored, Target, To, data_relocation, pointer};
use crate::symbols::sections::has_bounds;
use crate::tables::Name;
use crate::{Result, Source};

impl NativeSource {
    /// The whole object.
    pub(crate) fn file(&self) -> &Bytes {
        self.object.file()
    }

    /// The section that an item is, if it is one.
    pub(crate) fn piece(&self, index: u32, target_of: impl Fn(u32) -> Target) -> Result<Option<Piece>> {
        let Meaning::Section(section) = self.meaning(index) else { return Ok(None) };
        let header = &self.object.sections[section as usize];
        let class = match header.kind {
            SectionKind::Code => Class::Code,
            SectionKind::Constant | SectionKind::Unloaded => Class::Constant,
            SectionKind::Variable => Class::Variable,
            SectionKind::ThreadLocal => Class::ThreadLocal,
        };
        let (bytes, size, align) = (self.object.contents(section).to_vec(), header.size, header.align);
        let name = self.section(index).filter(|name| has_bounds(name)).map(Name::from_slice);
        let (mut stored, mut symbols) =
            (Stored { class, section: name, bytes, size, align, ..Stored::default() }, Vec::new());
        for relocation in self.relocations(section)?.into_iter().filter(|relocation| relocation.kind != 0) {
            let redirected = self.redirected(relocation, self.bias(section))?;
            let (symbol, offset) = redirected.unwrap_or((relocation.symbol, 0));
            let to = if is_overridable(self.architecture(), relocation.kind) { To::Symbol } else { To::Near };
            let addend = relocation.addend.wrapping_add(offset);
            stored.links.push(link(Part::Body, Relocation { addend, ..relocation }, to(symbols.len() as u32)));
            symbols.push(symbol);
        }
        self.add_frames(section, &mut stored, &mut symbols)?;
        Ok(Some(Piece::new(stored, symbols.into_iter().map(target_of).collect())))
    }

    fn add_frames(&self, section: u32, stored: &mut Stored, symbols: &mut Vec<u32>) -> Result<()> {
        let architecture = self.architecture();
        for frame in self.object.frames(section)? {
            let (mut bytes, mut relocations) = (Vec::new(), Vec::new());
            self.object.write_frame(frame, &mut bytes, &mut relocations);
            let mut has_start = false;
            for mut relocation in relocations {
                let mut to = To::Near(symbols.len() as u32);
                if relocation.kind == pointer(architecture) {
                    // `.eh_frame` is not writable, so it cannot hold the address of the personality routine.
                    let encoding = &mut bytes[relocation.offset as usize - 1];
                    if *encoding & DW_EH_PE_indirect.0 == 0 {
                        to = To::Cell(symbols.len() as u32);
                    }
                    *encoding = DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0 | DW_EH_PE_sdata8.0;
                    relocation.kind = data_relocation(architecture, 8, true).unwrap_or_default();
                } else if !std::mem::replace(&mut has_start, true) {
                    (to, relocation.addend) = (To::Own(Part::Body), frame.code.start as i64);
                }
                symbols.extend((!matches!(to, To::Own(_))).then_some(relocation.symbol));
                relocation.offset += stored.frames.len() as u32;
                stored.links.push(link(Part::Frames, relocation, to));
            }
            stored.frames.extend(&bytes[..bytes.len() - size_of::<u32>()]);
        }
        Ok(())
    }
}

fn link(part: Part, Relocation { offset, kind, addend, .. }: Relocation, to: To) -> Link {
    Link { part, offset: offset.into(), kind, to, addend }
}

/// Whether a relocation can reach a symbol that the dynamic loader chooses.
fn is_overridable(architecture: Architecture, kind: u32) -> bool {
    use elf::*;
    kind == pointer(architecture)
        || match architecture {
            Architecture::X86_64 => matches!(
                kind,
                R_X86_64_PLT32
                    | R_X86_64_GOTPCREL
                    | R_X86_64_GOTPCRELX
                    | R_X86_64_REX_GOTPCRELX
                    | R_X86_64_TLSGD
                    | R_X86_64_GOTTPOFF
                    | R_X86_64_GOTPC32_TLSDESC
                    | R_X86_64_TLSDESC_CALL
            ),
            Architecture::Aarch64 => matches!(
                kind,
                R_AARCH64_CALL26
                    | R_AARCH64_JUMP26
                    | R_AARCH64_GOT_LD_PREL19..=R_AARCH64_LD64_GOTPAGE_LO15
                    | R_AARCH64_TLSIE_MOVW_GOTTPREL_G1..=R_AARCH64_TLSIE_LD_GOTTPREL_PREL19
                    | R_AARCH64_TLSDESC_LD_PREL19..=R_AARCH64_TLSDESC_CALL
            ),
        }
}
