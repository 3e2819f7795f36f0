//! The files of one program.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::{DRIVER, Program};

const MODULES: [&str; 2] = ["first.ll", "second.ll"];

/// A temporary folder with the driver and the modules.
pub(super) struct Files {
    folder: TempDir,
    pub(super) modules: Vec<PathBuf>,
    /// The same as one module.
    pub(super) joined: PathBuf,
}

impl Files {
    pub(super) fn of(program: &Program) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        write_program(program, folder.path())?;
        let modules = MODULES.map(|name| folder.path().join(name)).into();
        Ok(Self { modules, joined: folder.path().join("joined.ll"), folder })
    }

    pub(super) fn of_module(module: &Path) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("driver.ll"), DRIVER)?;
        Ok(Self { folder, modules: vec![module.into()], joined: module.into() })
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

pub(super) fn write_program(program: &Program, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let others = [("driver.ll", DRIVER.into()), ("joined.ll", program.joined())];
    MODULES
        .into_iter()
        .zip(program.modules())
        .chain(others)
        .try_for_each(|(name, text)| fs::write(folder.join(name), text))
}
