//! Debug types: building them, blobs, and the engine's store.

use std::ffi::{c_char, c_void};

use api::debug::{self, Blob, Encoding, Extent, Flags, Kind, MemberKind, Position, Value};
use api::{ErrorKind, Result};

use crate::boundary::{
    Out, Outcome, Text, array, attempt, decode, free, give, give_handle, give_string, quietly, required,
};
use crate::engine::Engine;
use crate::files::File;

type Types = debug::TypesBuilder;
type TypeId = u32;
pub(crate) type TypeRef = u32;
type DebugKind = u32;
type MemberRole = u32;
type DebugEncoding = u32;
pub(crate) type DebugFlags = u32;
type ConstantForm = u32;
type TypeExtent = u32;

#[repr(C)]
struct DebugMember {
    role: MemberRole,
    r#type: TypeId,
    scope: TypeId,
    flags: DebugFlags,
    name: *const c_char,
    linkage_name: *const c_char,
    offset_bits: u64,
    size_bits: u64,
    align: u32,
    form: ConstantForm,
    value: u64,
    value_high: u64,
    text: *const c_char,
    directory: *const c_char,
    file: *const c_char,
    line: u32,
}

#[repr(C)]
struct DebugType {
    kind: DebugKind,
    scope: TypeId,
    base: TypeId,
    holder: TypeId,
    name: *const c_char,
    unique_name: *const c_char,
    size_bits: u64,
    align: u32,
    encoding: DebugEncoding,
    flags: DebugFlags,
    line: u32,
    directory: *const c_char,
    file: *const c_char,
    members: *const DebugMember,
    member_count: usize,
}

pub(crate) fn known<T>(meaning: Option<T>, number: u32, what: &str) -> Result<T> {
    meaning.ok_or_else(|| api::Error::new(ErrorKind::Invalid, format_args!("{number} is not a {what}")))
}

pub(crate) fn flags(bits: DebugFlags) -> Result<Flags> {
    known(Flags::from_bits(bits), bits, "hotlink_debug_flags")
}

/// # Safety
///
/// Each must be a string or null, which stands for the empty one.
pub(crate) unsafe fn strings<'a, const N: usize>(pointers: [*const c_char; N]) -> Result<[&'a str; N]> {
    let mut strings = [""; N];
    for (string, pointer) in strings.iter_mut().zip(pointers).filter(|(_, pointer)| !pointer.is_null()) {
        // SAFETY: the caller's promise.
        *string = unsafe { Text::from_raw(pointer) }.str()?;
    }
    Ok(strings)
}

impl DebugMember {
    fn convert(&self) -> Result<debug::Member<'_>> {
        // SAFETY: only C makes a member, under the header's contract.
        let [name, linkage_name, text, directory, file] =
            unsafe { strings([self.name, self.linkage_name, self.text, self.directory, self.file]) }?;
        let (narrow, wide) = (self.value, u128::from(self.value_high) << 64 | u128::from(self.value));
        let values = [
            Value::None,
            Value::Signed((narrow as i64).into()),
            Value::Unsigned(wide),
            Value::Text(text),
            Value::Address(text),
            Value::Variable(text),
            Value::Signed(wide as i128),
        ];
        Ok(debug::Member {
            kind: known(MemberKind::from_number(self.role), self.role, "hotlink_member_role")?,
            name,
            linkage_name,
            ty: debug::TypeId::from_bits(self.r#type),
            scope: debug::TypeId::from_bits(self.scope),
            offset_bits: self.offset_bits,
            size_bits: self.size_bits,
            align: self.align,
            value: decode(&values, self.form, "hotlink_constant_form")?,
            flags: flags(self.flags)?,
            position: Position { directory, file, line: self.line },
        })
    }
}

impl DebugType {
    fn convert(&self) -> Result<debug::Type<'_>> {
        // SAFETY: only C makes one, under the header's contract.
        let ([name, unique_name, directory, file], members) = unsafe {
            (
                strings([self.name, self.unique_name, self.directory, self.file])?,
                array(self.members, self.member_count)?,
            )
        };
        let encoding = || known(Encoding::from_number(self.encoding), self.encoding, "hotlink_debug_encoding");
        Ok(debug::Type {
            kind: known(Kind::from_number(self.kind), self.kind, "hotlink_debug_kind")?,
            name,
            unique_name,
            scope: debug::TypeId::from_bits(self.scope),
            base: debug::TypeId::from_bits(self.base),
            holder: debug::TypeId::from_bits(self.holder),
            size_bits: self.size_bits,
            align: self.align,
            encoding: (self.encoding != 0).then(encoding).transpose()?,
            flags: flags(self.flags)?,
            position: Position { directory, file, line: self.line },
            members: members.iter().map(DebugMember::convert).collect::<Result<_>>()?,
        })
    }
}

