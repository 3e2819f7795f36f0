//! Parses, adds, looks up and calls small LLVM definitions one at a time: through the API, through `hotlink repl`, and
//! on LLVM's ORC (`orc_definitions.c`, which needs clang-22 and llvm-22-dev).
//!
//! `cargo build --release && cargo bench -p hotlink --bench definitions [-- COUNT]`. Each row is measured in a process
//! of its own, and a time is the best of several runs, less that of a run with no definitions.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hotlink::{Engine, ModuleHandle};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const DEFAULT_COUNT: u32 = 100_000;
/// ORC is timed on fewer definitions, and the cycles are more.
const SCALE: u32 = 10;
const RUNS: usize = 3;
/// The time of the Nth definition is the median of this many, up to and including it.
const WINDOW: usize = 50;
const ROUNDS: i64 = 5;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => compare(DEFAULT_COUNT),
        [count] => compare(count.parse()?),
        ["api", count] => through_api(count.parse()?),
        ["growth", count] => growth_through_api(count.parse()?),
        ["cycles", count] => cycles(count.parse()?),
        _ => Err("the only argument is the number of definitions".into()),
    }
}

/// The same as in `orc_definitions.c`.
fn definition(number: u32) -> String {
    format!(
        "define i64 @f{number}(i64 %n) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %hash = phi i64 [{number}, %entry], [%mixed, %loop]
  %scaled = mul i64 %hash, 31
  %mixed = xor i64 %scaled, %i
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %mixed
}}
"
    )
}

fn expected(number: u32) -> i64 {
    (0..ROUNDS).fold(number.into(), |hash: i64, round| hash.wrapping_mul(31) ^ round)
}

fn define_and_call(engine: &Engine, number: u32) -> Result<(ModuleHandle, i64)> {
    let name = format!("f{number}");
    let module = engine.add_text(&name, &definition(number))?;
    // SAFETY: the function only computes.
    Ok((module, unsafe { engine.function::<fn(i64) -> i64>(&name)?.call(ROUNDS)? }))
}

fn through_api(count: u32) -> Result<()> {
    // As the peer does, it leaves the engine to the end of the process.
    let (engine, mut output) = (Box::leak(Box::new(Engine::new())), BufWriter::new(std::io::stdout()));
    (0..count).try_for_each(|number| Ok(writeln!(output, "{}", define_and_call(engine, number)?.1)?))
}

fn compare(count: u32) -> Result<()> {
    let (folder, own) = (tempfile::tempdir()?, std::env::current_exe()?);
    let (orc, hotlink) = (build_orc(folder.path())?, own.ancestors().nth(2).ok_or("no folder")?.join("hotlink"));
    let with_arguments = |program: &Path, first: Option<&str>, count: u32| {
        let mut command = Command::new(program);
        command.args(first).arg(count.to_string());
        Ok(command)
    };
    let repl = |count| {
        let (script, mut command) = (folder.path().join("script"), Command::new(&hotlink));
        fs::write(&script, (0..count).map(entry).collect::<String>())?;
        command.arg("repl").stdin(File::open(script)?);
        Ok(command)
    };
    println!("{:<6} {:>14} {:>10} {:>17}", "", "µs/definition", "speed-up", "bytes/definition");
    let peer = cost_of_one(count / SCALE, |count| with_arguments(&orc, None, count))?;
    let ours = [cost_of_one(count, |count| with_arguments(&own, Some("api"), count))?, cost_of_one(count, repl)?];
    for (name, (time, bytes)) in [("ORC", peer), ("API", ours[0]), ("repl", ours[1])] {
        println!("{name:<6} {time:>14.1} {:>9.1}x {bytes:>17}", peer.0 / time);
    }
    with_arguments(&own, Some("growth"), count)?.status()?;
    growth_through_repl(&hotlink, count)?;
    engines()?;
    with_arguments(&own, Some("cycles"), count * SCALE)?.status()?;
    Ok(())
}

fn entry(number: u32) -> String {
    format!("{}:call f{number} {ROUNDS}\n", definition(number))
}

fn build_orc(folder: &Path) -> Result<PathBuf> {
    let script = r#"clang-22 -O2 "$0" -o "$1" $(llvm-config-22 --cflags --ldflags --libs)"#;
    let (source, program) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/orc_definitions.c"), folder.join("orc"));
    let built = Command::new("sh").args(["-c", script]).args([&source, &program]).status()?.success();
    if built { Ok(program) } else { Err("the peer needs clang-22 and llvm-22-dev".into()) }
}

