//! Keeps a project's bitcode beside its compile commands, so that the next run compiles only what has changed.
//!
//! It is only a short cut: an entry that is damaged, out of date or cannot be written costs a compile.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use crate::fields;
use crate::inputs::clang::Unit;
use crate::inputs::stamps::{self, Stamp};
use crate::inputs::{Contents, Module};

/// What clang reads from its environment.
const VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

pub(super) struct Store {
    folder: PathBuf,
    compiler: u64,
}

impl Store {
    pub(super) fn open(home: &Path, clang: &Path) -> Self {
        let folder = home.join(".hotlink");
        if std::fs::create_dir(&folder).is_ok() {
            let _ = std::fs::write(folder.join(".gitignore"), "*\n");
        }
        Self { folder, compiler: stamps::state(clang) }
    }

    /// A source has one entry for each object that is made of it, so the folder does not grow with edits.
    fn path(&self, unit: &Unit) -> PathBuf {
        let source = unit.folder.join(&unit.source);
        self.folder.join(format!("{:016x}", xxh3_64_with_seed(source.as_os_str().as_bytes(), unit.repeat)))
    }

    fn key(&self, unit: &Unit) -> u64 {
        let variables = VARIABLES.map(|name| std::env::var_os(name).unwrap_or_default());
        let words = unit.flags.iter().chain(&variables).map(|word| word.as_os_str());
        let mut hasher = Xxh3::with_seed(self.compiler);
        for word in words.chain([unit.folder.as_os_str(), unit.source.as_os_str()]) {
            hasher.update(word.as_bytes());
            hasher.update(&[0]);
        }
        hasher.digest()
    }

    /// Gives `unit` its last result. Its stamps tell whether that still holds.
    pub(super) fn restore(&self, unit: &mut Unit) -> Option<()> {
        let mut fields = fields::read(&mut BufReader::new(File::open(self.path(unit)).ok()?)).ok()?;
        let (key, checksum, bytes) = (fields.number()?, fields.number()?, fields.bytes()?);
        (key == self.key(unit) && checksum == xxh3_64(&bytes)).then(|| {
            unit.stamps =
                std::iter::from_fn(|| Some(Stamp { path: fields.path()?, state: fields.number()? })).collect();
            unit.outcome = Some(Ok(Module::new(unit.name.clone(), bytes)));
        })
    }

    pub(super) fn keep(&self, unit: &Unit) -> Option<()> {
        let Some(Ok(Module { contents: Contents::Bytes(bytes), .. })) = &unit.outcome else { return None };
        let (key, checksum) = (self.key(unit).to_le_bytes(), xxh3_64(bytes).to_le_bytes());
        let states: Vec<_> = unit.stamps.iter().map(|stamp| stamp.state.to_le_bytes()).collect();
        let mut fields: Vec<&[u8]> = vec![&key, &checksum, bytes];
        for (stamp, state) in unit.stamps.iter().zip(&states) {
            fields.extend([stamp.path.as_os_str().as_bytes(), state]);
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.folder).ok()?;
        fields::write(&mut BufWriter::new(&mut file), &fields).ok()?;
        file.persist(self.path(unit)).ok().map(drop)
    }
}
