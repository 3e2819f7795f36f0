//! A unit's type table. Its records are kept as numbers, and a type is converted and interned when first used.
//!
//! So a type that Hotlink cannot represent fails only the functions that use it.

use std::ops::Range;
use std::sync::OnceLock;

use hotlink_ir::{Error, FloatKind, Result, Type, Types};
use smallvec::SmallVec;

use super::codes::ty as code;
use super::record::{Fields, Record};
use super::stream::Reader;
use super::{damaged, unknown};
use crate::data_layout::Rules;

/// Conversion recurses. This is deeper than [`Types`] allows, and ends a type that holds itself.
const MAX_DEPTH: u32 = 300;

#[derive(Default)]
pub(super) struct TypeTable {
    entries: Vec<TypeEntry>,
    fields: Vec<u64>,
    rules: Rules,
}

struct TypeEntry {
    code: u64,
    fields: Range<u32>,
    converted: OnceLock<Type>,
}

/// A function type, whose parts are numbers in the table.
pub(super) struct FunctionType<'a> {
    pub(super) is_variadic: bool,
    pub(super) result: u64,
    pub(super) params: &'a [u64],
}

impl TypeTable {
    pub(super) fn read(reader: Option<Reader<'_>>, rules: Rules) -> Result<Self> {
        let (mut table, mut record) = (Self { rules, ..Self::default() }, Record::default());
        let Some(mut reader) = reader else { return Ok(table) };
        let defines_type = |code| !matches!(code, code::COUNT | code::NAME);
        while let Some(code) = reader.next_record_if(&mut record, defines_type)? {
            if defines_type(code) {
                let start = table.fields.len() as u32;
                table.fields.extend_from_slice(record.fields().0);
                let end = u32::try_from(table.fields.len()).map_err(|_| Error::limit("the type table is too large"))?;
                table.entries.push(TypeEntry { code, fields: start..end, converted: OnceLock::new() });
            }
        }
        Ok(table)
    }

    /// The type of values that has this number.
    #[inline]
    pub(super) fn get(&self, types: &Types, id: u64) -> Result<Type> {
        match self.entries.get(id as usize).and_then(|entry| entry.converted.get()) {
            Some(&ty) => Ok(ty),
            None => self.nested(types, id, 0),
        }
    }

    #[inline]
    pub(super) fn function(&self, id: u64) -> Result<FunctionType<'_>> {
        match self.entry(id)? {
            (TypeEntry { code: code::FUNCTION, .. }, Fields(&[is_variadic, result, ref params @ ..])) => {
                Ok(FunctionType { is_variadic: is_variadic != 0, result, params })
            }
            _ => Err(damaged("a function does not have a function type")),
        }
    }

    /// The number of what an array of any dimensions holds; any other type is its own.
    pub(super) fn innermost_element(&self, id: u64) -> u64 {
        let element = |&id: &u64| match self.entry(id).ok()? {
            (TypeEntry { code: code::ARRAY, .. }, Fields(&[_, element])) => Some(element),
            _ => None,
        };
        std::iter::successors(Some(id), element).take(MAX_DEPTH as usize).last().unwrap_or(id)
    }

    pub(super) fn is_opaque(&self, id: u64) -> bool {
        self.entries.get(id as usize).is_some_and(|entry| entry.code == code::OPAQUE)
    }

    #[inline]
    fn entry(&self, id: u64) -> Result<(&TypeEntry, Fields<'_>)> {
        let entry = self.entries.get(id as usize).ok_or_else(|| damaged("a type is not in the type table"))?;
        Ok((entry, Fields(&self.fields[entry.fields.start as usize..entry.fields.end as usize])))
    }

    fn nested(&self, types: &Types, id: u64, depth: u32) -> Result<Type> {
        let (entry, fields) = self.entry(id)?;
        if let Some(&ty) = entry.converted.get() {
            return Ok(ty);
        }
        if depth > MAX_DEPTH {
            return Err(Error::limit("a type holds itself, or nests too deeply"));
        }
        let ty = convert(types, self.rules, entry.code, fields, &|id| self.nested(types, id, depth + 1))?;
        Ok(*entry.converted.get_or_init(|| ty))
    }
}

fn convert(
    types: &Types,
    rules: Rules,
    code: u64,
    mut fields: Fields<'_>,
    member: &dyn Fn(u64) -> Result<Type>,
) -> Result<Type> {
    match code {
        code::VOID => Ok(Type::Void),
        code::INTEGER => types.limits().int(fields.next()?),
        code::HALF => Ok(Type::Float(FloatKind::Half)),
        code::BFLOAT => Ok(Type::Float(FloatKind::BFloat)),
        code::FLOAT => Ok(Type::F32),
        code::DOUBLE => Ok(Type::F64),
        code::X86_FP80 => Ok(Type::Float(FloatKind::X87)),
        code::FP128 => Ok(Type::Float(FloatKind::Quad)),
        code::METADATA => Ok(Type::Metadata),
        code::TOKEN => Ok(Type::Token),
        code::POINTER => pointer(fields.next()?),
        code::TYPED_POINTER => pointer(fields.padded::<2>()[1]),
        // LLVM 20 retired it in this way.
        code::X86_MMX => Type::vector(Type::I64, 1),
        code::ARRAY => {
            let [length, element] = fields.array()?;
            types.array(rules.element(types, member(element)?)?, length)
        }
        code::VECTOR => match fields.padded() {
            [lanes, element, 0] => types.limits().vector(member(element)?, lanes),
            _ => Err(Error::unsupported("a scalable vector")),
        },
        code::LITERAL_STRUCT | code::NAMED_STRUCT => {
            let packed = fields.next()? != 0;
            let members: SmallVec<[Type; 8]> = fields.0.iter().map(|&id| member(id)).collect::<Result<_>>()?;
            rules.structure(types, &members, packed)
        }
        code::PPC_FP128 => Err(Error::unsupported("the type `ppc_fp128`")),
        code::X86_AMX => Err(Error::unsupported("the type `x86_amx`")),
        code::TARGET => Err(Error::unsupported("a target extension type")),
        code::LABEL => Err(Error::unsupported("a value of type `label`")),
        code::OPAQUE => Err(Error::invalid("an opaque struct is used as if it had a size")),
        code::FUNCTION => Err(damaged("a function type is used as the type of a value")),
        _ => Err(unknown("kind of type", code)),
    }
}

fn pointer(address_space: u64) -> Result<Type> {
    match address_space {
        0 => Ok(Type::Ptr),
        _ => Err(Error::unsupported(format_args!("a pointer in address space {address_space}"))),
    }
}
