//! 128-bit atomics on x86-64.

/// `(address, expected, new_low, new_high)`, which leaves what it found at `expected`.
#[rustfmt::skip]
pub(super) const COMPARE_EXCHANGE_PAIR: &[u8] = &[
    0x49, 0x89, 0xdb,               // mov r11, rbx
    0x48, 0x89, 0xd3,               // mov rbx, rdx
    0x48, 0x8b, 0x06,               // mov rax, [rsi]
    0x48, 0x8b, 0x56, 0x08,         // mov rdx, [rsi + 8]
    0xf0, 0x48, 0x0f, 0xc7, 0x0f,   // lock cmpxchg16b [rdi]
    0x4c, 0x89, 0xdb,               // mov rbx, r11
    0x48, 0x89, 0x06,               // mov [rsi], rax
    0x48, 0x89, 0x56, 0x08,         // mov [rsi + 8], rdx
];
