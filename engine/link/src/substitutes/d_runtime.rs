//! Tells D's runtime about a program's D modules, which it would otherwise look for only in the loader's images.
//!
//! The functions that start that runtime are bound to stand-ins. They first register the `__minfo` section as if it were
//! the host's, so that module constructors, destructors and unit tests run. One further module, which comes first, makes
//! the program's variables and each thread's thread-locals roots of the collector.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::{Arc, Weak};

use hotlink_runtime::defer_fork;
use parking_lot::Mutex;

use crate::tables::{Definition, Origin, SymbolId};
use crate::{Error, ErrorKind, ItemKind, LibraryId, Linker, Result, Source, UnitId};

/// None takes more than three words, or returns more than one.
type Start = unsafe extern "C-unwind" fn(usize, usize, usize) -> usize;
type Registry = unsafe extern "C-unwind" fn(&Image);
type AddRange = unsafe extern "C" fn(usize, usize, *const c_void);
type RemoveRange = unsafe extern "C" fn(usize);

const STARTS: [(&[u8], Start); 3] =
    [(b"_d_run_main", start::<0>), (b"rt_init", start::<1>), (b"_D4core7runtime7Runtime10initializeFZb", start::<2>)];
const REGISTRY: &[u8] = b"_d_dso_registry";

/// The runtime's `CompilerDSOData`. Given once it registers, and given again it takes that back.
#[repr(C)]
struct Image {
    version: usize,
    /// The runtime takes the image that holds this word for the modules', and allows one registration for each image.
    slot: &'static AtomicPtr<c_void>,
    start: usize,
    end: usize,
}

/// The runtime's `ModuleInfo`, with the fields that its flags announce.
#[repr(C)]
struct ModuleInfo {
    flags: u32,
    index: u32,
    start_thread: extern "C" fn(),
    end_thread: extern "C" fn(),
    /// It runs before all other constructors, which may use the first thread's thread-locals already.
    start_program: extern "C" fn(),
    name: [u8; 8],
}

static ROOTS: ModuleInfo = ModuleInfo {
    // Depends on no other, and has those four fields.
    flags: 0x4 | 0x8 | 0x10 | 0x100 | 0x1000,
    index: 0,
    start_thread,
    end_thread,
    start_program: start_thread,
    name: *b"hotlink\0",
};

static SLOT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
/// The runtime belongs to the process, and so this does.
static PROGRAM: Mutex<Option<Program>> = Mutex::new(None);

thread_local! {
    /// The addresses of this thread's thread-locals, while they are roots.
    static THREAD_ROOTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone)]
struct Program {
    linker: Weak<Linker>,
    library: LibraryId,
    /// The runtime's own functions for [`STARTS`].
    starts: [usize; STARTS.len()],
    registered: Option<Arc<Registered>>,
}

struct Registered {
    add_range: AddRange,
    remove_range: RemoveRange,
    thread_locals: Vec<Root>,
}

/// A variable and its size.
type Root = (UnitId, u32, usize);

fn module_lists(source: &dyn Source) -> impl Iterator<Item = u32> {
    source.indices(|item| item.kind == ItemKind::Variable).filter(|&index| source.section(index) == Some(b"__minfo"))
}

fn is_d(source: &dyn Source) -> bool {
    module_lists(source).next().is_some()
}

impl Linker {
    /// What a unit of `library` should be bound to for `name`, which it has found to be `symbol`.
    pub(crate) fn stand_in_for_d(&self, library: LibraryId, name: &[u8], symbol: SymbolId) -> Result<SymbolId> {
        let unshared = || {
            let cause = "D's runtime works only as a shared library; link `-lphobos2-ldc-shared -ldruntime-ldc-shared`";
            Error::new(ErrorKind::Unsupported, cause)
        };
        let Some(position) = STARTS.iter().position(|&(start, _)| start == name) else {
            // The static runtime registers itself, and aborts when it finds that it is in no image.
            return if name == REGISTRY { Err(unshared()) } else { Ok(symbol) };
        };
        let Some(registry) = self.search(library, REGISTRY)? else { return Ok(symbol) };
        let mut tables = self.lock();
        let origins = (tables.symbol(symbol)?.origin, tables.symbol(registry)?.origin);
        let (Origin::Imported(address), Origin::Imported(_)) = origins else { return Err(unshared()) };
        let mut program = PROGRAM.lock();
        program.take_if(|it| it.linker.strong_count() == 0);
        let new = || Program { linker: self.this.clone(), library, starts: Default::default(), registered: None };
        let program = program.get_or_insert_with(new);
        if !program.linker.ptr_eq(&self.this) || program.library != library {
            return Err(Error::new(ErrorKind::Unsupported, "only one library in a process can start D's runtime"));
        }
        program.starts[position] = address;
        Ok(tables.anonymous(library, Origin::Imported(STARTS[position].1 as usize)))
    }

