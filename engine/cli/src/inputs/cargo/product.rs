//! Turns what rustc gave its linker into modules.
//!
//! Each codegen unit of a crate that may be edited is a module, so an edit replaces only the units that it changed. Other
//! crates stay archives, whose members are read when they are needed.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::BufReader;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use hotlink::Result;
use object::ReadCache;
use object::read::archive::ArchiveFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::linker::{tag, unit_name};
use crate::errors::io_error;
use crate::fields;
use crate::inputs::{Built, Contents, Module, stamps};

/// The modules of some files, with the state that each file had then.
type Known = HashMap<PathBuf, (u64, Vec<Module>)>;

#[derive(Default)]
pub(super) struct Products {
    executable: PathBuf,
    /// The names of the crates that may be edited.
    local: HashSet<String>,
    known: Known,
}

impl Products {
    /// Gives the files that rustc made of the crates in `local`.
    pub(super) fn read(
        &mut self,
        executable: &Path,
        local: HashSet<String>,
        built: &mut Built,
    ) -> Result<Vec<PathBuf>> {
        (self.executable, self.local) = (executable.to_owned(), local);
        self.read_records(built)
    }

    /// The same after rustc has run by itself.
    pub(super) fn read_again(&mut self, built: &mut Built) -> Result<()> {
        self.read_records(built).map(drop)
    }

    fn read_records(&mut self, built: &mut Built) -> Result<Vec<PathBuf>> {
        let executable = self.executable.clone();
        let unusable = |cause: &dyn std::fmt::Display| {
            io_error(std::io::Error::other(format!("{cause}; remove it, or run `cargo clean`")), &executable)
        };
        let fields = File::open(&executable).and_then(|file| fields::read(&mut BufReader::new(file)));
        let mut fields = fields.map_err(|error| unusable(&error))?;
        let (mut earlier, mut seen, mut outputs) = (std::mem::take(&mut self.known), HashSet::new(), Vec::new());
        while let (Some(tag), Some(value)) = (fields.bytes(), fields.path()) {
            let is_local = crate_name(&value).is_some_and(|name| self.local.contains(name));
            match &tag[..] {
                tag::OUTPUT => {
                    self.executable.clone_from(&value);
                    outputs.push(value);
                }
                tag::ARCHIVE | tag::WHOLE_ARCHIVE if !seen.insert(value.clone()) => {}
                tag::ARCHIVE if !is_local => {
                    let archive = Module::at(&value, stamps::state(&value));
                    built.dependencies.insert(archive.name.clone());
                    built.modules.push(archive);
                }
                tag::UNIT | tag::ARCHIVE | tag::WHOLE_ARCHIVE => {
                    let (state, modules) =
                        parts(&value, &tag, &mut earlier).map_err(|error| io_error(error, &value))?;
                    built.modules.extend_from_slice(&modules);
                    outputs.extend(is_local.then(|| value.clone()));
                    self.known.insert(value, (state, modules));
                }
                tag::LIBRARY => built.libraries.names.push(value.into()),
                tag::FOLDER => built.libraries.folders.push(value),
                tag::ROOT => built.roots.push(value.into_os_string().into_encoded_bytes()),
                _ => return Err(unusable(&"another version of Hotlink wrote it")),
            }
        }
        Ok(outputs)
    }
}

/// The state of a file leaves out the time of its last change, which each new link to it sets.
fn parts(path: &Path, tag: &[u8], earlier: &mut Known) -> std::io::Result<(u64, Vec<Module>)> {
    let file = path.metadata()?;
    let facts = [file.ino() as i64, file.size() as i64, file.mtime(), file.mtime_nsec()];
    let state = xxh3_64(facts.map(i64::to_le_bytes).as_flattened());
    let modules = match earlier.remove(path) {
        Some((known, modules)) if known == state => modules,
        _ if tag == tag::UNIT => {
            vec![Module::new(path.file_name().unwrap_or_default().to_string_lossy().into(), std::fs::read(path)?)]
        }
        old => take_apart(path, tag == tag::WHOLE_ARCHIVE, old.unwrap_or_default().1)?,
    };
    Ok((state, modules))
}

/// C code that a build script has put in stays in the archive, which counts as changed only if that code has. Members
/// that are as in `old` are not copied.
fn take_apart(path: &Path, is_whole: bool, old: Vec<Module>) -> std::io::Result<Vec<Module>> {
    let (file, mut old) =
        (File::open(path)?, HashMap::<_, _>::from_iter(old.into_iter().map(|it| (it.name, it.contents))));
    let (mut modules, mut rest, mut buffer, headers) = (Vec::new(), None::<Xxh3>, Vec::new(), ReadCache::new(&file));
    let length = file.metadata()?.len();
    for (index, member) in ArchiveFile::parse(&headers).map_err(std::io::Error::other)?.members().enumerate() {
        let member = member.map_err(std::io::Error::other)?;
        let (name, (offset, size)) = (String::from_utf8_lossy(member.name()), member.file_range());
        let name = match name.ends_with(".rcgu.o") {
            true => Some(unit_name(&name)),
            false if name.ends_with(".o") => is_whole.then(|| format!("{}({name}, {index})", path.display())),
            false => continue,
        };
        buffer.resize(size.min(length) as usize, 0);
        file.read_exact_at(&mut buffer, offset)?;
        match (name.as_ref().and_then(|name| old.remove(name)), name) {
            (Some(Contents::Bytes(bytes)), Some(name)) if *bytes == buffer => {
                modules.push(Module { name, contents: Contents::Bytes(bytes) })
            }
            (_, Some(name)) => modules.push(Module::new(name, buffer.clone())),
            (_, None) => rest.get_or_insert_default().update(&buffer),
        }
    }
    let contents = rest.map(|rest| Contents::File(path.to_owned(), rest.digest()));
    modules.extend(contents.map(|contents| Module { name: path.to_string_lossy().into_owned(), contents }));
    Ok(modules)
}

/// `NAME` of `libNAME-HASH.rlib`, which has no hash if the crate is also a shared library.
fn crate_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_prefix("lib")?.strip_suffix(".rlib")?.split('-').next()
}
