//! Tells this build of the engine from every other, since another's code may follow other conventions.

use std::ffi::{c_int, c_void};

use hotlink_ir::Digest;
use libc::{Elf64_Phdr, PF_W, PT_LOAD, PT_NOTE, dl_phdr_info};
use object::NativeEndian;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;

/// A hash of the build ID of the program or library that this code is in. If that was linked without one, it is a hash
/// of all its code and constants.
pub(super) fn current() -> Option<Digest> {
    let mut found: Option<Digest> = None;
    // SAFETY: the callback gets the pointer that it expects, and does not keep it.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

/// # Safety
///
/// `object` must describe a loaded object, and `found` must point to an `Option<Digest>`.
unsafe extern "C" fn visit(object: *mut dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the caller's promise.
    let (object, found) = unsafe { (&*object, &mut *found.cast::<Option<Digest>>()) };
    // SAFETY: a loaded object has that many headers.
    let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let start = |header: &Elf64_Phdr| object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
    let of_kind = |kind| headers.iter().filter(move |header| header.p_type == kind);
    let here = (current as *const ()).addr();
    if !of_kind(PT_LOAD).any(|header| here.wrapping_sub(start(header)) < header.p_memsz as usize) {
        return 0;
    }
    // SAFETY: it is used for notes and for loaded segments that are readable and never written.
    let bytes = |header: &Elf64_Phdr| unsafe {
        std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(start(header)), header.p_filesz as usize)
    };
    *found = match of_kind(PT_NOTE).find_map(|header| build_id(bytes(header), header.p_align)) {
        Some(id) => Some(Digest::of_bytes(id)),
        None => {
            let constant = of_kind(PT_LOAD).filter(|header| header.p_flags & PF_W == 0);
            let hash =
                |header: &Elf64_Phdr| (header.p_flags & libc::PF_R != 0).then(|| Digest::of_bytes(bytes(header)));
            constant.map(hash).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()).map(|all| Digest::of(&all))
        }
    };
    1
}

fn build_id(notes: &[u8], align: u64) -> Option<&[u8]> {
    let endian = NativeEndian::default();
    let mut notes = NoteIterator::<FileHeader64<NativeEndian>>::new(endian, align, notes).ok()?.map_while(Result::ok);
    notes.find(|note| note.name() == ELF_NOTE_GNU && note.n_type(endian) == NT_GNU_BUILD_ID).map(|note| note.desc())
}
