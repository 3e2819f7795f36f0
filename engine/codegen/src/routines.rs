//! Short runs of machine code beside a function, for what the native ABI needs and Cranelift cannot say.
//!
//! The function calls a routine like a near C function. For a routine that *leaves*, that call is turned into a jump,
//! and the routine undoes the function's frame itself. That is how a function with the C ABI makes a tail call.

mod aarch64;
mod x86_64;

use std::sync::Arc;

use hotlink_ir::Architecture;

use crate::Trap;
use crate::abi::{Plan, Register};
use crate::blob::Blob;
use crate::unwind::{DwarfRegisters, FrameRules};

/// Where a routine finds the function that it goes on to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Destination {
    /// In the slot of the symbol with this index.
    Slot(u32),
    /// In an argument register that the call does not need.
    Register(u8),
    /// At this offset among the stack arguments, after those of the call.
    Stack(u32),
}

/// A routine that a function calls.
#[derive(Debug)]
pub(crate) enum Routine {
    /// The body of a leaf function, without its return.
    Code(Box<[u8]>),
    /// Goes on to a function with the arguments as they are, after setting `al` if there is a count.
    Jump { to: Destination, vector_count: Option<u8>, leaves: bool },
    /// Takes an image, makes a call with the arguments in it, and puts the results in it. The stack arguments follow
    /// the registers. Without a symbol, the target's address is in the header.
    Call { symbol: Option<u32>, plan: Arc<Plan> },
    /// The same without a symbol or stack arguments, and keeping every register that Cranelift allocates.
    PreservingCall(Arc<Plan>),
    /// Takes an image, and leaves with the results in it.
    Return(Arc<Plan>),
}

impl Routine {
    pub(crate) fn leaves(&self) -> bool {
        matches!(self, Self::Jump { leaves: true, .. } | Self::Return(_))
    }
}

/// Whether a register is read from memory or written to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Load,
    Store,
}

/// The registers that routines use for their own work.
pub(crate) struct Roles {
    stack_pointer: u8,
    frame_pointer: u8,
    first_argument: u8,
    /// Holds the address of the function that comes next.
    target: u8,
    /// Holds the address of an image. It may be the same as `target`.
    image: u8,
    /// The integer registers that Cranelift allocates and a C function need not keep.
    volatile: &'static [u8],
    /// How many vector registers there are.
    vectors: u8,
}

/// The instructions that routines are made of, and the other facts about a target that assembling needs.
pub(crate) trait Machine {
    fn roles(&self) -> &'static Roles;
    fn dwarf(&self) -> &'static DwarfRegisters;
    /// The relocation for a 64-bit address.
    fn pointer_relocation(&self) -> u32;
    /// The alignment of a function's first instruction.
    fn function_align(&self) -> u32;

    fn access(&self, code: &mut Blob, access: Access, register: (Register, u32), base: u8, offset: i32);
    fn copy(&self, code: &mut Blob, to: u8, from: u8);
    /// Loads the target register from a symbol's slot.
    fn load_slot(&self, code: &mut Blob, symbol: u32);
    fn set_vector_count(&self, code: &mut Blob, count: u8);
    fn push_frame_record(&self, code: &mut Blob);
    /// Frees the frame, and pops its record.
    fn pop_frame(&self, code: &mut Blob);
    /// Lowers the stack pointer by less than a page, and then to a multiple of `align`.
    fn reserve(&self, code: &mut Blob, size: u32, align: u32);
    /// Pushes a multiple of 16 bytes from `offset` in the image, last first, so that no guard page is skipped.
    fn push_bytes(&self, code: &mut Blob, offset: u32, size: u32);
    fn call_target(&self, code: &mut Blob);
    fn jump_to_target(&self, code: &mut Blob);
    fn ret(&self, code: &mut Blob);
    /// Writes a relative call, and gives the offset that [`Machine::link`] takes.
    fn call_relative(&self, code: &mut Blob) -> u32;
    /// Makes one of Cranelift's traps raise the signal that LLVM's code would.
    fn match_native_signal(&self, code: &mut Blob, trap: Trap);
    /// Points the relative call whose relocation is at `at` to `target`, and makes it a jump if asked.
    fn link(&self, code: &mut Blob, at: u32, target: u32, jump: bool);
}

pub(crate) fn machine(architecture: Architecture) -> &'static dyn Machine {
    match architecture {
        Architecture::X86_64 => &x86_64::X86_64,
        Architecture::Aarch64 => &aarch64::Aarch64,
    }
}

/// How far below its frame pointer the entry routine of a function keeps the image of its parameters.
pub(crate) fn entry_image_depth(plan: &Plan) -> u32 {
    plan.params.image_end()
}

/// Appends routines to a function's code.
pub(crate) struct Writer<'a> {
    pub(crate) machine: &'static dyn Machine,
    pub(crate) code: &'a mut Blob,
    pub(crate) rules: &'a mut FrameRules,
}

