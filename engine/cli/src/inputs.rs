//! Turns the files on a command line into modules. What has to be built is known by its name; the engine tells the
//! other kinds by their content.

mod built;
mod cargo;
mod clang;
mod database;
mod dependency_file;
mod missing_headers;
mod parallel;
mod ready;
mod stamps;

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use hotlink::{Result, Triple};

pub(crate) use self::built::{Built, Contents, Module};
use self::cargo::Package;
pub(crate) use self::cargo::stand_ins::stand_in;
use self::clang::{Language, Unit};
use self::database::Database;
use self::ready::Ready;
pub(crate) use self::stamps::Moment;
use self::stamps::{Stamp, Survey};
use crate::arguments::{Building, Choice};
use crate::errors::mistake;
use crate::{report, toolchain};

struct Settings {
    target: Triple,
    cflags: Vec<OsString>,
    jobs: Option<NonZeroUsize>,
    choice: Choice,
    shows_progress: bool,
    /// Whether it will be built again.
    is_followed: bool,
    needs_main: bool,
    clang: OnceLock<Result<PathBuf>>,
}

impl Settings {
    fn clang(&self) -> Result<PathBuf> {
        self.clang.get_or_init(toolchain::find_clang).clone()
    }
}

enum Input {
    Ready(Ready),
    Source(Unit),
    Database(Database),
    Package(Package),
}

impl Input {
    fn new(path: &Path, settings: &Settings) -> Self {
        if path.ends_with("Cargo.toml") {
            Self::Package(Package::new(path))
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            Self::Database(Database::new(path))
        } else if Language::of(path).is_some() {
            Self::Source(Unit::new(path.to_string_lossy().into(), path, Path::new(""), Vec::new(), settings))
        } else {
            Self::Ready(Ready::new(path))
        }
    }

    fn stamps(&self) -> Box<dyn Iterator<Item = &Stamp> + '_> {
        match self {
            Self::Ready(file) => Box::new(file.stamp.iter()),
            Self::Source(unit) => Box::new(unit.stamps.iter()),
            Self::Database(database) => Box::new(database.stamps()),
            Self::Package(package) => Box::new(package.stamps.iter()),
        }
    }
}

/// The inputs of a command. Building it again compiles only what has changed.
pub(crate) struct Project {
    inputs: Vec<Input>,
    settings: Settings,
}

impl Project {
    pub(crate) fn new(paths: &[impl AsRef<Path>], options: &Building, target: &Triple) -> Result<Self> {
        let settings = Settings {
            target: target.clone(),
            cflags: options.cflags.iter().flat_map(|words| &words.0).map(OsString::from).collect(),
            jobs: options.jobs,
            choice: options.choice.clone(),
            shows_progress: true,
            is_followed: false,
            needs_main: true,
            clang: OnceLock::new(),
        };
        let inputs = paths.iter().map(|path| Input::new(path.as_ref(), &settings)).collect();
        let project = Self { inputs, settings };
        project.require_use_of_options().map(|()| project)
    }

    /// An option that chooses something must not be passed over in silence.
    fn require_use_of_options(&self) -> Result<()> {
        let has_package = self.inputs.iter().any(|input| matches!(input, Input::Package(_)));
        let has_database = self.inputs.iter().any(|input| matches!(input, Input::Database(_)));
        let choice = &self.settings.choice;
        let cause = match choice.cargo.arguments().first() {
            _ if self.inputs.is_empty() => return Ok(()),
            Some(option) if !has_package => format!("`{option}` needs a Cargo.toml"),
            _ if !choice.with.is_empty() && !has_database => "`--with` needs a compile_commands.json".to_owned(),
            _ if choice.bin.is_some() && !has_package && !has_database => {
                "`--bin` needs a Cargo.toml or a compile_commands.json".to_owned()
            }
            _ => return Ok(()),
        };
        Err(mistake(cause))
    }

    /// Makes it remember each file that a build reads, also those that need no compiler.
    pub(crate) fn followed(mut self) -> Self {
        self.settings.is_followed = true;
        self
    }

    /// Lets a compile_commands.json stand for a library.
    pub(crate) fn without_main(mut self) -> Self {
        self.settings.needs_main = false;
        self
    }

    /// Builds with a progress bar, and prints what the compilers say.
    pub(crate) fn build_aloud(&mut self) -> Result<Built> {
        let mut messages = String::new();
        let built = self.build(&mut messages);
        self.settings.shows_progress = false;
        report::write(&messages);
        built
    }

    /// What the compilers print is added to `messages`.
    pub(crate) fn build(&mut self, messages: &mut String) -> Result<Built> {
        let mut built = Built { wrapped: self.settings.choice.wrap.clone(), ..Built::default() };
        let mut outcome = self.compile_sources(messages);
        // Those after one that fails are built too, so that all stamps are of this build.
        for input in &mut self.inputs {
            outcome = outcome.and(match input {
                Input::Ready(file) => file.module(&self.settings).map(|module| built.modules.push(module)),
                Input::Source(unit) => unit.module().map(|module| built.modules.push(module)),
                Input::Database(database) => database.build(&self.settings, &mut built, messages),
                Input::Package(package) => package.build(&self.settings, &mut built, messages),
            });
        }
        outcome.map(|()| built)
    }

    fn compile_sources(&mut self, messages: &mut String) -> Result<()> {
        let mut survey = Survey::default();
        let sources =
            self.inputs.iter_mut().filter_map(|it| if let Input::Source(unit) = it { Some(unit) } else { None });
        let mut stale: Vec<_> = sources.filter(|unit| !unit.is_current(&mut survey)).collect();
        let Some(first) = stale.first() else { return Ok(()) };
        let clang = self.settings.clang().map_err(|error| error.in_file(&first.name))?;
        parallel::each(stale.iter_mut().map(|unit| &mut **unit).collect(), &self.settings, |unit| unit.compile(&clang));
        messages.extend(stale.iter().map(|unit| unit.messages.as_str()));
        Ok(())
    }

    /// Makes the next build a whole one. Tells whether the last one was not, and so may lack something.
    pub(crate) fn distrust_shortcuts(&mut self) -> bool {
        let packages =
            self.inputs.iter_mut().filter_map(|it| if let Input::Package(it) = it { Some(it) } else { None });
        packages.fold(false, |any, package| package.distrust_shortcuts() | any)
    }

    /// The files that the last build read.
    pub(crate) fn files(&self) -> HashSet<&Path> {
        self.inputs.iter().flat_map(Input::stamps).map(|stamp| stamp.path.as_path()).collect()
    }

    /// Those of them that may no longer be as it saw them, as messages name them, and whether that is certain.
    pub(crate) fn changed_files(&self) -> BTreeMap<String, bool> {
        let (stamps, mut survey) = (self.inputs.iter().flat_map(Input::stamps), Survey::default());
        let stale = stamps.filter(|stamp| !survey.is_current(stamp));
        stale.map(|stamp| (shown(&stamp.path), stamp.has_surely_changed())).collect()
    }
}

/// A path as short as the current folder allows.
fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let direct = climbs.then(|| path.canonicalize().ok()).flatten();
    let path = direct.as_deref().unwrap_or(path);
    path.strip_prefix(here).or(path.strip_prefix(".")).unwrap_or(path).to_string_lossy().into_owned()
}
