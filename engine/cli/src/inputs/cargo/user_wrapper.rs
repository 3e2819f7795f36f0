//! Finds the wrapper for rustc that Cargo would use if the command did not take that place.

use std::path::{Path, PathBuf};

use toml::de::DeTable;

/// `folder` is where Cargo runs.
pub(super) fn find(folder: &Path) -> Option<PathBuf> {
    let stated = ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"].into_iter().find_map(std::env::var_os);
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let configured = || folder.ancestors().map(|it| it.join(".cargo")).chain(home).find_map(|it| configured_in(&it));
    let wrapper = stated.map(|it| resolve(it.into(), folder)).or_else(configured)?;
    // An empty one turns it off. A build script that runs the command has inherited the command's own.
    Some(wrapper).filter(|it| it.file_name().is_some_and(|name| name != super::stand_ins::WRAPPER))
}

fn configured_in(folder: &Path) -> Option<PathBuf> {
    let text =
        ["config", "config.toml"].into_iter().find_map(|name| std::fs::read_to_string(folder.join(name)).ok())?;
    let table = DeTable::parse(&text).ok()?.into_inner();
    let wrapper = table.get("build")?.get_ref().get("rustc-wrapper")?.get_ref().as_str()?;
    Some(resolve(wrapper.into(), folder.parent()?))
}

/// A bare name is looked for on `PATH`.
fn resolve(program: PathBuf, base: &Path) -> PathBuf {
    if program.components().count() > 1 { base.join(program) } else { program }
}
