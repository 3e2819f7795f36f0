//! What `cargo metadata` says: where to build, and which program is meant.

use std::path::PathBuf;

use hotlink::{Error, ErrorKind, Result};
use serde_json::Value;

use crate::arguments::{CargoChoice, Choice};

pub(super) struct Workspace {
    pub(super) root: PathBuf,
    /// Hotlink's own part of the target folder. Its flags differ from the user's, and neither should undo the other's work.
    pub(super) target_folder: PathBuf,
    /// What makes `cargo build` build the program.
    pub(super) arguments: Vec<String>,
}

impl Workspace {
    pub(super) fn new(metadata: &[u8], choice: &Choice) -> Result<Self> {
        let metadata: Value = serde_json::from_slice(metadata).unwrap_or_default();
        let unreadable = || Error::new(ErrorKind::Invalid, "`cargo metadata` printed something unexpected");
        let path = |key: &str| metadata[key].as_str().map(PathBuf::from).ok_or_else(unreadable);
        let (root, target_folder) = (path("workspace_root")?, path("target_directory")?.join("hotlink"));
        let bin = match (&choice.bin, &choice.cargo.example) {
            (None, None) => Some(default_program(&metadata, &choice.cargo)?),
            (bin, _) => bin.clone(),
        };
        let arguments = bin.iter().map(|name| format!("--bin={name}")).chain(choice.cargo.arguments()).collect();
        Ok(Self { root, target_folder, arguments })
    }
}

impl CargoChoice {
    pub(crate) fn arguments(&self) -> Vec<String> {
        let named = [("example", &self.example), ("package", &self.package), ("profile", &self.profile)];
        let named = named.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
        let switches = [
            ("--release", self.release),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
        ];
        let switches = switches.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.to_owned());
        named.chain(switches).chain(self.features.iter().map(|features| format!("--features={features}"))).collect()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The one that `cargo run` would start.
fn default_program(metadata: &Value, choice: &CargoChoice) -> Result<String> {
    let is_meant = |package: &&Value| match &choice.package {
        Some(name) => package["name"] == **name,
        None => list(&metadata["workspace_default_members"]).contains(&package["id"]),
    };
    let packages: Vec<_> = list(&metadata["packages"]).iter().filter(is_meant).collect();
    let of_kind = |kind: &str| -> Vec<_> {
        let targets = packages.iter().flat_map(|package| list(&package["targets"]));
        targets.filter(|target| target["kind"][0] == kind).filter_map(|target| target["name"].as_str()).collect()
    };
    let defaults: Vec<_> = packages.iter().filter_map(|package| package["default_run"].as_str()).collect();
    let cause = match (&defaults[..], &of_kind("bin")[..], &of_kind("example")[..], &choice.package) {
        ([only], ..) | (_, [only], ..) => return Ok((*only).to_owned()),
        (.., Some(name)) if packages.is_empty() => format!("its workspace has no package `{name}`"),
        (_, [], [], _) => "it has no program to run; `-p` names another package of the workspace".to_owned(),
        (_, [], examples, _) => {
            format!("it has no program; choose an example with `--example`: {}", examples.join(", "))
        }
        (_, all, ..) => format!("it has several programs; choose one with `--bin`: {}", all.join(", ")),
    };
    Err(Error::new(ErrorKind::Invalid, cause))
}
