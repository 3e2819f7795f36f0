//! The target of `build`, `check` and `emit`: the one that `--target` gives, or else the one that the files name.

use hotlink::{ModuleFile, Options, Result, Triple};

use crate::arguments::Target;

impl Target {
    /// What sources are compiled for. One that the engine lacks is refused before any compiler can complain of it.
    pub(crate) fn for_sources(&self) -> Result<Triple> {
        let triple = self.triple.clone().unwrap_or_else(Triple::host);
        Options::new().target(&triple).map(|_| triple)
    }

    /// Has `read_for` read the files, with an engine or a link that it makes for a target. Only reading tells what they
    /// were built for, so it may be asked twice.
    pub(crate) fn read<T>(
        &self,
        read_for: impl Fn(&Triple) -> Result<(T, Vec<ModuleFile>)>,
    ) -> Result<(T, Vec<ModuleFile>, Triple)> {
        let first = self.for_sources()?;
        let (reader, files) = read_for(&first)?;
        match files.iter().find_map(ModuleFile::target) {
            Some(named) if self.triple.is_none() && named.architecture != first.architecture => {
                read_for(&named).map(|(reader, files)| (reader, files, named))
            }
            _ => Ok((reader, files, first)),
        }
    }
}
