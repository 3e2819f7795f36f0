//! What compiled code says about its source, checked in running frames as a debugger would.

use std::cell::RefCell;

use hotlink::debug::Found;
use hotlink::{Engine, Options, Tier};

const CALLER: &str = include_str!("descriptions/caller.ll");
const CALLEE: &str = include_str!("descriptions/callee.ll");

/// Gets a line for each stop: the frames, and the variables that have a home, all of which are `int`s.
struct Debugger {
    engine: Engine,
    stops: RefCell<Vec<String>>,
}

extern "C" fn stopped(debugger: usize, frame: usize, return_address: usize) {
    // SAFETY: the modules pass on the pointer that `stops` gave them, and the code is on the stack.
    let (debugger, location) = unsafe {
        let debugger = &*std::ptr::with_exposed_provenance::<Debugger>(debugger);
        (debugger, debugger.engine.locate(return_address - 1).unwrap())
    };
    let frames = debugger.engine.source_frames(&location).into_iter();
    let frames = frames.map(|it| format!("{} {}:{}", it.function, it.file.unwrap().name, it.line));
    let mut stop = frames.collect::<Vec<_>>().join(" < ");
    if let Some(description) = location.description() {
        let locals = description.code.locals(&description.function, location.offset());
        for local in locals.iter().filter(|local| local.frame == 0) {
            let value = local.home.map(|home| match home.place.find(frame as u64, load).unwrap() {
                Found::At(address) => load(address, 4) as i32,
                Found::Value(bits) => bits as i32,
            });
            stop.extend(value.map(|value| format!(", {} = {value}", local.variable.name)));
        }
    }
    debugger.stops.borrow_mut().push(stop);
}

fn load(address: u64, bytes: u8) -> u64 {
    let mut word = [0; 8];
    // SAFETY: that a description gives only readable addresses is what is being tested.
    unsafe { word.as_mut_ptr().copy_from(std::ptr::with_exposed_provenance(address as usize), bytes.into()) };
    u64::from_le_bytes(word)
}

fn stops(options: Options, entry: &str) -> Vec<String> {
    let debugger = Debugger { engine: Engine::with_options(options.worker_threads(0)), stops: RefCell::default() };
    let main = debugger.engine.main();
    main.define_address("stopped", stopped as *const _).unwrap();
    main.add_text("caller.ll", CALLER).unwrap();
    main.add_text("callee.ll", CALLEE).unwrap();
    let pointer = std::ptr::from_ref(&debugger).expose_provenance() as u64;
    // SAFETY: the modules are sound.
    unsafe { main.function::<fn(u64, i32) -> ()>(entry).unwrap().call(pointer, 3) }.unwrap();
    debugger.stops.take()
}

fn described(tier: Tier) -> Options {
    Options::new().debug_info(true).tier(tier)
}

#[test]
fn every_kind_of_variable_is_found_in_the_first_tiers() {
    for tier in [Tier::Fast, Tier::Counting] {
        assert_eq!(
            stops(described(tier), "unoptimised"),
            [
                "storage caller.c:12, plain = 1, aligned = 2, by_value = 3, result = 4, variable_length = 5",
                "always caller.c:21 < storage caller.c:13, inner = 6",
            ]
        );
    }
}

#[test]
fn a_variable_that_changes_is_shown_where_all_paths_agree() {
    for tier in [Tier::Fast, Tier::Counting] {
        let stops = stops(described(tier), "changing");
        let expected = [
            "1, round = 0, last = 5",
            "3, round = 0, same = 0",
            "1, round = 1, last = 0",
            "2, round = 1, last = 0, same = 1, one_sided = 8",
            "3, round = 1, same = 1",
            "4, round = 2, same = 1",
        ];
        assert_eq!(stops, expected.map(|stop| format!("changing caller.c:5{stop}")));
    }
}

#[test]
fn optimised_code_shows_only_what_is_sure() {
    assert_eq!(
        stops(described(Tier::Optimised), "unoptimised"),
        ["storage caller.c:12", "always caller.c:21 < storage caller.c:13"]
    );
    assert_eq!(
        stops(described(Tier::Optimised), "optimised"),
        [
            "optimised caller.c:31, unchanged = 3",
            "other callee.c:2 < optimised caller.c:32, passed = 3",
            "early header.h:7 < optimised caller.c:33",
            "early header.h:7 < optimised caller.c:34",
        ]
    );
}

#[test]
fn files_and_lines_are_found_without_the_option() {
    assert_eq!(
        stops(Options::new(), "optimised"),
        [
            "optimised caller.c:31",
            "other callee.c:2",
            "early header.h:7 < optimised caller.c:33",
            "early header.h:7 < optimised caller.c:34",
        ]
    );
}

#[test]
fn optimised_code_without_the_option_leaves_doubtful_frames_out() {
    assert_eq!(stops(Options::new().tier(Tier::Optimised), "optimised")[3], "early header.h:7 < optimised caller.c:0");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_large_file_may_be_rewritten_while_it_is_in_use() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut bytes = include_bytes!("../../engine/read/tests/read/samples/described.bc").to_vec();
    bytes.resize(4 << 20, 0);
    std::fs::write(&file, bytes).unwrap();
    let engine = Engine::new();
    engine.main().add_file(&file).unwrap();
    std::fs::write(&file, "").unwrap();
    // SAFETY: the module has no constructor, and the method does not use `this`.
    assert_eq!(unsafe { engine.main().function::<fn(u64) -> i32>("_ZN4Base4sizeEv").unwrap().call(0) }.unwrap(), 0);
}
