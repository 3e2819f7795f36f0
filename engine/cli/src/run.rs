//! `hotlink run`: becomes the program.

use std::ffi::{CString, OsString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;

use hotlink::{Engine, Options, Result, Symbol, Triple, ValueType};

use crate::arguments::{Building, Cache, Reports, Run, Tiers};
use crate::errors::undefined_in;
use crate::inputs::Project;
use crate::{crash, libraries, report, stacks};

type Main = unsafe extern "C-unwind" fn(c_int, *const *const c_char, *const *const c_char) -> c_int;

unsafe extern "C" {
    static environ: *const *const c_char;
    static mut program_invocation_name: *const c_char;
    static mut program_invocation_short_name: *const c_char;
}

/// What the exit handler reports on, and the process that should: a child that the program forks should not.
static REPORTED: OnceLock<(&Engine, Reports, u32)> = OnceLock::new();

/// An engine that is never dropped: the C runtime's `exit` runs the program's destructors in native order, while its
/// other threads may still be running.
pub(crate) fn lasting_engine(
    options: Options,
    building: &Building,
    tiers: &Tiers,
    cache: &Cache,
    reports: Reports,
) -> &'static Engine {
    let options = tiers.apply(building.apply(options, cache.folder.as_deref()));
    let options = cache.apply(options).time_passes(reports.time_passes).on_failure(|error| report::fail(error));
    let engine: &Engine = Box::leak(Box::new(Engine::with_options(options)));
    if reports.any() || cache.folder.is_some() {
        REPORTED.get_or_init(|| (engine, reports, std::process::id()));
        // SAFETY: the handler is a plain function. It is registered first, so it runs after the program's.
        unsafe { libc::atexit(finish) };
    }
    engine
}

/// Returns the program's exit status.
pub(crate) fn run(arguments: Run) -> Result<c_int> {
    let engine = engine(&arguments, Options::new().sealed(true));
    Project::new(&arguments.files, &arguments.building, &Triple::host())?.build_aloud()?.add_to(engine)?;
    enter(engine, arguments, || Ok(()))
}

pub(crate) fn engine(arguments: &Run, options: Options) -> &'static Engine {
    let Run { building, tiers, cache, tools, reports, .. } = arguments;
    lasting_engine(tools.apply(options), building, tiers, cache, *reports)
}

/// Runs the program whose modules `engine` has. `before_main` is called once its constructors have run.
pub(crate) fn enter(
    engine: &'static Engine,
    arguments: Run,
    before_main: impl FnOnce() -> Result<()>,
) -> Result<c_int> {
    arguments.libraries.link(engine)?;
    libraries::link_cxx_runtime(engine)?;
    require_main(engine, &arguments)?;
    if arguments.eager {
        engine.prepare_all()?;
    }
    stacks::enlarge();
    crash::watch(engine);
    let (argc, argv) = leak_arguments(arguments.files[0].clone().into(), arguments.arguments);
    // SAFETY: the user asked to run this program, the arguments are never freed, and none of its threads runs yet.
    unsafe {
        program_invocation_name = *argv;
        let slash = libc::strrchr(*argv, b'/'.into());
        program_invocation_short_name = if slash.is_null() { *argv } else { slash.add(1) };
        engine.set_arguments(argc, argv);
        let main = engine.lookup("main")?;
        let returns_status = check_main(&main)?;
        before_main()?;
        // A reload must know that frames are running.
        let _running = engine.pin();
        *libc::__errno_location() = 0;
        let status = std::mem::transmute::<*mut std::ffi::c_void, Main>(main.address())(argc, argv, environ);
        Ok(if returns_status { status } else { 0 })
    }
}

/// Nothing of a program without `main` may run, not even its constructors.
fn require_main(engine: &Engine, arguments: &Run) -> Result<()> {
    if engine.contains("main")? {
        return Ok(());
    }
    let cause = "no module defines `main`; use `hotlink check` for modules that are not a program";
    Err(undefined_in(&arguments.files, cause))
}

/// Refuses a `main` that is no function, and says whether it has a result.
fn check_main(main: &Symbol) -> Result<bool> {
    Ok(main.signature()?.is_none_or(|signature| signature.result != ValueType::Void))
}

fn leak_arguments(program: OsString, arguments: Vec<OsString>) -> (c_int, *const *const c_char) {
    // They came from `argv`, so none holds a null byte.
    let leak = |word: OsString| CString::new(word.into_vec()).unwrap_or_default().into_raw().cast_const();
    let words: Vec<_> = std::iter::once(program).chain(arguments).map(leak).chain([std::ptr::null()]).collect();
    (words.len() as c_int - 1, words.leak().as_ptr())
}

extern "C" fn finish() {
    if let Some((engine, reports, _)) = REPORTED.get().filter(|(.., process)| *process == std::process::id()) {
        report::flush_program();
        engine.flush_cache();
        reports.print(engine);
    }
}