/// The microseconds and the bytes that one more definition takes.
fn cost_of_one(count: u32, command: impl Fn(u32) -> Result<Command>) -> Result<(f64, u64)> {
    let best = |count| -> Result<(Duration, u64)> {
        let runs = (0..RUNS).map(|_| run(command(count)?, count)).collect::<Result<Vec<_>>>()?;
        Ok(runs.into_iter().min().unwrap_or_default())
    };
    let (none, all) = (best(0)?, best(count)?);
    Ok((microseconds(all.0.saturating_sub(none.0)) / f64::from(count), all.1.saturating_sub(none.1) / u64::from(count)))
}

/// Checks each result of a process, and gives its time and the peak of its resident set, as last seen while it ran.
fn run(mut command: Command, count: u32) -> Result<(Duration, u64)> {
    let mut output = tempfile::NamedTempFile::new()?;
    let (start, mut child, mut peak) = (Instant::now(), command.stdout(output.reopen()?).spawn()?, 0);
    while child.try_wait()?.is_none() {
        peak = memory(child.id(), "VmHWM:").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    let (time, results) = (start.elapsed(), std::io::read_to_string(&mut output)?);
    let right = results.lines().eq((0..count).map(|number| expected(number).to_string()));
    if right { Ok((time, peak)) } else { Err(format!("{command:?} gave wrong results").into()) }
}

fn growth_through_api(count: u32) -> Result<()> {
    let engine = Engine::new();
    growth("API", count, |number| define_and_call(&engine, number).map(drop))
}

/// Each time includes a round trip through the pipes.
fn growth_through_repl(hotlink: &Path, count: u32) -> Result<()> {
    let mut repl = Command::new(hotlink).arg("repl").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = repl.stdin.take().zip(repl.stdout.take()).ok_or("no pipes")?;
    let mut results = BufReader::new(output).lines();
    growth("repl", count, move |number| {
        input.write_all(entry(number).as_bytes())?;
        Ok(results.next().ok_or("the REPL has ended")?.map(drop)?)
    })?;
    Ok(repl.wait().map(drop)?)
}

fn growth(name: &str, count: u32, mut step: impl FnMut(u32) -> Result<()>) -> Result<()> {
    let times = (0..count).map(|number| timed(|| step(number))).collect::<Result<Vec<_>>>()?;
    let at = |position: usize| times.get(position.saturating_sub(WINDOW)..position).map(median).ok_or("too few");
    let (early, late) = (at(100)?, at(times.len())?);
    println!("{name}: definition 100 takes {early:.1} µs, and definition {count} {late:.1} µs ({:.2}x)", late / early);
    Ok(())
}

fn engines() -> Result<()> {
    let first = microseconds(timed(|| Ok(Engine::new()))?);
    let many = |work: &dyn Fn() -> Result<()>| (0..1000).map(|_| timed(work)).collect::<Result<Vec<_>>>();
    let (empty, used) =
        (many(&|| Ok(Engine::new().shut_down().map(drop)?))?, many(&|| define_and_call(&Engine::new(), 0).map(drop))?);
    let (empty, used) = (median(&empty), median(&used));
    println!("an engine: {first:.1} µs for the first, {empty:.1} µs to create and drop, {used:.1} µs with one call");
    Ok(())
}

fn cycles(count: u32) -> Result<()> {
    let (engine, start, mut sizes) = (Engine::new(), Instant::now(), Vec::new());
    for number in 0..count {
        let (module, result) = define_and_call(&engine, number)?;
        assert_eq!(result, expected(number));
        module.remove()?;
        // SAFETY: no call is running, and no pointer is kept.
        unsafe { engine.reclaim() };
        if [count / 100, count / 2, count].contains(&(number + 1)) {
            sizes.push(format!("{} KiB after {}", memory(std::process::id(), "VmRSS:")? >> 10, number + 1));
        }
    }
    let time = microseconds(start.elapsed()) / f64::from(count);
    println!("add, call, remove, reclaim: {time:.1} µs each; {}", sizes.join(", "));
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|_| start.elapsed())
}

fn microseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

fn median(times: &[Duration]) -> f64 {
    microseconds(*times.to_vec().select_nth_unstable(times.len() / 2).1)
}

/// A row of a process's status, in bytes.
fn memory(process: u32, row: &str) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let size = status.lines().find_map(|line| line.strip_prefix(row)?.trim().strip_suffix(" kB"));
    Ok(size.ok_or("the process has ended")?.parse::<u64>()? << 10)
}
