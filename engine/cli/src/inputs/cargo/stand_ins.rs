//! The command as Cargo starts it, under two other names: around rustc, to ask for bitcode, and as rustc's linker, to
//! write down what it is given in place of an executable.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString, c_int};
use std::fs::File;
use std::io::BufWriter;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotlink::{Error, ErrorKind, Result};
use object::{Object, ObjectSymbol};

use super::invocation;
use crate::frames;
use crate::inputs::io_error;

pub(super) const WRAPPER: &str = "hotlink-rustc";
/// The variable that names the user's own wrapper, unless it is empty.
pub(super) const NEXT_WRAPPER: &str = "HOTLINK_RUSTC_WRAPPER";
/// Its ending makes rustc speak to it as to `ld`.
const LINKER: &str = "hotlink-ld";

/// Objects become bitcode that no pass has touched. These come last, so they overrule the profile.
const FLAGS: [&str; 5] =
    ["-Clinker-plugin-lto", "-Cno-prepopulate-passes", "-Cembed-bitcode=yes", "-Clto=off", "-Csplit-debuginfo=off"];
/// For the crates that may be edited. Units that are never merged keep their names, and reloads are checked by types.
const INCREMENTAL_FLAGS: [&str; 2] = ["-Ccodegen-units=16384", "-Cdebuginfo=2"];

/// The first field of each record in what the linker writes.
pub(super) mod tag {
    /// Where the linker has written this, which is not where Cargo shows it.
    pub(crate) const OUTPUT: &[u8] = b"output";
    /// An object, in a file that has the name of its codegen unit.
    pub(crate) const UNIT: &[u8] = b"unit";
    pub(crate) const ARCHIVE: &[u8] = b"archive";
    pub(crate) const WHOLE_ARCHIVE: &[u8] = b"whole archive";
    pub(crate) const LIBRARY: &[u8] = b"library";
    pub(crate) const FOLDER: &[u8] = b"folder";
    /// A symbol that must be linked although nothing refers to it.
    pub(crate) const ROOT: &[u8] = b"root";
}

/// Gives this command both names in `folder`.
pub(super) fn install(folder: &Path) -> std::io::Result<()> {
    let command = std::env::current_exe()?;
    std::fs::create_dir_all(folder)?;
    for link in [WRAPPER, LINKER].map(|name| folder.join(name)) {
        if link.read_link().ok().as_ref() != Some(&command) {
            let made = tempfile::Builder::new().make_in(folder, |path| std::os::unix::fs::symlink(&command, path))?;
            made.persist(link)?;
        }
    }
    Ok(())
}

/// Plays the part that `argv[0]` names, if it names one.
pub(crate) fn stand_in<'a>(mut words: impl Iterator<Item = &'a OsStr>) -> Option<Result<c_int>> {
    let own_path = Path::new(words.next()?);
    match own_path.file_name()?.to_str()? {
        WRAPPER => Some(Err(wrap(own_path, words.next()?, &words.collect::<Vec<_>>()))),
        LINKER => Some(link(words).map(|()| 0)),
        _ => None,
    }
}

/// Becomes rustc. Build scripts and procedural macros are compiled without `--target`, and stay native.
fn wrap(own_path: &Path, rustc: &OsStr, arguments: &[&OsStr]) -> Error {
    let has = |start: &str| arguments.iter().any(|word| word.as_bytes().starts_with(start.as_bytes()));
    let next = std::env::var_os(NEXT_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let mut command = Command::new(next.as_deref().unwrap_or(rustc));
    command.args(next.is_some().then_some(rustc)).args(arguments);
    // Without `--json` it is not Cargo that asks, but a build script that tries something.
    if has("--target") && has("--json") {
        command
            .args(FLAGS)
            .arg(OsString::from_iter(["-Clinker=".as_ref(), own_path.with_file_name(LINKER).as_os_str()]));
        if has("incremental=")
            && let Err(error) = invocation::record(command.args(INCREMENTAL_FLAGS))
        {
            return io_error(error, own_path.with_file_name(""));
        }
    }
    io_error(command.exec(), command.get_program())
}

#[derive(Default)]
struct Link {
    fields: Vec<Vec<u8>>,
    folders: Vec<PathBuf>,
    /// Where the objects are kept, and those that are.
    store: PathBuf,
    kept: HashSet<PathBuf>,
    is_static: bool,
    is_whole: bool,
}

fn link<'a>(words: impl Iterator<Item = &'a OsStr>) -> Result<()> {
    let words = expand(words)?;
    let values = |flag: &'static str| words.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &pair[1]);
    let joined = words.iter().filter_map(|word| word.as_bytes().strip_prefix(b"-L").filter(|rest| !rest.is_empty()));
    let folders = values("-L").map(PathBuf::from).chain(joined.map(|folder| OsStr::from_bytes(folder).into()));
    let mut link = Link { folders: folders.filter_map(|it| it.canonicalize().ok()).collect(), ..Link::default() };
    let output = values("-o").next().ok_or_else(|| Error::new(ErrorKind::Invalid, "the linker needs `-o FILE`"))?;
    let whole_path = std::path::absolute(output).map_err(|error| io_error(error, output))?;
    link.record(tag::OUTPUT, whole_path.as_os_str().as_bytes());
    link.store = whole_path.with_added_extension("units");
    std::fs::create_dir_all(&link.store).map_err(|error| io_error(error, &link.store))?;
    words.iter().filter(|word| *word != output).try_for_each(|word| link.take(word))?;
    let stored = link.store.read_dir().into_iter().flatten().flatten().map(|file| file.path());
    stored.filter(|path| !link.kept.contains(path)).for_each(|path| drop(std::fs::remove_file(path)));
    for folder in std::mem::take(&mut link.folders) {
        link.record(tag::FOLDER, folder.as_os_str().as_bytes());
    }
    let written = File::create(output).and_then(|file| frames::write(&mut BufWriter::new(file), &link.fields));
    written.map_err(|error| io_error(error, output))
}

