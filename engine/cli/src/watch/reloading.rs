//! Applies an edit to the engine, as one transaction.

use std::collections::HashMap;

use hotlink::{Engine, ErrorKind, ModuleHandle, Reloaded, Result, demangle};

use super::messages::{Edit, Reply};
use crate::inputs::{Built, Contents};
use crate::report;

/// The program's modules, by name.
pub(super) struct Loaded {
    engine: &'static Engine,
    handles: HashMap<String, ModuleHandle>,
}

impl Loaded {
    pub(super) fn new(engine: &'static Engine, built: Built) -> Result<Self> {
        let mut handles = HashMap::new();
        for module in &built.modules {
            handles.insert(module.name.clone(), engine.add(module.read(engine)?)?);
        }
        built.link(engine).map(|()| Self { engine, handles })
    }

    pub(super) fn reload(&mut self, edit: Edit) -> Reply {
        let mut archives = Vec::new();
        match self.apply(edit, &mut archives) {
            Ok(reloaded) => Reply::Done(summary(&reloaded)),
            Err(error) => {
                archives.iter().for_each(|archive| drop(archive.remove()));
                match error.kind() {
                    ErrorKind::Incompatible | ErrorKind::InUse => Reply::Refused(error.to_string()),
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
        let reloaded = unsafe { replacement.commit() }?;
        edit.removed.iter().for_each(|name| drop(self.handles.remove(name)));
        self.handles.extend(added.into_iter().zip(reloaded.modules().iter().cloned()));
        Ok(reloaded)
    }
}

fn summary(reloaded: &Reloaded) -> String {
    let groups = [("changed", reloaded.changed()), ("added", reloaded.added()), ("removed", reloaded.removed())];
    let describe = |(verb, names): (&str, Vec<Vec<u8>>)| {
        let mut names: Vec<_> =
            names.iter().filter(|name| is_written_by_hand(name)).map(|name| demangle(name)).collect();
        // Instances of the standard library's templates come and go with every edit.
        names.sort_by_key(|name| {
            name.contains('<') || ["std::", "core::", "alloc::"].iter().any(|it| name.starts_with(it))
        });
        let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
        (!names.is_empty()).then(|| format!("{verb} {}", report::some_of(names)))
    };
    let parts: Vec<_> = groups.into_iter().filter_map(describe).collect();
    if parts.is_empty() { "nothing that runs has changed".to_owned() } else { parts.join("; ") }
}

/// Compilers make up names for string literals and the like.
fn is_written_by_hand(name: &[u8]) -> bool {
    let made_up = [".", "__const.", "__func__.", "__PRETTY_FUNCTION__.", "anon.", "vtable."];
    let is_rust_constant = name.strip_prefix(b"alloc_").is_some_and(|hash| hash.len() == 32);
    !name.is_empty() && !is_rust_constant && !made_up.iter().any(|start| name.starts_with(start.as_bytes()))
}
