//! Puts a finished build in its place. That is done by renaming, so one that fails leaves an earlier output as it was.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hotlink::lto::Objects;
use hotlink::{Error, Result};

use super::Build;
use super::leftovers::Leftovers;
use crate::errors::{io_error, mistake, require_replaceable};
use crate::{report, toolchain};

pub(super) struct Delivery<'a> {
    arguments: &'a Build,
    leftovers: &'a Leftovers,
    output: &'a Path,
    /// Whether the output is a folder of objects.
    is_folder: bool,
}

impl<'a> Delivery<'a> {
    /// Refuses an output that cannot be written, before any time is spent.
    pub(super) fn new(arguments: &'a Build, leftovers: &'a Leftovers) -> Result<Self> {
        let output = &*arguments.output;
        let is_for_one = is_special(output) || output.extension().is_some_and(|it| it == "o");
        let is_folder = arguments.objects && (output.is_dir() || !is_for_one);
        if !is_folder {
            require_replaceable(output, &arguments.files)?;
            parent(output).join(".").metadata().map_err(|error| io_error(error, output))?;
        } else if output.exists() && !output.is_dir() {
            return Err(refusal("it is no folder; one object can be written to a name that ends in .o", output));
        }
        Ok(Self { arguments, leftovers, output, is_folder })
    }

    /// Makes `finished`, which is in the work folder, the output.
    pub(super) fn file(&self, finished: &Path) -> Result<()> {
        let failure = |error| io_error(error, self.output);
        if is_special(self.output) {
            let copy = || io::copy(&mut File::open(finished)?, &mut File::options().write(true).open(self.output)?);
            return copy().map(drop).map_err(failure);
        }
        // A symbolic link stays too.
        let place = self.output.canonicalize().unwrap_or_else(|_| self.output.to_owned());
        match fs::rename(finished, &place) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                let beside = self.leftovers.folder_at(parent(&place))?.scratch()?.join("copy");
                fs::copy(finished, &beside).and_then(|_| fs::rename(&beside, &place)).map_err(failure)
            }
            outcome => outcome.map_err(failure),
        }
    }

    /// Objects in a folder are listed on stdout, in the order for linking.
    pub(super) fn objects(&self, objects: &Objects) -> Result<()> {
        match &objects.files[..] {
            _ if self.is_folder => self.fill_folder(objects),
            [only] => {
                let finished = self.leftovers.scratch.join("object");
                fs::write(&finished, &*only.bytes).map_err(|error| io_error(error, &finished))?;
                self.file(&finished)
            }
            all => Err(refusal(&format!("there are {} objects; give a folder for them", all.len()), self.output)),
        }
    }

    fn fill_folder(&self, objects: &Objects) -> Result<()> {
        let places: Vec<PathBuf> = objects.files.iter().map(|object| self.output.join(&object.name)).collect();
        places.iter().try_for_each(|place| require_replaceable(place, &self.arguments.files))?;
        let waiting = self.leftovers.folder_at(self.output)?.scratch()?;
        for (object, place) in objects.files.iter().zip(&places) {
            fs::write(waiting.join(&object.name), &*object.bytes).map_err(|error| io_error(error, place))?;
        }
        let (all_or_none, mut list) = (self.leftovers.hold(), Vec::new());
        for (object, place) in objects.files.iter().zip(&places) {
            fs::rename(waiting.join(&object.name), place).map_err(|error| io_error(error, place))?;
            list.extend([toolchain::operand(place).as_os_str().as_encoded_bytes(), b"\n"].concat());
        }
        drop(all_or_none);
        report::print(&list)
    }
}

/// A device or a pipe, such as /dev/null, is written to and stays what it is.
fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn refusal(cause: &str, path: &Path) -> Error {
    mistake(cause).in_file(&path.to_string_lossy())
}
