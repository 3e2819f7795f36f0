//! Refuses to move the methods of a Rust trait under its `dyn` objects, which keep pointing to the old tables.
//!
//! Such a table is a literal, with no name to match it by, and those that statics lead to have no debug information. So
//! it is recognised by its shape, and its trait by the names of the functions in it.

use hotlink_ir::Type;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::rust::is_rust;
use crate::reload::change::{Change, items};
use crate::reload::incompatible;
use crate::tables::{Definition, Past};
use crate::{ItemKind, Linker, Result, UnitId, demangle};

/// The bytes before the first method: the destructor, the size and the alignment.
const HEADER: u64 = 24;

#[derive(PartialEq, Eq, Hash)]
struct Slot {
    offset: u64,
    /// The path of the trait that declares the method.
    owner: String,
    method: String,
}

struct Table {
    at: Definition,
    /// Those of supertraits come first.
    slots: Vec<Slot>,
    /// The items that are in the slots of traits that can be edited.
    functions: Vec<u32>,
}

impl Linker {
    pub(super) fn review_trait_objects(&self, change: &Change) -> Result<()> {
        let old: Vec<_> = change.leaving.iter().flat_map(|&unit| self.method_tables(change, unit)).collect();
        if old.is_empty() {
            return Ok(());
        }
        let new: Vec<_> = change.arriving.iter().flat_map(|it| self.method_tables(change, it.unit)).collect();
        let [before, after] = [&old, &new].map(|all| all.iter().map(|it| &it.slots).collect::<FxHashSet<_>>());
        let (mut by_trait, mut seen) = (FxHashMap::<&str, Vec<&Table>>::default(), before);
        for table in new.iter().filter(|it| seen.insert(&it.slots)) {
            table
                .slots
                .chunk_by(|a, b| a.owner == b.owner)
                .for_each(|it| by_trait.entry(&it[0].owner).or_default().push(table));
        }
        for table in old.iter().filter(|it| !after.contains(&it.slots) && self.is_in_use(it)) {
            let Some(Slot { owner, .. }) = table.slots.iter().rfind(|it| it.is_editable()) else { continue };
            // The longer tables are those of its subtraits.
            let Some(heir) = by_trait.get(&**owner).and_then(|all| all.iter().min_by_key(|it| it.slots.len())) else {
                continue;
            };
            if let Some(predicate) = difference(&table.slots, &heir.slots) {
                let cause = format_args!("`dyn {owner}` {predicate}, and objects may have the old table of them");
                return Err(incompatible(cause).in_file(change.source(heir.at).label()));
            }
        }
        Ok(())
    }

    /// The objects may be from an earlier version, whose table has left its trace only on the methods.
    fn is_in_use(&self, table: &Table) -> bool {
        let tables = self.lock();
        let mut methods =
            table.functions.iter().filter_map(|&index| tables.likely_binding(Definition { index, ..table.at }));
        tables.has_storage(table.at) || methods.any(|symbol| tables.symbols[symbol].past.contains(Past::EXPOSED))
    }

    fn method_tables(&self, change: &Change, unit: UnitId) -> Vec<Table> {
        let source = &**change.comparison.source(unit);
        if !items(unit, source).any(|(at, item)| item.kind == ItemKind::Function && is_rust(&source.name(at.index))) {
            return Vec::new();
        }
        let has_room = |ty: Type| self.pipeline.types.size_of(ty) > HEADER;
        let literals = items(unit, source).map(|(at, _)| at).filter(|&at| change.comparison.is_literal(at));
        let large = literals.filter(|at| self.variable_type(source, at.index).is_some_and(has_room));
        large.filter_map(|at| self.method_table(change, at)).collect()
    }

    /// `None` for any other literal, and for a table that has only the standard library's traits.
    fn method_table(&self, change: &Change, at: Definition) -> Option<Table> {
        let source = change.source(at);
        let content = source.variable(at.index, &self.pipeline).ok()?;
        let word = |start: usize| Some(u64::from_le_bytes(*content.bytes.get(start..)?.first_chunk()?));
        let (size, align) = (word(8)?, word(16)?);
        (align.is_power_of_two() && size.is_multiple_of(align)).then_some(())?;
        let mut table = Table { at, slots: Vec::new(), functions: Vec::new() };
        let targets = content.fixups.iter().filter_map(|it| Some((it.offset, it.plus?)));
        for (offset, index) in targets.filter(|&(offset, index)| offset >= HEADER && !source.item(index).kind.is_data())
        {
            let slot = Slot::new(offset, &demangle(&source.name(index)))?;
            table.functions.extend(slot.is_editable().then_some(index));
            table.slots.push(slot);
        }
        (!table.functions.is_empty()).then_some(table)
    }
}

impl Slot {
    /// `path` is `<Type as Trait>::method`, `module::<impl Trait for Type>::method` or `Trait::method`. `None` for a closure.
    fn new(offset: u64, path: &str) -> Option<Self> {
        let (scope, method) = path.rsplit_once("::").filter(|(_, method)| !method.contains('{'))?;
        let owner = match scope.strip_prefix('<') {
            Some(inside) => after_type(inside)?,
            None => scope.split_once("<impl ").map_or(scope, |(_, inside)| inside),
        };
        Some(Self { offset, owner: owner.split(['<', '>', ' ']).next()?.to_owned(), method: method.to_owned() })
    }

    fn is_editable(&self) -> bool {
        !["core::", "alloc::", "std::"].iter().any(|library| self.owner.starts_with(library))
    }

    fn is_for(&self, other: &Self) -> bool {
        self.method == other.method && self.owner == other.owner
    }
}

/// What follows the outermost ` as `.
fn after_type(text: &str) -> Option<&str> {
    let is_outermost = |ty: &str| ty.matches('<').count() + ty.matches("->").count() == ty.matches('>').count();
    text.match_indices(" as ").find(|&(at, _)| is_outermost(&text[..at])).map(|(at, word)| &text[at + word.len()..])
}

/// What has become of the methods. One that only has another name changes nothing.
fn difference(old: &[Slot], new: &[Slot]) -> Option<String> {
    let first_outside = |these: &[Slot], those: &[Slot]| {
        let found = these.iter().find(|it| !those.iter().any(|other| it.is_for(other)));
        found.map(|it| format!(" `{}`", it.method)).unwrap_or_default()
    };
    if new.len() > old.len() {
        return Some(format!("has a new method{}", first_outside(new, old)));
    } else if new.len() < old.len() {
        return Some(format!("has lost its method{}", first_outside(old, new)));
    }
    let has_moved = |(was, now): &(&Slot, &Slot)| {
        was.offset != now.offset
            || !was.is_for(now) && (new.iter().any(|it| it.is_for(was)) || old.iter().any(|it| it.is_for(now)))
    };
    old.iter().zip(new).find(has_moved).map(|(was, _)| format!("has moved its method `{}`", was.method))
}
