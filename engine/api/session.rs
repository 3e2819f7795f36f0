//! LLVM text that is entered a definition at a time, as in a REPL.

use std::sync::Arc;

use hotlink_ir::{GlobalKind, print};
use hotlink_link::{ItemKind, LlvmSource, Source};
use hotlink_read::text::{self, Prelude};

use crate::{Error, Library, ModuleHandle, Result, Signature};

/// A series of entries that reads as one module. Each can use the functions, variables, declarations, types, attribute
/// groups and metadata of earlier ones, and whatever else its library can find, without declaring them.
///
/// ```
/// # fn main() -> hotlink::Result<()> {
/// let engine = hotlink::Engine::new();
/// let mut session = engine.session("prompt");
/// session.enter(b"@base = private constant i32 -40")?;
/// session.enter(b"define i32 @f() { %base = load i32, ptr @base  %r = call i32 @abs(i32 %base)  ret i32 %r }")?;
/// // SAFETY: the function only loads a constant and calls `abs`.
/// assert_eq!(unsafe { engine.call("f", &[])? }, hotlink::Value::I32(40));
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Session {
    library: Library,
    name: String,
    prelude: Prelude,
}

impl Library {
    /// Starts a session that adds to this library. Messages call its entries `name`.
    pub fn session(&self, name: &str) -> Session {
        Session { library: self.clone(), name: name.to_owned(), prelude: Prelude::default() }
    }
}

impl Session {
    /// Verifies one or more whole definitions and adds them, as a module if they define any symbol. `private` and
    /// `internal` ones become external. An entry that fails changes nothing.
    pub fn enter(&mut self, entry: &[u8]) -> Result<Option<ModuleHandle>> {
        let completed = self.prelude.complete(entry, |name| self.declaration(name));
        let (source, pipeline) = (self.parse(&completed.text)?, self.library.linker.pipeline());
        let mut defines_any = false;
        for (id, global) in source.module().globals.iter().filter(|(_, global)| global.defined) {
            let verified = match global.kind {
                GlobalKind::Function => pipeline.read(source.module(), id).map(drop),
                _ => pipeline.read_initializer(source.module(), id).map(drop),
            };
            verified.map_err(|error| (&source as &dyn Source).blame(id.as_u32(), error))?;
            defines_any = true;
        }
        let unit = defines_any.then(|| self.library.linker.add(self.library.id, Arc::new(source))).transpose()?;
        self.prelude.accept(completed);
        Ok(unit.map(|unit| self.library.handle(unit)))
    }

    /// The signature that an entry has declared for a function that no entry defines, such as one of the process.
    pub fn declared_signature(&self, name: &[u8]) -> Option<Signature> {
        let source = self.parse(&self.prelude.complete(self.prelude.declaration(name)?, |_| None).text).ok()?;
        let signature = source.signature(source.module().find(name)?.as_u32(), self.library.linker.pipeline());
        signature.ok()?.as_ref().map(Signature::of_ir)
    }

    fn parse(&self, module: &[u8]) -> Result<LlvmSource> {
        let pipeline = self.library.linker.pipeline();
        let module = pipeline.step("read index", || text::parse(module, &pipeline.types));
        let source = LlvmSource::new(&self.name, module.map_err(|error| Error::from(error).in_file(&self.name))?);
        source.require_target(pipeline).map(|()| source)
    }

    /// Declares `name`, if it means anything.
    fn declaration(&self, name: &[u8]) -> Option<String> {
        let (linker, pipeline) = (&self.library.linker, self.library.linker.pipeline());
        if name.starts_with(b"llvm.") || !self.library.contains(name).ok()? {
            return None;
        }
        let definition = linker.definition_of(self.library.id, name);
        Some(match definition.as_ref().map(|(source, index)| source.item(*index).kind) {
            Some(ItemKind::Variable) => print::variable_declaration(name, false),
            Some(ItemKind::ThreadLocal) => print::variable_declaration(name, true),
            _ => {
                let signature = definition.and_then(|(source, index)| source.signature(index, pipeline).ok()?);
                print::function_declaration(name, signature.as_ref(), &pipeline.types)
            }
        })
    }
}
