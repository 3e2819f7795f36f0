//! What becomes of the memory of variables and constants.
//!
//! A variable keeps its value. A constant gets its new contents at its old address, so that objects keep their vtables.
//! What no longer fits there moves, and all code and constants that have its address follow it.

use hotlink_ir::{GlobalId, Needs};
use hotlink_runtime::Data;
use rustc_hash::FxHashSet;

use super::change::{Change, Pair, Storage, Verdict};
use super::{Renewal, incompatible};
use crate::error::contain;
use crate::tables::{Definition, Place, SymbolId, Tables};
use crate::{Error, ErrorKind, ItemKind, Linker, Result, Variable, demangle};

/// What a migration finds in a field whose initial value is an address. That is not known until the commit.
const PENDING_ADDRESS: u8 = 0xA5;

/// Running threads see a pointer change at once.
const WORD: usize = size_of::<usize>();

impl Change {
    /// Finds the variables that the host has named, by their linker names or their demangled ones.
    pub(super) fn assign_renewals(&mut self, renewals: &[(Box<[u8]>, Renewal<'_>)]) -> Result<()> {
        for (position, (name, renewal)) in renewals.iter().enumerate() {
            let is_it = |at: Definition| {
                let own = self.comparison.name(at);
                self.item(at).kind.is_data()
                    && (*own == **name || own.starts_with(b"_") && demangle(&own).as_bytes() == &**name)
            };
            let named: Vec<_> = (0..self.pairs.len()).filter(|&it| is_it(self.pairs[it].new)).collect();
            if named.is_empty() && !self.fresh.iter().copied().any(is_it) {
                let cause = format_args!("the replacement defines no variable `{}`", demangle(name));
                return Err(Error::new(ErrorKind::Undefined, cause));
            }
            let guards: Vec<_> = named.iter().filter_map(|&it| Some((it, self.guard_of(it)?))).collect();
            for (variable, guard) in guards.into_iter().filter(|_| matches!(renewal, Renewal::Reset)) {
                self.pairs[guard].renewal = Some(position);
                // It is constructed again, and the old object's destructor is still to run.
                self.pairs[variable].storage = self.pairs[variable].storage.map(|_| Storage::Moved);
            }
            for pair in named {
                let pair = &mut self.pairs[pair];
                // The lender's code keeps the variable as it is.
                pair.is_severed |= pair.is_borrowed;
                pair.renewal = Some(position);
            }
        }
        Ok(())
    }

    /// The pair of the variable in which C++ notes that it has constructed that of `pair`.
    fn guard_of(&self, pair: usize) -> Option<usize> {
        let variable = self.pairs[pair].new;
        let name = [b"_ZGV", self.comparison.name(variable).strip_prefix(b"_Z")?].concat();
        self.pairs.iter().position(|it| it.new.unit == variable.unit && *self.comparison.name(it.new) == *name)
    }

    /// Whether some memory is to be written after the commit.
    pub(super) fn alters_storage(&self) -> bool {
        self.pairs.iter().any(|pair| pair.storage.is_some_and(|storage| storage != Storage::Kept))
    }
}

impl Tables {
    fn data_of(&self, symbol: Option<SymbolId>) -> Option<Data> {
        if let Place::Data(data) = &self.symbols.get(symbol?)?.place { Some(**data) } else { None }
    }

    /// The variables with storage in the units that are bound to one of `symbols`.
    fn variables_near(&self, symbols: &FxHashSet<SymbolId>) -> Vec<Definition> {
        let users =
            self.units.iter().filter(|(_, it)| !it.removed && it.used_symbols().any(|it| symbols.contains(&it)));
        let all =
            users.flat_map(|(unit, it)| (0..it.bindings.len() as u32).map(move |index| Definition { unit, index }));
        all.filter(|&at| self.data_of(self.symbol_of(at)).is_some()).collect()
    }
}

impl Linker {
    pub(super) fn choose_storage(&self, change: &mut Change) -> Result<()> {
        for position in 0..change.pairs.len() {
            let pair = &change.pairs[position];
            if pair.storage == Some(Storage::Kept) && !pair.is_severed && pair.verdict != Verdict::Same {
                let storage = self.storage_for(change, pair).map_err(|error| change.blame(pair.new, error))?;
                change.pairs[position].storage = Some(storage);
            }
        }
        Ok(())
    }

    fn storage_for(&self, change: &Change, pair: &Pair) -> Result<Storage> {
        let ((size, align), data) = (self.extent(change, pair.new)?, self.lock().data_of(pair.symbol));
        let (old_size, is_aligned) = match data {
            Some(data) => (data.size() as u64, (data.address() as u64).is_multiple_of(align)),
            None => self.extent(change, pair.old).map(|(size, old_align)| (size, old_align >= align))?,
        };
        // A common variable is as large as any module says.
        let is_common = change.item(pair.new).linkage == hotlink_ir::Linkage::Common;
        let fits = is_aligned && (size == old_size || is_common && size < old_size);
        let writable = [pair.old, pair.new].map(|at| change.comparison.is_writable(at));
        let is_vtable = change.comparison.name(pair.new).starts_with(b"_ZTV");
        match (pair.renewal, writable) {
            (None, [true, true]) if fits => Ok(Storage::Kept),
            (None, [true, true]) if size == old_size => {
                Err(incompatible("it is in use, and now needs a greater alignment; migrate it or reset it"))
            }
            (None, [true, true]) => Err(incompatible(format_args!(
                "it is in use, and its size changes from {old_size} to {size} bytes; migrate it or reset it"
            ))),
            (None, _) if is_vtable && !fits => {
                Err(incompatible("its number of virtual functions changes, and objects may have the old table"))
            }
            _ if fits && data.is_some() && writable[0] == writable[1] && !self.is_tied_to_code(change, pair.old) => {
                Ok(Storage::Rewritten)
            }
            _ => Ok(Storage::Moved),
        }
    }

    /// The size and the alignment of a variable.
    fn extent(&self, change: &Change, at: Definition) -> Result<(u64, u64)> {
        let (id, types) = (GlobalId::from_u32(at.index), &self.pipeline.types);
        if let Some(module) = change.comparison.llvm(at.unit).map(|llvm| llvm.module())
            && let Some(ty) = self.pipeline.step("decode data", || module.variable_type(types, id))?
        {
            return Ok((types.size_of(ty), module.variable_align(types, id, ty).bytes()));
        }
        change.source(at).variable(at.index, &self.pipeline).map(|it| (it.size, it.align.bytes()))
    }

    /// Whether running frames need the old contents: it is a table of their labels, or a literal that Rust has named.
    pub(super) fn is_tied_to_code(&self, change: &Change, at: Definition) -> bool {
        let (name, id) = (change.comparison.name(at), GlobalId::from_u32(at.index));
        let initializer =
            || change.comparison.llvm(at.unit).and_then(|llvm| self.pipeline.read_initializer(llvm.module(), id).ok());
        [&b"anon."[..], b"alloc_", b"vtable.", b".str"].iter().any(|prefix| name.starts_with(prefix))
            || initializer().is_some_and(|it| it.body.needs.contains(Needs::INDIRECT_BRANCHES))
    }

    /// Has the host convert the values that it wants to, into buffers.
    pub(super) fn migrate(&self, change: &mut Change, renewals: &mut [(Box<[u8]>, Renewal<'_>)]) -> Result<()> {
        for position in 0..change.pairs.len() {
            let pair = &change.pairs[position];
            let renewal = pair.renewal.filter(|_| pair.storage.is_some()).map(|it| &mut renewals[it].1);
            let Some(Renewal::Migrate(migration)) = renewal else { continue };
            let convert = || {
                let per_thread = || Error::new(ErrorKind::Unsupported, "a thread-local can be reset, but not migrated");
                let data =
                    self.lock().data_of(pair.symbol).filter(|_| change.item(pair.new).kind == ItemKind::Variable);
                let old = contents(data.ok_or_else(per_thread)?);
                let variable = change.source(pair.new).variable(pair.new.index, &self.pipeline)?;
                let mut new = whole(&variable)?;
                for fixup in &variable.fixups {
                    fixup.field(&mut new)?.fill(PENDING_ADDRESS);
                }
                migration(&old, &mut new).map(|()| new)
            };
            let migrated = contain(ErrorKind::Callback, convert).map_err(|error| change.blame(pair.new, error))?;
            change.pairs[position].migrated = Some(migrated);
        }
        Ok(())
    }

    /// Makes sure that constants can be written, while a failure still changes nothing. After a `fork` that takes new pages.
    pub(super) fn secure_constants(&self, change: &Change) -> Result<()> {
        let rewritten = change.pairs.iter().filter(|it| it.storage == Some(Storage::Rewritten));
        for pair in rewritten.filter(|it| !change.comparison.is_writable(it.old)) {
            let Some(first) = self.lock().data_of(pair.symbol).and_then(|data| data.part(0..1)) else { continue };
            // SAFETY: the replacement's pin keeps the constant, which gets the byte that it has.
            unsafe { self.runtime.write_data(first, 0, &contents(first), &[])? };
        }
        Ok(())
    }

    /// Writes the new contents, now that all that they point to is defined.
    pub(super) fn fill_storage(&self, change: &Change, moved: &FxHashSet<SymbolId>) -> Result<()> {
        let mut outcome = Ok(());
        for pair in change.pairs.iter().filter(|it| it.storage == Some(Storage::Rewritten) || it.migrated.is_some()) {
            outcome = outcome.and(self.rewrite(pair.new, pair.migrated.as_deref(), |_| true));
        }
        let near = if moved.is_empty() { Vec::new() } else { self.lock().variables_near(moved) };
        for at in near {
            let points_to_moved = |variable: &Variable| {
                let mut targets = variable.fixups.iter().flat_map(|it| [it.plus, it.minus]).flatten();
                let is_moved =
                    |symbol| moved.contains(&symbol) || self.follow(symbol).is_ok_and(|it| moved.contains(&it.symbol));
                !variable.writable && targets.any(|index| self.bind(at.unit, index).is_ok_and(is_moved))
            };
            outcome = outcome.and(self.rewrite(at, None, points_to_moved));
        }
        outcome
    }

    /// Gives a variable its initial value, or else `migrated` with the addresses that are pending in it.
    fn rewrite(&self, at: Definition, migrated: Option<&[u8]>, is_due: impl Fn(&Variable) -> bool) -> Result<()> {
        let source = self.source_of(at.unit)?;
        let variable = source.variable(at.index, &self.pipeline).map_err(|error| source.blame(at.index, error))?;
        if !is_due(&variable) {
            return Ok(());
        }
        let mut bytes = migrated.map_or_else(|| whole(&variable), |bytes| Ok(bytes.to_vec()))?;
        let ((own, targets), mut tables) =
            self.with_plan(|plan| Ok((plan.use_item(at, at.index)?, plan.use_fixups(at, &variable)?)))?;
        for (fixup, targets) in variable.fixups.iter().zip(targets) {
            if migrated.is_none() || fixup.field(&mut bytes)?.iter().all(|&byte| byte == PENDING_ADDRESS) {
                self.apply_fixup(&mut tables, fixup, targets, &mut bytes)?;
            }
        }
        tables.data_of(Some(own.target.symbol)).map_or(Ok(()), |data| self.write_changes(data, &bytes))
    }

    fn write_changes(&self, data: Data, bytes: &[u8]) -> Result<()> {
        let old = contents(data);
        let words = old.chunks(WORD).zip(bytes.chunks(WORD)).enumerate();
        for (number, (_, word)) in words.filter(|(_, (old, new))| old != new) {
            // SAFETY: the data is live, and whoever replaces it has vouched for its readers.
            unsafe { self.runtime.write_data(data, number * WORD, word, &[])? };
        }
        Ok(())
    }
}

/// The initial value with its trailing zeros.
fn whole(variable: &Variable) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(variable.size as usize).map_err(|error| Error::new(ErrorKind::System, error))?;
    bytes.extend_from_slice(&variable.bytes);
    bytes.resize(variable.size as usize, 0);
    Ok(bytes)
}

fn contents(data: Data) -> Vec<u8> {
    let start = std::ptr::with_exposed_provenance::<u8>(data.address());
    // SAFETY: the replacement's pin keeps the data. The program may be writing to it, so no reference is made.
    (0..data.size()).map(|offset| unsafe { start.add(offset).read_volatile() }).collect()
}
