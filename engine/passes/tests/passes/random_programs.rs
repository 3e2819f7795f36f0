//! The passes leave random programs valid. `SEEDS=1000..9000` picks other ones. What such programs compute is checked
//! by the tests of the command.

use hotlink_generator::Program;
use hotlink_ir::print::{self, Definition};
use hotlink_ir::{Architecture, Types, verify};
use hotlink_passes::{Context, Pass, write_subset};
use hotlink_read::text::parse;

use crate::seeds::seeds;
use crate::stored::check_stored;
use crate::symbols::WholeProgram;

/// The pipeline, and its passes in an order that gives each one input that nothing has cleaned up.
const ORDERS: [&[&str]; 2] = [
    &["optimise", "optimise"],
    &[
        "redundancies",
        "dead-stores",
        "split-allocas",
        "forward-locals",
        "promote-allocas",
        "thread-jumps",
        "selects",
        "constants",
        "redundancies",
        "clean-flow",
        "thread-jumps",
        "combine",
        "dead-code",
    ],
];

fn optimise(source: &str, passes: &[&str]) -> hotlink_ir::Result<String> {
    let types = Types::default();
    let module = parse(source.as_bytes(), &types)?;
    let symbols = WholeProgram(&module);
    let context = Context { symbols: &symbols, ..Context::new(&types, Architecture::HOST, &module) };
    print::module(&module, &types, |definition| {
        let Definition::Function(_, function) = definition else { return Ok(()) };
        for pass in passes.iter().map(|name| Pass::named(name).expect("the pass exists")) {
            pass.run(function, &context)?;
            verify(function, &types).inspect_err(|_| eprintln!("after `{}`", pass.name))?;
        }
        function.compact();
        verify(function, &types)
    })
}

fn simplified(source: &str, architecture: Architecture) -> hotlink_ir::Result<String> {
    let types = Types::default();
    write_subset(&Context::new(&types, architecture, &parse(source.as_bytes(), &types)?), parse)
}

#[test]
fn every_optimisation_leaves_valid_functions() -> hotlink_ir::Result<()> {
    let source = Program::new(seeds(8), hotlink_generator::Architecture::HOST).joined();
    ORDERS.iter().try_for_each(|passes| optimise(&source, passes).map(drop))
}

#[test]
fn every_case_reaches_the_subset_and_stays_there() -> hotlink_ir::Result<()> {
    use hotlink_generator::Architecture::{Aarch64, X86_64};
    for (written_for, architecture) in [(X86_64, Architecture::X86_64), (Aarch64, Architecture::Aarch64)] {
        let once = simplified(&Program::new(seeds(4), written_for).joined(), architecture)?;
        check_stored(&once)?;
        check_stored(&simplified(&once, architecture)?)?;
    }
    Ok(())
}