    /// Refuses a unit whose constructors would not run, and whose variables the collector would not see.
    pub(crate) fn check_new_d_module(&self, source: &dyn Source) -> Result<()> {
        let is_running = with_program(|it| it.registered.is_some() && it.linker.ptr_eq(&self.this)) == Some(true);
        if is_running && is_d(source) {
            let cause = "a D module cannot be added or replaced once D's runtime has started";
            return Err(Error::new(ErrorKind::Unsupported, cause).in_file(source.label()));
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `F` must be the type of a pointer to that function.
    unsafe fn function_of_d<F>(self: &Arc<Self>, library: LibraryId, name: &[u8]) -> Result<F> {
        // SAFETY: the caller's promise.
        Ok(unsafe { std::mem::transmute_copy(&self.lookup(library, name)?.lend_address()) })
    }

    /// The variables and the thread-locals that have room for a pointer.
    fn roots_in(&self, units: &[(UnitId, Arc<dyn Source>)]) -> Result<[Vec<Root>; 2]> {
        let mut roots = [Vec::new(), Vec::new()];
        for (unit, source) in units {
            for (index, item) in source.items().filter(|(_, item)| item.kind.is_data() && item.is_emitted()) {
                let variable = source.variable(index, &self.pipeline).map_err(|error| source.blame(index, error))?;
                let is_per_thread = item.kind == ItemKind::ThreadLocal;
                if (variable.writable || is_per_thread) && variable.size as usize >= size_of::<usize>() {
                    roots[usize::from(is_per_thread)].push((*unit, index, variable.size as usize));
                }
            }
        }
        Ok(roots)
    }

    /// The entries of `__minfo`, after that for the roots.
    fn d_modules(&self, units: &[(UnitId, Arc<dyn Source>)]) -> Result<Vec<usize>> {
        let mut modules = vec![ptr::from_ref(&ROOTS).expose_provenance()];
        for &(unit, ref source) in units {
            let is_kept = |&index: &u32| self.lock().is_kept(Definition { unit, index });
            for index in module_lists(&**source).filter(is_kept) {
                let list = ptr::with_exposed_provenance::<usize>(self.address_of_item(unit, index)?);
                let count = source.variable(index, &self.pipeline)?.size as usize / size_of::<usize>();
                // SAFETY: the variable has just been placed, and has room for so many pointers.
                modules.extend((0..count).map(|at| unsafe { list.add(at).read_unaligned() }));
            }
        }
        Ok(modules)
    }

    /// # Safety
    ///
    /// What `library` imports by the runtime's names must be the runtime's.
    unsafe fn register_d_modules(self: &Arc<Self>, library: LibraryId) -> Result<()> {
        let mut units = self.sources(library);
        units.retain(|(_, source)| is_d(&**source));
        let Some(&(first, _)) = units.first() else { return Ok(()) };
        let (modules, [variables, thread_locals]) = (self.d_modules(&units)?, self.roots_in(&units)?);
        let locate = |&(unit, index, size): &Root| Ok((self.address_of_item(unit, index)?, size));
        let variables = variables.iter().map(locate).collect::<Result<Vec<_>>>()?;
        // SAFETY: the caller's promise. The modules and the variables stay until the exit handler has taken them back.
        unsafe {
            let registry: Registry = self.function_of_d(library, REGISTRY)?;
            let add_range: AddRange = self.function_of_d(library, b"gc_addRange")?;
            let remove_range: RemoveRange = self.function_of_d(library, b"gc_removeRange")?;
            let entries = modules.as_ptr_range();
            let (start, end) = (entries.start.expose_provenance(), entries.end.expose_provenance());
            let image = Image { version: 1, slot: &SLOT, start, end };
            let handlers = self.exit_handlers(&mut self.lock(), first)?;
            let registered = Arc::new(Registered { add_range, remove_range, thread_locals });
            with_program(|it| it.registered = Some(Arc::clone(&registered)));
            variables.iter().for_each(|&(address, size)| add_range(address, size, ptr::null()));
            registry(&image);
            Ok(handlers.at_exit(move || {
                registry(&image);
                drop(modules);
                with_program(|it| it.registered = None);
            })?)
        }
    }
}

/// Every module that is added comes here, so a `fork` child must not find the lock held.
fn with_program<R>(work: impl FnOnce(&mut Program) -> R) -> Option<R> {
    let _fork = defer_fork();
    PROGRAM.lock().as_mut().map(work)
}

fn program() -> Option<(Arc<Linker>, Program)> {
    with_program(|program| Some((program.linker.upgrade()?, program.clone())))?
}

/// Neither a constructor nor the start of the runtime can return an error, and going on would lose objects.
fn fail(linker: &Linker, error: &Error) -> ! {
    (linker.options.on_failure)(error);
    crate::placement::first_calls::abort(error)
}

unsafe extern "C-unwind" fn start<const WHICH: usize>(first: usize, second: usize, third: usize) -> usize {
    let Some((linker, program)) = program() else { crate::placement::first_calls::abort(&Error::shut_down()) };
    // SAFETY: this is the program's own call of that function of the runtime.
    unsafe {
        if program.registered.is_none() {
            linker
                .on_engine_stack(|| linker.register_d_modules(program.library))
                .unwrap_or_else(|it| fail(&linker, &it));
        }
        drop(linker);
        std::mem::transmute::<usize, Start>(program.starts[WHICH])(first, second, third)
    }
}

extern "C" fn start_thread() {
    let Some((linker, Program { registered: Some(registered), .. })) = program() else { return };
    if THREAD_ROOTS.with_borrow(Vec::is_empty) {
        for &(unit, index, size) in &registered.thread_locals {
            let address = linker.on_engine_stack(|| linker.address_of_item(unit, index));
            let address = address.unwrap_or_else(|error| fail(&linker, &error));
            // SAFETY: the instance lasts as long as the thread, whose end takes it back.
            unsafe { (registered.add_range)(address, size, ptr::null()) };
            THREAD_ROOTS.with_borrow_mut(|roots| roots.push(address));
        }
    }
}

extern "C" fn end_thread() {
    let Some(registered) = with_program(|it| it.registered.clone()).flatten() else { return };
    for address in THREAD_ROOTS.try_with(RefCell::take).unwrap_or_default() {
        // SAFETY: it was added.
        unsafe { (registered.remove_range)(address) };
    }
}
