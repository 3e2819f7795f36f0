//! All that the command itself writes to stderr: errors, which start with `hotlink:`, and the two tables.

use std::fmt::{Display, Write as _};
use std::io::Write as _;
use std::panic::PanicHookInfo;
use std::time::Duration;

use hotlink::lto::Objects;
use hotlink::{Engine, Explanation, Statistics, SuppliedCode, demangle};

use crate::arguments::Reports;

const FAILURE: i32 = 1;
const USAGE: i32 = 2;

/// Unlike `eprint!`, this does not panic when the program has closed stderr.
pub(crate) fn write(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub(crate) fn error(message: &dyn Display) {
    let lines = message.to_string();
    write(&lines.lines().filter(|line| !line.is_empty()).map(|line| format!("hotlink: {line}\n")).collect::<String>());
}

/// A list that fits in a line of a message.
pub(crate) fn some_of(items: Vec<String>) -> String {
    const MOST: usize = 4;
    match items.split_at_checked(MOST) {
        Some((first, rest @ [_, _, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// Ends the process. What the program has printed is flushed, but its exit handlers do not run: it may be anywhere.
pub(crate) fn fail(message: &dyn Display) -> ! {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    error(message);
    // SAFETY: has no preconditions.
    unsafe { libc::_exit(FAILURE) }
}

pub(crate) fn usage(problem: &clap::Error) -> ! {
    if !problem.use_stderr() || problem.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        problem.exit();
    }
    error(&problem.to_string().trim_start_matches("error: "));
    std::process::exit(USAGE)
}

/// The engine catches a panic and reports its message, so only the place is left to say.
pub(crate) fn panic(info: &PanicHookInfo<'_>) {
    error(&format_args!("internal error: {}", info.to_string().replace('\n', " ")));
}

impl Reports {
    pub(crate) fn any(self) -> bool {
        self.stats || self.time_passes
    }

    pub(crate) fn print(self, engine: &Engine) {
        if self.any() {
            self.print_tables(&engine.statistics(), &engine.explain(), &engine.supplied_code());
        }
    }

    pub(crate) fn print_link(self, objects: &Objects) {
        self.print_tables(&objects.statistics, &[], &objects.supplied_code);
    }

    fn print_tables(self, statistics: &Statistics, explanations: &[Explanation], supplied: &[SuppliedCode]) {
        if self.time_passes {
            write(&times(statistics));
        }
        if self.stats {
            write(&functions(explanations));
            write(&crate::native_code::listing(supplied));
            write(&counts(statistics));
        }
    }
}

fn times(statistics: &Statistics) -> String {
    let mut passes = statistics.passes.clone();
    passes.sort_by_key(|pass| std::cmp::Reverse(pass.time));
    let total: Duration = passes.iter().map(|pass| pass.time).sum();
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    let mut table = format!("{:<36} {:>8} {:>10} {:>7}\n", "pass", "runs", "ms", "share");
    for pass in passes {
        let share = 100.0 * pass.time.div_duration_f64(total);
        let _ = writeln!(table, "{:<36} {:>8} {:>10.3} {share:>6.1}%", pass.name, pass.runs, milliseconds(pass.time));
    }
    let _ = writeln!(table, "{:<36} {:>8} {:>10.3}", "total", "", milliseconds(total));
    table
}

fn functions(explanations: &[Explanation]) -> String {
    let mut table = String::new();
    for function in explanations {
        let (tier, cause) = (format!("{:?}", function.tier).to_lowercase(), function.cause.to_string());
        let _ = write!(table, "{tier:<10} {cause:<12} {}: {}", function.module, demangle(&function.name));
        if function.continuations != 0 {
            let _ = write!(table, "; loops moved to optimised code: {}", function.continuations);
        }
        if !function.inlined.is_empty() {
            let names: Vec<_> = function.inlined.iter().map(|name| demangle(name)).collect();
            let _ = write!(table, "; inlined: {}", names.join(", "));
        }
        table.push('\n');
    }
    if table.is_empty() { table } else { format!("{:<10} {:<12} function\n{table}\n", "tier", "cause") }
}

fn counts(statistics: &Statistics) -> String {
    let rows = [
        ("modules", statistics.modules_added),
        ("functions defined", statistics.functions_defined),
        ("functions decoded", statistics.functions_decoded),
        ("functions compiled", statistics.functions_compiled()),
        ("  on the fast path", statistics.functions_compiled_fast),
        ("  optimised", statistics.functions_compiled_optimised),
        ("  at a second attempt", statistics.retries),
        ("functions compiled on a guess", statistics.functions_guessed),
        ("  and then called", statistics.functions_guessed_right),
        ("functions copied from a twin", statistics.twins_found),
        ("functions from clang", statistics.functions_supplied),
        ("functions from the cache", statistics.functions_cached),
        ("  already optimised", statistics.functions_cached_optimised),
        ("cache bytes written", statistics.cache_bytes_written),
        ("cache failures", statistics.cache_failures),
        ("variables initialised", statistics.variables_initialised),
        ("  native sections", statistics.native_sections_placed),
        ("symbols imported", statistics.symbols_imported),
        ("code bytes", statistics.code_bytes),
        ("data bytes", statistics.data_bytes),
    ];
    rows.iter().map(|(name, count)| format!("{name:<24} {count:>12}\n")).collect()
}
