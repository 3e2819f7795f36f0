//! The runtime, driven as the linker drives it, with machine code written by hand for each architecture.

#![expect(clippy::undocumented_unsafe_blocks, reason = "every test runs machine code that it has just placed")]

/// Assembles lines of the host's assembly language into bytes.
macro_rules! assemble {
    ($($line:expr),* $(,)?) => {{
        let (start, end): (*const u8, *const u8);
        unsafe {
            std::arch::asm!(
                ".pushsection .rodata", ".balign 16", "88:", $($line,)* "99:", ".popsection",
                address_of!("{0}", "88b"), address_of!("{1}", "99b"),
                out(reg) start, out(reg) end,
            );
            std::slice::from_raw_parts(start, end.addr() - start.addr()).to_vec()
        }
    }};
}

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod exit;
mod first_calls;
mod fork;
mod harness;
mod host;
mod memory;
mod process;
mod relocations;
mod thread_locals;
mod unwinding;
