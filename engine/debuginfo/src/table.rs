//! A list of encoded types with their strings: the contents of a builder, of a blob and of the store alike.

pub(crate) mod row;
mod strings;

use std::ops::Range;

use gimli::LittleEndian;
use hotlink_ir::{Error, Result};

use self::row::{Bytes, Column, REFERENCES, Row, STRINGS};
use self::strings::Strings;
use crate::model::{Kind, Type};

/// The most bytes that a table holds, since it has 32-bit offsets.
pub(crate) const MAX_SIZE: usize = u32::MAX as usize;

/// A type is its own row followed by those of its members. One that is only reserved has no rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub(crate) strings: Strings,
    bytes: Vec<u8>,
    spans: Vec<Range<u32>>,
}

impl Table {
    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn size_in_bytes(&self) -> usize {
        self.strings.size_in_bytes() + self.bytes.len() + size_of_val(&self.spans[..])
    }

    pub(crate) fn reserve(&mut self) -> usize {
        self.spans.push(0..0);
        self.spans.len() - 1
    }

    /// Gives a reserved type the bytes that `write` appends.
    pub(crate) fn define(&mut self, index: usize, write: impl FnOnce(&mut Vec<u8>, &mut Strings)) {
        let start = self.bytes.len() as u32;
        write(&mut self.bytes, &mut self.strings);
        self.spans[index] = start..self.bytes.len() as u32;
    }

    pub(crate) fn bytes(&self, index: usize) -> &[u8] {
        let span = self.spans.get(index).map_or(0..0, |span| span.start as usize..span.end as usize);
        self.bytes.get(span).unwrap_or_default()
    }

    pub(crate) fn rows(&self, index: usize) -> impl Iterator<Item = Row> {
        let mut bytes = Bytes::new(self.bytes(index), LittleEndian);
        std::iter::from_fn(move || Row::read(&mut bytes))
    }

    pub(crate) fn head(&self, index: usize) -> Option<Row> {
        self.rows(index).next()
    }

    pub(crate) fn get<R>(&self, index: usize, reference: fn(u32) -> Option<R>) -> Option<Type<'_, R>> {
        let mut rows = self.rows(index);
        let ty = rows.next()?.to_type(&self.strings, reference)?;
        Some(Type { members: rows.filter_map(|row| row.to_member(&self.strings, reference)).collect(), ..ty })
    }

    /// Checks a table from outside. `is_stored` says which types need no rows.
    pub(crate) fn check(&self, is_stored: impl Fn(usize) -> bool) -> Result<()> {
        if self.size_in_bytes() > MAX_SIZE {
            return Err(Error::limit("the types take more than 4 GiB"));
        }
        for index in (0..self.len()).filter(|&index| !is_stored(index)) {
            self.check_type(index).map_err(|fault| self.error(index, &fault))?;
        }
        self.check_chains(Column::Scope, |_| true, "is inside itself")?;
        self.check_chains(Column::Base, holds_base_directly, "is made of itself")
    }

    fn check_type(&self, index: usize) -> Result<(), String> {
        let mut bytes = Bytes::new(self.bytes(index), LittleEndian);
        if bytes.is_empty() {
            return Err("is reserved but never defined".into());
        }
        let mut is_head = true;
        while !bytes.is_empty() {
            let row = Row::read(&mut bytes).ok_or("is cut short")?;
            let is_known = if is_head { row.type_kind().is_some() } else { row.member_kind().is_some() };
            if !is_known || !row.is_meaningful() {
                return Err("has a kind, a flag or a value that means nothing".into());
            }
            if STRINGS.iter().any(|&column| row[column] > self.strings.count().into()) {
                return Err("refers to a string that does not exist".into());
            }
            if let Some(&column) = REFERENCES.iter().find(|&&column| row[column] > self.len() as u64) {
                return Err(format!("refers to type {}, but there are only {}", row[column], self.len()));
            }
            is_head = false;
        }
        Ok(())
    }

    /// Checks that following `column` through the kinds that `follows` accepts comes to an end, as debuggers expect.
    fn check_chains(&self, column: Column, follows: fn(Kind) -> bool, fault: &str) -> Result<()> {
        let mut reached_from = vec![usize::MAX; self.len()];
        for start in 0..self.len() {
            let mut next = Some(start);
            while let Some(index) = next.filter(|&index| reached_from[index] == usize::MAX) {
                reached_from[index] = start;
                let head = self.head(index).filter(|head| head.type_kind().is_some_and(follows));
                next = head.and_then(|head| (head[column] as usize).checked_sub(1));
                if next.is_some_and(|next| reached_from[next] == start) {
                    return Err(self.error(index, fault));
                }
            }
        }
        Ok(())
    }

    fn error(&self, index: usize, fault: &str) -> Error {
        match self.head(index).map_or("", |head| head.text(Column::Name, &self.strings)) {
            "" => Error::invalid(format_args!("type {} {fault}", index + 1)),
            name => Error::invalid(format_args!("type {} (`{name}`) {fault}", index + 1)),
        }
    }
}

fn holds_base_directly(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Const | Volatile | Restrict | Atomic | Typedef | Array | Vector | Enum)
}
