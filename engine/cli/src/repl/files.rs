//! `:load` and `:reload`, and finding what the files define by the names that their sources use.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hotlink::{
    Definition, Engine, ErrorKind, ModuleFile, ModuleHandle, Reloaded, Result, Signature, SymbolKind, Triple, demangle,
};

use super::words::Word;
use super::{Prompt, mistake};
use crate::arguments::Building;
use crate::inputs::{Built, Contents, Module, Project};
use crate::report;
use crate::summary::{is_written_by_hand, summary, without_parameters};

pub(super) struct Files {
    engine: &'static Engine,
    building: Building,
    inputs: Vec<Input>,
}

/// What happens if a file defines a name that is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnDuplicate {
    Refuse,
    Replace,
}

/// A file that the user has named. A project stands for many modules.
struct Input {
    /// Absolute, so that each spelling of it finds it.
    identity: PathBuf,
    project: Project,
    modules: Vec<Loaded>,
}

struct Loaded {
    name: String,
    handle: ModuleHandle,
    /// When an archive was written.
    archive_time: Option<SystemTime>,
}

/// Links are followed only up to the file's folder, since a save may replace the file itself.
fn identity(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    resolved().unwrap_or(absolute)
}

fn written(module: &Module) -> Option<SystemTime> {
    let Contents::File(path, ..) = &module.contents else { return None };
    path.metadata().ok()?.modified().ok()
}

impl Files {
    pub(super) fn new(engine: &'static Engine, building: Building) -> Self {
        Self { engine, building, inputs: Vec::new() }
    }

    fn position(&self, path: &Path) -> Option<usize> {
        let wanted = identity(path);
        self.inputs.iter().position(|input| input.identity == wanted)
    }

    fn handles(&self) -> impl Iterator<Item = &ModuleHandle> {
        self.inputs.iter().flat_map(|input| &input.modules).map(|module| &module.handle)
    }

    pub(super) fn declared_signature(&self, name: &[u8]) -> Option<Signature> {
        self.handles().find_map(|handle| handle.declared_signature(name))
    }

    /// What the files define by this linker, demangled or short name.
    fn meant_by(&self, name: &[u8]) -> Vec<Definition> {
        let (wanted, all) = (String::from_utf8_lossy(name), self.handles().flat_map(ModuleHandle::definitions));
        // Demangling is slow, and a mangled name holds a plain identifier as it is.
        let is_plain = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') && !name.is_empty();
        let may_hold =
            |own: &[u8]| own.starts_with(b"_") && (!is_plain || own.windows(name.len()).any(|it| it == name));
        let is_meant =
            |own: &[u8]| own == name || may_hold(own) && (short_name(own) == wanted || demangle(own) == wanted);
        all.filter(|definition| is_meant(&definition.symbol.name)).collect()
    }

    /// Says so if an entry seems to replace something of a file's, but does not.
    pub(super) fn point_out_namesakes(&self, entry: &ModuleHandle) {
        for name in entry.definitions().into_iter().map(|it| it.symbol.name).filter(|name| is_written_by_hand(name)) {
            for other in self.meant_by(&name).iter().filter(|it| it.symbol.local || it.symbol.name != name) {
                let (name, file) = (demangle(&name), other.module());
                let own = String::from_utf8_lossy(&other.symbol.name);
                let reason = match other.symbol.local {
                    true => "which is local to it; edit the file and `:reload`".to_owned(),
                    false => format!("whose linker name is `{own}`"),
                };
                report::error(&format_args!(
                    "`{name}` is a separate definition: {file} goes on using its own, {reason}"
                ));
            }
        }
    }

    /// Adds the files that are new, once all of them are built and read. Gives the positions of the others.
    pub(super) fn load(&mut self, paths: &[PathBuf], on_duplicate: OnDuplicate) -> Result<Vec<usize>> {
        let (mut known, mut new) = (Vec::new(), Vec::<(Input, Built, Vec<ModuleFile>)>::new());
        for path in paths {
            let identity = identity(path);
            if let Some(position) = self.position(path) {
                known.push(position);
            } else if new.iter().all(|(input, ..)| input.identity != identity) {
                let mut project = Project::new(&[path], &self.building, &Triple::host())?;
                let built = project.build_aloud()?;
                let files = built.modules.iter().map(|module| module.read(self.engine)).collect::<Result<_>>()?;
                new.push((Input { identity, project, modules: Vec::new() }, built, files));
            }
        }
        for (mut input, built, files) in new {
            built.prepare(self.engine);
            let add = |(module, file)| self.add(module, file, on_duplicate).map(|it| input.modules.push(it));
            if let Err(error) = built.modules.iter().zip(files).try_for_each(add).and_then(|()| built.link(self.engine))
            {
                input.modules.iter().rev().for_each(|module| drop(module.handle.remove()));
                return Err(error);
            }
            self.inputs.push(input);
        }
        Ok(known)
    }

    fn add(&self, module: &Module, file: ModuleFile, on_duplicate: OnDuplicate) -> Result<Loaded> {
        let archive_time = written(module).filter(|_| file.is_archive());
        let may_replace = on_duplicate == OnDuplicate::Replace && !file.is_archive();
        let handle = match self.engine.add(file) {
            Err(error) if error.kind() == ErrorKind::Duplicate && may_replace => self.add_over(module)?,
            added => added?,
        };
        Ok(Loaded { name: module.name.clone(), handle, archive_time })
    }

