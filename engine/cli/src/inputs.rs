//! Turns the files on a command line into modules. What has to be built is known by its name; the engine tells the
//! other kinds by their content.

mod clang;
mod parallel;
mod stamps;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hotlink::{Error, ErrorKind, Library, ModuleFile, Result, Triple};

use self::clang::{Language, Unit};
use self::stamps::Survey;
use crate::arguments::{Building, Libraries};
use crate::{report, toolchain};

/// Something that the engine can read.
#[derive(Clone)]
pub(crate) struct Module {
    /// It stays the same from one build to the next.
    pub(crate) name: String,
    pub(crate) contents: Contents,
}

#[derive(Clone)]
pub(crate) enum Contents {
    File(PathBuf),
    Bytes(Arc<Vec<u8>>),
}

impl Module {
    fn new(name: String, bytes: Vec<u8>) -> Self {
        Self { name, contents: Contents::Bytes(Arc::new(bytes)) }
    }

    fn at(path: &Path) -> Self {
        Self { name: path.to_string_lossy().into_owned(), contents: Contents::File(path.to_owned()) }
    }

    pub(crate) fn read(&self, library: &Library) -> Result<ModuleFile> {
        match &self.contents {
            Contents::File(path) => library.read_file(path),
            Contents::Bytes(bytes) => library.read_bytes(&self.name, bytes.as_slice()),
        }
    }
}

/// All that some inputs stand for.
#[derive(Default)]
pub(crate) struct Built {
    pub(crate) modules: Vec<Module>,
    /// The shared libraries that a project's own build asks for.
    pub(crate) libraries: Libraries,
}

impl Built {
    pub(crate) fn add_to(&self, library: &Library) -> Result<()> {
        self.modules.iter().try_for_each(|module| library.add(module.read(library)?).map(drop))?;
        self.libraries.link(library)
    }
}

impl Building {
    /// Builds any files that `run` takes, and prints what the compilers say.
    pub(crate) fn build(&self, paths: &[impl AsRef<Path>], target: &Triple) -> Result<Built> {
        Project::new(paths, self, target).build_aloud()
    }
}

struct Settings {
    target: Triple,
    cflags: Vec<OsString>,
    jobs: Option<NonZeroUsize>,
    shows_progress: bool,
}

enum Input {
    Ready(PathBuf),
    Source(Unit),
}

/// The inputs of a command. Building it again compiles only what has changed.
pub(crate) struct Project {
    inputs: Vec<Input>,
    settings: Settings,
}

impl Project {
    pub(crate) fn new(paths: &[impl AsRef<Path>], options: &Building, target: &Triple) -> Self {
        let cflags = options.cflags.iter().flat_map(|words| &words.0).map(OsString::from).collect();
        let settings = Settings { target: target.clone(), cflags, jobs: options.jobs, shows_progress: true };
        let input = |path: &Path| match Language::of(path) {
            Some(_) => {
                Input::Source(Unit::new(path.to_string_lossy().into(), path, Path::new(""), Vec::new(), &settings))
            }
            None => Input::Ready(path.to_owned()),
        };
        Self { inputs: paths.iter().map(|path| input(path.as_ref())).collect(), settings }
    }

    pub(crate) fn build_aloud(&mut self) -> Result<Built> {
        let mut messages = String::new();
        let built = self.build(&mut messages);
        report::write(&messages);
        built
    }

    /// What the compilers print is added to `messages`.
    pub(crate) fn build(&mut self, messages: &mut String) -> Result<Built> {
        self.compile_sources(messages)?;
        let mut built = Built::default();
        for input in &mut self.inputs {
            match input {
                Input::Ready(path) => built.modules.push(Module::at(path)),
                Input::Source(unit) => built.modules.push(unit.module()?),
            }
        }
        Ok(built)
    }

    fn compile_sources(&mut self, messages: &mut String) -> Result<()> {
        let mut survey = Survey::default();
        let sources =
            self.inputs.iter_mut().filter_map(|it| if let Input::Source(unit) = it { Some(unit) } else { None });
        let mut stale: Vec<_> = sources.filter(|unit| !unit.is_current(&mut survey)).collect();
        let Some(first) = stale.first() else { return Ok(()) };
        let clang = toolchain::find_clang().map_err(|error| error.in_file(&first.name))?;
        parallel::each(stale.iter_mut().map(|unit| &mut **unit).collect(), &self.settings, |unit| unit.compile(&clang));
        messages.extend(stale.iter().map(|unit| unit.messages.as_str()));
        Ok(())
    }
}

fn io_error(error: std::io::Error, path: impl AsRef<Path>) -> Error {
    Error::new(ErrorKind::Io, error).in_file(&path.as_ref().to_string_lossy())
}
