//! What `cargo metadata` says: where to build, and which program is meant.

use std::path::PathBuf;

use hotlink::Result;
use serde_json::Value;

use crate::arguments::{CargoChoice, Choice};
use crate::errors::mistake;

/// The one option that Cargo does not have.
const UNIT_TESTS: &str = "--unit-tests";
const LIBRARY_KINDS: [&str; 5] = ["lib", "rlib", "dylib", "cdylib", "staticlib"];

pub(super) struct Workspace {
    pub(super) root: PathBuf,
    /// Hotlink's own part of the target folder. Its flags differ from the user's, and neither should undo the other's work.
    pub(super) target_folder: PathBuf,
    /// Whether the program is a test harness, which `cargo test` builds in place of `cargo build`.
    pub(super) is_tested: bool,
    /// What makes either of them build the program.
    pub(super) arguments: Vec<String>,
}

impl Workspace {
    pub(super) fn new(metadata: &[u8], choice: &Choice) -> Result<Self> {
        let metadata: Value = serde_json::from_slice(metadata).unwrap_or_default();
        let unreadable = || mistake("`cargo metadata` printed something unexpected");
        let path = |key: &str| metadata[key].as_str().map(PathBuf::from).ok_or_else(unreadable);
        let (root, target_folder) = (path("workspace_root")?, path("target_directory")?.join("hotlink"));
        let target = match (&choice.bin, choice.cargo.example.as_ref().or(choice.cargo.test.as_ref())) {
            (Some(name), _) => Some(format!("--bin={name}")),
            (None, Some(_)) => None,
            (None, None) => Some(default_target(&metadata, &choice.cargo)?),
        };
        let is_tested = choice.cargo.unit_tests || choice.cargo.test.is_some();
        let passed_on = choice.cargo.arguments().into_iter().filter(|word| word != UNIT_TESTS);
        let arguments = target.into_iter().chain(passed_on).chain(is_tested.then(|| "--no-run".to_owned())).collect();
        Ok(Self { root, target_folder, is_tested, arguments })
    }
}

impl CargoChoice {
    pub(crate) fn arguments(&self) -> Vec<String> {
        let named =
            [("example", &self.example), ("test", &self.test), ("package", &self.package), ("profile", &self.profile)];
        let named = named.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
        let switches = [
            (UNIT_TESTS, self.unit_tests),
            ("--release", self.release),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
        ];
        let switches = switches.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.to_owned());
        named.chain(switches).chain(self.features.iter().map(|features| format!("--features={features}"))).collect()
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The option that names the program that `cargo run` would start. For unit tests a library comes first.
fn default_target(metadata: &Value, choice: &CargoChoice) -> Result<String> {
    let is_meant = |package: &&Value| match &choice.package {
        Some(name) => package["name"] == **name,
        None => list(&metadata["workspace_default_members"]).contains(&package["id"]),
    };
    let packages: Vec<_> = list(&metadata["packages"]).iter().filter(is_meant).collect();
    let of_kind = |kind: &str| -> Vec<_> {
        let targets = packages.iter().flat_map(|package| list(&package["targets"]));
        targets.filter(|target| target["kind"][0] == kind).filter_map(|target| target["name"].as_str()).collect()
    };
    if choice.unit_tests && LIBRARY_KINDS.iter().any(|kind| !of_kind(kind).is_empty()) {
        let names: Vec<_> = packages.iter().filter_map(|package| package["name"].as_str()).collect();
        let cause = format!("it has several packages; choose one with `-p`: {}", names.join(", "));
        return if names.len() == 1 { Ok("--lib".to_owned()) } else { Err(mistake(cause)) };
    }
    let defaults: Vec<_> = packages.iter().filter_map(|package| package["default_run"].as_str()).collect();
    let cause = match (&defaults[..], &of_kind("bin")[..], &of_kind("example")[..], &choice.package) {
        ([only], ..) | (_, [only], ..) => return Ok(format!("--bin={only}")),
        (.., Some(name)) if packages.is_empty() => format!("its workspace has no package `{name}`"),
        (_, [], [], _) => "it has no program to run; `-p` names another package of the workspace".to_owned(),
        (_, [], examples, _) => {
            format!("it has no program; choose an example with `--example`: {}", examples.join(", "))
        }
        (_, all, ..) => format!("it has several programs; choose one with `--bin`: {}", all.join(", ")),
    };
    Err(mistake(cause))
}
