//! File tests. Each `.ll` file in `tests/files/` is a module in the simplified subset, with directives in comments:
//!
//! ```text
//! ; targets: aarch64    optional; the default is both
//! ; effort: fast        optional: the effort of the CLIF that is shown; the default is optimised
//! ```
//!
//! Below the module, comments hold each function's CLIF or the error that refuses it, once if the targets agree.
//! Every function is also compiled at every effort. `BLESS=1 cargo test -p hotlink-codegen` rewrites the expectations.

use std::{env, fs};

use hotlink_codegen::{Cpu, Effort, Options, Target};
use hotlink_ir::Architecture;

use crate::modules::{EFFORTS, Source, directive, inputs, name, targets, verified};

const EXPECTED: &str = "\n; ---- expected on ";

#[test]
fn functions_become_the_expected_clif() {
    let mut stale = Vec::new();
    for path in inputs("files") {
        let stored = fs::read_to_string(&path).unwrap();
        let input = stored.split_once(EXPECTED).map_or(&*stored, |(input, _)| input);
        let outputs: Vec<_> = targets(input).map(|target| (name(target), listing(input, target))).collect();
        let mut text = input.to_owned();
        for same in outputs.chunk_by(|a, b| a.1 == b.1) {
            let names: Vec<_> = same.iter().map(|&(name, _)| name).collect();
            text += &format!("{EXPECTED}{}\n", names.join(" and "));
            text.extend(same[0].1.lines().map(|line| format!("; {line}").trim_end().to_owned() + "\n"));
        }
        if text != stored && env::var_os("BLESS").is_some() {
            fs::write(&path, text).unwrap();
        } else if text != stored {
            stale.push(path);
        }
    }
    assert!(stale.is_empty(), "these differ; BLESS=1 rewrites them: {stale:#?}");
}

fn listing(input: &str, architecture: Architecture) -> String {
    let (source, target) = (Source::parse(input), Target::new(architecture, Cpu::Baseline));
    let shown = if directive(input, "effort") == Some("fast") { Effort::Fast } else { Effort::Optimised };
    let mut text = String::new();
    for effort in EFFORTS {
        let functions = source.compile(&target, Options { listing: true, ..verified(effort) });
        for (id, compiled) in functions.into_iter().filter(|_| effort == shown) {
            text += &format!("\n@{}:\n", source.module.display_name(id));
            match compiled {
                // Comments repeat the values of constants.
                Ok(compiled) => text.extend(
                    (compiled.listing.unwrap().clif.lines())
                        .filter(|line| !line.is_empty())
                        .map(|line| line.split(" ; ").next().unwrap_or(line).to_owned() + "\n"),
                ),
                Err(error) => text += &format!("error: {error}\n"),
            }
        }
    }
    text
}
