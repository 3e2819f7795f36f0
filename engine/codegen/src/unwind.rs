//! Writes an artefact's `.eh_frame` fragment: one CIE, and one FDE for the function and its routines.
//!
//! Every frame has a frame pointer, so few rules are needed, and they are encoded directly. gimli's writer would
//! cost as much as translating a small function.

use cranelift_codegen::RegClass;
use cranelift_codegen::isa::unwind::UnwindInst;
use gimli::constants::*;
use hotlink_ir::{Error, Result};
use smallvec::SmallVec;

use crate::Artefact;
use crate::abi::Register;
use crate::blob::Blob;

/// The distance from a frame pointer up to the stack arguments, over the saved frame pointer and the return address.
pub(crate) const FRAME_RECORD_SIZE: u32 = 16;
/// Saved registers are at multiples of this below the frame's top.
const DATA_ALIGNMENT: u32 = 8;
const RELATIVE: u8 = DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0;

/// What DWARF calls the registers of one architecture.
pub(crate) struct DwarfRegisters {
    pub(crate) stack_pointer: u8,
    pub(crate) frame_pointer: u8,
    pub(crate) return_address: u8,
    /// Whether a call pushes the return address, rather than leaving it in a register.
    pub(crate) call_pushes: bool,
    pub(crate) number: fn(Register) -> u8,
}

/// A register that the prologue saves, and its offset from the frame pointer.
pub(crate) type Saved = (Register, i32);

/// The rules for finding the caller's frame at each place in the code, given in order of offset.
pub(crate) struct FrameRules {
    registers: &'static DwarfRegisters,
    program: Blob,
    offset: u32,
    /// What the function's prologue saves.
    pub(crate) saved: SmallVec<[Saved; 8]>,
    /// The distance from the function's frame pointer up to its caller's stack pointer.
    frame_top: u32,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Frameless,
    InRoutine,
    InFunction,
}

impl FrameRules {
    pub(crate) fn new(registers: &'static DwarfRegisters, mut program: Blob) -> Self {
        program.bytes.clear();
        let (saved, state) = (SmallVec::new(), State::Frameless);
        Self { registers, program, offset: 0, saved, frame_top: FRAME_RECORD_SIZE, state }
    }

    /// Follows Cranelift's prologue, in code that starts at `start`.
    pub(crate) fn prologue(&mut self, start: u32, steps: &[(u32, UnwindInst)]) -> Result<()> {
        let mut clobbers = 0;
        for (offset, step) in steps {
            match *step {
                UnwindInst::PushFrameRegs { .. } => self.frame_pushed(start + offset),
                UnwindInst::DefineNewFrame { offset_upward_to_caller_sp, offset_downward_to_clobbers } => {
                    (self.frame_top, clobbers) = (offset_upward_to_caller_sp, offset_downward_to_clobbers);
                    self.in_function(start + offset);
                }
                UnwindInst::SaveReg { clobber_offset, reg } => {
                    let register = if reg.class() == RegClass::Int { Register::Int } else { Register::Vector };
                    let saved = (register(reg.hw_enc()), clobber_offset as i32 - clobbers as i32);
                    self.advance(start + offset);
                    self.save(saved);
                    self.saved.push(saved);
                }
                UnwindInst::StackAlloc { .. } | UnwindInst::Aarch64SetPointerAuth { return_addresses: false } => {}
                _ => return Err(Error::internal(format_args!("the unwind step {step:?} is not known"))),
            }
        }
        Ok(())
    }

    /// From `offset` on, the function's frame is set up.
    pub(crate) fn in_function(&mut self, offset: u32) {
        if self.state != State::InFunction {
            self.advance(offset);
            self.define_frame(self.registers.frame_pointer, self.frame_top);
            if self.state == State::Frameless || self.frame_top != FRAME_RECORD_SIZE {
                self.save_frame_record(self.frame_top);
            }
            (0..self.saved.len()).for_each(|index| self.save(self.saved[index]));
            self.state = State::InFunction;
        }
    }

    /// From `offset` on, things are as just after a call.
    pub(crate) fn frameless(&mut self, offset: u32) {
        if self.state == State::Frameless {
            return;
        }
        self.advance(offset);
        let DwarfRegisters { stack_pointer, frame_pointer, return_address, call_pushes, number } = *self.registers;
        self.define_frame(stack_pointer, if call_pushes { 8 } else { 0 });
        let saved = self.saved.iter().filter(|_| self.state == State::InFunction).map(|&(saved, _)| number(saved));
        for register in saved.chain([frame_pointer, return_address]) {
            match register {
                // libgcc takes `DW_CFA_restore` to mean "not saved", whatever the CIE says.
                _ if register == return_address && call_pushes => {}
                0..64 => self.program.put(&[DW_CFA_restore.0 | register]),
                _ => self.program.put(&[DW_CFA_restore_extended.0, register]),
            }
        }
        self.state = State::Frameless;
    }

    /// From `offset` on, the frame record is on top of the stack.
    pub(crate) fn frame_pushed(&mut self, offset: u32) {
        self.advance(offset);
        self.program.put(&[DW_CFA_def_cfa_offset.0, FRAME_RECORD_SIZE as u8]);
        self.save_frame_record(FRAME_RECORD_SIZE);
        self.state = State::InRoutine;
    }