    /// A file's definitions replace earlier ones, as those of an entry do.
    fn add_over(&self, module: &Module) -> Result<ModuleHandle> {
        let file = module.read(self.engine)?;
        let mut variables = file.symbols()?;
        variables.retain(|it| {
            it.defined && !it.local && !it.weak && matches!(it.kind, SymbolKind::Variable | SymbolKind::ThreadLocal)
        });
        variables.retain(|it| self.engine.definition(&it.name).is_some());
        let replacement = variables.iter().fold(self.engine.replacement(), |all, variable| all.reset(&variable.name));
        // SAFETY: the user asked to run this code.
        let reloaded = unsafe { replacement.definitions(file).commit() }?;
        reloaded.modules().first().cloned().ok_or_else(|| mistake("the file was not added"))
    }

    /// Replaces the modules of these inputs, in one transaction. Archives can only be exchanged afterwards.
    fn reload(&mut self, positions: &[usize]) -> Result<Reloaded> {
        let build = |&position: &usize| Ok((position, self.inputs[position].project.build_aloud()?));
        let builds = positions.iter().map(build).collect::<Result<Vec<(usize, Built)>>>()?;
        let (mut replacement, mut added, mut archives) = (self.engine.replacement(), Vec::new(), Vec::new());
        for (position, built) in &builds {
            let loaded = &self.inputs[*position].modules;
            for module in &built.modules {
                let old = loaded.iter().find(|old| old.name == module.name);
                if old.is_some_and(|old| old.archive_time.is_some() && old.archive_time == written(module)) {
                    continue;
                }
                match (module.read(self.engine)?, old) {
                    (file, _) if file.is_archive() => archives.push((*position, module, file)),
                    (file, Some(old)) => replacement = replacement.module(&old.handle, file),
                    (file, None) => {
                        replacement = replacement.add(file);
                        added.push((*position, module.name.clone()));
                    }
                }
            }
            let gone = loaded.iter().filter(|old| !old.stays_in(built));
            replacement = gone.fold(replacement, |all, old| all.remove(&old.handle));
        }
        // SAFETY: the user asked to run this code.
        let reloaded = unsafe { replacement.commit() }?;
        builds.iter().for_each(|(position, built)| self.inputs[*position].modules.retain(|old| old.stays_in(built)));
        for ((position, name), handle) in added.into_iter().zip(reloaded.modules()) {
            self.inputs[position].modules.push(Loaded { name, handle: handle.clone(), archive_time: None });
        }
        archives.into_iter().try_for_each(|(position, module, file)| self.exchange_archive(position, module, file))?;
        builds.iter().try_for_each(|(_, built)| built.link(self.engine)).map(|()| reloaded)
    }

    fn exchange_archive(&mut self, position: usize, module: &Module, file: ModuleFile) -> Result<()> {
        let modules = &mut self.inputs[position].modules;
        if let Some(old) = modules.iter().position(|old| old.name == module.name) {
            modules[old].handle.remove()?;
            modules.remove(old);
        }
        self.add(module, file, OnDuplicate::Refuse).map(|loaded| self.inputs[position].modules.push(loaded))
    }
}

impl Loaded {
    /// An archive that is no longer needed does no harm.
    fn stays_in(&self, built: &Built) -> bool {
        self.archive_time.is_some() || built.modules.iter().any(|module| module.name == self.name)
    }
}

fn paths(words: &[Word]) -> Vec<PathBuf> {
    let path = |word: &Word| match (word.bytes.strip_prefix(b"~/").filter(|_| !word.is_quoted), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(OsStr::from_bytes(rest)),
        _ => OsStr::from_bytes(&word.bytes).into(),
    };
    words.iter().map(path).collect()
}

impl Prompt {
    pub(super) fn load(&mut self, words: &[Word]) -> Result<()> {
        if words.is_empty() {
            return Err(mistake("`:load` needs a file"));
        }
        let known = self.files.load(&paths(words), OnDuplicate::Replace);
        self.note_code_ran();
        Some(known?).filter(|known| !known.is_empty()).map_or(Ok(()), |known| self.reload_inputs(known))
    }

    pub(super) fn reload(&mut self, words: &[Word]) -> Result<()> {
        match (words, self.files.inputs.len()) {
            ([], 0) => Err(mistake("no file has been loaded; `:load FILE` adds one")),
            ([], count) => self.reload_inputs((0..count).collect()),
            _ => self.load(words),
        }
    }

    fn reload_inputs(&mut self, mut positions: Vec<usize>) -> Result<()> {
        positions.sort_unstable();
        positions.dedup();
        let reloaded = self.files.reload(&positions);
        self.note_code_ran();
        let reloaded = reloaded?;
        self.remark(std::fmt::from_fn(|f| f.write_str(&summary(&reloaded).text)));
        Ok(())
    }

    /// What a module defines by this linker name, or else a file by this local, demangled or short one.
    pub(super) fn definition(&self, name: &[u8]) -> Result<Option<Definition>> {
        if let Some(definition) = self.engine.definition(name) {
            return Ok(Some(definition));
        }
        let (wanted, mut found) = (String::from_utf8_lossy(name), self.files.meant_by(name));
        if found.len() > 1 {
            let describe = |it: &Definition| format!("`{}` in {}", demangle(&it.symbol.name), it.module());
            let choices = report::some_of(found.iter().map(describe).collect());
            return Err(mistake(format_args!("`{wanted}` could be {choices}; write the whole name, in quotes")));
        }
        // Asking loads the member of an archive that has it.
        let from_archive = || self.engine.contains(name).map(|_| self.engine.definition(name));
        found.pop().map_or_else(from_archive, |definition| Ok(Some(definition)))
    }
}

/// A C++ or Rust name as a call in its source spells it.
pub(super) fn short_name(name: &[u8]) -> String {
    without_parameters(&demangle(name)).replace("(anonymous namespace)::", "")
}

pub(super) fn is_named_in_source(definition: &Definition) -> bool {
    !definition.symbol.local || is_written_by_hand(&definition.symbol.name)
}
