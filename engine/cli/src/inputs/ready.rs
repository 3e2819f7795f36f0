//! A file that the engine reads as it is.

use std::path::{Path, PathBuf};

use hotlink::Result;
use object::archive::{MAGIC, THIN_MAGIC};
use xxhash_rust::xxh3::xxh3_64;

use super::stamps::{Stamp, Survey};
use super::{Module, Settings};
use crate::errors::io_error;

pub(super) struct Ready {
    path: PathBuf,
    pub(super) stamp: Option<Stamp>,
    module: Option<Module>,
}

impl Ready {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), stamp: None, module: None }
    }

    /// A file that is followed is read now, so that its stamp vouches for the bytes that the engine gets.
    pub(super) fn module(&mut self, settings: &Settings) -> Result<Module> {
        if !settings.is_followed {
            return Ok(Module::at(&self.path, 0));
        }
        let is_current = self.stamp.as_ref().is_some_and(|stamp| Survey::default().is_current(stamp));
        let module = self.module.take().filter(|_| is_current).map_or_else(|| self.read(), Ok)?;
        Ok(self.module.insert(module).clone())
    }

    fn read(&mut self) -> Result<Module> {
        self.stamp = Some(Stamp::before_reading(self.path.clone()));
        let bytes = std::fs::read(&self.path).map_err(|error| io_error(error, &self.path))?;
        Ok(if bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC) {
            Module::at(&self.path, xxh3_64(&bytes))
        } else {
            Module::new(self.path.to_string_lossy().into_owned(), bytes)
        })
    }
}
