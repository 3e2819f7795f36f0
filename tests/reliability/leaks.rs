//! What is left of engines that are gone, and what a large one takes of things that the process has few of.

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use hotlink::{Engine, Options, Thresholds};

use crate::harness::{engine, returning, run};
use crate::plugin::{plugin, reload};
use crate::process::{mapped_bytes, mappings, passes_in_own_process};
use crate::system::UNWIND_TABLES;

static HEAP_BYTES: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.fetch_add(layout.size() as isize, SeqCst);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size() as isize, SeqCst);
        unsafe { System.dealloc(block, layout) }
    }
}

unsafe extern "C" {
    /// Its last word starts the list of the objects that debuggers are told of.
    static __jit_debug_descriptor: [usize; 3];
}

fn entries(folder: impl AsRef<Path>) -> usize {
    std::fs::read_dir(folder).unwrap().count()
}

#[derive(Debug, PartialEq, Eq)]
struct Holdings {
    heap_bytes: isize,
    /// Only a change in it means anything.
    mapped_but_for_heap: usize,
    descriptors: usize,
    unwind_tables: isize,
    debugger_objects: usize,
    files: usize,
}

impl Holdings {
    /// Requires that the process comes down to `threads`. The kernel lists one for a moment after it has been joined.
    fn now(threads: usize, cache: &Path) -> Self {
        let wait_for_threads = || {
            let start = Instant::now();
            while entries("/proc/self/task") > threads {
                assert!(start.elapsed() < Duration::from_secs(60), "a thread is left");
                std::thread::sleep(Duration::from_millis(1));
            }
        };
        wait_for_threads();
        // libc keeps the stacks of ended threads until they are too many.
        std::thread::Builder::new().stack_size(64 << 20).spawn(|| ()).unwrap().join().unwrap();
        wait_for_threads();
        let heap_end = || unsafe { libc::sbrk(0) }.addr();
        // Reading the mappings may itself grow the heap.
        let attempt = || Some((heap_end(), mapped_bytes())).filter(|&(heap, _)| heap == heap_end());
        let (heap, mapped) = std::iter::repeat_with(attempt).flatten().next().unwrap();
        Self {
            heap_bytes: HEAP_BYTES.load(SeqCst),
            mapped_but_for_heap: mapped.wrapping_sub(heap.next_multiple_of(4096)),
            descriptors: entries("/proc/self/fd"),
            unwind_tables: UNWIND_TABLES.load(SeqCst),
            debugger_objects: unsafe { __jit_debug_descriptor[2] },
            files: entries(cache) + entries("."),
        }
    }
}

const KINDS: u64 = 4;

fn live_and_end(number: u64, cache: &Path) {
    let options = Options::new().verify(false).worker_threads(1);
    let engine = Engine::with_options(match number % KINDS {
        0 => options.reloadable(true),
        1 => options.thresholds(Thresholds { calls: 2, ..Thresholds::default() }),
        2 => options.debugger(true),
        _ => options.cache(cache),
    });
    let module = engine.add_text("plugin.ll", &plugin(1)).unwrap();
    let function = unsafe { engine.function::<fn() -> i32>("run") }.unwrap();
    assert_eq!([(); 3].map(|()| unsafe { function.call() }.unwrap()), [1; 3]);
    if number.is_multiple_of(KINDS) {
        reload(&engine, &module, 2).unwrap();
        assert_eq!(run(&engine, "register"), 0);
    }
    // A handle may outlive its engine.
    drop((engine, function));
}

/// `ENGINES=10000` makes that many.
#[test]
fn engines_leave_nothing_behind() {
    passes_in_own_process(|| {
        // So that `malloc` maps nothing more, and only moves the end of the heap.
        for (setting, value) in [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_MAX, 0), (libc::M_TRIM_THRESHOLD, i32::MAX)] {
            unsafe { libc::mallopt(setting, value) };
        }
        // The first thread to sleep on one of the engine's locks would make a table for the whole process.
        parking_lot::Condvar::new().wait_for(&mut parking_lot::Mutex::new(()).lock(), Duration::from_millis(1));
        let (folder, threads) = (tempfile::tempdir().unwrap(), entries("/proc/self/task"));
        let cache = folder.path().join("cache");
        std::env::set_current_dir(&folder).unwrap();
        let after = |engines: u64| {
            (0..engines).for_each(|number| live_and_end(number, &cache));
            (Holdings::now(threads, &cache), unsafe { libc::mallinfo2() }.uordblks)
        };
        let ((first, malloc_first), (last, malloc_last)) =
            (after(2 * KINDS), after(crate::setting("ENGINES", 6 * KINDS)));
        assert_eq!(first, last);
        assert_eq!((last.unwind_tables, last.debugger_objects), (0, 0));
        // This has libc's and libgcc's own blocks too, but also the free ones that each thread keeps.
        assert!(malloc_last < malloc_first + (128 << 10), "{malloc_first} grew to {malloc_last}");
    });
}

/// The kernel allows 65,530 mappings, and libgcc 12 walks all tables in each throw.
#[test]
fn functions_take_neither_mappings_nor_unwind_tables_of_their_own() {
    passes_in_own_process(|| {
        let engine = engine(&[]);
        let after = |numbers: std::ops::Range<i32>| {
            for number in numbers {
                let name = format!("f{number}");
                engine.add_text("f.ll", &format!("@v{number} = global i32 0\n{}", returning(&name, number))).unwrap();
                assert_eq!(run(&engine, &name) + crate::harness::read(&engine, &format!("v{number}")), number);
            }
            (mappings().len(), UNWIND_TABLES.load(SeqCst))
        };
        let (first, last) = (after(0..2), after(2..70));
        assert!(last.0 <= first.0 + 2 && last.1 == first.1, "{first:?} grew to {last:?}");
    });
}

#[test]
fn exceptions_are_caught_where_code_and_whole_engines_have_been_freed() {
    for _ in 0..2 {
        let engine = engine(&[]);
        for version in 0..3 {
            let text = include_str!("catching.ll").replace("VERSION", &version.to_string());
            let module = engine.add_text("catching.ll", &text).unwrap();
            assert_eq!(run(&engine, "catching"), version);
            module.remove().unwrap();
            unsafe { engine.reclaim() };
        }
    }
}
