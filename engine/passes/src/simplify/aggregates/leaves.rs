//! The leaves of an aggregate type: its members at any depth that are not aggregates themselves.

use std::rc::Rc;

use hotlink_ir::{Builder, Result, Type, Types, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An aggregate with more members than this, counted at all depths, is large.
const MAX_MEMBERS: u32 = 40;

pub(super) struct Leaf {
    /// What `extractvalue` reaches it by.
    pub(super) path: SmallVec<[u32; 4]>,
    pub(super) ty: Type,
    pub(super) offset: u64,
}

impl Leaf {
    /// Whether it is, or is inside, the member that `path` leads to.
    pub(super) fn is_in(&self, path: &[u32]) -> bool {
        self.path.starts_with(path)
    }

    /// Takes it from a constant, or from an aggregate that stays whole.
    pub(super) fn extract(&self, builder: &mut Builder<'_>, aggregate: Value) -> Result<Value> {
        let constant =
            self.path.iter().try_fold(aggregate, |outer, &index| builder.constant_member(outer, index.into()));
        constant.map_or_else(|| builder.extract_value(aggregate, &self.path), Ok)
    }
}

/// The leaves of the types seen so far.
pub(super) struct Layouts<'a> {
    types: &'a Types,
    known: FxHashMap<Type, Option<Rc<[Leaf]>>>,
}

impl<'a> Layouts<'a> {
    pub(super) fn new(types: &'a Types) -> Self {
        Self { types, known: FxHashMap::default() }
    }

    /// In the order of their paths; `None` if the type is large.
    pub(super) fn leaves(&mut self, ty: Type) -> Option<Rc<[Leaf]>> {
        let find = || {
            let (mut leaves, mut allowance) = (Vec::new(), MAX_MEMBERS);
            collect(self.types, Leaf { path: SmallVec::new(), ty, offset: 0 }, &mut leaves, &mut allowance)?;
            Some(leaves.into())
        };
        self.known.entry(ty).or_insert_with(find).clone()
    }

    pub(super) fn is_large(&mut self, ty: Type) -> bool {
        matches!(ty, Type::Aggregate(_)) && self.leaves(ty).is_none()
    }
}

fn collect(types: &Types, member: Leaf, leaves: &mut Vec<Leaf>, allowance: &mut u32) -> Option<()> {
    if !matches!(member.ty, Type::Aggregate(_)) {
        leaves.push(member);
        return Some(());
    }
    for index in 0..types.member_count(member.ty) {
        *allowance = allowance.checked_sub(1)?;
        let (ty, offset) = types.member(member.ty, index)?;
        let path = member.path.iter().copied().chain([index as u32]).collect();
        collect(types, Leaf { path, ty, offset: member.offset + offset }, leaves, allowance)?;
    }
    Some(())
}
