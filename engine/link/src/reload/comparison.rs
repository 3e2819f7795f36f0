//! Tells whether an old definition and a new one are the same.
//!
//! They are if their [`Print`]s have one hash, and the items that they name correspond. Literals have no identity, so
//! they correspond if they are the same in turn. Nothing here needs the tables, so a report can go on comparing later.

use std::sync::Arc;

use hotlink_ir::content::Fingerprint;
use hotlink_ir::{Digest, Function, GlobalId, Linkage};
use hotlink_passes::is_always_inlined;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Change, Pair, Verdict};
use crate::cache::always_inlined;
use crate::tables::{Definition, Name, Tables};
use crate::{Forward, ItemKind, Linker, LlvmSource, Pipeline, Result, Source, UnitId};

/// Literals and `alwaysinline` functions that nest deeper count as changed.
const MAX_DEPTH: usize = 64;

/// A definition apart from its module.
pub(crate) struct Print {
    pub(super) digest: Digest,
    /// What it names, in the order of first use.
    pub(super) items: Vec<u32>,
    pub(super) lines: Vec<u32>,
    /// The functions that are copied into it in every tier.
    inlined: Vec<u32>,
}

/// Those of one unit's items that have been worked out; `None` for one that is faulty or cannot be compared.
pub(crate) type Prints = Arc<Mutex<FxHashMap<u32, Option<Arc<Print>>>>>;

#[derive(Default)]
pub(crate) struct Comparison {
    units: FxHashMap<UnitId, (Arc<dyn Source>, Prints)>,
    /// The new item for each old one that is not found by its name.
    pub(super) continued: FxHashMap<Definition, Definition>,
    /// The new name for each exported one that has another; `None` if it will mean something else.
    pub(super) renamed: FxHashMap<Name, Option<Name>>,
}

/// One comparison, with all the nested ones that it has begun. A cycle is the same unless something on it is not.
struct Walk<'a> {
    comparison: &'a Comparison,
    pipeline: &'a Pipeline,
    begun: FxHashSet<(Definition, Definition)>,
}

impl Comparison {
    pub(super) fn include(&mut self, tables: &Tables, id: UnitId) {
        let unit = &tables.units[id];
        let prints = || unit.version().map(|version| Arc::clone(&version.prints)).unwrap_or_default();
        self.units.entry(id).or_insert_with(|| (Arc::clone(&unit.source), prints()));
    }

    pub(super) fn source(&self, unit: UnitId) -> &Arc<dyn Source> {
        &self.units[&unit].0
    }

    pub(super) fn prints(&self, unit: UnitId) -> Prints {
        Arc::clone(&self.units[&unit].1)
    }

    pub(super) fn llvm(&self, unit: UnitId) -> Option<&LlvmSource> {
        self.source(unit).llvm()
    }

    pub(super) fn name(&self, at: Definition) -> std::borrow::Cow<'_, [u8]> {
        self.source(at.unit).name(at.index)
    }

    /// Whether it is a variable that the program may write to.
    pub(super) fn is_writable(&self, at: Definition) -> bool {
        let source = self.source(at.unit);
        source.item(at.index).kind.is_data()
            && match self.llvm(at.unit) {
                Some(llvm) => !llvm.module().globals[GlobalId::from_u32(at.index)].constant,
                None => source.constant(at.index, u64::MAX).is_none(),
            }
    }

    /// Whether it is a constant that only its content identifies, such as a string.
    pub(super) fn is_literal(&self, at: Definition) -> bool {
        let item = self.source(at.unit).item(at.index);
        item.defined && item.kind == ItemKind::Variable && item.linkage == Linkage::Private && !self.is_writable(at)
    }

    pub(super) fn print(&self, at: Definition, pipeline: &Pipeline) -> Option<Arc<Print>> {
        let (source, prints) = &self.units[&at.unit];
        let _fork = hotlink_runtime::defer_fork();
        if let Some(known) = prints.lock().get(&at.index) {
            return known.clone();
        }
        let print = pipeline.step("compare", || Print::of(&**source, at.index, pipeline));
        let print = print.map(Arc::new);
        // A source that can define an item anew may have done so by the next time.
        if source.revision(at.index).is_none() {
            prints.lock().insert(at.index, print.clone());
        }
        print
    }

    pub(super) fn verdict(&self, old: Definition, new: Definition, pipeline: &Pipeline) -> Verdict {
        let is_same = Walk { comparison: self, pipeline, begun: FxHashSet::default() }.are_same(old, new, 0);
        if is_same { Verdict::Same } else { Verdict::Changed }
    }
}

