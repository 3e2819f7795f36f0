//! Finds the expansion of an x86-64 intrinsic.
//!
//! The tables leave out the extension and the vector width, so `pshuf.b` serves both `llvm.x86.ssse3.pshuf.b.128`
//! and `llvm.x86.avx2.pshuf.b`.

use hotlink_ir::Type;

use super::{atomics, floats, integers, lanes, system};
use crate::simplify::target_code::site::{Expansion, Site, look_up};

const EXTENSIONS: &[&str] = &["sse", "sse2", "sse3", "ssse3", "sse41", "sse42", "avx", "avx2", "aesni", "bmi", "fma"];

pub(crate) fn find(site: &Site<'_, '_>) -> Option<Expansion> {
    // MMX and AVX-512 have intrinsics of the same names.
    let is_sse_or_avx = |ty: Type| ty.lanes().is_none_or(|lanes| lanes > 1 && matches!(ty.bits(), 128 | 256));
    if !site.args.iter().map(|&arg| site.builder.ty(arg)).chain([site.ty]).all(is_sse_or_avx) {
        return None;
    }
    let name = site.stem().strip_prefix("x86.")?;
    let name = name.split_once('.').filter(|(first, _)| EXTENSIONS.contains(first)).map_or(name, |(_, rest)| rest);
    let name = name.strip_suffix(".128").or_else(|| name.strip_suffix(".256")).unwrap_or(name);
    look_up(&[lanes::TABLE, integers::TABLE, floats::TABLE, system::TABLE, atomics::TABLE], name)
}
