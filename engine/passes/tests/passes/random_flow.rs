//! Optimises random functions that branch, loop and reinterpret memory. `SEEDS=1000..9000` picks other ones.

mod generator;

use hotlink_ir::print::{self, Definition};
use hotlink_ir::{Architecture, Types, verify};
use hotlink_passes::{Context, Pass};
use hotlink_read::text::parse;

use crate::files::interpret;
use crate::seeds::seeds;
use crate::symbols::WholeProgram;

/// The module after `passes`, each of which must leave valid functions.
fn optimised(source: &str, passes: &[&str]) -> hotlink_ir::Result<String> {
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

/// The pipeline, and its passes in an order that gives each one input that nothing has cleaned up.
const ORDERS: [&[&str]; 2] = [
    &["optimise", "optimise"],
    &[
        "redundancies",
        "dead-stores",
        "split-allocas",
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

#[test]
fn every_case_stays_valid() -> hotlink_ir::Result<()> {
    let source = generator::program(seeds(60));
    ORDERS.iter().try_for_each(|passes| optimised(&source, passes).map(drop))
}

#[test]
#[ignore = "needs lli-22"]
fn every_case_keeps_its_meaning() -> Result<(), String> {
    let source = generator::program(seeds(200));
    let expected = interpret(&source)?.printed;
    for passes in ORDERS {
        let actual = interpret(&optimised(&source, passes).map_err(|error| error.to_string())?)?.printed;
        let differing = expected.lines().zip(actual.lines()).find(|(expected, actual)| expected != actual);
        assert_eq!(differing, None, "the seed and the hash, before and after {passes:?}");
        assert_eq!(actual.len(), expected.len());
    }
    Ok(())
}