    /// From `offset` on, the frame pointer points at a routine's frame record.
    pub(crate) fn frame_linked(&mut self, offset: u32) {
        self.advance(offset);
        self.program.put(&[DW_CFA_def_cfa_register.0, self.registers.frame_pointer]);
    }

    fn advance(&mut self, offset: u32) {
        match offset - std::mem::replace(&mut self.offset, offset) {
            0 => {}
            delta @ 1..64 => self.program.put(&[DW_CFA_advance_loc.0 | delta as u8]),
            delta => {
                self.program.put(&[DW_CFA_advance_loc4.0]);
                self.program.put_u32(delta);
            }
        }
    }

    fn define_frame(&mut self, register: u8, offset: u32) {
        self.program.put(&[DW_CFA_def_cfa.0, register]);
        self.program.put_unsigned(offset);
    }

    fn save_frame_record(&mut self, depth: u32) {
        self.save_at(self.registers.frame_pointer, depth);
        if !self.registers.call_pushes || depth != FRAME_RECORD_SIZE {
            self.save_at(self.registers.return_address, depth - 8);
        }
    }

    fn save(&mut self, (register, offset): Saved) {
        self.save_at((self.registers.number)(register), self.frame_top.wrapping_add_signed(-offset));
    }

    fn save_at(&mut self, register: u8, depth: u32) {
        match register {
            0..64 => self.program.put(&[DW_CFA_offset.0 | register]),
            _ => self.program.put(&[DW_CFA_offset_extended.0, register]),
        }
        self.program.put_unsigned(depth / DATA_ALIGNMENT);
    }

    /// Appends the fragment, and gives back the buffer that held the rules.
    pub(crate) fn write(self, blob: &mut Blob, code_len: u32, handler: Option<Handler>) -> Blob {
        let cie = blob.here();
        entry(blob, |blob| self.write_common(blob, handler));
        entry(blob, |blob| {
            blob.put_u32(blob.here() - cie);
            blob.put_relative(0);
            blob.put_u32(code_len);
            blob.put(&[if handler.is_some() { 4 } else { 0 }]);
            handler.inspect(|handler| blob.put_relative(handler.table));
            blob.put(&self.program.bytes);
        });
        blob.put_u32(0);
        self.program
    }

    fn write_common(&self, blob: &mut Blob, handler: Option<Handler>) {
        let registers = self.registers;
        blob.put_u32(0);
        blob.put(if handler.is_some() { b"\x01zPLR\0" } else { b"\x01zR\0" });
        blob.put_unsigned(1);
        blob.put_signed(-(DATA_ALIGNMENT as i32));
        blob.put(&[registers.return_address]);
        if let Some(handler) = handler {
            blob.put(&[7, DW_EH_PE_indirect.0 | RELATIVE]);
            blob.put_relative(handler.personality);
            blob.put(&[RELATIVE, RELATIVE]);
        } else {
            blob.put(&[1, RELATIVE]);
        }
        blob.put(&[DW_CFA_def_cfa.0, registers.stack_pointer]);
        if registers.call_pushes {
            blob.put(&[8, DW_CFA_offset.0 | registers.return_address, 1]);
        } else {
            blob.put(&[0]);
        }
    }
}

impl Artefact {
    /// The pointers in its `.eh_frame` fragment, for a linker that moves the parts of an artefact apart.
    pub fn frame_pointers(&self) -> Option<FramePointers> {
        /// After a length, an identifier, `\x01zPLR\0`, three factors, another length and an encoding.
        const PERSONALITY: u32 = 19;
        const AUGMENTATION: u32 = 9;
        let word = |at: u32| self.bytes.get(at as usize..)?.first_chunk().copied().map(u32::from_le_bytes);
        let pointer = |at: u32| Some((at, at.wrapping_add(word(at)?)));
        let code = self.eh_frame.checked_add(word(self.eh_frame)?)?.checked_add(12)?;
        let has_handler = self.bytes.get((self.eh_frame + AUGMENTATION) as usize..)?.starts_with(b"zP");
        let handler = || Some([pointer(self.eh_frame + PERSONALITY)?, pointer(code + 9)?]);
        Some(FramePointers { code, handler: if has_handler { Some(handler()?) } else { None } })
    }
}

/// The 32-bit relative pointers of an `.eh_frame` fragment. All offsets are in [`Artefact::bytes`].
#[derive(Clone, Copy, Debug)]
pub struct FramePointers {
    /// Where the one to the code is.
    pub code: u32,
    /// Where the one to the address of the personality routine is and where it points, and the same for the one to the
    /// exception table. That table runs up to the fragment.
    pub handler: Option<[(u32, u32); 2]>,
}

/// The offsets of the pointer to a function's personality routine, and of the table that the routine reads.
#[derive(Clone, Copy)]
pub(crate) struct Handler {
    pub(crate) personality: u32,
    pub(crate) table: u32,
}

/// Writes a CIE or an FDE, with its length before it and padding after it.
fn entry(blob: &mut Blob, contents: impl FnOnce(&mut Blob)) {
    let start = blob.here();
    blob.put_u32(0);
    contents(blob);
    blob.align(4);
    blob.patch_u32(start, blob.here() - start - 4);
}
