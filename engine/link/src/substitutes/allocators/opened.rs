//! `dlsym` and `dlvsym`, which can lead to anything in a shared library.
//!
//! They are defined anew, to treat each name as linking would. A library that the program opens cannot see the program's
//! symbols, so no block passes between the two but through what these find.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use hotlink_runtime::SharedLibrary;

use super::{OPERATORS, is_defined_anew, mixing};
use crate::error::contain;
use crate::{Error, ErrorKind, LibraryId, Linker, Result};

pub(super) const NAMES: [&str; 2] = ["dlsym", "dlvsym"];

/// How the files' names start whose functions the rules of [`super`] know.
#[rustfmt::skip]
const RUNTIME: [&str; 11] = [
    "libc.so", "libm.so", "libmvec.so", "libdl.so", "libpthread.so", "librt.so", "libutil.so", "ld-linux",
    "libgcc_s.so", "libatomic.so", "libstdc++.so",
];

impl Linker {
    pub(super) fn define_dlsym(&self, library: LibraryId) -> Result<()> {
        self.import(library, b"__hotlink_look_up", look_up as *const () as usize)?;
        self.import(library, b"__hotlink_linker", ptr::from_ref(self).expose_provenance())?;
        let text = format!(
            "@__hotlink_linker = external global i8
             declare ptr @__hotlink_look_up(ptr, i32, ptr, ptr, ptr)
             define weak ptr @dlsym(ptr %handle, ptr %name) {{
               %found = call ptr @__hotlink_look_up(ptr @__hotlink_linker, i32 {0}, ptr %handle, ptr %name, ptr null)
               ret ptr %found
             }}
             define weak ptr @dlvsym(ptr %handle, ptr %name, ptr %version) {{
               %found = call ptr @__hotlink_look_up(ptr @__hotlink_linker, i32 {0}, ptr %handle, ptr %name, ptr %version)
               ret ptr %found
             }}",
            library.0
        );
        self.add_text_once(library, "dlsym.ll", &text)
    }

    /// What the program gets for `name`, which the loader has found at `address`.
    fn screen(&self, library: LibraryId, name: &[u8], address: usize, sees_program: bool) -> Result<usize> {
        self.follow_allocator(library, name)?;
        let is_own = self.lock().defined_in(library, name, false).is_some();
        if is_own && sees_program {
            let linker = self.this.upgrade().ok_or_else(Error::shut_down)?;
            return Ok(linker.lookup(library, name)?.lend_address());
        }
        let foreign = foreign_file(address);
        // That is how a replacement finds the allocator that it wraps.
        if is_own && !is_defined_anew(name) && foreign.is_none() {
            return Ok(address);
        }
        // SAFETY: the library is open already.
        let uses_new = |file: &Path| unsafe { SharedLibrary::open(file) }.is_ok_and(|it| it.symbol(b"_Znwm").is_some());
        let operator = self.lock().replaced(library, &OPERATORS);
        if let Some(operator) = operator.filter(|_| foreign.is_some_and(uses_new)) {
            return Err(mixing(operator, name, "link its library as a static archive"));
        }
        self.check_import(library, name, || foreign.is_some()).map(|()| address)
    }
}

/// The shared library that holds `address`, unless it is a part of the C or C++ runtime. It must stay open.
fn foreign_file<'a>(address: usize) -> Option<&'a Path> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: `dladdr` fills `info` in if it succeeds, and the name lives as long as the library.
    let file = unsafe {
        (libc::dladdr(ptr::without_provenance(address), info.as_mut_ptr()) != 0).then_some(())?;
        Path::new(OsStr::from_bytes(CStr::from_ptr(info.assume_init().dli_fname).to_bytes()))
    };
    (!super::starts_with_one_of(file.file_name()?.as_bytes(), &RUNTIME)).then_some(file)
}

/// A refusal is a notice, and a failure for which `dlerror` has the reason. `RTLD_NEXT` works here, as it would not in
/// code that the loader does not know.
///
/// # Safety
///
/// As for `dlvsym`, or for `dlsym` if `version` is null.
unsafe extern "C" fn look_up(
    linker: &Linker,
    library: u32,
    handle: *mut c_void,
    name: *const c_char,
    version: *const c_char,
) -> *mut c_void {
    // SAFETY: the program's own call, and then calls with its handle and with C strings.
    unsafe {
        let found = if version.is_null() { libc::dlsym(handle, name) } else { libc::dlvsym(handle, name, version) };
        if found.is_null() {
            return found;
        }
        let sees_program = handle == libc::RTLD_DEFAULT || handle == libc::dlopen(ptr::null(), libc::RTLD_LAZY);
        let (name, address) = (CStr::from_ptr(name).to_bytes(), found.expose_provenance());
        let screen = || linker.screen(LibraryId(library), name, address, sees_program);
        match linker.runtime.unnoticed(|| contain(ErrorKind::Internal, screen)).unwrap_or_else(|it| Err(it.into())) {
            Ok(address) => ptr::with_exposed_provenance_mut(address),
            Err(refusal) => {
                linker.notify(&refusal);
                libc::dlsym(handle, CString::new(refusal.to_string()).unwrap_or_default().as_ptr());
                ptr::null_mut()
            }
        }
    }
}
