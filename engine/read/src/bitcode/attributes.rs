//! A unit's attribute lists, reduced to what Hotlink acts on, and the signatures that they are part of.
//!
//! A list is made of groups, and a group holds the attributes of the function, of its result or of one parameter.

use hotlink_ir::{
    Align, Attributes, CallConv, Error, FunctionFlags, Param, Passing, Result, Signature, SignatureId, Type,
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::codes::attribute as kind;
use super::record::{Fields, Record};
use super::stream::Reader;
use super::{Scope, damaged, unknown};
use crate::string_attributes::StringAttributes;

const FUNCTION_FLAGS: &[(u64, FunctionFlags)] = &[
    (kind::OPT_NONE, FunctionFlags::OPT_NONE),
    (kind::OPT_SIZE, FunctionFlags::OPT_SIZE),
    (kind::MIN_SIZE, FunctionFlags::MIN_SIZE),
    (kind::NO_INLINE, FunctionFlags::NO_INLINE),
    (kind::ALWAYS_INLINE, FunctionFlags::ALWAYS_INLINE),
    (kind::INLINE_HINT, FunctionFlags::INLINE_HINT),
    (kind::NO_BUILTIN, FunctionFlags::NO_BUILTIN),
    (kind::NO_UNWIND, FunctionFlags::NO_UNWIND),
    (kind::NO_RETURN, FunctionFlags::NO_RETURN),
    (kind::RETURNS_TWICE, FunctionFlags::RETURNS_TWICE),
    (kind::COLD, FunctionFlags::COLD),
    (kind::NAKED, FunctionFlags::NAKED),
    (kind::STRICT_FP, FunctionFlags::STRICT_FP),
    (kind::PRESPLIT_COROUTINE, FunctionFlags::COROUTINE),
    (kind::READ_NONE, FunctionFlags::READ_ONLY),
    (kind::READ_ONLY, FunctionFlags::READ_ONLY),
];

/// Attributes that change how an argument travels, in ways that Hotlink does not follow.
const UNSUPPORTED: &[(u64, &str)] = &[
    (kind::IN_ALLOCA, "inalloca"),
    (kind::PREALLOCATED, "preallocated"),
    (kind::SWIFT_SELF, "swiftself"),
    (kind::SWIFT_ERROR, "swifterror"),
    (kind::SWIFT_ASYNC, "swiftasync"),
];

/// A group's position is 0 for the result, counts parameters from 1, and is this for the function.
const FUNCTION_POSITION: u64 = u32::MAX as u64;

/// `memory` has two bits for each kind of memory, and the higher one allows writing.
const MEMORY_WRITES: u64 = 0xaaaa_aaaa_aaaa_aaaa;

pub(super) struct AttributeTable {
    /// A list that cannot be used fails only what uses it. The first is empty.
    lists: Vec<Result<AttributeList>>,
    /// By function type, [`AttributeList::abi`] and convention.
    signatures: Mutex<FxHashMap<(u32, u32, CallConv), SignatureId>>,
    /// Each distinct set of parameter attributes. Most lists differ only in what Hotlink ignores.
    abis: Vec<Vec<Abi>>,
}

#[derive(Default)]
pub(super) struct AttributeList {
    /// Those of the function itself, but for its alignment, which is in its record.
    pub(super) function: Attributes,
    /// One bit for each of the first parameters: whether it is `noalias`.
    pub(super) unaliased: u32,
    /// An index into [`AttributeTable::abis`].
    abi: u32,
}

/// How one parameter or the result travels.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Abi {
    position: u64,
    passing: Option<Passing>,
    /// The type that `byval` copies, or the `elementtype` of an operand of assembly.
    by_value: Option<u64>,
    align: Option<Align>,
    stack_align: Option<Align>,
}

#[derive(Default)]
struct Group {
    function: Attributes,
    no_alias: bool,
    abi: Abi,
}

