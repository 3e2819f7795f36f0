//! A Cargo package. Cargo builds it as it always does, in a folder of Hotlink's, while the command
//! [stands in](stand_ins) for rustc and the linker. That needs only stable flags, and leaves the user's `RUSTFLAGS` alone.

mod artefacts;
mod interface;
mod invocation;
mod linker;
mod product;
mod repeat;
mod shortcut;
pub(crate) mod stand_ins;
mod user_wrapper;
mod workspace;

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hotlink::{Error, ErrorKind, Result};

use self::artefacts::Artefacts;
use self::product::Products;
use self::shortcut::Shortcuts;
use self::workspace::Workspace;
use super::stamps::{Moment, Stamp, Survey};
use super::{Built, Settings};
use crate::errors::{io_error, mistake};
use crate::toolchain;

pub(super) struct Package {
    manifest: PathBuf,
    workspace: Option<Workspace>,
    products: Products,
    shortcuts: Option<Shortcuts>,
    pub(super) stamps: Vec<Stamp>,
}

impl Package {
    pub(super) fn new(manifest: &Path) -> Self {
        let (manifest, products) = (manifest.to_owned(), Products::default());
        Self { manifest, workspace: None, products, shortcuts: None, stamps: Vec::new() }
    }

    pub(super) fn build(&mut self, settings: &Settings, built: &mut Built, messages: &mut String) -> Result<()> {
        if self.take_shortcut().is_some() {
            return self.products.read_again(built);
        }
        let name = self.manifest.to_string_lossy().into_owned();
        let workspace = self.workspace.take().map_or_else(|| self.find_workspace(settings, messages), Ok);
        let workspace = workspace.map_err(|error| error.in_file(&name))?;
        let (start, mut read) = (Moment::now(), BTreeSet::from_iter(self.stamps.drain(..).map(|stamp| stamp.path)));
        let outcome = self.compile(&workspace, settings, messages).map_err(|error| error.in_file(&name));
        self.shortcuts = None;
        let outcome = outcome.and_then(|(executable, mut artefacts)| {
            read = artefacts.files_read(&executable, &workspace);
            let outputs = self.products.read(&executable, std::mem::take(&mut artefacts.crates), built)?;
            // They read the sources, so they are made before the stamps that vouch for those.
            let own_folder = workspace.target_folder.join(triple(settings));
            let shortcuts = || Shortcuts::new(&outputs, artefacts.for_host(&own_folder, &workspace));
            self.shortcuts = settings.is_followed.then(shortcuts).flatten();
            Ok(())
        });
        self.stamps = read.into_iter().map(|path| Stamp::since(start, path)).collect();
        self.workspace = Some(workspace);
        if !self.stamps.iter().all(Stamp::is_certain) {
            self.shortcuts = None;
        }
        outcome
    }

    fn take_shortcut(&mut self) -> Option<()> {
        let (shortcuts, start, mut survey) = (self.shortcuts.as_mut()?, Moment::now(), Survey::default());
        let changed = self.stamps.iter().filter(|stamp| !survey.is_current(stamp));
        let read = shortcuts.take(changed.map(|stamp| stamp.path.clone()).collect())?;
        let targets = self.workspace.as_ref().map(|workspace| &workspace.target_folder)?;
        let read = read.into_iter().filter(|path| !path.starts_with(targets));
        let all: BTreeSet<_> = self.stamps.drain(..).map(|stamp| stamp.path).chain(read).collect();
        self.stamps = all.into_iter().map(|path| Stamp::since(start, path)).collect();
        Some(())
    }

    /// Leaves the next build to Cargo if the last ones have left out some crates, and tells whether they have.
    pub(super) fn distrust_shortcuts(&mut self) -> bool {
        self.shortcuts.take_if(|shortcuts| shortcuts.has_left_out_crates).is_some()
    }

    /// It runs beside the manifest, where the project's configuration and its choice of toolchain are found.
    fn cargo(&self, verb: &str) -> Result<Command> {
        let manifest = self.manifest.canonicalize().map_err(|error| io_error(error, &self.manifest))?;
        let missing =
            || Error::new(ErrorKind::Io, "there is no `cargo` on PATH; install Rust, for example with rustup");
        let mut command = Command::new(toolchain::find("cargo").ok_or_else(missing)?);
        command.current_dir(manifest.parent().unwrap_or(&manifest)).args([verb, "--manifest-path"]).arg(&manifest);
        command.args(std::io::stderr().is_terminal().then_some("--color=always"));
        Ok(command)
    }

    fn find_workspace(&self, settings: &Settings, messages: &mut String) -> Result<Workspace> {
        let mut cargo = self.cargo("metadata")?;
        let metadata = run(cargo.args(["--quiet", "--no-deps", "--format-version=1"]), "read", messages)?;
        Workspace::new(&metadata, &settings.choice)
    }

    fn compile(
        &self,
        workspace: &Workspace,
        settings: &Settings,
        messages: &mut String,
    ) -> Result<(PathBuf, Artefacts)> {
        let folder = &workspace.target_folder;
        stand_ins::install(folder).map_err(|error| io_error(error, folder))?;
        let mut cargo = self.cargo(if workspace.is_tested { "test" } else { "build" })?;
        cargo.args(&workspace.arguments).args(settings.jobs.map(|jobs| format!("--jobs={jobs}")));
        cargo.arg(format!("--target={}", triple(settings)));
        cargo.arg("--message-format=json-render-diagnostics").arg("--target-dir").arg(folder);
        cargo.env("RUSTC_WRAPPER", folder.join(stand_ins::WRAPPER)).env("CARGO_INCREMENTAL", "1");
        cargo.env("CARGO_BUILD_BUILD_DIR", folder);
        let wrapper = cargo.get_current_dir().and_then(user_wrapper::find);
        cargo.env(stand_ins::NEXT_WRAPPER, wrapper.unwrap_or_default());
        invocation::note_environment(&mut cargo);
        if settings.shows_progress && std::io::stderr().is_terminal() {
            cargo.stderr(Stdio::inherit());
        } else {
            cargo.arg("--quiet");
        }
        let mut artefacts = Artefacts::parse(&run(&mut cargo, "build", messages)?, workspace.is_tested);
        let no_program = || mistake("Cargo built no program; that example is a library");
        Ok((artefacts.executable.take().ok_or_else(no_program)?, artefacts))
    }
}

fn run(cargo: &mut Command, verb: &str, messages: &mut String) -> Result<Vec<u8>> {
    let output = toolchain::run(cargo)?;
    messages.push_str(&String::from_utf8_lossy(&output.stderr));
    let failed = || mistake(format_args!("Cargo could not {verb} it; fix the errors above"));
    output.status.success().then_some(output.stdout).ok_or_else(failed)
}

fn triple(settings: &Settings) -> String {
    format!("{}-unknown-linux-gnu", settings.target.architecture)
}
