//! Copies types out of the store, with what they refer to.

use rustc_hash::FxHashMap;

use super::Extent;
use crate::model::{Kind, TypeId, TypeRef};
use crate::table::Table;
use crate::table::row::{Column, REFERENCES, Row, STRINGS};

/// Numbers types in the order that they are met, which does not depend on what else the store holds.
#[derive(Default)]
struct Numbering {
    order: Vec<usize>,
    ids: FxHashMap<usize, TypeId>,
}

impl Numbering {
    fn id(&mut self, index: usize) -> TypeId {
        *self.ids.entry(index).or_insert_with(|| {
            self.order.push(index);
            TypeId::at(self.order.len() - 1)
        })
    }
}

pub(super) fn extract(store: &Table, roots: &[TypeRef], extent: Extent) -> (Table, Vec<TypeId>) {
    let (mut table, mut numbering, mut numbers) = (Table::default(), Numbering::default(), FxHashMap::default());
    let ids = roots.iter().map(|root| numbering.id(root.index())).collect();
    let root_count = numbering.order.len();
    while let Some(&index) = numbering.order.get(table.len()) {
        let copy = table.reserve();
        let cuts = extent == Extent::Declarations && copy >= root_count;
        let declaration = store.head(index).filter(|head| cuts && can_be_declared(head)).map(|head| head.declaration());
        table.define(copy, |bytes, strings| {
            for mut row in declaration.into_iter().chain(store.rows(index).take_while(|_| declaration.is_none())) {
                row.renumber(&REFERENCES, |ty| numbering.id(ty as usize - 1).to_bits());
                row.renumber(&STRINGS, |old| {
                    *numbers.entry(old).or_insert_with(|| strings.intern(store.strings.get(old)))
                });
                row.write(bytes);
            }
        });
    }
    (table, ids)
}

fn can_be_declared(head: &Row) -> bool {
    head.type_kind().is_some_and(Kind::is_composite) && head[Column::Name] != 0
}
