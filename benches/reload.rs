//! Times replacements, and what it costs a program to be reloadable.
//!
//! `cargo bench -p hotlink --bench reload -- PART`, where `PART` is one of
//!
//! | Part | What it measures |
//! |---|---|
//! | `function [COUNT]` | replacing one small function until its next call returns, alone and among `COUNT` |
//! | `threads [COUNT]` | `COUNT` reloads with `reclaim` while 8 threads call: results and memory |
//! | `loop [COUNT]` | a turn of a loop that never ends, before and after each of `COUNT` replacements of its callee |
//! | `file FOLDER WORK FILE FUNCTION` | a new `FILE` with `FUNCTION` edited, until that is live, beside `llc -O0` |
//! | `overhead FOLDER WORK` | the run time in a reloadable engine against that in a sealed one |
//!
//! `FOLDER` holds the `.bc` files of a program that `corpus.py` has built, and `WORK` is the argument of its `main`.
//! `FUNCTION` must take no arguments. `file` needs llvm-22.

use std::error::Error;
use std::ffi::{CString, c_char};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64};
use std::time::{Duration, Instant};

use hotlink::{Engine, ModuleHandle, Options};

#[path = "support/memory.rs"]
mod memory;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const REPLACEMENTS: i64 = 201;
const EDITS: i32 = 11;
const RUNS: usize = 5;
const THREADS: usize = 8;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => function(100_000).and_then(|()| threads(10_000)),
        ["function"] => function(100_000),
        ["function", count] => function(count.parse()?),
        ["threads"] => threads(10_000),
        ["threads", count] => threads(count.parse()?),
        ["loop"] => endless_loop(3),
        ["loop", count] => endless_loop(count.parse()?),
        ["file", folder, work, name, function] => file(folder.as_ref(), work, name, function),
        ["overhead", folder, work] => overhead(folder, work),
        ["run", kind, folder, work] => {
            let options = Options::new().reloadable(kind == "reloadable").sealed(kind == "sealed");
            run_program(&Engine::with_options(options), folder.as_ref(), work).map(drop)
        }
        _ => Err("see the top of benches/reload.rs for the arguments".into()),
    }
}

fn reloadable() -> Engine {
    Engine::with_options(Options::new().reloadable(true))
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

/// Gives `3 * x + constant` for a positive `x`.
fn small_function(name: &str, constant: i64) -> String {
    format!(
        "define i64 @{name}(i64 %x) {{
           %is_negative = icmp slt i64 %x, 0
           br i1 %is_negative, label %none, label %some
         some:
           %tripled = mul i64 %x, 3
           %sum = add i64 %tripled, {constant}
           ret i64 %sum
         none:
           ret i64 0
         }}\n"
    )
}

fn function(count: i64) -> Result<()> {
    for count in [1, count] {
        let engine = reloadable();
        engine.add_text("all.ll", &(0..count).map(|it| small_function(&format!("f{it}"), 0)).collect::<String>())?;
        let mut times = Vec::new();
        // SAFETY: the functions only compute, and no other thread calls them.
        unsafe {
            (0..count).try_for_each(|it| engine.function::<fn(i64) -> i64>(format!("f{it}"))?.call(1).map(drop))?;
            let name = format!("f{}", count / 2);
            let function = engine.function::<fn(i64) -> i64>(&name)?;
            for version in 1..=REPLACEMENTS {
                let (text, start) = (small_function(&name, version), Instant::now());
                engine.replacement().definitions(engine.read_bytes("edit.ll", text)?).commit()?;
                let result = function.call(1)?;
                times.push(start.elapsed());
                assert_eq!(result, 3 + version);
                engine.reclaim();
            }
        }
        println!("one function among {count}, from its text to its result: {:.1?}", median(times));
    }
    Ok(())
}

