//! The host's thread-locals, which only the dynamic loader can find in another thread.

use std::ffi::{c_int, c_void};
use std::{ptr, slice};

unsafe extern "C" {
    fn __tls_get_addr(index: *const TlsIndex) -> *mut c_void;
}

/// Whether `address` lies in the calling thread's instance of one of the host's thread-locals.
pub fn is_host_thread_local(address: usize) -> bool {
    TlsIndex::of(address).is_some()
}

/// A thread-local of the host, as the dynamic loader names it.
#[repr(C)]
pub(crate) struct TlsIndex {
    pub(crate) module: usize,
    offset: usize,
}

impl TlsIndex {
    /// The start of the first module's block. There is one, since libc has thread-locals.
    pub(crate) const FIRST: TlsIndex = TlsIndex { module: 1, offset: 0 };

    /// The variable that has this address in the calling thread.
    pub(crate) fn of(address: usize) -> Option<TlsIndex> {
        type Search = (usize, Option<TlsIndex>);

        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid description, and the pointer that it was given below.
            let (object, (address, result)) = unsafe { (&*object, &mut *search.cast::<Search>()) };
            if object.dlpi_tls_data.is_null() {
                return 0;
            }
            // SAFETY: the description says where its headers are and how many.
            let headers = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
            let offset = address.wrapping_sub(object.dlpi_tls_data as usize);
            let inside = headers.iter().any(|header| header.p_type == libc::PT_TLS && (offset as u64) < header.p_memsz);
            *result = inside.then_some(TlsIndex { module: object.dlpi_tls_modid, offset });
            inside.into()
        }

        let mut search: Search = (address, None);
        // SAFETY: `visit` expects a `Search`.
        unsafe { libc::dl_iterate_phdr(Some(visit), ptr::from_mut(&mut search).cast()) };
        search.1
    }

    /// The calling thread's instance.
    pub(crate) fn address(&self) -> usize {
        // SAFETY: the index came from the loader, and a library stays open while code refers to its symbols.
        unsafe { __tls_get_addr(self) as usize }
    }
}
