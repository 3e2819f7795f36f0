//! Shows the metadata of a unit, and of one of its functions, as the graph that debug information is made from.

use std::cell::RefCell;
use std::sync::OnceLock;

use hotlink_debuginfo::Global;
use hotlink_ir::{Body, Function, GlobalId, Module, Result, Types};

use super::codes::{attachment, metadata as code};
use super::function::Extras;
use super::metadata::{Entry, Metadata, Numbering};
use super::record::Record;
use super::values::Values;
use super::{Bitcode, Scope, damaged, function, operators};
use crate::debug::graph::{Field, Graph, Id, Item, Kind, Node, Operand};
use crate::debug::{Described, Describer};

impl Described for Bitcode {
    fn describer(&self) -> Option<&OnceLock<Box<Describer>>> {
        Some(&self.describer)
    }

    fn annotated(&self, module: &Module, types: &Types, id: GlobalId, describer: &Describer) -> Result<Function> {
        let extras = Extras { describer: Some(describer), ..Extras::default() };
        self.decode(module, types, id, |scope, details| function::read(scope, id, details, extras))
    }

    fn variables(&self, module: &Module, types: &Types, id: GlobalId, describer: &Describer) -> Result<Vec<Global>> {
        self.decode(module, types, id, |scope, _| {
            let (shared, own) = (scope.unit.metadata(scope.data)?, Metadata::default());
            let nodes = Nodes::new(scope, &own, id)?;
            let attached = shared.attachments(id).filter(|it| it.kind == attachment::DEBUG);
            let attached: Vec<Id> = attached.map(|it| nodes.ids.of(it.node)).collect();
            let units: Vec<Id> = shared.units.iter().take(1).map(|&unit| nodes.ids.of(unit)).collect();
            describer.globals(&nodes, &attached, &units)
        })
    }
}

/// Makes numbers that are unique in the file out of those that each unit and each function gives anew.
#[derive(Clone, Copy)]
pub(super) struct Ids {
    unit: u32,
    function: GlobalId,
    first_own: u32,
}

impl Ids {
    pub(super) fn new(scope: Scope<'_>, function: GlobalId) -> Result<Self> {
        let first_own = scope.unit.metadata(scope.data)?.len();
        Ok(Self { unit: scope.file.details[function].unit, function, first_own })
    }

    pub(super) fn of(self, number: u32) -> Id {
        let owner = if number < self.first_own { self.unit } else { 1 << 30 | self.function.as_u32() };
        Id::MIN.saturating_add(u64::from(owner) << 32 | u64::from(number))
    }

    /// For a field that counts from 1, and is 0 for null.
    pub(super) fn optional(self, field: u64) -> Option<Id> {
        Some(self.of(field.checked_sub(1)? as u32))
    }
}

pub(super) struct Nodes<'a> {
    scope: Scope<'a>,
    numbering: Numbering<'a, 'a>,
    ids: Ids,
    record: RefCell<Record>,
}

impl<'a> Nodes<'a> {
    pub(super) fn new(scope: Scope<'a>, own: &'a Metadata, global: GlobalId) -> Result<Self> {
        let (numbering, ids) = (Numbering::new(scope, &scope.file.bytes, own, global)?, Ids::new(scope, global)?);
        Ok(Self { scope, numbering, ids, record: RefCell::default() })
    }

    /// `version` is the record's first field, which also holds flags.
    fn node(&self, kind: Kind, layout: &[Field], version: u64, fields: &[u64]) -> Node {
        let has_constant_sizes = version & if kind == Kind::CompositeType { 4 } else { 2 } != 0;
        let operand = |(&field, &bits): (&Field, &u64)| {
            let operand = match field {
                Field::Unused => return None,
                Field::Scope if kind == Kind::Location => Operand::Item(self.ids.of(bits as u32)),
                Field::Size | Field::Offset if has_constant_sizes => Operand::Item(self.ids.optional(bits)?),
                _ if field.is_reference() => Operand::Item(self.ids.optional(bits)?),
                _ => Operand::Number((bits != 0).then_some(bits)?.into()),
            };
            Some((field, operand))
        };
        let mut node = Node { kind, fields: layout.iter().zip(fields).filter_map(operand).collect() };
        let flag = version >> 1 & 1;
        match (kind, fields) {
            (Kind::Namespace, _) => node.fields.push((Field::Exports, Operand::Number(flag.into()))),
            (Kind::Enumerator, [width, _, words @ ..]) => node.fields.extend([
                (Field::IsUnsigned, Operand::Number(flag.into())),
                (Field::Value, Operand::Number(enumerator(*width, words, flag != 0))),
            ]),
            _ => {}
        }
        node
    }
}

fn enumerator(width: u64, words: &[u64], is_unsigned: bool) -> u128 {
    let bits = words.iter().take(2).rfold(0, |high, &low| high << 64 | u128::from(operators::signed(low) as u64));
    let spare = 128 - width.clamp(1, 128);
    if is_unsigned { bits } else { ((bits << spare) as i128 >> spare) as u128 }
}

impl<'a> Graph<'a> for Nodes<'a> {
    fn item(&self, id: Id) -> Result<Item<'a>> {
        let record = &mut *self.record.borrow_mut();
        let code = match self.numbering.entry((id.get() - 1) as u32, record)? {
            Entry::Text(text) => return Ok(Item::Text(text.into())),
            Entry::Record(code) => code,
        };
        Ok(match (code, record.fields().0) {
            (code::VALUE, &[_, number]) => self.value(number as u32)?,
            (code::NODE | code::DISTINCT_NODE, items) => {
                Item::Tuple(items.iter().map(|&item| self.ids.optional(item)).collect())
            }
            (code::EXPRESSION, [_, operations @ ..]) => Item::Expression(operations.to_vec()),
            (_, [version, fields @ ..]) if let Some((kind, layout)) = Kind::of_record(code) => {
                Item::Node(self.node(kind, layout, *version, fields))
            }
            (..=code::LAST, _) => Item::Other,
            _ => return Err(damaged("metadata is not where its index says")),
        })
    }

    fn value(&self, number: u32) -> Result<Item<'a>> {
        if number >= self.scope.tables.constants.end() {
            return Ok(Item::Local(number));
        }
        // Most are sizes and offsets.
        if let Some((bits, width)) = self.scope.small_integer(number) {
            return Ok(Item::Bits(bits.into(), width));
        }
        let mut body = Body::default();
        let value = Values::new(self.scope, &mut body, 0).get(number);
        Ok(value.map_or(Item::Other, |value| Item::of_constant(&body, value)))
    }

    fn size(&self) -> usize {
        self.scope.data.len()
    }

    fn name(&self, id: GlobalId) -> &'a [u8] {
        self.scope.module.name(id)
    }
}