fn threads(count: i64) -> Result<()> {
    let version =
        |number| small_function("inner", number) + "define i64 @outer() { %r = call i64 @inner(i64 0)  ret i64 %r }";
    let (engine, published, is_done) = (reloadable(), AtomicI64::new(0), AtomicBool::new(false));
    let module = engine.add_text("edit.ll", &version(0))?;
    let call_until_done = || -> hotlink::Result<[u64; 2]> {
        // SAFETY: every version only computes, here and below.
        let (outer, mut calls, mut wrong) = (unsafe { engine.function::<fn() -> i64>("outer") }?, 0, 0);
        while !is_done.load(SeqCst) {
            // SAFETY: as above.
            let (earliest, result) = (published.load(SeqCst), unsafe { outer.call() }?);
            calls += 1;
            wrong += u64::from(!(earliest..=published.load(SeqCst) + 1).contains(&result));
        }
        Ok([calls, wrong])
    };
    let reload_all = || -> Result<()> {
        for number in 1..=count {
            let file = engine.read_bytes("edit.ll", version(number))?;
            // SAFETY: all calls are checked ones.
            unsafe {
                engine.replacement().module(&module, file).commit()?;
                published.store(number, SeqCst);
                engine.reclaim();
            }
            if number % (count / 5).max(1) == 0 {
                let (code, resident) = (engine.statistics().code_bytes, memory::resident_bytes()? >> 10);
                println!("after {number:>6} reloads: {code:>7} bytes of code, {resident:>6} KiB resident");
            }
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let callers: Vec<_> = (0..THREADS).map(|_| scope.spawn(call_until_done)).collect();
        let outcome = reload_all();
        is_done.store(true, SeqCst);
        let mut totals = [0, 0];
        for caller in callers {
            let [calls, wrong] = caller.join().map_err(|_| "a thread panicked")??;
            totals = [totals[0] + calls, totals[1] + wrong];
        }
        println!("{THREADS} threads made {} calls, of which {} gave a wrong result", totals[0], totals[1]);
        outcome.and(if totals[1] == 0 { Ok(()) } else { Err("a result was wrong".into()) })
    })
}

/// `main` counts its turns in `@turns` until `@stop` is set.
fn game(constant: i64) -> String {
    small_function("step", constant)
        + "@turns = external global i64
           @stop = external global i8
           define i64 @main() {
             br label %loop
           loop:
             %turn = phi i64 [0, %0], [%next, %loop]
             %state = phi i64 [0, %0], [%kept, %loop]
             %stepped = call i64 @step(i64 %state)
             %kept = and i64 %stepped, 65535
             %next = add i64 %turn, 1
             store atomic i64 %next, ptr @turns monotonic, align 8
             %stop = load atomic i8, ptr @stop monotonic, align 1
             %ends = trunc i8 %stop to i1
             br i1 %ends, label %done, label %loop
           done:
             ret i64 %kept
           }"
}

fn endless_loop(count: i64) -> Result<()> {
    static TURNS: AtomicI64 = AtomicI64::new(0);
    static STOP: AtomicBool = AtomicBool::new(false);
    let engine = reloadable();
    engine.define_address("turns", TURNS.as_ptr().cast())?;
    engine.define_address("stop", STOP.as_ptr().cast())?;
    let module = engine.add_text("game.ll", &game(0))?;
    let nanoseconds_per_turn = |_| {
        let (start, before) = (Instant::now(), TURNS.load(SeqCst));
        std::thread::sleep(Duration::from_millis(1));
        let turns = TURNS.load(SeqCst) - before;
        start.elapsed().as_secs_f64() * 1e9 / turns as f64
    };
    let edit_and_time = |number| -> Result<()> {
        // SAFETY: every version only computes, here and below.
        unsafe { engine.replacement().module(&module, engine.read_bytes("game.ll", game(number))?).commit() }?;
        let best = (0..500).map(nanoseconds_per_turn).fold(f64::INFINITY, f64::min);
        println!("after {number} edits: {best:.2} ns for each turn");
        Ok(())
    };
    std::thread::scope(|scope| {
        // SAFETY: as above.
        scope.spawn(|| unsafe { engine.function::<fn() -> i64>("main")?.call() });
        let outcome = (0..=count).try_for_each(edit_and_time);
        STOP.store(true, SeqCst);
        outcome
    })
}

