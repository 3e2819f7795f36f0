//! The stored form of a graph of types, which `docs/type-blobs.md` describes.

use std::sync::Arc;

use gimli::{LittleEndian, Reader};
use hotlink_ir::{Error, ErrorKind, Result};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Type, TypeId, Value};
use crate::table::Table;
use crate::table::row::{Bytes, Column, put_number};

const MAGIC: &[u8; 4] = b"HLTY";
const VERSION: u32 = 1;

/// Types, macros and imports in a compact, versioned format. A `Blob` is always valid, and cheap to clone.
#[derive(Clone, Debug)]
pub struct Blob(Arc<Table>);

impl Blob {
    pub(crate) fn new(table: Table) -> Self {
        Self(Arc::new(table))
    }

    pub(crate) fn table(&self) -> &Table {
        &self.0
    }

    /// Checks and takes what [`Blob::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |fault: &str| Error::invalid(format_args!("the blob of types is damaged: {fault}"));
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| Error::invalid("this is not a blob of types"))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        match u32::from_le_bytes(*version) {
            VERSION => {}
            0 => return Err(damaged("its format is 0")),
            newer => {
                let message =
                    format_args!("the blob of types has format {newer}, and this Hotlink reads up to {VERSION}");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        let (checksum, body) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        if u64::from_le_bytes(*checksum) != xxh3_64(body) {
            return Err(damaged("its checksum is wrong"));
        }
        let table = read_body(Bytes::new(body, LittleEndian)).map_err(damaged)?;
        table.check(|_| false).map_err(|error| damaged(error.message()))?;
        Ok(Self::new(table))
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (table, mut body) = (self.table(), Vec::new());
        write_list(&mut body, table.strings.count() as usize, |index| table.strings.get(index as u32 + 1).as_bytes());
        write_list(&mut body, table.len(), |index| table.bytes(index));
        [MAGIC, &VERSION.to_le_bytes()[..], &xxh3_64(&body).to_le_bytes(), &body].concat()
    }

    /// How many types it has. Their handles count from 1.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// A type, if it is one of this blob's.
    pub fn get(&self, id: TypeId) -> Option<Type<'_>> {
        self.0.get(id.index(), TypeId::from_bits)
    }

    /// The symbols whose addresses it refers to, each once.
    pub fn symbols(&self) -> Vec<&str> {
        let table = self.table();
        let rows = (0..table.len()).flat_map(|index| table.rows(index));
        let addresses = rows.filter(|row| matches!(row.value(&table.strings), Some(Value::Address(_))));
        let mut is_symbol = vec![false; table.strings.count() as usize + 1];
        addresses.for_each(|row| is_symbol[row[Column::ValueText] as usize] = true);
        (0..).zip(is_symbol).filter(|&(_, is_symbol)| is_symbol).map(|(number, _)| table.strings.get(number)).collect()
    }
}

fn write_list<'a>(body: &mut Vec<u8>, count: usize, item: impl Fn(usize) -> &'a [u8]) {
    put_number(body, count as u64);
    for bytes in (0..count).map(item) {
        put_number(body, bytes.len() as u64);
        body.extend_from_slice(bytes);
    }
}

/// Every item takes a byte at least, so a false count runs into the end before it costs any memory.
fn read_list<'a>(
    body: &mut Bytes<'a>,
    mut take: impl FnMut(&'a [u8]) -> Result<(), &'static str>,
) -> Result<(), &'static str> {
    let cut_short = |_| "it is cut short";
    for _ in 0..body.read_uleb128().map_err(cut_short)? {
        let length = body.read_uleb128_u32().map_err(cut_short)?;
        take(body.split(length as usize).map_err(cut_short)?.slice())?;
    }
    Ok(())
}

fn read_body(mut body: Bytes<'_>) -> Result<Table, &'static str> {
    let mut table = Table::default();
    read_list(&mut body, |bytes| {
        let (text, count) = (str::from_utf8(bytes).map_err(|_| "a string is not UTF-8")?, table.strings.count());
        if table.strings.intern(text) > count { Ok(()) } else { Err("a string is empty or repeated") }
    })?;
    read_list(&mut body, |rows| {
        let index = table.reserve();
        table.define(index, |bytes, _| bytes.extend_from_slice(rows));
        Ok(())
    })?;
    if body.is_empty() { Ok(table) } else { Err("there are bytes after the last type") }
}
