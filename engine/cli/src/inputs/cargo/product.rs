//! Turns what rustc gave its linker into modules.
//!
//! Each codegen unit of a crate that may be edited is a module, so an edit replaces only the units that it changed. Other
//! crates stay archives, whose members are read when they are needed.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use hotlink::Result;
use object::read::archive::ArchiveFile;
use xxhash_rust::xxh3::Xxh3;

use super::stand_ins::tag;
use crate::frames;
use crate::inputs::{Built, Contents, Module, io_error, stamps};

/// The modules of the archives that were taken apart, with the state that each file had then.
#[derive(Default)]
pub(super) struct Products(HashMap<PathBuf, (u64, Vec<Module>)>);

impl Products {
    /// `local` are the names of the crates that may be edited.
    pub(super) fn read(&mut self, executable: &Path, local: &HashSet<String>, built: &mut Built) -> Result<()> {
        let fields = File::open(executable).and_then(|file| frames::read(&mut BufReader::new(file)));
        let mut fields = fields.map_err(|error| {
            io_error(std::io::Error::other(format!("{error}; remove it, or run `cargo clean`")), executable)
        })?;
        let mut seen = HashSet::new();
        while let (Some(tag), Some(value)) = (fields.bytes(), fields.path()) {
            match &tag[..] {
                tag::OBJECT => {
                    let name = unit_name(&value.to_string_lossy());
                    built.modules.push(Module::new(name, fields.bytes().unwrap_or_default()));
                }
                tag::ARCHIVE | tag::WHOLE_ARCHIVE if !seen.insert(value.clone()) => {}
                tag::ARCHIVE if !crate_name(&value).is_some_and(|name| local.contains(name)) => {
                    let archive = Module::at(&value, stamps::state(&value));
                    built.dependencies.insert(archive.name.clone());
                    built.modules.push(archive);
                }
                tag::ARCHIVE | tag::WHOLE_ARCHIVE => {
                    built.modules.extend(self.parts(value, tag == tag::WHOLE_ARCHIVE)?)
                }
                tag::LIBRARY => built.libraries.names.push(value.into()),
                tag::FOLDER => built.libraries.folders.push(value),
                _ => built.roots.push(value.into_os_string().into_encoded_bytes()),
            }
        }
        Ok(())
    }

    fn parts(&mut self, path: PathBuf, is_whole: bool) -> Result<Vec<Module>> {
        let state = stamps::state(&path);
        if let Some((_, modules)) = self.0.get(&path).filter(|(known, _)| *known == state) {
            return Ok(modules.clone());
        }
        let bytes = std::fs::read(&path).map_err(|error| io_error(error, &path))?;
        let modules =
            take_apart(&path, &bytes, is_whole).map_err(|error| io_error(std::io::Error::other(error), &path))?;
        self.0.insert(path, (state, modules.clone()));
        Ok(modules)
    }
}

/// C code that a build script has put in stays in the archive, which counts as changed only if that code has.
fn take_apart(path: &Path, bytes: &[u8], is_whole: bool) -> object::Result<Vec<Module>> {
    let (mut modules, mut rest) = (Vec::new(), None::<Xxh3>);
    for (index, member) in ArchiveFile::parse(bytes)?.members().enumerate() {
        let member = member?;
        let (name, data) = (String::from_utf8_lossy(member.name()), member.data(bytes)?);
        if name.ends_with(".rcgu.o") {
            modules.push(Module::new(unit_name(&name), data.to_vec()));
        } else if is_whole && name.ends_with(".o") {
            modules.push(Module::new(format!("{}({name}, {index})", path.display()), data.to_vec()));
        } else if name.ends_with(".o") {
            rest.get_or_insert_default().update(data);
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

/// `NAME.UNIT` of `NAME-HASH.UNIT.RANDOM.rcgu.o`. The random part differs from one build to the next.
fn unit_name(file_name: &str) -> String {
    match file_name.split('.').collect::<Vec<_>>()[..] {
        [name, unit, _, "rcgu", "o"] => format!("{}.{unit}", name.split('-').next().unwrap_or_default()),
        _ => file_name.to_owned(),
    }
}
