//! A type or a member as a row of numbers, which is the form that is stored, hashed and copied.
//!
//! Strings and types are numbers in a [`Table`](crate::table::Table), and 0 means none. Most columns of a row are
//! 0, so its bytes are a mask of those that are not, and then those. `docs/type-blobs.md` describes them.

use std::ops::{Index, IndexMut};

use gimli::{EndianSlice, LittleEndian, Reader, leb128};

use super::strings::Strings;
use crate::model::{Encoding, Flags, Kind, Member, MemberKind, Position, Type, TypeId, Value};

pub(crate) type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// The columns, in the stored order: the commonest are first, so that most masks are short.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Column {
    Name,
    Base,
    Flags,
    Offset,
    Size,
    Scope,
    Symbol,
    Directory,
    File,
    Line,
    ValueForm,
    ValueLow,
    ValueText,
    Align,
    Encoding,
    Holder,
    ValueHigh,
}

const COLUMNS: usize = Column::ValueHigh as usize + 1;
pub(crate) const STRINGS: [Column; 5] =
    [Column::Name, Column::Symbol, Column::ValueText, Column::Directory, Column::File];
pub(crate) const REFERENCES: [Column; 3] = [Column::Base, Column::Scope, Column::Holder];
pub(crate) const POSITION: [Column; 3] = [Column::Directory, Column::File, Column::Line];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Row {
    /// A [`Kind`] in a type's first row, and a [`MemberKind`] in the others.
    pub(crate) kind: u8,
    columns: [u64; COLUMNS],
}

impl Index<Column> for Row {
    type Output = u64;

    fn index(&self, column: Column) -> &u64 {
        &self.columns[column as usize]
    }
}

impl IndexMut<Column> for Row {
    fn index_mut(&mut self, column: Column) -> &mut u64 {
        &mut self.columns[column as usize]
    }
}

pub(crate) fn put_number(bytes: &mut Vec<u8>, number: u64) {
    bytes.extend_from_slice(leb128::write::Leb128::unsigned(number).bytes());
}

impl Row {
    pub(crate) fn write(&self, bytes: &mut Vec<u8>) {
        bytes.push(self.kind);
        put_number(bytes, self.columns.iter().rev().fold(0, |mask, &number| mask << 1 | u64::from(number != 0)));
        self.columns.iter().filter(|&&number| number != 0).for_each(|&number| put_number(bytes, number));
    }

    pub(crate) fn read(bytes: &mut Bytes<'_>) -> Option<Self> {
        let mut row = Self { kind: bytes.read_u8().ok()?, ..Self::default() };
        let mut mask = bytes.read_uleb128().ok()?;
        while mask != 0 {
            *row.columns.get_mut(mask.trailing_zeros() as usize)? = bytes.read_uleb128().ok()?;
            mask &= mask - 1;
        }
        Some(row)
    }

    /// Replaces each number in `columns` that is not 0.
    pub(crate) fn renumber(&mut self, columns: &[Column], mut new: impl FnMut(u32) -> u32) {
        for &column in columns {
            if self[column] != 0 {
                self[column] = new(self[column] as u32).into();
            }
        }
    }

    /// The indices of the types that it refers to.
    pub(crate) fn references(self) -> impl Iterator<Item = usize> {
        REFERENCES.into_iter().filter_map(move |column| (self[column] as usize).checked_sub(1))
    }

    pub(crate) fn type_kind(&self) -> Option<Kind> {
        Kind::from_number(self.kind.into())
    }

    pub(crate) fn member_kind(&self) -> Option<MemberKind> {
        MemberKind::from_number(self.kind.into())
    }

    pub(crate) fn flags(&self) -> Flags {
        Flags::from_bits_retain(self[Column::Flags] as u32)
    }

    /// The first row of a type, cut to a declaration.
    pub(crate) fn declaration(&self) -> Self {
        let mut row = Self { kind: self.kind, ..Self::default() };
        [Column::Name, Column::Symbol, Column::Scope].into_iter().for_each(|column| row[column] = self[column]);
        row[Column::Flags] = Flags::DECLARATION.bits().into();
        row
    }

    /// Whether the columns that are neither strings nor references hold numbers with a meaning.
    pub(crate) fn is_meaningful(&self) -> bool {
        let narrow = |column| u32::try_from(self[column]).ok();
        narrow(Column::Flags).and_then(Flags::from_bits).is_some()
            && narrow(Column::Encoding).is_some_and(|number| number == 0 || Encoding::from_number(number).is_some())
            && narrow(Column::Line).and(narrow(Column::Align)).is_some()
            && self.value(&Strings::default()).is_some()
    }

