//! Reads `compile_commands.json`, and makes its commands fit for clang.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hotlink::Result;
use serde_json::Value;

use crate::errors::{mistake, refuse_utf16};
use crate::inputs::clang::Language;

pub(super) struct Entry {
    pub(super) folder: PathBuf,
    pub(super) source: PathBuf,
    /// The object file of the native build.
    pub(super) output: PathBuf,
    pub(super) flags: Vec<OsString>,
}

/// Programs that stand before the compiler.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];
/// Flags that would write files, or put another result than bitcode in its place.
const DROPPED: [&str; 8] = ["-c", "-S", "-M", "-MM", "-MD", "-MMD", "-MP", "--"];
const DROPPED_WITH_VALUE: [&str; 6] = ["-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"];
/// The same by their beginnings. Besides, clang warns of other things than GCC, and its runtimes are not linked.
const DROPPED_FAMILIES: [&str; 16] = [
    "-Wp,-M",
    "-save-temps",
    "-gsplit-dwarf",
    "-ftime-trace",
    "-flto",
    "-ffat-lto",
    "-fdiagnostics-color",
    "-fcolor-diagnostics",
    "-Werror",
    "-pedantic-errors",
    "-fsanitize=address",
    "-fsanitize=undefined",
    "-fsanitize=thread",
    "-fprofile-",
    "-ftest-coverage",
    "--coverage",
];
/// Flags whose value is the next word, whatever that looks like.
const KEPT_WITH_VALUE: [&str; 8] = ["-Xclang", "-Xpreprocessor", "-mllvm", "-include", "-D", "-U", "-I", "-x"];

/// The entries for C, C++ and assembly. Relative folders start at `home`.
pub(super) fn parse(text: &[u8], home: &Path) -> Result<Vec<Entry>> {
    refuse_utf16(text)?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let entries: Vec<Value> = serde_json::from_slice(text)
        .map_err(|error| mistake(format_args!("it is not a list of compile commands: {error}")))?;
    let parse_one = |(index, entry)| {
        let named = |cause| mistake(format_args!("entry {}: {cause}", index + 1));
        parse_entry(entry, home).map_err(named).transpose()
    };
    entries.iter().enumerate().filter_map(parse_one).collect()
}

fn parse_entry(entry: &Value, home: &Path) -> Result<Option<Entry>, &'static str> {
    let folder = home.join(entry["directory"].as_str().ok_or("it has no \"directory\"")?);
    let source = PathBuf::from(entry["file"].as_str().ok_or("it has no \"file\"")?);
    let words = match (entry["arguments"].as_array(), entry["command"].as_str()) {
        (Some(words), _) => {
            let words = words.iter().map(|word| word.as_str().map(str::to_owned));
            words.collect::<Option<_>>().ok_or("its \"arguments\" are not all strings")?
        }
        (None, Some(command)) => shlex::split(command).ok_or("a quote in its \"command\" is not closed")?,
        (None, None) => return Err("it has neither \"arguments\" nor \"command\""),
    };
    let precompiles = words.windows(2).any(|pair| pair[0] == "-x" && pair[1].ends_with("-header"));
    if precompiles || Language::of(&source).is_none() && !words.iter().any(|word| word.starts_with("-x")) {
        return Ok(None);
    }
    let output = words.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| pair[1].as_str());
    let output = entry["output"].as_str().or(output).unwrap_or_default().into();
    let flags = flags(words, &folder, &source)?;
    Ok(Some(Entry { folder, source, output, flags }))
}

fn flags(words: Vec<String>, folder: &Path, source: &Path) -> Result<Vec<OsString>, &'static str> {
    let file_name = |word: &str| word.rsplit('/').next().unwrap_or_default().to_owned();
    let mut words = words.into_iter().skip_while(|word| LAUNCHERS.contains(&&*file_name(word)));
    let compiler = file_name(&words.next().ok_or("its command is empty")?);
    let mut flags = vec!["-Wno-unknown-warning-option".to_owned(), "-Wno-ignored-optimization-argument".to_owned()];
    flags.extend(compiler.contains("++").then(|| "--driver-mode=g++".to_owned()));
    if !compiler.contains("clang") {
        // GCC accepts these with a warning.
        let lenient = ["implicit-function-declaration", "implicit-int", "int-conversion", "incompatible-pointer-types"];
        flags.extend(lenient.map(|warning| format!("-Wno-error={warning}")));
    }
    // One command may compile several sources, and each has an entry of its own.
    let is_source = |word: &str| {
        let is_another = Language::of(Path::new(word)).is_some() && folder.join(word).is_file();
        !word.starts_with('-') && (is_another || folder.join(word) == folder.join(source))
    };
    while let Some(word) = words.next() {
        if KEPT_WITH_VALUE.contains(&&*word) {
            flags.extend([word].into_iter().chain(words.next()));
        } else if DROPPED_WITH_VALUE.contains(&&*word) {
            words.next();
        } else if !is_dropped(&word) && !is_source(&word) {
            flags.push(word);
        }
    }
    // The native build may not have made its precompiled header yet, and CMake names the header itself too.
    if let Some(start) = flags.windows(4).position(|words| words[..3] == ["-Xclang", "-include-pch", "-Xclang"]) {
        flags.drain(start..start + 4);
    }
    Ok(flags.into_iter().map(OsString::from).collect())
}

fn is_dropped(word: &str) -> bool {
    DROPPED.contains(&word) || DROPPED_WITH_VALUE.iter().chain(&DROPPED_FAMILIES).any(|start| word.starts_with(start))
}

impl Entry {
    /// The program or library that it belongs to. CMake and Meson name the folder of its object after that.
    pub(super) fn target(&self) -> Option<String> {
        let folders: Vec<_> = self.output.parent()?.iter().filter_map(|folder| folder.to_str()).collect();
        let cmake =
            folders.windows(2).find_map(|pair| pair[1].strip_suffix(".dir").filter(|_| pair[0] == "CMakeFiles"));
        cmake.or_else(|| folders.last()?.strip_suffix(".p")).map(str::to_owned)
    }
}
