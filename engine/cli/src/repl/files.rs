//! `:load` and `:reload`.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hotlink::{Engine, ErrorKind, ModuleFile, ModuleHandle, Reloaded, Result, Signature, SymbolKind, Triple};

use super::Prompt;
use super::words::Word;
use crate::arguments::Building;
use crate::errors::mistake;
use crate::inputs::{Built, Contents, Module, Project};
use crate::summary::summary;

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

    pub(super) fn handles(&self) -> impl Iterator<Item = &ModuleHandle> {
        self.inputs.iter().flat_map(|input| &input.modules).map(|module| &module.handle)
    }

    pub(super) fn declared_signature(&self, name: &[u8]) -> Option<Signature> {
        self.handles().find_map(|handle| handle.declared_signature(name))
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
            let by_name: HashMap<_, _> = loaded.iter().map(|old| (&old.name, old)).collect();
            for module in &built.modules {
                let old = by_name.get(&module.name);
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
            let stays = stays_in(built);
            let gone = loaded.iter().filter(|old| !stays(old));
            replacement = gone.fold(replacement, |all, old| all.remove(&old.handle));
        }
        // SAFETY: the user asked to run this code.
        let reloaded = unsafe { replacement.commit() }?;
        builds.iter().for_each(|(position, built)| self.inputs[*position].modules.retain(stays_in(built)));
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

/// Tells which modules stay loaded after a new build. An archive that is no longer needed does no harm.
fn stays_in(built: &Built) -> impl Fn(&Loaded) -> bool {
    let names: HashSet<_> = built.modules.iter().map(|module| &module.name).collect();
    move |old| old.archive_time.is_some() || names.contains(&old.name)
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
}
