//! What `--time-passes` and `--stats` print.

use std::fmt::Write;
use std::time::Duration;

use hotlink::lto::Objects;
use hotlink::{Engine, Explanation, Statistics, SuppliedCode, demangle};

use crate::arguments::Reports;
use crate::report::write;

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
            write(&supplied_code(supplied));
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

/// A line for each function, and each module's assembly, that clang has compiled.
pub(crate) fn supplied_code(supplied: &[SuppliedCode]) -> String {
    let line = |code: &SuppliedCode| match &code.function {
        Some(name) => format!("{}: `{}` is compiled by clang, as {}\n", code.module, demangle(name), code.cause),
        None => format!("{}: its `module asm` is assembled by clang\n", code.module),
    };
    supplied.iter().map(line).collect()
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
    rows.iter().map(|(name, count)| format!("{name:<30} {count:>12}\n")).collect()
}
