//! The records that declare globals and comdats, and the merging of a file's modules into one index.

use std::ops::Range;
use std::sync::OnceLock;

use cranelift_entity::{EntityRef, PrimaryMap};
use hotlink_ir::{
    CallConv, Comdat, ComdatId, Error, FunctionFlags, Global, GlobalId, GlobalKind, Linkage, Result, SignatureId, Span,
    Visibility,
};
use rustc_hash::FxHashMap;

use super::record::Fields;
use super::{damaged, look_up, operators};
use crate::calls::IntrinsicKind;

/// By their numbers, of which many are retired spellings.
#[rustfmt::skip]
const LINKAGES: [Linkage; 20] = {
    use Linkage::*;
    [
        External, Weak, Appending, Internal, LinkOnce, External, External, ExternWeak, Common, Private,
        WeakOdr, LinkOnceOdr, AvailableExternally, Private, Private, External, Weak, WeakOdr, LinkOnce, LinkOnceOdr,
    ]
};

#[derive(Default)]
pub(super) struct Symbols {
    pub(super) globals: PrimaryMap<GlobalId, Global>,
    pub(super) details: PrimaryMap<GlobalId, Details>,
    pub(super) comdats: PrimaryMap<ComdatId, Comdat>,
}

/// What decoding a global needs, beyond its entry in the index. The numbers are not yet checked.
#[derive(Clone)]
pub(super) struct Details {
    pub(super) unit: u32,
    /// The type of a variable's value, or of a function.
    pub(super) ty: u32,
    pub(super) attributes: u32,
    /// Counted from 1.
    pub(super) section: u32,
    /// The value that is its initialiser, target, resolver or personality, counted from 1.
    constant: u32,
    pub(super) convention: CallConv,
    in_other_address_space: bool,
    pub(super) has_prefix_or_prologue: bool,
    /// The bit where a function's block starts.
    pub(super) body: usize,
    pub(super) target: OnceLock<Target>,
}

/// What a call needs to know of the function that it names.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Function(SignatureId, FunctionFlags),
    Intrinsic(IntrinsicKind),
}

impl Details {
    #[inline]
    fn new(origin: &Origin, ty: u64, constant: u64, address_space: u64) -> Self {
        Self {
            unit: origin.unit,
            ty: narrow(ty),
            attributes: 0,
            section: 0,
            constant: narrow(constant),
            convention: CallConv::C,
            in_other_address_space: address_space != 0,
            has_prefix_or_prologue: false,
            body: 0,
            target: OnceLock::new(),
        }
    }

    pub(super) fn constant(&self) -> Option<u32> {
        self.constant.checked_sub(1)
    }

    pub(super) fn check_supported(&self) -> Result<()> {
        if self.in_other_address_space { Err(Error::unsupported("a global in another address space")) } else { Ok(()) }
    }
}

/// A number that is too large stays too large.
fn narrow(number: u64) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

/// The unit that a record is in.
pub(super) struct Origin {
    pub(super) unit: u32,
    pub(super) strings: Range<usize>,
    pub(super) first_comdat: usize,
}

impl Origin {
    #[inline]
    fn name(&self, fields: &mut Fields<'_>) -> Result<Span> {
        let [start, len] = fields.array()?;
        if start.saturating_add(len) > self.strings.len() as u64 {
            return Err(damaged("a name is outside the string table"));
        }
        Ok(Span { start: (self.strings.start as u64 + start) as u32, len: len as u32 })
    }
}

#[inline]
fn global(name: Span, kind: GlobalKind, linkage: u64, visibility: u64) -> Result<Global> {
    let linkage = look_up(&LINKAGES, linkage, "linkage")?;
    let visibility = look_up(Visibility::ALL, visibility, "visibility")?;
    Ok(Global {
        name,
        kind,
        linkage,
        visibility,
        defined: true,
        constant: false,
        thread_local: false,
        align: None,
        comdat: None,
    })
}

impl Symbols {
    #[inline]
    pub(super) fn add_function(&mut self, origin: &Origin, mut fields: Fields<'_>) -> Result<()> {
        let name = origin.name(&mut fields)?;
        let [ty, convention, is_declaration, linkage, attributes, align, section, visibility] = fields.array()?;
        let [_gc, _unnamed, prologue, _dll, comdat, prefix, personality, _local, address_space] = fields.padded();
        self.globals.push(Global {
            defined: is_declaration == 0,
            align: operators::alignment(align)?,
            comdat: self.comdat(origin, comdat)?,
            ..global(name, GlobalKind::Function, linkage, visibility)?
        });
        self.details.push(Details {
            attributes: narrow(attributes),
            section: narrow(section),
            convention: operators::convention(convention),
            has_prefix_or_prologue: prologue | prefix != 0,
            ..Details::new(origin, ty, personality, address_space)
        });
        Ok(())
    }

