//! Finds the expansion of an aarch64 intrinsic. The tables leave out `neon.`, `crypto.` and the type suffixes.

use hotlink_ir::Type;

use super::{arithmetic, instruction, lanes, system};
use crate::simplify::target_code::site::{Expansion, Site, look_up};

pub(crate) fn find(site: &Site<'_, '_>) -> Option<Expansion> {
    let fits_register = |ty: Type| ty.lanes().is_none() || matches!(ty.bits(), 64 | 128);
    if !site.args.iter().map(|&arg| site.builder.ty(arg)).chain([site.ty]).all(fits_register) {
        return None;
    }
    let name = site.stem().strip_prefix("aarch64.")?;
    if let Some(name) = ["neon.", "crypto.", "sisd."].iter().find_map(|family| name.strip_prefix(family)) {
        return look_up(&[lanes::TABLE, arithmetic::TABLE, instruction::TABLE], name);
    }
    look_up(&[system::TABLE], name)
}
