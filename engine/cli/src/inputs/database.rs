//! A project that CMake, Meson or Make has described in `compile_commands.json`.

mod entries;
mod link_line;
mod selection;
mod store;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use hotlink::{Engine, Options, Result, SymbolInfo};

use self::entries::Entry;
use self::selection::Selection;
use self::store::Store;
use super::clang::Unit;
use super::stamps::{Stamp, Survey};
use super::{Built, Settings, parallel, shown};
use crate::errors::io_error;

pub(super) struct Database {
    path: PathBuf,
    /// The folder that holds it.
    home: PathBuf,
    stamp: Option<Stamp>,
    is_loaded: bool,
    members: Vec<Member>,
    /// The program that the first build chose, and the members that builds have linked since.
    program: Option<String>,
    linked: HashSet<String>,
}

struct Member {
    unit: Unit,
    /// The whole path of the source.
    path: PathBuf,
    output: PathBuf,
    target: Option<String>,
    /// Those that are not local.
    symbols: Vec<SymbolInfo>,
}

impl Member {
    fn has_failed(&self) -> bool {
        matches!(self.unit.outcome, Some(Err(_)))
    }
}

impl Database {
    pub(super) fn new(path: &Path) -> Self {
        let home = std::path::absolute(path).ok().and_then(|path| path.parent()?.canonicalize().ok());
        let (path, home) = (path.to_owned(), home.unwrap_or_default());
        Self { path, home, stamp: None, is_loaded: false, members: Vec::new(), program: None, linked: HashSet::new() }
    }

    pub(super) fn stamps(&self) -> impl Iterator<Item = &Stamp> {
        self.stamp.iter().chain(self.members.iter().filter(|_| self.is_loaded).flat_map(|member| &member.unit.stamps))
    }

    pub(super) fn build(&mut self, settings: &Settings, built: &mut Built, messages: &mut String) -> Result<()> {
        let name = self.path.to_string_lossy().into_owned();
        self.load(settings).map_err(|error| error.in_file(&name))?;
        // It only reads indexes, and knows what the process defines.
        let engine = Engine::with_options(Options::new().target(&settings.target)?);
        let compiled = self.compile(settings, &engine).map_err(|error| error.in_file(&name))?;
        let mut choice = settings.choice.clone();
        choice.bin = choice.bin.or(self.program.clone());
        let selection = selection::select(&self.members, &choice, settings.needs_main, &self.linked, &self.home);
        self.require_compiled(selection.as_ref().ok().filter(|_| choice.bin.is_some()), &engine, messages)?;
        let selection = selection.map_err(|error| error.in_file(&name))?;
        for &index in &selection.members {
            let unit = &self.members[index].unit;
            messages.extend(compiled.contains(&index).then_some(unit.messages.as_str()));
            built.modules.push(unit.module()?);
            self.linked.insert(unit.name.clone());
        }
        if self.program.is_none() {
            built.likely_libraries.extend(selection.link_line.libraries());
            built.wrapped.extend(selection.link_line.wrapped());
        }
        self.program = selection.program;
        Ok(())
    }

    fn load(&mut self, settings: &Settings) -> Result<()> {
        if self.is_loaded && self.stamp.as_ref().is_some_and(|stamp| Survey::default().is_current(stamp)) {
            return Ok(());
        }
        (self.stamp, self.is_loaded) = (Some(Stamp::before_reading(self.path.clone())), false);
        let text = std::fs::read(&self.path).map_err(|error| io_error(error, &self.path))?;
        let entries = entries::parse(&text, &self.home)?;
        let mut uses = HashMap::new();
        self.members = entries.into_iter().map(|entry| member(entry, &mut uses, settings)).collect();
        self.is_loaded = true;
        Ok(())
    }

    /// Brings every member up to date, and tells which had to be compiled.
    fn compile(&mut self, settings: &Settings, engine: &Engine) -> Result<HashSet<usize>> {
        let clang = settings.clang()?;
        let (store, mut survey) = (Store::open(&self.home, &clang), Survey::default());
        let (mut stale, mut compiled) = (Vec::new(), HashSet::new());
        for (index, member) in self.members.iter_mut().enumerate() {
            if member.unit.outcome.is_none() {
                store.restore(&mut member.unit);
            }
            if !member.unit.is_current(&mut survey) {
                compiled.insert(index);
                member.symbols.clear();
                stale.push(&mut member.unit);
            }
        }
        parallel::each(stale, settings, |unit| {
            unit.compile(&clang);
            store.keep(unit);
        });
        for member in self.members.iter_mut().filter(|member| member.symbols.is_empty() && !member.has_failed()) {
            match member.unit.module()?.read(engine).and_then(|file| file.symbols()) {
                Ok(symbols) => member.symbols = symbols.into_iter().filter(|symbol| !symbol.local).collect(),
                Err(error) => member.unit.outcome = Some(Err(error)),
            }
        }
        Ok(compiled)
    }

    /// A source that does not compile stops the build, unless the program was asked for by name and is whole without it.
    fn require_compiled(&self, selection: Option<&Selection>, engine: &Engine, messages: &mut String) -> Result<()> {
        let mut failed: Vec<_> = (0..self.members.len()).filter(|&index| self.members[index].has_failed()).collect();
        if let Some(selection) = selection.filter(|_| !failed.is_empty()) {
            let is_whole = selection.unresolved.iter().all(|name| engine.contains(name).unwrap_or(false));
            if failed.iter().any(|index| selection.members.contains(index)) || is_whole {
                failed.retain(|index| selection.members.contains(index));
            }
        }
        messages.extend(failed.iter().map(|&index| self.members[index].unit.messages.as_str()));
        failed.first().map_or(Ok(()), |&index| self.members[index].unit.module().map(drop))
    }
}

/// `uses` counts the entries of each source so far, because each needs a name of its own.
fn member(entry: Entry, uses: &mut HashMap<PathBuf, u64>, settings: &Settings) -> Member {
    let (target, path) = (entry.target(), entry.folder.join(&entry.source));
    let path = path.canonicalize().unwrap_or(path);
    let repeat = *uses.entry(path.clone()).and_modify(|count| *count += 1).or_default();
    let name = if repeat == 0 { shown(&path) } else { format!("{} ({})", shown(&path), repeat + 1) };
    let mut unit = Unit::new(name, &entry.source, &entry.folder, entry.flags, settings);
    unit.repeat = repeat;
    Member { unit, path, output: entry.output, target, symbols: Vec::new() }
}