/// rustc puts a long command line in a file, one word on a line, with a backslash before spaces and backslashes.
fn expand<'a>(words: impl Iterator<Item = &'a OsStr>) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for word in words {
        let Some(path) = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else {
            expanded.push(word.to_owned());
            continue;
        };
        let lines = std::fs::read_to_string(path).map_err(|error| io_error(error, path))?;
        let unescape = |line: &str| Vec::from_iter(line.split(r"\\").map(|part| part.replace('\\', ""))).join(r"\");
        expanded.extend(lines.lines().map(|line| unescape(line).into()));
    }
    Ok(expanded)
}

impl Link {
    fn record(&mut self, tag: &[u8], value: &[u8]) {
        self.fields.extend([tag.to_vec(), value.to_vec()]);
    }

    fn take(&mut self, word: &OsStr) -> Result<()> {
        let path = Path::new(word);
        match word.as_bytes() {
            b"-Bstatic" => self.is_static = true,
            b"-Bdynamic" => self.is_static = false,
            b"--whole-archive" => self.is_whole = true,
            b"--no-whole-archive" => self.is_whole = false,
            [b'-', b'l', name @ ..] => self.take_library(name)?,
            [b'-', ..] => {}
            _ if !path.is_file() => {}
            _ => match path.extension().and_then(OsStr::to_str) {
                Some("o") => self.take_object(path)?,
                Some("a" | "rlib") => self.take_archive(path)?,
                Some("so") => self.record(tag::LIBRARY, &[b":", word.as_bytes()].concat()),
                _ => {}
            },
        }
        Ok(())
    }

    fn take_library(&mut self, name: &[u8]) -> Result<()> {
        let file = name.strip_prefix(b":").map_or_else(|| [b"lib", name, b".a"].concat(), <[u8]>::to_vec);
        let mut paths = self.folders.iter().map(|folder| folder.join(OsStr::from_bytes(&file)));
        match paths.find(|path| self.is_static && path.is_file()) {
            Some(path) => self.take_archive(&path)?,
            None => self.record(tag::LIBRARY, name),
        }
        Ok(())
    }

    fn take_archive(&mut self, path: &Path) -> Result<()> {
        let path = std::path::absolute(path).map_err(|error| io_error(error, path))?;
        self.record(if self.is_whole { tag::WHOLE_ARCHIVE } else { tag::ARCHIVE }, path.as_os_str().as_bytes());
        Ok(())
    }

    fn take_object(&mut self, path: &Path) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name == "symbols.o" {
            // It only refers to what is `#[used]` or exported.
            let bytes = std::fs::read(path).map_err(|error| io_error(error, path))?;
            let file = object::File::parse(&*bytes).map_err(|error| io_error(std::io::Error::other(error), path))?;
            let names = file.symbols().filter(ObjectSymbol::is_undefined).filter_map(|it| it.name_bytes().ok());
            names.for_each(|name| self.record(tag::ROOT, name));
        } else {
            let kept = self.store.join(unit_name(&name));
            keep(path, &kept).map_err(|error| io_error(error, &kept))?;
            self.record(tag::UNIT, kept.as_os_str().as_bytes());
            self.kept.insert(kept);
        }
        Ok(())
    }
}

/// rustc deletes its objects. Most are links to its cache, and the same files as last time.
fn keep(object: &Path, kept: &Path) -> std::io::Result<()> {
    let identity = |path: &Path| path.metadata().map(|file| (file.dev(), file.ino()));
    if identity(kept).ok() == Some(identity(object)?) {
        return Ok(());
    }
    let _ = std::fs::remove_file(kept);
    std::fs::hard_link(object, kept).or_else(|_| std::fs::copy(object, kept).map(drop))
}

/// `NAME.UNIT` of `NAME-HASH.UNIT.RANDOM.rcgu.o`. The random part differs from one build to the next.
pub(super) fn unit_name(file_name: &str) -> String {
    match file_name.split('.').collect::<Vec<_>>()[..] {
        [name, unit, _, "rcgu", "o"] => format!("{}.{unit}", name.split('-').next().unwrap_or_default()),
        _ => file_name.to_owned(),
    }
}
