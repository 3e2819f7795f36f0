//! Reads a program's link command, which CMake or Meson has written near its objects.

use std::path::{Path, PathBuf};

use super::Member;
use crate::arguments::Libraries;

/// It is empty if there is none.
#[derive(Default)]
pub(super) struct LinkLine {
    words: Vec<String>,
    /// Where the command runs, and the top of the build.
    folder: PathBuf,
    home: PathBuf,
}

impl LinkLine {
    /// `member` is one of the program's own.
    pub(super) fn of(member: &Member, home: &Path) -> Self {
        let words = from_make(member).or_else(|| from_ninja(member, home)).and_then(|line| shlex::split(&line));
        Self { words: words.unwrap_or_default(), folder: member.unit.folder.clone(), home: home.to_owned() }
    }

    /// Those from outside the project.
    pub(super) fn libraries(&self) -> Vec<Libraries> {
        let searched = self.words.iter().filter_map(|word| Some(self.folder.join(word.strip_prefix("-L")?)));
        let searched: Vec<PathBuf> = searched.collect();
        let library = |word: &String| match word.strip_prefix("-l") {
            Some(name) => Some(Libraries { names: vec![name.into()], folders: searched.clone() }),
            None => outside_file(Path::new(word), &self.home),
        };
        self.words.iter().filter_map(library).collect()
    }

    /// The names that it gives to `--wrap`, which takes one dash or two, and its value after `=` or as the next word.
    pub(super) fn wrapped(&self) -> impl Iterator<Item = String> {
        let mut words = self
            .words
            .iter()
            .filter(|word| *word != "-Xlinker")
            .flat_map(|word| word.strip_prefix("-Wl,").unwrap_or(word).split([',', '=']));
        std::iter::from_fn(move || {
            words.find(|word| ["--wrap", "-wrap"].contains(word))?;
            words.next().map(str::to_owned)
        })
    }
}

/// The project's own libraries are relative or inside the build, and come from their sources.
fn outside_file(path: &Path, home: &Path) -> Option<Libraries> {
    let name = path.file_name()?.to_str()?;
    let is_library = name.ends_with(".a") || name.ends_with(".so") || name.contains(".so.");
    let libraries = Libraries { names: vec![format!(":{name}").into()], folders: vec![path.parent()?.to_owned()] };
    (is_library && path.is_absolute() && !path.starts_with(home)).then_some(libraries)
}

fn from_make(member: &Member) -> Option<String> {
    let path = format!("CMakeFiles/{}.dir/link.txt", member.target.as_ref()?);
    std::fs::read_to_string(member.unit.folder.join(path)).ok()
}

/// The variables of the statement that takes the member's object as an input.
fn from_ninja(member: &Member, home: &Path) -> Option<String> {
    let text = std::fs::read_to_string(home.join("build.ninja")).ok()?;
    let object = member.output.strip_prefix(home).unwrap_or(&member.output).to_str()?.replace(' ', "$ ");
    let links = |line: &&str| {
        let inputs = line.strip_prefix("build ").and_then(|line| line.split_once(": "));
        inputs.is_some_and(|(_, inputs)| inputs.contains("_LINKER") && inputs.contains(&format!(" {object}")))
    };
    let variables = text.lines().skip_while(|line| !links(line)).skip(1).take_while(|line| line.starts_with(' '));
    let variables = variables.filter_map(|line| line.trim_start().split_once(" = "));
    let values =
        variables.filter(|(name, _)| ["LINK_ARGS", "LINK_FLAGS", "LINK_LIBRARIES", "LINK_PATH"].contains(name));
    Some(Vec::from_iter(values.map(|(_, value)| value.replace("$ ", " "))).join(" "))
}
