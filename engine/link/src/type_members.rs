//! Keeps the table that type tests search true to the `!type` metadata of the units that are there now.
//!
//! Nothing happens until the first test is linked. From then on, a symbol's types are read before its address is given
//! out, and again when its meaning changes. They are those of its prevailing definition. If that states none, as the
//! host's functions do not, they are those that its users declare.

mod member;
mod table;

use hotlink_passes::type_table;
use rustc_hash::{FxHashMap, FxHashSet};

use self::member::{Member, Membership};
use self::table::Table;
use crate::error::contain;
use crate::symbols::resolve::Resolved;
use crate::tables::{Definition, Origin, Place, SymbolId, Tables};
use crate::{ErrorKind, ItemKind, Linker, Result, UnitId};

/// The types of the symbols whose addresses are in use.
#[derive(Default)]
pub(crate) struct TypeMembers {
    table: Table,
    members: FxHashMap<SymbolId, Member>,
    /// Those for which something must be read. Their old types hold meanwhile.
    stale: FxHashSet<SymbolId>,
}

impl TypeMembers {
    fn watch(&mut self, symbol: SymbolId, user: Option<Definition>) {
        let member = self.members.entry(symbol).or_default();
        user.into_iter().for_each(|user| member.add_declaration(user));
        self.stale.extend((!member.is_up_to_date()).then_some(symbol));
    }

    /// Notes that a symbol has a new meaning.
    pub(crate) fn outdate(&mut self, symbol: SymbolId) {
        if let Some(member) = self.members.get_mut(&symbol) {
            member.version += 1;
            self.stale.insert(symbol);
        }
    }

    /// Takes out a symbol whose stub may be reused.
    pub(crate) fn forget(&mut self, symbol: SymbolId) {
        let fingerprints = self.members.remove(&symbol).into_iter().flat_map(|member| member.fingerprints);
        fingerprints.for_each(|fingerprint| self.table.remove(fingerprint));
        self.stale.remove(&symbol);
    }

    /// Whether a symbol is watched, and its types are up to date.
    pub(crate) fn knows(&self, symbol: SymbolId) -> bool {
        self.members.get(&symbol).is_some_and(Member::is_up_to_date)
    }
}

impl Linker {
    /// Starts to keep the table, with all that has an address already. Gives the address of [`type_table::ROOT`].
    pub(crate) fn start_type_table(&self) -> usize {
        let (root, aliases) = self.lock().watch_all();
        for (user, alias) in aliases {
            if let Ok(Resolved { symbol, offset: 0 }) = self.follow(alias) {
                self.lock().watch_types(symbol, Some(user));
            }
        }
        self.read_stale_types();
        root
    }

    /// Brings the table up to date. Threads that do so at once repeat each other's work, and none waits.
    pub(crate) fn read_stale_types(&self) {
        let stale: Vec<_> = self.lock().type_members.iter().flat_map(|members| &members.stale).copied().collect();
        stale.into_iter().for_each(|symbol| while self.read_types(symbol).is_some() {});
    }

    /// Reads a symbol's definition, or else its new declarations. Gives `None` once there is nothing more to read.
    fn read_types(&self, symbol: SymbolId) -> Option<()> {
        let mut tables = self.lock();
        let member = tables.member(symbol)?;
        if member.is_up_to_date() {
            tables.update_fingerprints(symbol);
            None
        } else if member.has_unread_definition() {
            let (version, definition) = (member.version, tables.live_definition(symbol));
            drop(tables);
            let types = definition.map(|definition| self.types_of(definition)).unwrap_or_default();
            self.lock().member(symbol).map(|member| member.set_defined(version, types))
        } else {
            let unread: Vec<_> = member.unread_declarations().collect();
            drop(tables);
            unread.into_iter().try_for_each(|item| {
                let types = self.types_of(item);
                self.lock().member(symbol).map(|member| member.set_declared(item, types))
            })
        }
    }

    /// An item whose metadata is damaged has no type, so tests of it fail.
    fn types_of(&self, Definition { unit, index }: Definition) -> Vec<Membership> {
        let Ok(source) = self.source_of(unit) else { return Vec::new() };
        let read = || {
            let members = source.type_members(index, &self.pipeline)?;
            Ok(members.iter().map(|member| (member.offset, type_table::key(&member.id))).collect())
        };
        contain(ErrorKind::Internal, read).unwrap_or_else(|error| {
            self.notify(&source.blame(index, error));
            Vec::new()
        })
    }

