//! The part of a [`Plan`] that is particular to native code.

use std::any::Any;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use hotlink_codegen::{Artefact, Reference as InArtefact};
use hotlink_runtime::{self as runtime, NativeCode, Part, Purpose, Target};
use rustc_hash::FxHashMap;

use super::NativeSource;
use super::references::{Image, Reference, Referent};
use crate::placement::placed::PlacedFunction;
use crate::placement::plan::{Plan, Use};
use crate::symbols::resolve::{Resolved, undefined_in};
use crate::tables::{Definition, Origin, Place, SymbolId, Tables};
use crate::threads::claims::Task;
use crate::{Cause, Error, Forward, ItemKind, Linker, Result, Source, Tier};

/// What [`Linker::locate`] gives for the functions of each placed section, by the section's address.
pub(crate) type NativeFunctions = FxHashMap<usize, Box<[PlacedFunction]>>;

/// A section that is about to be placed.
pub(crate) struct PlannedSection {
    source: Arc<NativeSource>,
    definition: Definition,
    image: Image,
    /// What each item that it refers to means, and whether that is for its address.
    uses: FxHashMap<(u32, bool), Use>,
    /// Where instructions are known to start.
    starts: Vec<u32>,
    /// Its code, once nothing in that is left to find out.
    finished: Option<NativeCode>,
}

impl Reference {
    fn is_call(&self) -> bool {
        matches!(self.purpose, Purpose::Call | Purpose::CallThroughCell)
    }
}

impl Plan<'_> {
    /// Notes all that `definition` refers to, if it is a section of a native object.
    pub(crate) fn section(&mut self, definition: Definition) -> Result<Option<Box<PlannedSection>>> {
        let source: Arc<dyn Any + Send + Sync> = self.linker.source_of(definition.unit)?;
        let Ok(source) = source.downcast::<NativeSource>() else { return Ok(None) };
        let image = self.linker.pipeline.step("read section", || source.image(definition.index));
        let Some(image) = image.map_err(|error| error.in_file(&source.label))? else { return Ok(None) };
        let mut uses = FxHashMap::default();
        for reference in &image.references {
            let Referent::Item(item, _) = reference.referent else { continue };
            let Entry::Vacant(vacant) = uses.entry((item, !reference.is_call())) else { continue };
            let used = vacant.insert(self.use_item(definition, item)?);
            if reference.is_call() {
                continue;
            }
            // Nothing says whether it is a function, for which a stub could stand in.
            if !used.weak && self.linker.lock().symbol(used.target.symbol)?.origin == Origin::Undefined {
                let user = source.name_at(image.section, reference.relocation.offset as usize);
                return Err(undefined_in(user, "uses", &source.name(item)).in_file(&source.label));
            }
            self.take_address(definition, used)?;
        }
        let labels = source.labels(image.section).iter().map(|label| label.1 as u32);
        let mut starts: Vec<_> = labels.chain(image.functions.iter().map(|(code, _)| code.start as u32)).collect();
        starts.sort_unstable();
        Ok(Some(Box::new(PlannedSection { source, definition, image, uses, starts, finished: None })))
    }

    /// Notes that `user` needs the address of what it uses. That of native code is its own rather than a stub's, since
    /// its object can compute that without a relocation.
    pub(crate) fn take_address(&mut self, user: Definition, used: &mut Use) -> Result<()> {
        if !used.is_native || used.code.is_some() {
            return Ok(());
        }
        let tables = self.linker.lock();
        // If it has another meaning by now, the plan will not be committed.
        let definition = tables.symbol(used.target.symbol)?.definition();
        let Some(function) = definition.filter(|&it| tables.item(it).kind == ItemKind::Native) else { return Ok(()) };
        let source = Arc::clone(tables.source(function));
        drop(tables);
        if let Forward::Item(section, offset) = source.forward(function.index, &self.linker.pipeline)? {
            let symbol = self.use_item(function, section)?.target.symbol;
            let mut tables = self.linker.lock();
            tables.unit(user.unit).and(tables.symbol(symbol))?;
            tables.tie(user, symbol);
            used.code = Some(Resolved { symbol, offset: offset.wrapping_add(used.target.offset) });
        }
        Ok(())
    }

    /// The same for each of an artefact's symbols that it does not merely call.
    pub(crate) fn take_addresses(&mut self, user: Definition, of: &Artefact, uses: &mut [Option<Use>]) -> Result<()> {
        of.relocations.iter().try_for_each(|relocation| {
            let InArtefact::Address(index) = relocation.target else { return Ok(()) };
            uses.get_mut(index as usize).and_then(Option::as_mut).map_or(Ok(()), |used| self.take_address(user, used))
        })
    }
}

impl PlannedSection {
    pub(crate) fn is_code(&self) -> bool {
        self.image.code.is_some()
    }

    /// Gives code its room. That depends on which data is far away, so all data must have its own.
    pub(crate) fn allocate_code(&mut self, linker: &Linker, tables: &mut Tables, symbol: SymbolId) -> Result<()> {
        let Some(bytes) = &self.image.code else { return Ok(()) };
        let (relocations, unknown) = self.relocations(linker, tables)?;
        let align = self.source.object.sections[self.image.section as usize].align.bytes() as usize;
        let code = linker.runtime.adapt(bytes, &relocations, &self.starts).map_err(|error| self.explain(error))?;
        let room = linker.runtime.new_code(&code, unknown, align, &self.parts(|_| 0))?;
        tables.symbols[symbol].place = Place::Data(Box::new(room));
        self.finished = (unknown == 0).then_some(code);
        Ok(())
    }

