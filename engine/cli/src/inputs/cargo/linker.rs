//! Stands in for rustc's linker. In place of an executable it writes down what it was given, which
//! [`product`](super::product) reads.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::BufWriter;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hotlink::Result;
use object::{Object, ObjectSymbol};

use crate::errors::{io_error, mistake};
use crate::fields;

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

pub(super) fn link<'a>(words: impl Iterator<Item = &'a OsStr>) -> Result<()> {
    let words = expand(words)?;
    let values = |flag: &'static str| words.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &pair[1]);
    let joined = words.iter().filter_map(|word| word.as_bytes().strip_prefix(b"-L").filter(|rest| !rest.is_empty()));
    let folders = values("-L").map(PathBuf::from).chain(joined.map(|folder| OsStr::from_bytes(folder).into()));
    let mut link = Link { folders: folders.filter_map(|it| it.canonicalize().ok()).collect(), ..Link::default() };
    let output = values("-o").next().ok_or_else(|| mistake("the linker needs `-o FILE`"))?;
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
    let written = File::create(output).and_then(|file| fields::write(&mut BufWriter::new(file), &link.fields));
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
