//! One run of rustc as Cargo asked for it, kept in a file beside its output so that `watch` can repeat it.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use xxhash_rust::xxh3::xxh3_64;

use crate::fields;
use crate::inputs::dependency_file::prerequisites;

/// Lists the hashes of the variables that Cargo was started with. They may be secrets, and a repeat has them anyway.
const INHERITED: &str = "HOTLINK_INHERITED";
/// It names the pipes of a Cargo that has ended.
const JOB_SERVER: &str = "CARGO_MAKEFLAGS";

const EXTENSION: &str = "rustc";

pub(super) struct Invocation {
    /// `FOLDER/NAME-HASH`, as the names of its files start.
    stem: PathBuf,
    folder: PathBuf,
    pub(super) words: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
}

fn hash((name, value): &(OsString, OsString)) -> String {
    format!("{:x}", xxh3_64(&[name.as_bytes(), b"=", value.as_bytes()].concat()))
}

/// Lets [`record`] tell what `cargo` adds to the environment.
pub(super) fn note_environment(cargo: &mut Command) {
    cargo.env(INHERITED, Vec::from_iter(std::env::vars_os().map(|variable| hash(&variable))).join(" "));
}

/// Writes down `rustc`, which this process is about to become.
pub(super) fn record(rustc: &Command) -> std::io::Result<()> {
    let words = Vec::from_iter([rustc.get_program()].into_iter().chain(rustc.get_args()));
    let value = |flag: &str| words.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1]);
    let hash_of_crate = words.iter().find_map(|word| word.as_bytes().strip_prefix(b"extra-filename="));
    let (Some(output), Some(name)) = (value("--out-dir"), value("--crate-name")) else { return Ok(()) };
    let stem =
        Path::new(output).join(OsStr::from_bytes(&[name.as_bytes(), hash_of_crate.unwrap_or_default()].concat()));
    let inherited = std::env::var(INHERITED).unwrap_or_default();
    let inherited: HashSet<_> = inherited.split(' ').collect();
    let is_added =
        |it: &(OsString, OsString)| it.0 != INHERITED && it.0 != JOB_SERVER && !inherited.contains(&*hash(it));
    let mut fields = vec![std::env::current_dir()?.into_os_string(), words.len().to_string().into()];
    fields.extend(words.iter().map(|&word| word.to_owned()));
    fields.extend(std::env::vars_os().filter(is_added).flat_map(<[OsString; 2]>::from));
    let file = File::create(stem.with_added_extension(EXTENSION))?;
    fields::write(&mut BufWriter::new(file), &Vec::from_iter(fields.iter().map(|field| field.as_bytes())))
}

impl Invocation {
    /// The one that made an executable or an rlib.
    pub(super) fn of(output: &Path) -> Option<Self> {
        let name = output.file_name()?.to_str()?;
        let stem = output.with_file_name(name.strip_suffix(".rlib").map_or(Some(name), |it| it.strip_prefix("lib"))?);
        let mut fields =
            fields::read(&mut BufReader::new(File::open(stem.with_added_extension(EXTENSION)).ok()?)).ok()?;
        let (folder, count) = (fields.path()?, fields.text()?.parse().ok()?);
        let mut next = || fields.path().map(PathBuf::into_os_string);
        let words = (0..count).map(|_: usize| next()).collect::<Option<_>>()?;
        Some(Self { stem, folder, words, variables: std::iter::from_fn(|| next().zip(next())).collect() })
    }

    /// The files that it read when it last ran.
    pub(super) fn sources(&self) -> Vec<PathBuf> {
        let rules = std::fs::read(self.stem.with_added_extension("d")).unwrap_or_default();
        prerequisites(&rules).iter().map(|path| self.folder.join(path)).collect()
    }

    /// Cargo's lock on its folder, if that is free.
    pub(super) fn lock(&self) -> Option<File> {
        File::open(self.stem.ancestors().nth(2)?.join(".cargo-lock")).ok().filter(|lock| lock.try_lock().is_ok())
    }

    /// Its program in its folder and environment, without arguments.
    pub(super) fn command(&self) -> Option<Command> {
        let mut command = Command::new(self.words.first()?);
        command.current_dir(&self.folder).envs(self.variables.iter().cloned()).env_remove(JOB_SERVER);
        Some(command)
    }
}
