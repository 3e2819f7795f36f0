//! Lists a file's named struct types, and the types that its debug metadata defines.

use hotlink_debuginfo::TypeRef;
use hotlink_ir::{Function, GlobalId, GlobalKind, Module, Result, Types};

use super::codes::{block, instruction, ty as code};
use super::debug::{Ids, Nodes};
use super::function::Extras;
use super::metadata::{Metadata, Numbering};
use super::record::Record;
use super::stream::{Entry, Extent};
use super::unit::Unit;
use super::{Bitcode, Scope, function};
use crate::debug::Describer;
use crate::debug::graph::Kind;
use crate::layouts::{Access, Structure, Typed};

impl Typed for Bitcode {
    fn structures(&self, types: &Types) -> Vec<Structure> {
        let of_unit = |(number, unit)| structures(&self.bytes, unit, number, types).unwrap_or_default();
        (0..).zip(&self.units).flat_map(of_unit).collect()
    }

    fn accesses(&self, module: &Module, types: &Types, id: GlobalId) -> Result<(Function, Vec<Access>)> {
        self.decode(module, types, id, |scope, details| {
            let mut mentions = Vec::new();
            let extras = Extras { mentions: Some(&mut mentions), ..Extras::default() };
            let function = function::read(scope, id, details, extras)?;
            let access = |(ty, address)| {
                let structure = number_in_file(details.unit, scope.tables.types.innermost_element(ty));
                Access { structure, address: function.body.resolve(address) }
            };
            let accesses = mentions.into_iter().map(access).collect();
            Ok((function, accesses))
        })
    }

    /// What only one function refers to is in that function's block.
    fn definitions(&self, module: &Module, types: &Types, describer: &Describer) -> Vec<TypeRef> {
        let (mut found, mut has_shared) = (Vec::new(), vec![false; self.units.len()]);
        for (id, global) in module.globals.iter().take(self.details.len()) {
            let unit = self.details[id].unit as usize;
            if !self.units[unit].metadata(&self.bytes).is_ok_and(|shared| !shared.units.is_empty()) {
                continue;
            }
            let with_shared = !std::mem::replace(&mut has_shared[unit], true);
            let has_body = global.kind == GlobalKind::Function && global.defined;
            let defined = self.decode(module, types, id, |scope, _| {
                let blocks = if has_body { blocks_with_types(scope, id).unwrap_or_default() } else { Vec::new() };
                definitions(scope, id, &blocks, with_shared, describer)
            });
            found.extend(defined.unwrap_or_default());
        }
        found
    }
}

fn number_in_file(unit: u32, ty: u64) -> u64 {
    u64::from(unit) << 32 | ty
}

/// A name is a record of its own, before that of its type.
fn structures(data: &[u8], unit: &Unit, unit_number: u32, types: &Types) -> Result<Vec<Structure>> {
    let (table, mut record) = (&unit.tables(data)?.types, Record::default());
    let (mut found, mut name, mut next) = (Vec::new(), None, 0);
    for mut reader in unit.blocks(data, block::TYPES) {
        while let Some(code) = reader.next_record_if(&mut record, |code| code == code::NAME)? {
            match code {
                code::COUNT => continue,
                code::NAME => name = Some(String::from_utf8_lossy(&record.fields().bytes()).into_owned()),
                _ => {
                    let name = name.take().filter(|_| code == code::NAMED_STRUCT);
                    let number = number_in_file(unit_number, next);
                    found.extend(
                        name.and_then(|name| Some(Structure { number, name, ty: table.get(types, next).ok()? })),
                    );
                    next += 1;
                }
            }
        }
    }
    Ok(found)
}

fn is_type(code: u64) -> bool {
    matches!(Kind::of_record(code), Some((Kind::CompositeType | Kind::DerivedType, _)))
}

/// A function's blocks of metadata, if they have a type. They come before its first instruction.
fn blocks_with_types(scope: Scope<'_>, id: GlobalId) -> Result<Vec<Extent>> {
    let Scope { unit, data, .. } = scope;
    let (mut reader, mut record) = (unit.info.enter(data, function::extent(scope, id)?), Record::default());
    let (mut blocks, mut has_types) = (Vec::new(), false);
    loop {
        match reader.next(&mut record)? {
            Entry::Block(extent) if extent.id == block::METADATA => {
                let mut items = unit.info.enter(data, extent);
                while !has_types && let Some(code) = items.next_record_if(&mut record, |_| false)? {
                    has_types = is_type(code);
                }
                blocks.push(extent);
            }
            Entry::Block(_) | Entry::Record(instruction::DECLARE_BLOCKS) => {}
            Entry::Record(_) | Entry::End => return Ok(if has_types { blocks } else { Vec::new() }),
        }
    }
}

fn definitions(
    scope: Scope<'_>,
    id: GlobalId,
    blocks: &[Extent],
    with_shared: bool,
    describer: &Describer,
) -> Result<Vec<TypeRef>> {
    let Scope { unit, data, .. } = scope;
    let own = Metadata::of_function(scope, blocks)?;
    let (numbering, ids) = (Numbering::new(scope, &scope.file.bytes, &own, id)?, Ids::new(scope, id)?);
    let (shared, mut record) = (unit.metadata(data)?.len(), Record::default());
    let numbers = if with_shared { 0 } else { shared }..shared.saturating_add(own.len());
    let candidates = numbers.filter(|&number| numbering.code(number, &mut record).is_some_and(is_type));
    let candidates: Vec<_> = candidates.map(|number| ids.of(number)).collect();
    Ok(describer.definitions(&Nodes::new(scope, &own, id)?, &candidates))
}
