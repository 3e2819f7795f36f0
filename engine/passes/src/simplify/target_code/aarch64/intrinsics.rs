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
    match ["neon.", "crypto.", "sisd."].iter().find_map(|family| name.strip_prefix(family)) {
        Some(name) => look_up(&[lanes::TABLE, arithmetic::TABLE, instruction::TABLE], name),
        // The scalar `frint32z` and its like are of no family.
        None => look_up(&[system::TABLE, instruction::TABLE], name),
    }
}
