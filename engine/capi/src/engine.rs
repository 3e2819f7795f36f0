//! An engine's life, and its libraries.

use std::collections::HashMap;
use std::ffi::{c_char, c_int};

use parking_lot::Mutex;

use crate::boundary::{Out, Outcome, Text, array, attempt, free, give, give_string, quietly, required};
use crate::options::Options;

pub(crate) type Library = api::Library;
type Pin<'a> = api::Pin<'a>;

pub(crate) struct Engine {
    pub(crate) engine: api::Engine,
    /// The handles that the host has been given, by name.
    libraries: Mutex<HashMap<String, Box<Library>>>,
}

impl Engine {
    fn lend(&self, library: Library) -> *const Library {
        &raw const **self.libraries.lock().entry(library.name()).or_insert_with(|| Box::new(library))
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_new(options: Option<Box<Options>>) -> Option<Box<Engine>> {
    let engine = quietly(|| Some(api::Engine::with_options(*options.unwrap_or_default())))?;
    Some(Box::new(Engine { engine, libraries: Mutex::default() }))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_shut_down(engine: Option<Box<Engine>>) -> Outcome {
    attempt(|| engine.map_or(Ok(()), |handle| handle.engine.shut_down().map(drop)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_main(engine: &Engine) -> *const Library {
    engine.lend(engine.engine.main().clone())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_new_library(
    engine: Option<&Engine>,
    name: Text<'_>,
    library: Out<'_, *const Library>,
) -> Outcome {
    attempt(|| {
        let engine = required(engine)?;
        give(library, engine.lend(engine.engine.new_library(name.str()?)?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_library(engine: &Engine, name: Text<'_>) -> *const Library {
    quietly(|| Some(engine.lend(engine.engine.library(name.str().ok()?)?))).unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_engine_run_constructors(engine: Option<&Engine>) -> Outcome {
    // SAFETY: the host asks to run its modules.
    attempt(|| unsafe { required(engine)?.engine.run_constructors() })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_engine_set_arguments(engine: &Engine, argc: c_int, argv: *const *const c_char) {
    // SAFETY: the header's contract.
    unsafe { engine.engine.set_arguments(argc, argv) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_engine_reclaim(engine: &Engine) {
    quietly(|| {
        // SAFETY: the header's contract.
        unsafe { engine.engine.reclaim() };
        Some(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_pin(engine: &Engine) -> Box<Pin<'_>> {
    Box::new(engine.engine.pin())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_pin_free(pin: Option<Box<Pin<'_>>>) {
    free(pin);
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_library_name(library: &Library) -> *mut c_char {
    give_string(library.name())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_set_search_order(
    library: Option<&Library>,
    order: *const Option<&Library>,
    count: usize,
) -> Outcome {
    attempt(|| {
        // SAFETY: the header's contract.
        let order = unsafe { array(order, count) }?.iter().copied().map(required);
        required(library)?.set_search_order(&order.collect::<api::Result<Vec<_>>>()?)
    })
}