    /// Relocates it into its room, once all that it refers to has some.
    pub(crate) fn write(&mut self, linker: &Linker, tables: &mut Tables, symbol: SymbolId) -> Result<()> {
        let (runtime, contents) = (&linker.runtime, self.source.object.contents(self.image.section));
        let relocations = if self.finished.is_some() { Vec::new() } else { self.relocations(linker, tables)?.0 };
        // SAFETY: the room is new, and nothing can run that knows its address.
        let written = unsafe {
            match (&tables.symbols[symbol].place, &self.image.code) {
                (Place::Data(room), Some(bytes)) => {
                    let code =
                        self.finished.take().map_or_else(|| runtime.adapt(bytes, &relocations, &self.starts), Ok);
                    let functions = tables.native_functions.entry(room.address()).insert_entry(self.functions());
                    let token =
                        |index| std::ptr::from_ref::<PlacedFunction>(&functions.get()[index]).expose_provenance();
                    code.and_then(|code| runtime.write_code(**room, &code, &self.parts(token)))
                }
                (Place::Data(room), None) => runtime.write_data(**room, 0, contents, &relocations),
                (Place::ThreadLocal(variable), _) => runtime.set_thread_local_image(**variable, contents, &relocations),
                _ => Ok(()),
            }
        };
        linker.pipeline.counters.native_sections_placed.add(1);
        written.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: runtime::Error) -> Error {
        self.source.explain(&self.image, error)
    }

    fn parts(&self, token: impl Fn(usize) -> usize) -> Vec<Part> {
        let functions = self.image.functions.iter().cloned().enumerate();
        functions.map(|(index, (range, eh_frame))| Part { range, eh_frame, token: token(index) as u64 }).collect()
    }

    fn functions(&self) -> Box<[PlacedFunction]> {
        let names = self.image.functions.iter().map(|(code, _)| self.source.name_at(self.image.section, code.start));
        names.map(|name| PlacedFunction::new(name, self.definition, Tier::Fast, Cause::FirstCall)).collect()
    }

    /// Also gives how many are of code that has no room yet. Those get a stand-in.
    fn relocations(&self, linker: &Linker, tables: &mut Tables) -> Result<(Vec<runtime::Relocation>, usize)> {
        let (mut relocations, mut unknown) = (Vec::with_capacity(self.image.references.len()), 0);
        for reference in &self.image.references {
            let target = match reference.referent {
                Referent::OffsetTable => Some(Target::Own),
                Referent::TlsGetAddr => Some(Target::Address(runtime::tls_get_addr())),
                Referent::ThreadPointer => Some(Target::ThreadLocal(linker.runtime.thread_pointer()?)),
                Referent::Item(item, offset) => {
                    linker.native_target(tables, self.uses[&(item, !reference.is_call())], offset, reference.purpose)?
                }
            };
            unknown += usize::from(target.is_none());
            let hotlink_read::native::Relocation { offset, kind, addend, .. } = reference.relocation;
            relocations.push(runtime::Relocation { offset, kind, target: target.unwrap_or(Target::Own), addend });
        }
        Ok((relocations, unknown))
    }
}

impl Linker {
    /// `None` if it is code that has no room yet.
    fn native_target(&self, tables: &mut Tables, used: Use, offset: i64, purpose: Purpose) -> Result<Option<Target>> {
        let Resolved { symbol, offset: first } = used.code.unwrap_or(used.target);
        let target = Resolved { symbol, offset: first.wrapping_add(offset) };
        let is_data = tables.symbols[symbol].definition().is_some_and(|it| tables.item(it).kind.is_data());
        Ok(Some(match purpose {
            _ if is_data && !tables.symbols[symbol].place.is_data() => return Ok(None),
            Purpose::ThreadLocal => Target::ThreadLocal(self.thread_local_for(tables, Use { target, ..used })?),
            Purpose::Call if !is_data => Target::Address(self.stub_of(tables, target)?.address()),
            Purpose::CallThroughCell if !is_data => Target::Slot(self.stub_of(tables, target)?.slot()),
            _ => Target::Address(self.address_of(tables, Use { target, code: None, ..used })?),
        }))
    }

    /// Places the section of a native function, and points the slot of `symbol` at the function.
    pub(crate) fn place_native(&self, symbol: SymbolId, function: Definition, source: &dyn Source) -> Result<()> {
        let Forward::Item(section, offset) = source.forward(function.index, &self.pipeline)? else {
            return Err(crate::source::wrong_kind("native function"));
        };
        let code = self.address_of_item(function.unit, section)?.wrapping_add_signed(offset as isize);
        let mut tables = self.lock();
        if !tables.is_outdated(Task::Compile(symbol)) {
            self.set_place(&mut tables, symbol, code, Place::Foreign(code))?;
        }
        Ok(())
    }
}

impl Tables {
    /// Whether a definition is a native object's variable, and if so whether its section is in memory.
    pub(crate) fn native_variable(&self, definition: Definition) -> Option<bool> {
        let source = NativeSource::of(&**self.source(definition))?;
        let section = source.section_of(definition.index).filter(|_| self.item(definition).kind == ItemKind::Alias)?;
        let symbol = self.units[definition.unit].binding(source.section_item(section));
        Some(symbol.is_some_and(|symbol| self.symbols[symbol].place.is_data()))
    }
}
