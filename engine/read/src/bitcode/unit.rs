//! Reads a module block as far as opening needs: the symbols, and where everything else is.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use hotlink_ir::{Architecture, Error, GlobalId, GlobalKind, Result, Summary};
use rustc_hash::FxHashMap;

use super::attributes::AttributeTable;
use super::bits::Bits;
use super::codes::{block, module};
use super::constants::ConstantTable;
use super::container::{Part, Producer};
use super::metadata::Metadata;
use super::record::{Fields, Record};
use super::stream::{BlockInfo, Entry, Extent, Reader};
use super::symbols::{Origin, Symbols};
use super::types::TypeTable;
use super::{damaged, summaries, unknown};
use crate::data_layout::{self, Rules};

/// Names are in the string table, and operands are relative.
const FORMAT_VERSION: u64 = 2;

/// One LLVM module of a file. Nearly every file has just one.
pub(super) struct Unit {
    pub(super) producer: Producer,
    pub(super) architecture: Option<Architecture>,
    pub(super) rules: Rules,
    /// The globals, which are the unit's first values.
    pub(super) globals: Vec<GlobalId>,
    pub(super) sections: Vec<Vec<u8>>,
    pub(super) info: BlockInfo,
    module: Extent,
    /// The nested blocks that are read later, if at all.
    deferred: Vec<Extent>,
    /// Where the last body starts.
    last_body: Option<usize>,
    summaries: OnceLock<FxHashMap<GlobalId, Summary>>,
    tables: OnceLock<Result<Tables>>,
    metadata: OnceLock<Result<Metadata>>,
    bundle_tags: OnceLock<Result<Vec<Vec<u8>>>>,
}

/// What the bodies and initialisers of a unit share.
pub(super) struct Tables {
    pub(super) types: TypeTable,
    pub(super) attributes: AttributeTable,
    pub(super) constants: ConstantTable,
}

impl Unit {
    /// Adds the globals of the file's unit number `index` to `symbols`, and its `module asm` to `assembly`.
    pub(super) fn read(
        data: &[u8],
        part: &Part,
        index: u32,
        symbols: &mut Symbols,
        assembly: &mut Vec<u8>,
    ) -> Result<Self> {
        let mut unit = Self::new(part);
        let origin = Origin { unit: index, strings: part.strings.clone(), first_comdat: symbols.comdats.len() };
        let (mut reader, mut record) = (Reader::new(data, part.module), Record::default());
        let (first_global, mut offset_table, mut bodies) = (symbols.globals.len(), None, Vec::new());
        loop {
            match reader.next(&mut record)? {
                Entry::End => break,
                Entry::Record(module::VALUE_SYMBOLS_OFFSET) => {
                    offset_table = Some(record.fields().next()?).filter(|&offset| offset != 0)
                }
                Entry::Record(code) => unit.record(code, record.fields(), &origin, symbols, assembly)?,
                Entry::Block(extent) => match extent.id {
                    block::INFO => unit.info = BlockInfo::read(data, extent)?,
                    // Only summaries follow the bodies, and with a table of offsets their pages stay untouched.
                    block::FUNCTION if offset_table.is_some() => break,
                    block::FUNCTION => bodies.push(reader.record_position()),
                    id if id <= block::LAST => unit.deferred.push(extent),
                    id => return Err(unknown("kind of block", id)),
                },
            }
        }
        unit.globals = (first_global..symbols.globals.len()).map(GlobalId::new).collect();
        match offset_table {
            Some(offset) if bodies.is_empty() => unit.read_offsets(data, part, offset, symbols)?,
            _ => unit.assign_in_order(bodies, symbols),
        }
        unit.last_body = unit.globals.iter().map(|&id| symbols.details[id].body).max();
        Ok(unit)
    }

    fn new(part: &Part) -> Self {
        Self {
            producer: part.producer.clone(),
            architecture: None,
            rules: Rules::default(),
            globals: Vec::new(),
            sections: Vec::new(),
            info: BlockInfo::default(),
            module: part.module,
            deferred: Vec::new(),
            last_body: None,
            summaries: OnceLock::new(),
            tables: OnceLock::new(),
            metadata: OnceLock::new(),
            bundle_tags: OnceLock::new(),
        }
    }

    #[inline]
    fn record(
        &mut self,
        code: u64,
        mut fields: Fields<'_>,
        origin: &Origin,
        symbols: &mut Symbols,
        assembly: &mut Vec<u8>,
    ) -> Result<()> {
        match code {
            module::FUNCTION => symbols.add_function(origin, fields)?,
            module::VARIABLE => symbols.add_variable(origin, fields)?,
            module::ALIAS => symbols.add_indirect(origin, GlobalKind::Alias, fields)?,
            module::IFUNC => symbols.add_indirect(origin, GlobalKind::IFunc, fields)?,
            module::COMDAT => symbols.add_comdat(origin, fields)?,
            module::SECTION_NAME => self.sections.push(fields.bytes()),
            module::TRIPLE => self.architecture = crate::architecture(&fields.bytes())?,
            module::ASM => assembly.extend(fields.bytes()),
            module::VERSION => match fields.next()? {
                FORMAT_VERSION => {}
                version => return Err(unknown("version of the format", version)),
            },
            module::DATA_LAYOUT => self.rules = data_layout::check(&fields.bytes())?,
            module::GC_NAME | module::SOURCE_FILENAME | module::HASH => {}
            _ => return Err(unknown("kind of module record", code)),
        }
        Ok(())
    }