/// # Safety
///
/// `start` must be null, or have room for all of `items`.
unsafe fn give_all<T>(start: *mut T, items: impl IntoIterator<Item = T>) {
    if !start.is_null() {
        // SAFETY: the caller's promise.
        items.into_iter().enumerate().for_each(|(index, item)| unsafe { start.add(index).write(item) });
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_types_new() -> Box<Types> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_types_add(types: Option<&mut Types>, ty: Option<&DebugType>, id: Out<'_, TypeId>) -> Outcome {
    attempt(|| {
        give(id, required(types)?.add(&required(ty)?.convert()?).to_bits());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_types_reserve(types: &mut Types) -> TypeId {
    types.reserve().to_bits()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_types_define(types: Option<&mut Types>, id: TypeId, ty: Option<&DebugType>) -> Outcome {
    attempt(|| {
        required(types)?.define(known(debug::TypeId::from_bits(id), id, "hotlink_type_id")?, &required(ty)?.convert()?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_types_finish(types: Option<Box<Types>>, blob: Out<'_, Box<Blob>>) -> Outcome {
    give_handle(blob, || Ok(required(types)?.finish()?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_types_free(types: Option<Box<Types>>) {
    free(types);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_blob_read(bytes: *const c_void, size: usize, blob: Out<'_, Box<Blob>>) -> Outcome {
    // SAFETY: the header's contract.
    give_handle(blob, || Ok(Blob::from_bytes(unsafe { array(bytes.cast(), size) }?)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_blob_write(blob: &Blob, bytes: *mut c_void, capacity: usize) -> usize {
    let stored = blob.to_bytes();
    // SAFETY: the header's contract.
    unsafe { give_all(bytes.cast(), stored.iter().copied().take(capacity)) };
    stored.len()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_blob_count(blob: &Blob) -> usize {
    blob.count()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_blob_symbol(blob: &Blob, index: usize) -> *mut c_char {
    quietly(|| blob.symbols().get(index).map(give_string)).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_blob_free(blob: Option<Box<Blob>>) {
    free(blob);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_file_attach_types(
    file: Option<&mut File>,
    blob: Option<&Blob>,
    map: *mut TypeRef,
) -> Outcome {
    attempt(|| {
        let merged = required(file)?.attach_types(required(blob)?)?;
        // SAFETY: the header's contract.
        unsafe { give_all(map, merged.as_slice().iter().map(|ty| ty.to_bits())) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_engine_merge_types(
    engine: Option<&Engine>,
    blob: Option<&Blob>,
    map: *mut TypeRef,
) -> Outcome {
    attempt(|| {
        let merged = required(engine)?.engine.type_store().merge(required(blob)?)?;
        // SAFETY: the header's contract.
        unsafe { give_all(map, merged.as_slice().iter().map(|ty| ty.to_bits())) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_engine_extract_types(
    engine: Option<&Engine>,
    roots: *const TypeRef,
    count: usize,
    extent: TypeExtent,
    ids: *mut TypeId,
    blob: Out<'_, Box<Blob>>,
) -> Outcome {
    give_handle(blob, || {
        let root = |&bits: &TypeRef| known(debug::TypeRef::from_bits(bits), bits, "hotlink_type_ref");
        // SAFETY: the header's contract.
        let roots = unsafe { array(roots, count) }?.iter().map(root).collect::<Result<Vec<_>>>()?;
        let extent = decode(&[Extent::Complete, Extent::Declarations], extent, "hotlink_type_extent")?;
        let (blob, handles) = required(engine)?.engine.type_store().extract(&roots, extent)?;
        // SAFETY: the header's contract.
        unsafe { give_all(ids, handles.into_iter().map(debug::TypeId::to_bits)) };
        Ok(blob)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_count_types(engine: &Engine, bytes: Out<'_, usize>) -> usize {
    let store = engine.engine.type_store();
    give(bytes, store.size_in_bytes());
    store.count()
}