/// Adds a program and runs its `main`.
fn run_program(engine: &Engine, folder: &Path, work: &str) -> Result<Vec<(PathBuf, ModuleHandle)>> {
    let mut paths = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it == "bc"));
    paths.sort();
    let modules = paths.into_iter().map(|path| Ok((path.clone(), engine.add_file(path)?))).collect::<Result<_>>()?;
    let work = CString::new(work)?;
    let arguments = [c"program".as_ptr(), work.as_ptr(), std::ptr::null()];
    // SAFETY: the user asked to run this program.
    match unsafe { engine.function::<fn(i32, *const *const c_char) -> i32>("main")?.call(2, arguments.as_ptr()) }? {
        0 => Ok(modules),
        status => Err(format!("the program gave {status}").into()),
    }
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if output.status.success() { Ok(output.stdout) } else { Err(format!("{command:?} failed").into()) }
}

/// The bitcode of `text`, with `function` made to store `number` in `@edition` first.
fn edited(text: &str, function: &str, number: i32) -> Result<Vec<u8>> {
    let mut lines: Vec<_> = text.lines().collect();
    let head = lines.iter().position(|line| line.starts_with("define") && line.contains(&format!("@{function}()")));
    let first = head.ok_or("the file defines no such function without parameters")? + 1;
    let store = format!("  store volatile i32 {number}, ptr @edition");
    lines.insert(first + usize::from(!lines[first].starts_with(' ')), &store);
    lines.push("@edition = external global i32");
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, lines.join("\n"))?;
    output(Command::new("llvm-as-22").arg(file.path()).arg("-o=-"))
}

fn file(folder: &Path, work: &str, name: &str, function: &str) -> Result<()> {
    static EDITION: AtomicI32 = AtomicI32::new(0);
    let (engine, path) = (reloadable(), folder.join(name));
    engine.define_address("edition", EDITION.as_ptr().cast())?;
    let modules = run_program(&engine, folder, work)?;
    let (_, module) = modules.iter().find(|(other, _)| *other == path).ok_or("the folder has no such file")?;
    let text = String::from_utf8(output(Command::new("llvm-dis-22").arg(&path).arg("-o=-"))?)?;
    // SAFETY: the user vouches for the function, whose result is ignored.
    let call =
        unsafe { std::mem::transmute::<*mut std::ffi::c_void, extern "C" fn()>(engine.lookup(function)?.address()) };
    call();
    let mut times = Vec::new();
    for number in 1..=EDITS {
        let (bytes, start) = (edited(&text, function, number)?, Instant::now());
        // SAFETY: the edit only adds a store.
        let reloaded = unsafe { engine.replacement().module(module, engine.read_bytes(name, bytes)?).commit() }?;
        call();
        times.push(start.elapsed());
        assert_eq!(EDITION.load(SeqCst), number);
        if number == 1 {
            println!("{} changed, {} kept", reloaded.changed().len(), reloaded.kept().len());
        }
    }
    let llc = best_time(Command::new("llc-22").args(["-O0", "-filetype=obj", "-o=/dev/null"]).arg(&path), RUNS)?;
    for (which, time) in [("first", times[0]), ("later", median(times))] {
        println!("{which} reload of {name}: {time:.2?}; llc -O0 takes {:.1}x that", llc.div_duration_f64(time));
    }
    Ok(())
}

fn best_time(command: &mut Command, runs: usize) -> Result<Duration> {
    (0..runs).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
        output(command).map(|_| best.min(start.elapsed()))
    })
}

fn overhead(folder: &str, work: &str) -> Result<()> {
    let (own, mut best) = (std::env::current_exe()?, [Duration::MAX; 2]);
    let printed = |kind| output(Command::new(&own).args(["run", kind, folder, work]));
    if printed("sealed")? != printed("reloadable")? {
        return Err("the two engines print different things".into());
    }
    // They take turns, so that a change in the machine's load meets both.
    for (side, kind) in (0..2 * RUNS).map(|run| (run % 2, ["sealed", "reloadable"][run % 2])) {
        best[side] = best[side].min(best_time(Command::new(&own).args(["run", kind, folder, work]), 1)?);
    }
    println!("sealed {:.3?}, reloadable {:.3?}: {:.3}x", best[0], best[1], best[1].div_duration_f64(best[0]));
    Ok(())
}