    pub(crate) fn of_type(ty: &Type<'_>, strings: &mut Strings) -> Self {
        let mut row = Self::named(ty.kind as u8, [ty.name, ty.unique_name], ty.position, strings);
        row.set_references([ty.base, ty.scope, ty.holder]);
        row[Column::Size] = ty.size_bits;
        row[Column::Align] = ty.align.into();
        row[Column::Encoding] = ty.encoding.map_or(0, |encoding| encoding as u64);
        row[Column::Flags] = ty.flags.bits().into();
        row
    }

    pub(crate) fn of_member(member: &Member<'_>, strings: &mut Strings) -> Self {
        let mut row = Self::named(member.kind as u8, [member.name, member.linkage_name], member.position, strings);
        row.set_references([member.ty, member.scope, None]);
        row[Column::Offset] = member.offset_bits;
        row[Column::Size] = member.size_bits;
        row[Column::Align] = member.align.into();
        row[Column::Flags] = member.flags.bits().into();
        let (form, number, text) = match member.value {
            Value::None => (0, 0, ""),
            Value::Signed(number) => (1, ((number << 1) ^ (number >> 127)) as u128, ""),
            Value::Unsigned(number) => (2, number, ""),
            Value::Text(text) => (3, 0, text),
            Value::Address(symbol) => (4, 0, symbol),
            Value::Variable(name) => (5, 0, name),
        };
        (row[Column::ValueForm], row[Column::ValueText]) = (form, strings.intern(text).into());
        (row[Column::ValueLow], row[Column::ValueHigh]) = (number as u64, (number >> 64) as u64);
        row
    }

    fn named(kind: u8, [name, symbol]: [&str; 2], position: Position<'_>, strings: &mut Strings) -> Self {
        let mut row = Self { kind, ..Self::default() };
        for (column, text) in STRINGS.into_iter().zip([name, symbol, "", position.directory, position.file]) {
            row[column] = strings.intern(text).into();
        }
        row[Column::Line] = position.line.into();
        row
    }

    fn set_references(&mut self, types: [Option<TypeId>; 3]) {
        for (column, ty) in REFERENCES.into_iter().zip(types) {
            self[column] = ty.map_or(0, TypeId::to_bits).into();
        }
    }

    pub(crate) fn to_type<R>(self, strings: &Strings, reference: fn(u32) -> Option<R>) -> Option<Type<'_, R>> {
        Some(Type {
            kind: self.type_kind()?,
            name: self.text(Column::Name, strings),
            unique_name: self.text(Column::Symbol, strings),
            scope: reference(self[Column::Scope] as u32),
            base: reference(self[Column::Base] as u32),
            holder: reference(self[Column::Holder] as u32),
            size_bits: self[Column::Size],
            align: self[Column::Align] as u32,
            encoding: Encoding::from_number(self[Column::Encoding] as u32),
            flags: self.flags(),
            position: self.position(strings),
            members: Vec::new(),
        })
    }

    pub(crate) fn to_member<R>(self, strings: &Strings, reference: fn(u32) -> Option<R>) -> Option<Member<'_, R>> {
        Some(Member {
            kind: self.member_kind()?,
            name: self.text(Column::Name, strings),
            linkage_name: self.text(Column::Symbol, strings),
            ty: reference(self[Column::Base] as u32),
            scope: reference(self[Column::Scope] as u32),
            offset_bits: self[Column::Offset],
            size_bits: self[Column::Size],
            align: self[Column::Align] as u32,
            value: self.value(strings)?,
            flags: self.flags(),
            position: self.position(strings),
        })
    }

    pub(crate) fn value<'a>(&self, strings: &'a Strings) -> Option<Value<&'a str>> {
        let number = u128::from(self[Column::ValueHigh]) << 64 | u128::from(self[Column::ValueLow]);
        let text = self.text(Column::ValueText, strings);
        Some(match self[Column::ValueForm] {
            0 => Value::None,
            1 => Value::Signed((number >> 1) as i128 ^ -((number & 1) as i128)),
            2 => Value::Unsigned(number),
            3 => Value::Text(text),
            4 => Value::Address(text),
            5 => Value::Variable(text),
            _ => return None,
        })
    }

    fn position<'a>(&self, strings: &'a Strings) -> Position<'a> {
        let (directory, file) = (self.text(Column::Directory, strings), self.text(Column::File, strings));
        Position { directory, file, line: self[Column::Line] as u32 }
    }

    pub(crate) fn text<'a>(&self, column: Column, strings: &'a Strings) -> &'a str {
        strings.get(self[column] as u32)
    }
}