impl AttributeTable {
    pub(super) fn read(groups: Option<Reader<'_>>, lists: Option<Reader<'_>>) -> Result<Self> {
        const LIST: u64 = 2;
        const GROUP: u64 = 3;
        let mut table =
            Self { lists: vec![Ok(AttributeList::default())], signatures: Mutex::default(), abis: vec![Vec::new()] };
        let (Some(mut group_reader), Some(mut list_reader)) = (groups, lists) else { return Ok(table) };
        let (mut record, mut groups, mut abi_ids) = (Record::default(), FxHashMap::default(), FxHashMap::default());
        while let Some(code) = group_reader.next_record(&mut record)? {
            let mut fields = record.fields();
            match code {
                GROUP => groups.insert(fields.next()?, Group::read(fields)),
                _ => return Err(unknown("kind of attribute group", code)),
            };
        }
        while let Some(code) = list_reader.next_record(&mut record)? {
            let list = match code {
                LIST => table.combine(record.fields(), &groups, &mut abi_ids),
                _ => return Err(unknown("kind of attribute list", code)),
            };
            table.lists.push(list);
        }
        Ok(table)
    }

    fn combine(
        &mut self,
        members: Fields<'_>,
        groups: &FxHashMap<u64, Result<Group>>,
        abi_ids: &mut FxHashMap<Vec<Abi>, u32>,
    ) -> Result<AttributeList> {
        let (mut list, mut abis) = (AttributeList::default(), Vec::new());
        for id in members.0 {
            let group = groups.get(id).ok_or_else(|| damaged("an attribute group does not exist"))?;
            let Group { function, no_alias, abi } = group.as_ref().map_err(Error::clone)?;
            if *no_alias && (1..=u32::BITS.into()).contains(&abi.position) {
                list.unaliased |= 1 << (abi.position - 1);
            }
            if abi.position == FUNCTION_POSITION {
                list.function = function.clone();
            } else if abi.passing.is_some() || abi.by_value.is_some() || abi.stack_align.is_some() {
                abis.push(Abi { align: abi.by_value.and(abi.align), ..*abi });
            }
        }
        if !abis.is_empty() {
            abis.sort_by_key(|abi| abi.position);
            abis.dedup_by_key(|abi| abi.position);
            list.abi = *abi_ids.entry(abis).or_insert_with_key(|abis| {
                self.abis.push(abis.clone());
                self.abis.len() as u32 - 1
            });
        }
        Ok(list)
    }

    #[inline]
    pub(super) fn list(&self, id: u64) -> Result<&AttributeList> {
        let list = self.lists.get(id as usize).ok_or_else(|| damaged("an attribute list does not exist"))?;
        list.as_ref().map_err(Error::clone)
    }
}

impl Group {
    fn read(mut fields: Fields<'_>) -> Result<Self> {
        let (mut group, mut strings) = (Self::default(), StringAttributes::default());
        group.abi.position = fields.next()?;
        while !fields.is_empty() {
            match fields.next()? {
                // A keyword alone, or with an integer or a type.
                0 | 5 => group.add(fields.next()?, None)?,
                1 | 6 => group.add(fields.next()?, Some(fields.next()?))?,
                // A string alone, or with another.
                3 => strings.add(&string(&mut fields)?, b"")?,
                4 => strings.add(&string(&mut fields)?, &string(&mut fields)?)?,
                // A keyword with one range of integers, or with several.
                7 => {
                    let [key, width] = fields.array()?;
                    group.add(key, None)?;
                    fields.skip_range(width)?;
                }
                8 => {
                    let [key, count, width] = fields.array()?;
                    group.add(key, None)?;
                    (0..count).try_for_each(|_| fields.skip_range(width))?;
                }
                form => return Err(unknown("form of attribute", form)),
            }
        }
        strings.apply_to(&mut group.function);
        Ok(group)
    }

