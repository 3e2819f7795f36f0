//! Random operations on vectors of many shapes. `SEEDS=1000..9000` picks other cases than the usual ones.

mod generator;

use hotlink_ir::{Architecture, Types};
use hotlink_passes::{Context, write_subset};
use hotlink_read::text::parse;

use crate::files::interpret;
use crate::stored::check_stored;

fn simplified(source: &str, architecture: Architecture) -> hotlink_ir::Result<String> {
    let types = Types::default();
    write_subset(&Context::new(&types, architecture, &parse(source.as_bytes(), &types)?), parse)
}

#[test]
fn every_case_reaches_the_subset_and_stays_there() -> hotlink_ir::Result<()> {
    let once = simplified(&generator::program(200), Architecture::HOST)?;
    check_stored(&once)?;
    check_stored(&simplified(&once, Architecture::HOST)?)
}

#[test]
#[ignore = "needs lli-22"]
fn every_case_keeps_its_meaning() -> Result<(), String> {
    let source = generator::program(1000);
    let lowered = simplified(&source, Architecture::HOST).map_err(|error| error.to_string())?;
    generator::compare(&interpret(&source)?.printed, &interpret(&lowered)?.printed);
    Ok(())
}