impl Writer<'_> {
    pub(crate) fn routine(&mut self, routine: &Routine, preserves_vectors: bool) {
        if routine.leaves() {
            self.rules.in_function(self.code.here());
        } else {
            self.rules.frameless(self.code.here());
        }
        match routine {
            Routine::Code(bytes) => {
                self.code.put(bytes);
                self.machine.ret(self.code);
            }
            &Routine::Jump { to, vector_count, leaves } => self.jump(to, vector_count, leaves),
            Routine::Call { symbol, plan } => self.call(*symbol, plan, &[]),
            Routine::PreservingCall(plan) => {
                let roles = self.machine.roles();
                let vectors = (0..roles.vectors).filter(|_| preserves_vectors).map(|it| (Register::Vector(it), 16));
                let kept: Vec<_> = vectors.chain(roles.volatile.iter().map(|&it| (Register::Int(it), 8))).collect();
                self.call(None, plan, &kept);
            }
            Routine::Return(plan) => {
                let roles = self.machine.roles();
                self.machine.copy(self.code, roles.image, roles.first_argument);
                self.move_registers(Access::Load, plan.results.registers().rev(), roles.image);
                self.leave();
                self.machine.ret(self.code);
            }
        }
    }

    /// Writes what comes before a function that has registers which Cranelift cannot receive or keep. It stores them
    /// in a frame of its own, and calls the function. Gives the place of that call.
    pub(crate) fn entry(&mut self, plan: &Plan) -> u32 {
        let stack_pointer = self.machine.roles().stack_pointer;
        let mut kept_size = 0;
        let kept = plan.preserved.iter().map(|&(register, size)| {
            kept_size += size.max(16);
            (register, size, kept_size - size.max(16))
        });
        let kept: Vec<_> = kept.collect();
        let params = plan.params.registers().map(|(register, size, offset)| (register, size, kept_size + offset));

        self.push_frame();
        self.machine.reserve(self.code, kept_size + entry_image_depth(plan), 16);
        self.move_registers(Access::Store, params.chain(kept.iter().copied()), stack_pointer);
        let call = self.machine.call_relative(self.code);
        self.move_registers(Access::Load, kept.into_iter(), stack_pointer);
        self.pop_frame();
        self.machine.ret(self.code);
        call
    }

    fn jump(&mut self, to: Destination, vector_count: Option<u8>, leaves: bool) {
        let roles = self.machine.roles();
        match to {
            Destination::Slot(symbol) => self.machine.load_slot(self.code, symbol),
            Destination::Register(register) => self.machine.copy(self.code, roles.target, register),
            Destination::Stack(offset) => {
                let return_address = if self.machine.dwarf().call_pushes && !leaves { 8 } else { 0 };
                self.word(Access::Load, roles.target, roles.stack_pointer, offset as i32 + return_address);
            }
        }
        vector_count.inspect(|&count| self.machine.set_vector_count(self.code, count));
        if leaves {
            self.leave();
        }
        self.machine.jump_to_target(self.code);
    }

    /// A call with registers to keep has no stack arguments, so the stack pointer stays where they are.
    fn call(&mut self, symbol: Option<u32>, plan: &Plan, kept: &[(Register, u32)]) {
        let roles = self.machine.roles();
        let kept_size = kept.iter().map(|&(_, size)| size).sum::<u32>().next_multiple_of(16);
        let kept =
            kept.iter().scan(0, |end, &(register, size)| Some((register, size, std::mem::replace(end, *end + size))));
        self.push_frame();
        self.machine.reserve(self.code, 16 + kept_size, plan.stack_align.max(16));
        self.move_registers(Access::Store, kept.clone(), roles.stack_pointer);
        self.word(Access::Store, roles.first_argument, roles.frame_pointer, -8);
        self.machine.copy(self.code, roles.image, roles.first_argument);
        if plan.stack_size > 0 {
            self.machine.push_bytes(self.code, plan.params.image_end(), plan.padded_stack_size());
        }
        self.move_registers(Access::Load, plan.params.registers(), roles.image);
        match symbol {
            Some(symbol) => self.machine.load_slot(self.code, symbol),
            None => self.word(Access::Load, roles.target, roles.image, 0),
        }
        plan.vector_count.inspect(|&count| self.machine.set_vector_count(self.code, count));
        self.machine.call_target(self.code);
        self.word(Access::Load, roles.image, roles.frame_pointer, -8);
        self.move_registers(Access::Store, plan.results.registers(), roles.image);
        self.move_registers(Access::Load, kept, roles.stack_pointer);
        self.pop_frame();
        self.machine.ret(self.code);
    }

    fn word(&mut self, access: Access, register: u8, base: u8, offset: i32) {
        self.machine.access(self.code, access, (Register::Int(register), 8), base, offset);
    }

    fn move_registers(&mut self, access: Access, registers: impl Iterator<Item = (Register, u32, u32)>, base: u8) {
        for (register, size, offset) in registers {
            self.machine.access(self.code, access, (register, size), base, offset as i32);
        }
    }

    fn push_frame(&mut self) {
        let roles = self.machine.roles();
        self.machine.push_frame_record(self.code);
        self.rules.frame_pushed(self.code.here());
        self.machine.copy(self.code, roles.frame_pointer, roles.stack_pointer);
        self.rules.frame_linked(self.code.here());
    }

    fn pop_frame(&mut self) {
        self.machine.pop_frame(self.code);
        self.rules.frameless(self.code.here());
    }

    /// Does what the function's epilogue would.
    fn leave(&mut self) {
        for &(register, offset) in &self.rules.saved {
            self.machine.access(self.code, Access::Load, (register, 8), self.machine.roles().frame_pointer, offset);
        }
        self.pop_frame();
    }
}