    fn add(&mut self, key: u64, value: Option<u64>) -> Result<()> {
        let value = || value.ok_or_else(|| damaged("an attribute lacks its value"));
        match key {
            kind::ZERO_EXT => self.abi.passing = Some(Passing::ZeroExtended),
            kind::SIGN_EXT => self.abi.passing = Some(Passing::SignExtended),
            kind::STRUCT_RET => self.abi.passing = Some(Passing::StructReturn),
            kind::NEST => self.abi.passing = Some(Passing::Nest),
            kind::NO_ALIAS => self.no_alias = true,
            kind::MEMORY => self.function.flags.set(FunctionFlags::READ_ONLY, value()? & MEMORY_WRITES == 0),
            kind::BY_VAL | kind::ELEMENT_TYPE => self.abi.by_value = Some(value()?),
            kind::ALIGN => self.abi.align = Some(Align::from_bytes(value()?)?),
            kind::ALIGN_STACK => self.abi.stack_align = Some(Align::from_bytes(value()?)?),
            _ if (1..=kind::LAST).contains(&key) => {
                if let Some((_, keyword)) = UNSUPPORTED.iter().find(|&&(kind, _)| kind == key) {
                    return Err(Error::unsupported(format_args!("the attribute `{keyword}`")));
                }
                let row = FUNCTION_FLAGS.iter().find(|&&(kind, _)| kind == key);
                self.function.flags.extend(row.map(|&(_, flag)| flag));
            }
            _ => return Err(unknown("attribute", key)),
        }
        Ok(())
    }
}

/// A string that ends with a zero.
fn string(fields: &mut Fields<'_>) -> Result<SmallVec<[u8; 64]>> {
    let text = fields.take(fields.0.iter().take_while(|&&byte| byte != 0).count() as u64)?;
    fields.next().map(|_| text.0.iter().map(|&byte| byte as u8).collect())
}

impl Scope<'_> {
    /// The signature of a function or a call. `extra` has the types of a variadic call's further arguments.
    #[inline]
    pub(super) fn signature(
        &self,
        function_type: u64,
        list: &AttributeList,
        convention: CallConv,
        extra: &[Type],
    ) -> Result<SignatureId> {
        let (Ok(ty), []) = (u32::try_from(function_type), extra) else {
            return self.new_signature(function_type, list, convention, extra);
        };
        let (cache, key) = (&self.tables.attributes.signatures, (ty, list.abi, convention));
        if let Some(&signature) = cache.lock().get(&key) {
            return Ok(signature);
        }
        let signature = self.new_signature(function_type, list, convention, extra)?;
        cache.lock().insert(key, signature);
        Ok(signature)
    }

    fn new_signature(
        &self,
        ty: u64,
        list: &AttributeList,
        convention: CallConv,
        extra: &[Type],
    ) -> Result<SignatureId> {
        let ty = self.tables.types.function(ty)?;
        let fixed = ty.is_variadic.then_some(ty.params.len() as u32);
        let mut signature = Signature { fixed, convention, ..Signature::plain([], self.ty(ty.result)?) };
        for param in ty.params.iter().map(|&id| self.ty(id)).chain(extra.iter().copied().map(Ok)) {
            match param? {
                Type::Void => return Err(damaged("a parameter has the type `void`")),
                param => signature.params.push(param.into()),
            }
        }
        for abi in &self.tables.attributes.abis[list.abi as usize] {
            let param = match abi.position.checked_sub(1) {
                None => Some(&mut signature.result),
                Some(index) => signature.params.get_mut(index as usize),
            };
            let param = param.ok_or_else(|| damaged("an attribute belongs to a parameter that does not exist"))?;
            *param = Param { ty: param.ty, passing: self.passing(abi)?, stack_align: abi.stack_align };
        }
        Ok(self.types.signature(signature))
    }

    fn passing(&self, abi: &Abi) -> Result<Passing> {
        let Some(ty) = abi.by_value else { return Ok(abi.passing.unwrap_or(Passing::Plain)) };
        let ty = self.ty(ty)?;
        let size = u32::try_from(self.types.size_of(ty));
        let size = size.map_err(|_| Error::limit("a `byval` argument must be smaller than 4 GiB"))?;
        Ok(Passing::ByValue { size, align: abi.align.unwrap_or_else(|| self.types.align_of(ty)) })
    }
}