    pub(super) fn add_variable(&mut self, origin: &Origin, mut fields: Fields<'_>) -> Result<()> {
        let name = origin.name(&mut fields)?;
        let [ty, flags, initializer, linkage, align, section] = fields.array()?;
        let [visibility, thread_local, _unnamed, written_outside, _dll, comdat] = fields.padded();
        self.globals.push(Global {
            defined: initializer != 0,
            constant: flags & 1 != 0 && written_outside == 0,
            thread_local: thread_local != 0,
            align: operators::alignment(align)?,
            comdat: self.comdat(origin, comdat)?,
            ..global(name, GlobalKind::Variable, linkage, visibility)?
        });
        self.details.push(Details { section: narrow(section), ..Details::new(origin, ty, initializer, flags >> 2) });
        Ok(())
    }

    /// Adds an alias or an ifunc.
    pub(super) fn add_indirect(&mut self, origin: &Origin, kind: GlobalKind, mut fields: Fields<'_>) -> Result<()> {
        let name = origin.name(&mut fields)?;
        let [ty, address_space, target, linkage] = fields.array()?;
        let [visibility, _dll, thread_local] = fields.padded();
        let thread_local = kind == GlobalKind::Alias && thread_local != 0;
        self.globals.push(Global { thread_local, ..global(name, kind, linkage, visibility)? });
        self.details.push(Details::new(origin, ty, target.saturating_add(1), address_space));
        Ok(())
    }

    pub(super) fn add_comdat(&mut self, origin: &Origin, mut fields: Fields<'_>) -> Result<()> {
        const NO_DEDUPLICATE: u64 = 4;
        self.comdats.push(Comdat { name: origin.name(&mut fields)?, deduplicate: fields.next()? != NO_DEDUPLICATE });
        Ok(())
    }

    /// A unit counts its comdats from 1.
    #[inline]
    fn comdat(&self, origin: &Origin, number: u64) -> Result<Option<ComdatId>> {
        if number > (self.comdats.len() - origin.first_comdat) as u64 {
            return Err(damaged("a global is in a comdat that does not exist"));
        }
        Ok((number as usize).checked_sub(1).map(|index| ComdatId::new(origin.first_comdat + index)))
    }

    /// Leaves one entry for each name that several units mention, and gives the new id of each old one.
    pub(super) fn merge_namesakes(&mut self, data: &[u8]) -> Result<PrimaryMap<GlobalId, GlobalId>> {
        let text = |span: Span| &data[span.start as usize..][..span.len as usize];
        let Self { globals, details, comdats } = std::mem::take(self);
        let (mut by_name, mut comdats_by_name) = (FxHashMap::default(), FxHashMap::default());
        let mut renumbered = PrimaryMap::new();
        for (&global, details) in globals.values().zip(details.values()) {
            let comdat = global.comdat.map(|old| comdats[old]);
            let comdat =
                comdat.map(|old| *comdats_by_name.entry(text(old.name)).or_insert_with(|| self.comdats.push(old)));
            let (global, name, fresh) = (Global { comdat, ..global }, text(global.name), self.globals.next_key());
            let is_shared = !global.linkage.is_local() && !name.is_empty();
            let id = if is_shared { *by_name.entry(name).or_insert(fresh) } else { fresh };
            if id == fresh {
                self.globals.push(global);
                self.details.push(details.clone());
            } else if overrides(&global, &self.globals[id], name)? {
                (self.globals[id], self.details[id]) = (global, details.clone());
            }
            renumbered.push(id);
        }
        Ok(renumbered)
    }
}

fn overrides(later: &Global, earlier: &Global, name: &[u8]) -> Result<bool> {
    const STRONG: u8 = 4;
    let strength = |global: &Global| match global.linkage {
        Linkage::ExternWeak => 0,
        _ if !global.defined => 1,
        Linkage::AvailableExternally => 2,
        Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnce | Linkage::LinkOnceOdr => 3,
        // These lists only keep the optimiser from deleting things.
        _ if matches!(name, b"llvm.used" | b"llvm.compiler.used") => 3,
        _ => STRONG,
    };
    if (strength(later), strength(earlier)) == (STRONG, STRONG) {
        let name = String::from_utf8_lossy(name);
        return Err(Error::unsupported(format_args!("a file with two modules that both define `{name}`")));
    }
    Ok(strength(later) > strength(earlier))
}