    /// Notes where each body is, from the table that LLVM writes after them.
    fn read_offsets(&self, data: &[u8], part: &Part, table: u64, symbols: &mut Symbols) -> Result<()> {
        const FUNCTION_ENTRY: u64 = 3;
        let position = |words: u64| part.origin + words as u32 as usize * 32;
        let extent = self.block_at(data, position(table), block::VALUE_SYMBOLS)?;
        let (mut reader, mut record) = (self.info.enter(data, extent), Record::default());
        loop {
            match reader.next(&mut record)? {
                Entry::End => return Ok(()),
                Entry::Record(FUNCTION_ENTRY) => {
                    let [value, words] = record.fields().array()?;
                    let id = self.globals.get(value as usize).ok_or_else(|| damaged("a body has no function"))?;
                    symbols.details[*id].body = position(words);
                }
                Entry::Record(_) | Entry::Block(_) => {}
            }
        }
    }

    /// Without a table of offsets, the bodies are in the order of their functions.
    fn assign_in_order(&self, bodies: Vec<usize>, symbols: &mut Symbols) {
        let has_body =
            |id: &&GlobalId| symbols.globals[**id].kind == GlobalKind::Function && symbols.globals[**id].defined;
        for (&id, body) in self.globals.iter().filter(has_body).zip(bodies) {
            symbols.details[id].body = body;
        }
    }

    /// The block of the module that an offset says is at `position`.
    pub(super) fn block_at(&self, data: &[u8], position: usize, id: u64) -> Result<Extent> {
        let extent = Extent::at(Bits { data, position }, self.module.width()).ok();
        let extent = extent.filter(|extent| extent.id == id && extent.end <= self.module.end);
        extent.ok_or_else(|| damaged("a block is not where its offset says"))
    }

    /// Readers for the module's nested blocks of one kind.
    pub(super) fn blocks<'a>(&'a self, data: &'a [u8], id: u64) -> impl Iterator<Item = Reader<'a>> {
        self.deferred.iter().filter(move |extent| extent.id == id).map(|&extent| self.info.enter(data, extent))
    }

    pub(super) fn tables(&self, data: &[u8]) -> Result<&Tables> {
        let only = |id| {
            let mut blocks = self.blocks(data, id);
            let first = blocks.next();
            blocks.next().map_or(Ok(first), |_| Err(damaged("a module has a table twice")))
        };
        let read = || {
            Ok(Tables {
                types: TypeTable::read(only(block::TYPES)?, self.rules)?,
                attributes: AttributeTable::read(only(block::ATTRIBUTE_GROUPS)?, only(block::ATTRIBUTE_LISTS)?)?,
                constants: ConstantTable::read(only(block::CONSTANTS)?, self.globals.len() as u32)?,
            })
        };
        self.tables.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// Empty if the module has no summary, or a damaged one.
    pub(super) fn summaries(&self, data: &[u8]) -> &FxHashMap<GlobalId, Summary> {
        let read = || {
            let after_bodies = self.block_at(data, self.last_body?, block::FUNCTION).ok()?.end;
            let kinds = [block::THIN_SUMMARY, block::FULL_SUMMARY];
            let extent = kinds.into_iter().find_map(|id| self.block_at(data, after_bodies, id).ok())?;
            summaries::read(self.info.enter(data, extent), &self.globals).ok()
        };
        self.summaries.get_or_init(|| read().unwrap_or_default())
    }

    pub(super) fn metadata(&self, data: &[u8]) -> Result<&Metadata> {
        let read = || Metadata::read(data, &self.globals, self.blocks(data, block::METADATA));
        self.metadata.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// The name of a kind of operand bundle.
    pub(super) fn bundle_tag(&self, data: &[u8], tag: u64) -> Result<&[u8]> {
        let read = || {
            let (mut tags, mut record) = (Vec::new(), Record::default());
            for mut reader in self.blocks(data, block::BUNDLE_TAGS) {
                while reader.next_record(&mut record)?.is_some() {
                    tags.push(record.fields().bytes());
                }
            }
            Ok(tags)
        };
        let tags = self.bundle_tags.get_or_init(read).as_ref().map_err(Error::clone)?;
        tags.get(tag as usize).map(Vec::as_slice).ok_or_else(|| damaged("an operand bundle has no name"))
    }
}
