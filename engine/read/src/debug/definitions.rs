//! Picks out the named types that a module defines.

use hotlink_debuginfo::{Flags, Kind as TypeKind, TypeRef};

use super::Describer;
use super::graph::{Field, Graph, Id, Node};
use super::keywords::{flag, tag};

const TAGS: [u64; 5] = [tag::STRUCTURE_TYPE, tag::CLASS_TYPE, tag::UNION_TYPE, tag::ENUMERATION_TYPE, tag::TYPEDEF];

impl Describer {
    /// Converts those of `candidates` that define a name.
    pub(crate) fn definitions(&self, graph: &dyn Graph<'_>, candidates: &[Id]) -> Vec<TypeRef> {
        let defines_name = |node: &Node| {
            TAGS.contains(&node.number(Field::Tag))
                && node.id(Field::Name).is_some()
                && !node.has(Field::Flags, flag::FWD_DECL)
        };
        self.convert(graph, |converter| {
            let convert = |&id: &Id| {
                converter.node(Some(id)).ok()?.filter(defines_name)?;
                converter.ty(Some(id))
            };
            candidates.iter().filter_map(convert).collect()
        })
    }

    /// The same among the types of the attached blob.
    pub(crate) fn attached_definitions(&self) -> Vec<TypeRef> {
        let Some((store, attached)) = self.attachment() else { return Vec::new() };
        let view = store.view();
        let defines_name = |ty: &TypeRef| {
            view.outline(*ty).is_ok_and(|it| {
                (it.kind.is_composite() || matches!(it.kind, TypeKind::Enum | TypeKind::Typedef))
                    && !it.name.is_empty()
                    && !it.flags.contains(Flags::DECLARATION)
            })
        };
        attached.as_slice().iter().copied().filter(defines_name).collect()
    }
}
