//! Applies an edit to the engine, as one transaction.

use std::collections::HashMap;

use hotlink::{Engine, Error, ErrorKind, ModuleHandle, Reloaded, Result};

use super::messages::{Edit, Reply};
use crate::inputs::{Built, Contents};
use crate::summary::{Summary, refusal, summary};

/// The program's modules, by name.
pub(super) struct Loaded {
    engine: &'static Engine,
    handles: HashMap<String, ModuleHandle>,
}

impl Loaded {
    pub(super) fn new(engine: &'static Engine, built: Built) -> Result<Self> {
        built.prepare(engine);
        let mut handles = HashMap::new();
        for module in &built.modules {
            handles.insert(module.name.clone(), engine.add(module.read(engine)?)?);
        }
        built.link(engine).map(|()| Self { engine, handles })
    }

    pub(super) fn reload(&mut self, edit: Edit) -> Reply {
        let mut archives = Vec::new();
        match self.apply(edit, &mut archives) {
            Ok(reloaded) => match summary(&reloaded) {
                Summary { text, is_partial: true } => Reply::PartlyDone(text),
                Summary { text, .. } => Reply::Done(text),
            },
            Err(error) => {
                archives.iter().for_each(|archive| drop(archive.remove()));
                match error.kind() {
                    ErrorKind::Incompatible => Reply::Refused(refusal(&error, "")),
                    _ => Reply::Failed(error.to_string()),
                }
            }
        }
    }

    /// New archives go in first, and are listed in `archives`. They do nothing until new code asks for a member.
    fn apply(&mut self, edit: Edit, archives: &mut Vec<ModuleHandle>) -> Result<Reloaded> {
        let (mut replacement, mut added) = (self.engine.replacement().require_definitions(), Vec::new());
        for module in edit.modules {
            let file = module.read(self.engine)?;
            match (self.handles.get(&module.name), module.contents) {
                (Some(handle), _) => replacement = replacement.module(handle, file),
                (None, Contents::File(..)) => archives.push(self.engine.add(file)?),
                (None, Contents::Bytes(_)) => {
                    replacement = replacement.add(file);
                    added.push(module.name);
                }
            }
        }
        let removed = edit.removed.iter().filter_map(|name| self.handles.get(name));
        let replacement = removed.fold(replacement, |replacement, handle| replacement.remove(handle));
        // SAFETY: the user asked to run this code.
        let reloaded = unsafe { replacement.commit() }.map_err(|error| match error.kind() {
            // What could be read but cannot be replaced, such as a native object, can be started with.
            ErrorKind::Unsupported | ErrorKind::InUse => Error::new(ErrorKind::Incompatible, error),
            _ => error,
        })?;
        edit.removed.iter().for_each(|name| drop(self.handles.remove(name)));
        self.handles.extend(added.into_iter().zip(reloaded.modules().iter().cloned()));
        Ok(reloaded)
    }
}
