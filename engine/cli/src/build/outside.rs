//! The libraries that the output links with.
//!
//! An archive may hold bitcode, so it is an input like any other. A shared library may call the program, or be overridden
//! by it as `malloc` is, so every name that one has is kept.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hotlink::Result;
use hotlink::lto::Lto;
use object::read::elf::{FileHeader, Sym};
use object::{LittleEndian, ReadCache, elf};

use super::driver::Driver;
use crate::arguments::Libraries;
use crate::errors::mistake;
use crate::inputs::Built;
use crate::libraries::{BUILT_IN, find_in};
use crate::toolchain::operand;

/// What every program may need beyond the driver's own choice: libc, and libgcc with libgcc_s.
const RUNTIME: [&str; 3] = ["stdc++", "atomic", "m"];

#[derive(Default)]
pub(super) struct Outside {
    /// What the driver gets for the libraries that were asked for, and for the names that are wrapped.
    chosen: Vec<OsString>,
    /// The names that those and libc define.
    defined: HashSet<Vec<u8>>,
    /// Each of [`RUNTIME`], with the names that it defines if it was found.
    runtime: Vec<(&'static str, Option<HashSet<Vec<u8>>>)>,
}

impl Outside {
    pub(super) fn find(driver: &Driver<'_>, asked: &Libraries, built: &Built, lto: &mut Lto) -> Result<Self> {
        let (system, mut outside, mut symbols) = (driver.library_folders()?, Self::default(), Vec::new());
        outside
            .chosen
            .extend(built.wrapped.iter().flat_map(|name| ["-Xlinker".into(), format!("--wrap={name}").into()]));
        let lists = [(asked, true), (&built.libraries, true)].into_iter();
        for (list, is_required) in lists.chain(built.likely_libraries.iter().map(|list| (list, false))) {
            let folders = [&list.folders[..], &system].concat();
            let flag = |flag: &str, value: &OsStr| OsString::from_iter([OsStr::new(flag), value]);
            // In `-L=x` the sign would stand for the system's root.
            outside
                .chosen
                .extend(list.folders.iter().map(|it| flag("-L", operand(&Path::new(".").join(it)).as_os_str())));
            for name in &list.names {
                let is_built_in = BUILT_IN.iter().any(|it| name == *it);
                match find_in(if is_built_in { &list.folders } else { &folders }, name) {
                    Some(path) if is_archive(&path) => lto.add(lto.read_file(path)?)?,
                    None if name.is_empty() => return Err(mistake("`-l` needs a name")),
                    None if !is_required && !is_built_in => {}
                    path => {
                        symbols.extend(path.iter().flat_map(|path| symbols_of(path, &folders)));
                        outside.chosen.push(flag("-l", name));
                    }
                }
            }
        }
        symbols.extend(find_in(&system, "c".as_ref()).iter().flat_map(|path| symbols_of(path, &system)));
        outside.defined = note(symbols, lto)?;
        for name in RUNTIME {
            let path = find_in(&system, name.as_ref()).filter(|path| !is_archive(path));
            outside.runtime.push((name, path.map(|path| note(symbols_of(&path, &system), lto)).transpose()?));
        }
        Ok(outside)
    }

    pub(super) fn defines(&self, name: &[u8]) -> bool {
        self.defined.contains(name)
    }

    /// The driver's arguments for all the libraries that objects with these undefined names need.
    pub(super) fn arguments(&self, undefined: &[Vec<u8>]) -> Vec<OsString> {
        let missing: Vec<_> = undefined.iter().filter(|name| !self.defines(name)).collect();
        let is_needed = |(library, names): &&(&str, Option<HashSet<_>>)| match names {
            Some(names) => missing.iter().any(|&name| names.contains(name)),
            // The linker may still find it, or else says what to install.
            None => missing.iter().any(|name| looks_like(library, name)),
        };
        let mut needed: Vec<_> = self.runtime.iter().filter(is_needed).map(|(library, _)| *library).collect();
        if needed.contains(&"stdc++") && !needed.contains(&"m") {
            needed.push("m");
        }
        self.chosen.iter().cloned().chain(needed.into_iter().map(|library| format!("-l{library}").into())).collect()
    }
}

fn looks_like(library: &str, name: &[u8]) -> bool {
    match library {
        "stdc++" => name.starts_with(b"_Z") || name.starts_with(b"__gxx_"),
        "atomic" => name.starts_with(b"__atomic_"),
        _ => true,
    }
}

/// Tells the link of a library's symbols, and gives those that the library defines.
fn note(symbols: Vec<Symbol>, lto: &mut Lto) -> Result<HashSet<Vec<u8>>> {
    for symbol in &symbols {
        if symbol.is_defined || symbol.is_weak {
            lto.keep(&symbol.name);
        } else {
            lto.require(&symbol.name)?;
        }
    }
    Ok(symbols.into_iter().filter(|symbol| symbol.is_defined).map(|symbol| symbol.name).collect())
}

fn is_archive(path: &Path) -> bool {
    let mut magic = [0; 8];
    let read = File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut magic));
    read.is_ok() && [object::archive::MAGIC, object::archive::THIN_MAGIC].contains(&magic)
}

struct Symbol {
    name: Vec<u8>,
    is_defined: bool,
    is_weak: bool,
}

/// The symbols of a shared library, or of those that a linker script names. The linker reports one that cannot be read.
fn symbols_of(path: &Path, folders: &[PathBuf]) -> Vec<Symbol> {
    dynamic_symbols(path).unwrap_or_else(|| {
        let script = std::fs::read_to_string(path).unwrap_or_default();
        let words = script.split(|letter: char| letter.is_whitespace() || "(),\"".contains(letter));
        let locate = |word: &str| match word.strip_prefix("-l") {
            Some(name) => find_in(folders, name.as_ref()),
            None => word.contains(".so").then(|| find_in(folders, OsStr::from_bytes(format!(":{word}").as_bytes())))?,
        };
        words.filter_map(locate).filter_map(|path| dynamic_symbols(&path)).flatten().collect()
    })
}

/// Reads no more of the file than the table.
fn dynamic_symbols(path: &Path) -> Option<Vec<Symbol>> {
    let file = &ReadCache::new(File::open(path).ok()?);
    let sections = elf::FileHeader64::<LittleEndian>::parse(file).ok()?.sections(LittleEndian, file).ok()?;
    let table = sections.symbols(LittleEndian, file, elf::SHT_DYNSYM).ok()?;
    let names =
        object::read::elf::SectionHeader::data(sections.section(table.string_section()).ok()?, LittleEndian, file)
            .ok()?;
    let describe = |symbol: &elf::Sym64<LittleEndian>| {
        let name = names.get(symbol.st_name(LittleEndian) as usize..)?.split(|&byte| byte == 0).next()?.to_vec();
        Some(Symbol { name, is_defined: !symbol.is_undefined(LittleEndian), is_weak: symbol.is_weak() })
    };
    Some(table.iter().filter(|symbol| !symbol.is_local()).filter_map(describe).collect())
}
