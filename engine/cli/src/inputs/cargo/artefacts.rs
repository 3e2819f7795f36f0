//! What Cargo says that it has built.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::workspace::{Workspace, list};
use crate::inputs::dependency_file::prerequisites;

/// All of it is about the packages that are given by a path.
#[derive(Default)]
pub(super) struct Artefacts {
    pub(super) executable: Option<PathBuf>,
    pub(super) crates: HashSet<String>,
    /// By the packages' ids.
    manifests: HashMap<String, PathBuf>,
    /// The name of each crate that was built, and a file that it gave.
    outputs: Vec<(String, PathBuf)>,
    /// The id of each package whose build script has run, and its `OUT_DIR`.
    scripts: Vec<(String, PathBuf)>,
}

impl Artefacts {
    /// A procedural macro may print lines of its own among Cargo's. For an integration test, Cargo also builds the
    /// package's programs.
    pub(super) fn parse(lines: &[u8], is_tested: bool) -> Self {
        let mut artefacts = Self::default();
        let path = |value: &Value| value.as_str().map(PathBuf::from);
        for report in lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok()) {
            let executable = path(&report["executable"]).filter(|_| !is_tested || report["profile"]["test"] == true);
            artefacts.executable = executable.or(artefacts.executable);
            let Some(id) = report["package_id"].as_str().filter(|id| id.contains("path+file:")) else { continue };
            artefacts.scripts.extend(path(&report["out_dir"]).map(|folder| (id.to_owned(), folder)));
            artefacts.manifests.extend(path(&report["manifest_path"]).map(|manifest| (id.to_owned(), manifest)));
            if let Some(name) = report["target"]["name"].as_str().map(|name| name.replace('-', "_")) {
                artefacts
                    .outputs
                    .extend(list(&report["filenames"]).first().and_then(path).map(|it| (name.clone(), it)));
                artefacts.crates.insert(name);
            }
        }
        artefacts
    }

    /// The manifests, and the sources that Cargo lists beside the executable. A build script may name a whole folder.
    /// Beside a test there is only rustc's list for that one crate.
    pub(super) fn files_read(&self, executable: &Path, workspace: &Workspace) -> BTreeSet<PathBuf> {
        let mut pending = listed_in(&executable.with_added_extension("d"), workspace);
        let of_libraries = self.outputs.iter().filter_map(|(_, output)| rules_of_library(output));
        pending.extend(of_libraries.filter(|_| workspace.is_tested).flat_map(|rules| listed_in(&rules, workspace)));
        pending.extend(self.manifests.values().cloned().chain([workspace.root.join("Cargo.toml")]));
        let targets = workspace.target_folder.parent().unwrap_or(&workspace.target_folder);
        let mut files = BTreeSet::new();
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

    /// The files and folders whose edits make Cargo build or run a build script or a macro again. What is built for the
    /// program itself is under `own_folder`.
    pub(super) fn for_host(&self, own_folder: &Path, workspace: &Workspace) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (name, output) in self.outputs.iter().filter(|(_, output)| !output.starts_with(own_folder)) {
            let siblings = output.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
            let is_rules = |file: &str| file.starts_with(&format!("{name}-")) && file.ends_with(".d");
            let rules = siblings.filter(|file| file.file_name().to_str().is_some_and(is_rules));
            paths.extend(rules.flat_map(|file| listed_in(&file.path(), workspace)));
        }
        for (id, out_dir) in &self.scripts {
            let package = self.manifests.get(id).and_then(|manifest| manifest.parent()).unwrap_or(&workspace.root);
            let printed = std::fs::read_to_string(out_dir.with_file_name("output")).unwrap_or_default();
            let orders =
                printed.lines().filter_map(|line| line.strip_prefix("cargo:")).map(|it| it.trim_start_matches(':'));
            let conditions: Vec<_> = orders.filter_map(|order| order.strip_prefix("rerun-if-")).collect();
            // One that states no condition runs after any edit of its package.
            paths.extend(conditions.is_empty().then(|| package.to_owned()));
            paths.extend(
                conditions.iter().filter_map(|it| it.strip_prefix("changed=")).map(|it| package.join(it.trim())),
            );
        }
        paths
    }
}

/// `NAME-HASH.d` beside `libNAME-HASH.rlib`.
fn rules_of_library(path: &Path) -> Option<PathBuf> {
    Some(path.with_file_name(path.file_name()?.to_str()?.strip_prefix("lib")?).with_extension("d"))
}

fn listed_in(rules: &Path, workspace: &Workspace) -> Vec<PathBuf> {
    prerequisites(&std::fs::read(rules).unwrap_or_default()).iter().map(|path| workspace.root.join(path)).collect()
}
