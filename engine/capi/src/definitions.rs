//! The ways to give a name a meaning, and to take it away.

use std::ffi::{c_char, c_void};

use api::{Result, Supplied};

use crate::boundary::{
    Context, Out, Outcome, Owned, Release, Text, array, attempt, c_string, free, give, give_handle, quietly, required,
};
use crate::engine::Library;
use crate::files::File;
use crate::values::Signature;

pub(crate) type Module = api::ModuleHandle;
type Session = api::Session;
type LazyBody = extern "C" fn(Context, &Library, *const c_char) -> Outcome;
type Generator = extern "C" fn(Context, &Library, *const c_char, &mut *mut c_void) -> Outcome;
type Filter = extern "C" fn(Context, *const c_char) -> bool;

pub(crate) fn result_of(callback: Outcome) -> Result<()> {
    callback.map_or(Ok(()), |failure| Err(failure.error))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_add_file(library: Option<&Library>, path: Text<'_>, module: Out<'_, Box<Module>>) -> Outcome {
    give_handle(module, || required(library)?.add_file(path.path()?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_add_bytes(
    library: Option<&Library>,
    name: Text<'_>,
    bytes: *const c_void,
    size: usize,
    module: Out<'_, Box<Module>>,
) -> Outcome {
    // SAFETY: the header's contract.
    give_handle(module, || required(library)?.add_bytes(name.str()?, unsafe { array(bytes.cast::<u8>(), size) }?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_add_text(
    library: Option<&Library>,
    name: Text<'_>,
    text: Text<'_>,
    module: Out<'_, Box<Module>>,
) -> Outcome {
    give_handle(module, || required(library)?.add_bytes(name.str()?, text.bytes()?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_add(library: Option<&Library>, file: Option<Box<File>>, module: Out<'_, Box<Module>>) -> Outcome {
    give_handle(module, || required(library)?.add(*required(file)?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_define(
    library: Option<&Library>,
    name: Text<'_>,
    address: *const c_void,
    signature: Option<&Signature>,
    module: Out<'_, Box<Module>>,
) -> Outcome {
    give_handle(module, || match signature {
        Some(signature) => required(library)?.define_function_at(name.bytes()?, address, &signature.read()?),
        None => required(library)?.define_address(name.bytes()?, address),
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_reexport(
    library: Option<&Library>,
    name: Text<'_>,
    from: Option<&Library>,
    target: Text<'_>,
    module: Out<'_, Box<Module>>,
) -> Outcome {
    give_handle(module, || required(library)?.reexport(name.bytes()?, required(from)?, target.bytes()?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_define_lazy(
    library: Option<&Library>,
    name: Text<'_>,
    body: Option<LazyBody>,
    context: Context,
    release: Option<Release>,
    module: Out<'_, Box<Module>>,
) -> Outcome {
    let owned = Owned(context, release);
    give_handle(module, || {
        let (body, kept) = (required(body)?, c_string(name.bytes()?));
        let generate = move |library: &Library| result_of(body(owned.context(), library, kept.as_ptr()));
        required(library)?.define_lazy(name.bytes()?, generate)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_add_generator(
    library: Option<&Library>,
    generator: Option<Generator>,
    context: Context,
    release: Option<Release>,
) -> Outcome {
    let owned = Owned(context, release);
    attempt(|| {
        let generator = required(generator)?;
        required(library)?.add_generator(move |library, name| {
            let mut address = std::ptr::null_mut();
            result_of(generator(owned.context(), library, c_string(name).as_ptr(), &mut address))?;
            // The linker notices by itself if the name has been defined.
            Ok(if address.is_null() { Supplied::Nothing } else { Supplied::Address(address.expose_provenance()) })
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_link_process(
    library: Option<&Library>,
    filter: Option<Filter>,
    context: Context,
    release: Option<Release>,
) -> Outcome {
    let owned = Owned(context, release);
    attempt(|| {
        let allows = move |name: &[u8]| filter.is_none_or(|filter| filter(owned.context(), c_string(name).as_ptr()));
        required(library).map(|library| library.link_process_where(allows))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_link_shared(library: Option<&Library>, path: Text<'_>) -> Outcome {
    // SAFETY: the host asks for this library.
    attempt(|| unsafe { required(library)?.link_shared(path.path()?) })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_module_remove(module: Option<&Module>) -> Outcome {
    attempt(|| required(module)?.remove())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_module_free(module: Option<Box<Module>>) {
    free(module);
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_session_new(
    library: Option<&Library>,
    name: Text<'_>,
    session: Out<'_, Box<Session>>,
) -> Outcome {
    give_handle(session, || Ok(required(library)?.session(name.str()?)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_session_enter(
    session: Option<&mut Session>,
    text: Text<'_>,
    module: Out<'_, Option<Box<Module>>>,
) -> Outcome {
    // SAFETY: the header asks of the host what a replacement asks.
    attempt(|| unsafe { required(session)?.enter(text.bytes()?) }.map(|added| give(module, added.map(Box::new))))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_session_undo(session: Option<&mut Session>) -> Outcome {
    let nothing = || api::Error::new(api::ErrorKind::Undefined, "there is no entry to take back");
    // SAFETY: the header asks of the host what a replacement asks.
    attempt(|| unsafe { required(session)?.undo() }?.map(drop).ok_or_else(nothing))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_session_free(session: Option<Box<Session>>) {
    free(session);
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_is_unfinished(text: Text<'_>) -> bool {
    quietly(|| Some(api::EntryProgress::default().is_unfinished(text.bytes().ok()?))).unwrap_or_default()
}