impl Walk<'_> {
    fn are_same(&mut self, old: Definition, new: Definition, depth: usize) -> bool {
        if !self.begun.insert((old, new)) {
            return true;
        }
        let print = |at| self.comparison.print(at, self.pipeline).filter(|_| depth < MAX_DEPTH);
        let Some((before, after)) = print(old).zip(print(new)).filter(|(a, b)| a.digest == b.digest) else {
            return false;
        };
        let both = |(&a, &b): (&u32, &u32)| (Definition { index: a, ..old }, Definition { index: b, ..new });
        before.inlined.len() == after.inlined.len()
            && before.items.iter().zip(&after.items).map(both).all(|(a, b)| self.correspond(a, b, depth))
            && before.inlined.iter().zip(&after.inlined).map(both).all(|(a, b)| self.are_same(a, b, depth + 1))
    }

    fn correspond(&mut self, old: Definition, new: Definition, depth: usize) -> bool {
        let all = self.comparison;
        if all.is_literal(old) && all.is_literal(new) {
            return self.are_same(old, new, depth + 1);
        }
        let linkage = |at: Definition| all.source(at.unit).item(at.index).linkage;
        if (linkage(old) == Linkage::ExternWeak) != (linkage(new) == Linkage::ExternWeak) {
            return false;
        }
        let is_named = |name: &[u8]| !linkage(new).is_local() && *all.name(new) == *name;
        match all.continued.get(&old) {
            Some(&heir) => heir == new || !linkage(heir).is_local() && is_named(&all.name(heir)),
            None if linkage(old).is_local() => false,
            None => match all.renamed.get(&*all.name(old)) {
                Some(renamed) => renamed.as_ref().is_some_and(|name| is_named(name)),
                None => is_named(&all.name(old)),
            },
        }
    }
}

impl Print {
    fn of(source: &dyn Source, index: u32, pipeline: &Pipeline) -> Option<Self> {
        let (kind, id) = (source.item(index).kind, GlobalId::from_u32(index));
        let plain = |digest, items| Self { digest, items, lines: Vec::new(), inlined: Vec::new() };
        match (kind, source.llvm().map(LlvmSource::module)) {
            (ItemKind::Function, Some(module)) => {
                let function = module.function_with_hints(&pipeline.types, id).ok()?;
                let callees = always_inlined(&function.body)?
                    .into_iter()
                    .filter(|&it| pipeline.with_context(module, |context| is_always_inlined(context, it)));
                Some(Self {
                    inlined: callees.map(|it| it.as_u32()).collect(),
                    ..Self::of_function(&function, id, pipeline)
                })
            }
            (ItemKind::Function, None) => {
                Some(Self::of_function(&source.lift(index, usize::MAX, pipeline)?, id, pipeline))
            }
            (ItemKind::Variable | ItemKind::ThreadLocal, _) => {
                let it = source.variable(index, pipeline).ok()?;
                let fields =
                    it.fixups.iter().map(|it| (it.offset, it.size, it.addend, it.plus.is_some(), it.minus.is_some()));
                let digest = Digest::of(&(kind, it.size, it.align, it.writable, &it.bytes, fields.collect::<Vec<_>>()));
                Some(plain(digest, it.fixups.iter().flat_map(|it| [it.plus, it.minus]).flatten().collect()))
            }
            (ItemKind::Alias | ItemKind::IFunc, _) => match source.forward(index, pipeline).ok()? {
                Forward::Item(target, offset) => Some(plain(Digest::of(&(kind, offset)), vec![target])),
                Forward::Foreign(..) | Forward::Name(..) => None,
            },
            _ => None,
        }
    }

    fn of_function(function: &Function, id: GlobalId, pipeline: &Pipeline) -> Self {
        let Fingerprint { digest, globals, lines } = Fingerprint::of_function(function, id, &pipeline.types);
        Self { digest, items: globals.iter().map(|id| id.as_u32()).collect(), lines, inlined: Vec::new() }
    }
}

impl Linker {
    /// Compares the pairs of which something exists, and verifies the code that is to take the place of that.
    pub(super) fn compare(&self, change: &mut Change) -> Result<()> {
        let is_due = |pair: &Pair| match pair.storage {
            Some(_) => !change.comparison.is_writable(pair.old) || !change.comparison.is_writable(pair.new),
            // Code is linked to the target of an alias, which leaves no trace on the alias.
            None => pair.is_live || change.item(pair.old).kind == ItemKind::Alias,
        };
        let due: Vec<usize> = (0..change.pairs.len()).filter(|&position| is_due(&change.pairs[position])).collect();
        let judge = |&position: &usize| self.judge(change, &change.pairs[position]);
        let verdicts = self.in_parallel(&due, judge)?;
        due.into_iter().zip(verdicts).for_each(|(position, verdict)| change.pairs[position].verdict = verdict);
        self.match_literals(change);
        Ok(())
    }

    fn judge(&self, change: &Change, pair: &Pair) -> Result<Verdict> {
        let (comparison, pipeline, new) = (&change.comparison, &self.pipeline, pair.new);
        let verdict = if pair.is_severed || pair.is_revival {
            Verdict::Changed
        } else {
            comparison.verdict(pair.old, new, pipeline)
        };
        if let (Verdict::Changed, ItemKind::Function, Some(llvm)) =
            (verdict, change.item(new).kind, comparison.llvm(new.unit))
        {
            let body = pipeline.read(llvm.module(), GlobalId::from_u32(new.index));
            body.map_err(|error| change.blame(new, error.into()))?;
        }
        Ok(verdict)
    }
}
