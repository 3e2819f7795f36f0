//! Rewrites the functions' `.eh_frame` fragments as one `.debug_frame`.
//!
//! A fragment's addresses are relative to where it is placed, so a copy would point nowhere. `.debug_frame` has
//! absolute ones, and leaves out the exception tables, which debuggers do not use.

use gimli::read::{self, BaseAddresses, CallFrameInstruction as Read, EhFrame, UnwindSection};
use gimli::write::{
    CallFrameInstruction as Write, CommonInformationEntry, DebugFrame, FrameDescriptionEntry, FrameTable,
};
use gimli::{Encoding, LittleEndian, SectionId};
use hotlink_ir::{Architecture, Error, Result};

use super::entries::ENCODING;
use super::section::{Section, SectionWriter};
use super::threads::THREAD_POINTER;
use super::{Batch, PlacedFunction, failed};

pub(super) fn write(batch: &Batch<'_>) -> Result<Section> {
    let mut table = FrameTable::default();
    for function in batch.functions.iter().filter(|function| !function.eh_frame.is_empty()) {
        copy(function, batch.architecture, &mut table).map_err(|error| {
            Error::invalid(format_args!("the unwind table of `{}` cannot be read: {error}", function.symbol))
        })?;
    }
    let mut section = DebugFrame(SectionWriter::default());
    table.write_debug_frame(&mut section).map_err(failed)?;
    Ok(section.take(SectionId::DebugFrame.name()))
}

fn copy(function: &PlacedFunction<'_>, architecture: Architecture, table: &mut FrameTable) -> read::Result<()> {
    let mut fragment = EhFrame::new(function.eh_frame, LittleEndian);
    fragment.set_address_size(ENCODING.address_size);
    fragment.set_vendor(gimli::Vendor::AArch64);
    let bases = BaseAddresses::default().set_eh_frame(0);
    let mut entries = fragment.entries(&bases);
    let fde = loop {
        if let read::CieOrFde::Fde(fde) = entries.next()?.ok_or(read::Error::NoUnwindInfoForAddress)? {
            break fde.parse(EhFrame::cie_from_offset)?;
        }
    };
    let (cie, encoding) = (fde.cie(), Encoding { version: 4, ..ENCODING });
    let factor = cie.data_alignment_factor();
    let mut common = CommonInformationEntry::new(encoding, 1, -1, cie.return_address_register());
    if architecture == Architecture::X86_64 {
        // Otherwise lldb finds no thread-local from a caller's frame.
        common.add_instruction(Write::SameValue(THREAD_POINTER));
    }
    let mut instructions = cie.instructions(&fragment, &bases);
    while let Some(instruction) = instructions.next()? {
        convert(instruction, factor)?.into_iter().for_each(|rule| common.add_instruction(rule));
    }
    let (mut own, mut offset) = (FrameDescriptionEntry::new(function.address.plus(0), function.code_len), 0_u32);
    let mut instructions = fde.instructions(&fragment, &bases);
    while let Some(instruction) = instructions.next()? {
        match instruction {
            Read::AdvanceLoc { delta } => {
                offset = offset.saturating_add(delta.saturating_mul(cie.code_alignment_factor() as u32));
            }
            _ => convert(instruction, factor)?.into_iter().for_each(|rule| own.add_instruction(offset, rule)),
        }
    }
    let common = table.add_cie(common);
    table.add_fde(common, own);
    Ok(())
}

fn convert(instruction: Read<usize>, factor: i64) -> read::Result<Option<Write>> {
    // The new CIE has a factor of -1, by which the lowest number cannot be divided.
    let scaled = |offset: i64| (offset.wrapping_mul(factor) as i32).max(-i32::MAX);
    let plain = |offset: u64| offset.min(i32::MAX as u64) as i32;
    Ok(Some(match instruction {
        Read::Nop => return Ok(None),
        Read::DefCfa { register, offset } => Write::Cfa(register, plain(offset)),
        Read::DefCfaRegister { register } => Write::CfaRegister(register),
        Read::DefCfaOffset { offset } => Write::CfaOffset(plain(offset)),
        Read::Offset { register, factored_offset } => Write::Offset(register, scaled(factored_offset as i64)),
        Read::OffsetExtendedSf { register, factored_offset } => Write::Offset(register, scaled(factored_offset)),
        Read::Register { dest_register, src_register } => Write::Register(dest_register, src_register),
        Read::Restore { register } => Write::Restore(register),
        Read::SameValue { register } => Write::SameValue(register),
        Read::Undefined { register } => Write::Undefined(register),
        Read::RememberState => Write::RememberState,
        Read::RestoreState => Write::RestoreState,
        Read::NegateRaState => Write::NegateRaState,
        _ => return Err(read::Error::CfiInstructionInInvalidContext),
    }))
}
