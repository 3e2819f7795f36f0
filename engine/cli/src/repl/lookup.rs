//! Finds what the loaded files define by the names that their sources use.

use hotlink::{Definition, ModuleHandle, Result, demangle};

use super::Prompt;
use super::files::Files;
use crate::errors::mistake;
use crate::names::{is_written_by_hand, short_name};
use crate::report;

impl Files {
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
}

impl Prompt {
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
