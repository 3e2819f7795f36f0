//! A Cargo package. Cargo builds it as it always does, in a folder of Hotlink's, while the command
//! [stands in](stand_ins) for rustc and the linker. That needs only stable flags, and leaves the user's `RUSTFLAGS` alone.

mod product;
pub(crate) mod stand_ins;
mod workspace;

use std::collections::{BTreeSet, HashSet};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hotlink::{Error, ErrorKind, Result};
use serde_json::Value;

use self::product::Products;
use self::workspace::Workspace;
use super::stamps::{Moment, Stamp, prerequisites};
use super::{Built, Settings, io_error};
use crate::toolchain;

pub(super) struct Package {
    manifest: PathBuf,
    workspace: Option<Workspace>,
    products: Products,
    pub(super) stamps: Vec<Stamp>,
}

/// What Cargo says that it has built.
#[derive(Default)]
struct Artefacts {
    executable: Option<PathBuf>,
    /// The crates and manifests of the packages that are given by a path.
    local_crates: HashSet<String>,
    local_manifests: BTreeSet<PathBuf>,
    /// The files in which rustc lists the sources of those crates.
    local_rules: Vec<PathBuf>,
}

impl Package {
    pub(super) fn new(manifest: &Path) -> Self {
        Self { manifest: manifest.to_owned(), workspace: None, products: Products::default(), stamps: Vec::new() }
    }

    pub(super) fn build(&mut self, settings: &Settings, built: &mut Built, messages: &mut String) -> Result<()> {
        let name = self.manifest.to_string_lossy().into_owned();
        let workspace = self.workspace.take().map_or_else(|| self.find_workspace(settings, messages), Ok);
        let workspace = workspace.map_err(|error| error.in_file(&name))?;
        let start = Moment::now();
        let outcome = self.compile(&workspace, settings, messages);
        let read = match &outcome {
            Ok((executable, artefacts)) => files_read(executable, artefacts, &workspace),
            Err(_) => self.stamps.drain(..).map(|stamp| stamp.path).collect(),
        };
        self.stamps = read.into_iter().map(|path| Stamp::since(start, path)).collect();
        self.workspace = Some(workspace);
        let (executable, artefacts) = outcome.map_err(|error| error.in_file(&name))?;
        self.products.read(&executable, &artefacts.local_crates, built)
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
        cargo.arg(format!("--target={}-unknown-linux-gnu", settings.target.architecture));
        cargo.arg("--message-format=json-render-diagnostics").arg("--target-dir").arg(folder);
        cargo.env("RUSTC_WRAPPER", folder.join(stand_ins::WRAPPER)).env("CARGO_INCREMENTAL", "1");
        cargo.env("CARGO_BUILD_BUILD_DIR", folder);
        if settings.shows_progress && std::io::stderr().is_terminal() {
            cargo.stderr(Stdio::inherit());
        } else {
            cargo.arg("--quiet");
        }
        let mut artefacts = Artefacts::parse(&run(&mut cargo, "build", messages)?, workspace.is_tested);
        let no_program = || Error::new(ErrorKind::Invalid, "Cargo built no program; that example is a library");
        Ok((artefacts.executable.take().ok_or_else(no_program)?, artefacts))
    }
}

fn run(cargo: &mut Command, verb: &str, messages: &mut String) -> Result<Vec<u8>> {
    let output = toolchain::run(cargo)?;
    messages.push_str(&String::from_utf8_lossy(&output.stderr));
    let failed = || Error::new(ErrorKind::Invalid, format_args!("Cargo could not {verb} it; fix the errors above"));
    output.status.success().then_some(output.stdout).ok_or_else(failed)
}

impl Artefacts {
    /// A procedural macro may print lines of its own among Cargo's. For an integration test, Cargo also builds the
    /// package's programs.
    fn parse(lines: &[u8], is_tested: bool) -> Self {
        let mut artefacts = Self::default();
        let reports = lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        for report in reports.filter(|report| report["reason"] == "compiler-artifact") {
            let executable = report["executable"].as_str().filter(|_| !is_tested || report["profile"]["test"] == true);
            artefacts.executable = executable.map(PathBuf::from).or(artefacts.executable);
            if report["package_id"].as_str().is_some_and(|id| id.contains("path+file:")) {
                artefacts.local_crates.extend(report["target"]["name"].as_str().map(|name| name.replace('-', "_")));
                artefacts.local_manifests.extend(report["manifest_path"].as_str().map(PathBuf::from));
                artefacts.local_rules.extend(report["filenames"][0].as_str().and_then(rules_of_library));
            }
        }
        artefacts
    }
}

/// `NAME-HASH.d` beside `libNAME-HASH.rlib`.
fn rules_of_library(path: &str) -> Option<PathBuf> {
    let path = Path::new(path);
    Some(path.with_file_name(path.file_name()?.to_str()?.strip_prefix("lib")?).with_extension("d"))
}

/// The manifests, and the sources that Cargo lists beside the executable. A build script may name a whole folder.
/// Beside a test there is only rustc's list for that one crate.
fn files_read(executable: &Path, artefacts: &Artefacts, workspace: &Workspace) -> BTreeSet<PathBuf> {
    let of_libraries = artefacts.local_rules.iter().filter(|_| workspace.is_tested).cloned();
    let rules = of_libraries.chain([executable.with_added_extension("d")]).filter_map(|path| std::fs::read(path).ok());
    let sources = rules.flat_map(|rules| prerequisites(&rules));
    let mut pending: Vec<_> = sources.map(|path| workspace.root.join(path)).collect();
    pending.extend(artefacts.local_manifests.iter().cloned().chain([workspace.root.join("Cargo.toml")]));
    let (targets, mut files) = (workspace.target_folder.parent().unwrap_or(&workspace.target_folder), BTreeSet::new());
    while let Some(path) = pending.pop() {
        if path.starts_with(targets) {
            continue;
        }
        match path.read_dir() {
            Ok(_) if path.is_symlink() || path.ends_with(".git") => {}
            Ok(entries) => pending.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) => drop(files.insert(path)),
        }
    }
    files
}
