//! Symbols of the host process and of shared libraries.

pub(crate) mod loader;
mod thread_locals;

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub(crate) use thread_locals::TlsIndex;
pub use thread_locals::is_host_thread_local;

use crate::arch::{auxiliary_value, feature_symbol};
use crate::{Error, Result};

unsafe extern "C" {
    fn __stack_chk_fail();
}

/// Declares symbols only to take their addresses.
macro_rules! linked {
    ($($name:ident),* $(,)?) => {{
        unsafe extern "C" { $(fn $name();)* }
        &[$((stringify!($name), $name as *const ())),*]
    }};
}

/// Functions that are linked into this library, and that the process may not export.
#[rustfmt::skip]
const LINKED: &[(&str, *const ())] = linked![
    // Compiler helpers that libgcc_s lacks in some versions or in all.
    __extendhfsf2, __truncsfhf2, __truncdfhf2, __extendhftf2, __trunctfhf2, __mulodi4, __muloti4,
    // Only in libc_nonshared.a before glibc 2.33.
    stat, fstat, lstat, fstatat, stat64, fstat64, lstat64, fstatat64, mknod, mknodat,
];

/// The address of `name` in the process: the default version, as a native link would choose it, or the calling
/// thread's instance of a thread-local. It also knows some helpers that native programs link statically.
///
/// Ask [`ExitHandlers::defines`](crate::ExitHandlers::defines) first.
pub fn host_symbol(name: &[u8]) -> Option<usize> {
    // SAFETY: this handle is always valid.
    unsafe { look_up(libc::RTLD_DEFAULT, name) }.or_else(|| static_symbol(name))
}

/// Asks the dynamic loader, unless the runtime has its own version of `name`.
///
/// # Safety
///
/// `handle` must be one that `dlsym` takes.
unsafe fn look_up(handle: *mut c_void, name: &[u8]) -> Option<usize> {
    feature_symbol(name).or_else(|| loader::stand_in(name)).or_else(|| {
        let name = CString::new(name).ok()?;
        // SAFETY: the name is a C string, and the caller vouches for the handle.
        Some(loader::aside(|| unsafe { libc::dlsym(handle, name.as_ptr()) }) as usize).filter(|&address| address != 0)
    })
}

fn static_symbol(name: &[u8]) -> Option<usize> {
    let aliases = [("__stack_chk_fail_local", __stack_chk_fail as *const ())];
    let mut symbols = LINKED.iter().chain(&aliases);
    symbols.find(|(known, _)| known.as_bytes() == name).map(|&(_, address)| address as usize)
}

/// A shared library, open until dropped. Its symbols are not added to the process's, so other engines do not see them.
#[derive(Debug)]
pub struct SharedLibrary {
    handle: usize,
}

impl SharedLibrary {
    /// Opens a library. A path with no slash is searched for as the dynamic loader does.
    ///
    /// # Safety
    ///
    /// This runs the library's constructors, and dropping it may run its destructors and unload it.
    pub unsafe fn open(path: &Path) -> Result<SharedLibrary> {
        let name = CString::new(path.as_os_str().as_bytes()).ok().filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| Error::Library(format!("{path:?} is not the name of a library")))?;
        // SAFETY: the name is a C string, and after a failure `dlerror` returns one. The caller vouches for the code.
        loader::aside(|| unsafe {
            match libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) as usize {
                0 => Err(Error::Library(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())),
                handle => Ok(SharedLibrary { handle }),
            }
        })
    }

    /// The same, but `None` if the system has no such library that it can use. The error is for a lack of descriptors or
    /// of memory, which may pass.
    ///
    /// # Safety
    ///
    /// As for [`Self::open`].
    pub unsafe fn open_if_present(path: &Path) -> Result<Option<SharedLibrary>> {
        // The loader gives a message, and no error number.
        let tells_of = |message: &str, errno| {
            // SAFETY: for a known number, `strerror` gives a string that lasts.
            message.ends_with(&*unsafe { CStr::from_ptr(libc::strerror(errno)) }.to_string_lossy())
        };
        let may_pass = |message: &str| {
            message.contains("failed to map")
                || [libc::EMFILE, libc::ENFILE, libc::ENOMEM].iter().any(|&it| tells_of(message, it))
        };
        // SAFETY: passed on to the caller.
        match unsafe { Self::open(path) } {
            Err(Error::Library(message)) if !may_pass(&message) => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Like [`host_symbol`], for this library and those it depends on.
    pub fn symbol(&self, name: &[u8]) -> Option<usize> {
        // SAFETY: the handle is open.
        unsafe { look_up(self.handle as *mut c_void, name) }
    }
}

impl Drop for SharedLibrary {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and whoever opened it accepted that it would be closed.
        loader::aside(|| unsafe { libc::dlclose(self.handle as *mut c_void) });
    }
}

/// Calls the resolver of an ifunc as the dynamic loader does: on aarch64 it is told what the processor can do.
///
/// # Safety
///
/// `resolver` must be the address of such a function.
pub unsafe fn call_ifunc_resolver(resolver: usize) -> usize {
    /// Says that the second argument is there.
    const HAS_DETAILS: u64 = 1 << 62;
    // SAFETY: `getauxval` has no preconditions, and a resolver may ignore its arguments.
    unsafe {
        let details = [24, auxiliary_value(libc::AT_HWCAP), auxiliary_value(libc::AT_HWCAP2)];
        let resolver = std::mem::transmute::<usize, unsafe extern "C-unwind" fn(u64, &[u64; 3]) -> usize>(resolver);
        resolver(details[1] | HAS_DETAILS, &details)
    }
}
