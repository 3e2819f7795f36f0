//! A folder for intermediate files, which knows what it has made and removes nothing else.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::{ObjectFile, Objects};
use crate::{Error, ErrorKind, Result};

/// Where the intermediate files of a link go. Dropping it removes what it has made, unless that was
/// [released](Self::release). It never overwrites or removes anything that was there before.
///
/// Threads can share one, so a thread that hears of a signal may [clean](Self::clean) it while another writes.
#[derive(Debug)]
pub struct WorkFolder {
    path: PathBuf,
    /// In the order of their making; `None` once they have been removed or released.
    made: Mutex<Option<Vec<Made>>>,
}

#[derive(Debug)]
struct Made {
    path: PathBuf,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    File,
    /// It stays if someone else has put something in it.
    Folder,
    /// It goes with all that is in it.
    Scratch,
}

impl WorkFolder {
    /// A new folder among the system's temporary files, which only this user can enter.
    pub fn temporary() -> Result<Self> {
        // To other tools, an empty `TMPDIR` is none.
        let home = Some(std::env::temp_dir()).filter(|path| !path.as_os_str().is_empty());
        let mut folder = Self::at_existing(home.unwrap_or_else(|| "/tmp".into()))?;
        folder.path = folder.make(&format!("hotlink-{}", std::process::id()), Kind::Folder, make_private)?.0;
        Ok(folder)
    }

    /// The folder at `path`. It and those above it are made if need be, and then count among what it has made.
    pub fn at(path: impl AsRef<Path>) -> Result<Self> {
        let folder = Self::at_existing(path)?;
        let missing: Vec<_> = folder.path.ancestors().take_while(|it| it.symlink_metadata().is_err()).collect();
        for path in missing.into_iter().rev() {
            match fs::create_dir(path) {
                Ok(()) => {
                    folder.made.lock().get_or_insert_default().push(Made { path: path.into(), kind: Kind::Folder })
                }
                Err(_) if path.is_dir() => {}
                Err(error) => return Err(failure(error, path)),
            }
        }
        if folder.path.is_dir() { Ok(folder) } else { Err(failure(io::ErrorKind::NotADirectory.into(), &folder.path)) }
    }

    fn at_existing(path: impl AsRef<Path>) -> Result<Self> {
        let absolute = std::path::absolute(&path).map_err(|error| failure(error, path.as_ref()))?;
        Ok(Self { path: absolute, made: Mutex::new(Some(Vec::new())) })
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a new file, and gives its path. If `name` is taken, a number is put before its first dot.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let (path, mut file) = self.make(name, Kind::File, |path| File::create_new(path))?;
        file.write_all(bytes).map_err(|error| failure(error, &path)).map(|()| path)
    }

    /// Writes each object and each of its [stages](super::Lto::set_stages). Gives the objects' paths, in the order for
    /// linking.
    pub fn write_objects(&self, objects: &Objects) -> Result<Vec<PathBuf>> {
        let write = |object: &ObjectFile| {
            let path = self.write(&object.name, &object.bytes)?;
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            for (stage, text) in &object.stages {
                self.write(&format!("{stem}.{}", stage.extension()), text.as_bytes())?;
            }
            Ok(path)
        };
        objects.files.iter().map(write).collect()
    }

    /// Makes a private folder inside, for other programs to write to. It is removed with all that is in it, also when the
    /// rest is released.
    pub fn scratch(&self) -> Result<PathBuf> {
        Ok(self.make(&format!(".hotlink-{}", std::process::id()), Kind::Scratch, make_private)?.0)
    }

    /// The files and folders that it has made, in an order in which they can be removed.
    pub fn files(&self) -> Vec<PathBuf> {
        self.made.lock().iter().flatten().rev().map(|made| made.path.clone()).collect()
    }

    /// Leaves its files for good, and gives those that the caller must remove, in order. It takes no more.
    pub fn release(&self) -> Vec<PathBuf> {
        let mut all = self.made.lock();
        let (scratch, rest): (Vec<_>, _) =
            all.take().into_iter().flatten().rev().partition(|it| it.kind == Kind::Scratch);
        scratch.iter().for_each(Made::remove);
        rest.into_iter().map(|made| made.path).collect()
    }

    /// Removes what it has made, unless that was released. It takes no more files.
    pub fn clean(&self) {
        // The lock stays held, so that no other thread finds the work done before it is.
        let mut all = self.made.lock();
        all.take().iter().flatten().rev().for_each(Made::remove);
    }

    /// `create` must fail if its path is taken.
    fn make<T>(&self, name: &str, kind: Kind, create: impl Fn(&Path) -> io::Result<T>) -> Result<(PathBuf, T)> {
        let refuse = |cause| Error::new(ErrorKind::Invalid, cause).in_file(&self.path.join(name).to_string_lossy());
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return Err(refuse("a file in a work folder needs a plain name"));
        }
        let mut all = self.made.lock();
        let all = all.as_mut().ok_or_else(|| refuse("the work folder has been cleaned or released"))?;
        let (stem, extension) =
            name.split_at(name.match_indices('.').find(|it| it.0 != 0).map_or(name.len(), |it| it.0));
        let mut path = self.path.join(name);
        for number in 2u64.. {
            match create(&path) {
                Ok(created) => {
                    all.push(Made { path: path.clone(), kind });
                    return Ok((path, created));
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    path = self.path.join(format!("{stem}_{number}{extension}"));
                }
                Err(error) => return Err(failure(error, &self.path)),
            }
        }
        Err(refuse("no name is free"))
    }
}

impl Made {
    /// What cannot be removed is left, as there is nobody to tell.
    fn remove(&self) {
        /// A program that is being ended may still add a file.
        const ATTEMPTS: usize = 8;
        match self.kind {
            Kind::File => drop(fs::remove_file(&self.path)),
            Kind::Folder => drop(fs::remove_dir(&self.path)),
            Kind::Scratch => drop((0..ATTEMPTS).find(|_| fs::remove_dir_all(&self.path).is_ok())),
        }
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        self.clean();
    }
}

fn make_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

fn failure(error: io::Error, path: &Path) -> Error {
    Error::new(ErrorKind::Io, error).in_file(&path.to_string_lossy())
}