    /// Enters the address of a symbol that is [known](TypeMembers::knows) and, if it is a variable, placed.
    pub(crate) fn enter_member(&self, tables: &mut Tables, symbol: SymbolId) -> Result<()> {
        if tables.member(symbol).is_some_and(|member| !member.types().is_empty()) {
            if !tables.symbols[symbol].place.is_data() && tables.foreign_address(symbol).is_none() {
                self.stub_of(tables, Resolved { symbol, offset: 0 })?;
            }
            tables.update_fingerprints(symbol);
        }
        Ok(())
    }
}

impl Tables {
    /// Notes that a symbol is about to be given an address, for the item `user` if there is one. Gives whether types
    /// are being kept.
    pub(crate) fn watch_types(&mut self, symbol: SymbolId, user: Option<Definition>) -> bool {
        let Some(members) = &mut self.type_members else { return false };
        members.watch(symbol, user.filter(|user| self.units.get(user.unit).is_some_and(|unit| !unit.removed)));
        true
    }

    /// Notes that a unit's metadata no longer counts.
    pub(crate) fn outdate_types_of(&mut self, unit: UnitId) {
        let Some(members) = &mut self.type_members else { return };
        for symbol in self.units[unit].used_symbols() {
            let Some(member) = members.members.get_mut(&symbol) else { continue };
            member.remove_declarations(unit);
            member.version += u64::from(self.symbols[symbol].definition().is_some_and(|it| it.unit == unit));
            members.stale.insert(symbol);
        }
    }

    fn member(&mut self, symbol: SymbolId) -> Option<&mut Member> {
        self.type_members.as_mut()?.members.get_mut(&symbol)
    }

    /// A name outlasts its unit only for a variable that other units define too, such as a vtable.
    fn live_definition(&self, symbol: SymbolId) -> Option<Definition> {
        let symbol = self.symbols.get(symbol)?;
        let is_live = |unit| self.units.get(unit).is_some_and(|unit| !unit.removed);
        symbol.definition().filter(|definition| is_live(definition.unit) || !symbol.name.is_empty())
    }

    /// Watches each symbol that has an address. Gives the root, and the references that are bound to aliases.
    fn watch_all(&mut self) -> (usize, Vec<(Definition, SymbolId)>) {
        let (mut members, mut aliases) = (self.type_members.take().unwrap_or_default(), Vec::new());
        for (id, symbol) in &self.symbols {
            if symbol.stub.is_some() || symbol.place.is_data() || self.foreign_address(id).is_some() {
                members.watch(id, None);
            }
        }
        for (unit, owner) in self.units.iter().filter(|(_, owner)| !owner.removed) {
            for (index, symbol) in (0..).zip(&owner.bindings).filter_map(|(index, bound)| Some((index, (*bound)?))) {
                let (user, definition) = (Definition { unit, index }, self.symbols[symbol].definition());
                if definition.is_some_and(|it| self.item(it).kind == ItemKind::Alias) {
                    aliases.extend((!self.item(user).defined).then_some((user, symbol)));
                } else if members.members.contains_key(&symbol) {
                    members.watch(symbol, Some(user));
                }
            }
        }
        (self.type_members.insert(members).table.root(), aliases)
    }

    /// Makes the table agree with a member that is up to date.
    fn update_fingerprints(&mut self, id: SymbolId) {
        let Some(symbol) = self.symbols.get(id) else { return };
        let own = match &symbol.place {
            Place::Data(data) => Some(data.address()),
            _ => self.foreign_address(id),
        };
        let Some(TypeMembers { table, members, stale }) = self.type_members.as_deref_mut() else { return };
        let Some(member) = members.get_mut(&id) else { return };
        if let Origin::Imported(address) = symbol.origin {
            member.imported = Some(address);
        }
        let of_type = |(offset, key): Membership| {
            let stub = symbol.stub.filter(|_| offset == 0).map(|stub| stub.address());
            [own, stub, member.imported].into_iter().flatten().map(move |it| (it as u64).wrapping_add(offset) ^ key)
        };
        let fingerprints: Vec<u64> = member.types().into_iter().flat_map(of_type).collect();
        if fingerprints != member.fingerprints {
            // What stays a member must be one throughout, so the new come before the old go.
            fingerprints.iter().for_each(|&fingerprint| table.insert(fingerprint));
            std::mem::replace(&mut member.fingerprints, fingerprints).into_iter().for_each(|old| table.remove(old));
        }
        stale.remove(&id);
        // Going through a set takes as long as it was ever large.
        if stale.is_empty() {
            stale.shrink_to(64);
        }
    }
}
