//! Hot reload.

use std::ffi::{c_char, c_void};

use api::{ErrorKind, Result};

use crate::boundary::{
    Context, Out, Outcome, Owned, Release, Text, attempt, c_string, decode, free, give_handle, required,
};
use crate::definitions::{Module, result_of};
use crate::engine::Library;
use crate::error::Error;
use crate::files::File;

type Reloaded = api::Reloaded;
type Fate = u32;
type Migration = extern "C" fn(Context, *const c_void, usize, *mut c_void, usize) -> Outcome;
type BeforeHook = extern "C" fn(Context) -> Outcome;
type AfterHook = extern "C" fn(Context, Option<&Error>);
type NameVisitor = extern "C" fn(Context, *const c_char);
type Steps = api::Replacement<'static>;
type List = fn(&Reloaded) -> Vec<Vec<u8>>;

const FATES: [List; 8] = [
    Reloaded::changed,
    Reloaded::kept,
    Reloaded::added,
    Reloaded::removed,
    Reloaded::recompiled,
    Reloaded::restored,
    Reloaded::still_running,
    Reloaded::not_reinitialised,
];

/// After a step has failed, its error: the rest must not be committed without it.
struct Replacement(Result<Steps>);

fn extend(replacement: Option<&mut Replacement>, step: impl FnOnce(Steps) -> Result<Steps>) -> Outcome {
    attempt(|| {
        let Replacement(steps) = required(replacement)?;
        *steps = std::mem::replace(steps, Err(api::Error::new(ErrorKind::Internal, "a step panicked"))).and_then(step);
        steps.as_ref().map(drop).map_err(Clone::clone)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_new(library: Option<&Library>, replacement: Out<'_, Box<Replacement>>) -> Outcome {
    give_handle(replacement, || Ok(Replacement(Ok(required(library)?.replacement()))))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_module(
    replacement: Option<&mut Replacement>,
    module: Option<&Module>,
    file: Option<Box<File>>,
) -> Outcome {
    extend(replacement, |steps| Ok(steps.module(required(module)?, *required(file)?)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_definitions(
    replacement: Option<&mut Replacement>,
    file: Option<Box<File>>,
) -> Outcome {
    extend(replacement, |steps| Ok(steps.definitions(*required(file)?)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_overlay(replacement: Option<&mut Replacement>, file: Option<Box<File>>) -> Outcome {
    extend(replacement, |steps| Ok(steps.overlay(*required(file)?)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_add(replacement: Option<&mut Replacement>, file: Option<Box<File>>) -> Outcome {
    extend(replacement, |steps| Ok(steps.add(*required(file)?)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_remove(replacement: Option<&mut Replacement>, module: Option<&Module>) -> Outcome {
    extend(replacement, |steps| Ok(steps.remove(required(module)?)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_require_definitions(replacement: Option<&mut Replacement>) -> Outcome {
    extend(replacement, |steps| Ok(steps.require_definitions()))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_reset(replacement: Option<&mut Replacement>, name: Text<'_>) -> Outcome {
    extend(replacement, |steps| Ok(steps.reset(name.bytes()?)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_migrate(
    replacement: Option<&mut Replacement>,
    name: Text<'_>,
    migration: Option<Migration>,
    context: Context,
    release: Option<Release>,
) -> Outcome {
    let owned = Owned(context, release);
    extend(replacement, |steps| {
        let migration = required(migration)?;
        Ok(steps.migrate(name.bytes()?, move |old, new| {
            result_of(migration(owned.context(), old.as_ptr().cast(), old.len(), new.as_mut_ptr().cast(), new.len()))
        }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_before(
    replacement: Option<&mut Replacement>,
    hook: Option<BeforeHook>,
    context: Context,
    release: Option<Release>,
) -> Outcome {
    let owned = Owned(context, release);
    extend(replacement, |steps| required(hook).map(|hook| steps.before(move || result_of(hook(owned.context())))))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_after(
    replacement: Option<&mut Replacement>,
    hook: Option<AfterHook>,
    context: Context,
    release: Option<Release>,
) -> Outcome {
    let owned = Owned(context, release);
    extend(replacement, |steps| {
        let hook = required(hook)?;
        Ok(steps.after(move |outcome| hook(owned.context(), outcome.as_ref().err().cloned().map(Error::from).as_ref())))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_replacement_commit(
    replacement: Option<Box<Replacement>>,
    reloaded: Out<'_, Box<Reloaded>>,
) -> Outcome {
    // SAFETY: the host asks to run its modules.
    give_handle(reloaded, || unsafe { required(replacement)?.0?.commit() })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_replacement_free(replacement: Option<Box<Replacement>>) {
    free(replacement);
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_reloaded_names(
    reloaded: Option<&Reloaded>,
    fate: Fate,
    visitor: Option<NameVisitor>,
    context: Context,
) -> Outcome {
    attempt(|| {
        let (list, visitor) = (decode(&FATES, fate, "hotlink_fate")?, required(visitor)?);
        list(required(reloaded)?).into_iter().for_each(|name| visitor(context, c_string(name).as_ptr()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_reloaded_module(
    reloaded: Option<&Reloaded>,
    index: usize,
    module: Out<'_, Box<Module>>,
) -> Outcome {
    let missing = || api::Error::new(ErrorKind::Invalid, format_args!("the replacement has added no module {index}"));
    give_handle(module, || required(reloaded)?.modules().get(index).cloned().ok_or_else(missing))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_reloaded_free(reloaded: Option<Box<Reloaded>>) {
    free(reloaded);
}
