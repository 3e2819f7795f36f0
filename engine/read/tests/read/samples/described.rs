// The three ways in which Rust tells the variants of an enum apart.
#![no_std]

pub enum Shape {
    Dot,
    Line(u8),
    Area { size: u128 },
}

#[unsafe(no_mangle)]
pub fn measure(shape: Shape, niche: Option<&u8>, wide: Option<u128>) {}
