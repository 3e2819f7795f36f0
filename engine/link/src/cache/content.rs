//! All that compiling a definition can learn from its own module without recording it.
//!
//! That is its [`Fingerprint`], the kind and linkage of each item that it names, and what the lowering passes read:
//! `alwaysinline` callees and tables of labels.

use std::hash::Hash;
use std::sync::Arc;

use hotlink_ir::content::Fingerprint;
use hotlink_ir::{Body, Digest, Flags, Function, GlobalId, GlobalKind, Needs, Shape, Symbol, Type};
use rustc_hash::FxHashMap;

use super::module::Shelf;
use super::wire::{Wire, wire_struct};
use crate::Source;
use crate::import::size_class;

/// A deeper nest of `alwaysinline` functions is most likely a cycle. Its callers are not cached.
const MAX_DEPTH: u32 = 64;

/// A definition apart from its module, and what the positions in its hash stand for in this one.
#[derive(Debug)]
pub(super) struct Content {
    pub(super) digest: Digest,
    /// The items that its code can refer to, each once. The first is itself.
    pub(super) items: Vec<u32>,
    pub(super) lines: Vec<u32>,
    /// The [`size_class`] of a function, if the code is for object files.
    pub(super) size_class: u32,
}

wire_struct!(Content { digest, items, lines, size_class });

/// Numbers things in the order in which they are first met.
pub(super) struct Positions<T> {
    pub(super) list: Vec<T>,
    positions: FxHashMap<T, u32>,
}

impl<T: Copy + Eq + Hash> Positions<T> {
    pub(super) fn of(things: impl IntoIterator<Item = T>) -> Self {
        let mut all = Self { list: Vec::new(), positions: FxHashMap::default() };
        things.into_iter().for_each(|thing| _ = all.number(thing));
        all
    }

    pub(super) fn number(&mut self, thing: T) -> u32 {
        *self.positions.entry(thing).or_insert_with(|| {
            self.list.push(thing);
            self.list.len() as u32 - 1
        })
    }

    pub(super) fn get(&self, thing: T) -> Option<u32> {
        self.positions.get(&thing).copied()
    }
}

/// A content in the making.
struct Parts {
    hashed: Vec<u8>,
    items: Positions<u32>,
}

impl Parts {
    fn add(&mut self, digest: Digest, items: impl Iterator<Item = u32>) {
        digest.put(&mut self.hashed);
        items.map(|item| self.items.number(item)).collect::<Vec<_>>().put(&mut self.hashed);
    }
}

impl Shelf<'_> {
    /// The content of a defined item. `None` if it is faulty, or cannot be cached.
    pub(super) fn content(self, index: u32) -> Option<Arc<Content>> {
        self.content_at(index, &mut None, 0)
    }

    /// The same for a function that may have to be compiled. If this decodes it, it leaves it in `decoded`.
    pub(super) fn content_for_job(self, index: u32, decoded: &mut Option<Function>) -> Option<Arc<Content>> {
        self.content_at(index, decoded, 0)
    }

    fn content_at(self, index: u32, decoded: &mut Option<Function>, depth: u32) -> Option<Arc<Content>> {
        if let Some(known) = self.known_content(index) {
            return Some(known);
        }
        let (pipeline, module, id) = (&self.session.linker.pipeline, self.source.module(), GlobalId::from_u32(index));
        let mut parts = Parts { hashed: Vec::new(), items: Positions::of([index]) };
        let Fingerprint { digest, globals, lines } = if module.globals[id].kind == GlobalKind::Function {
            let function = decoded.insert(pipeline.read_with_hints(module, id).ok()?);
            // Entries do not describe variables and types.
            function.body.debug.is_none().then_some(())?;
            pipeline.timer.time("cache: hash", || Fingerprint::of_function(function, id, &pipeline.types))
        } else {
            Fingerprint::of_initializer(&pipeline.read_initializer(module, id).ok()?, id, &pipeline.types)
        };
        parts.add(digest, globals.iter().map(|id| id.as_u32()));
        if let Some(function) = decoded {
            self.add_lowering_inputs(&function.body, &mut parts, depth)?;
        }
        let describe = |&index: &u32| (self.source.item(index), module.globals[GlobalId::from_u32(index)].constant);
        let digest = Digest::of(&(parts.hashed, parts.items.list.iter().map(describe).collect::<Vec<_>>()));
        let sized = decoded.as_ref().filter(|_| self.session.linker.options.ahead_of_time);
        let size_class = sized.map_or(0, |function| size_class(self.source, id, pipeline, Some(function)));
        Some(self.keep_content(index, Content { digest, items: parts.items.list, lines, size_class }))
    }

    fn add_lowering_inputs(self, body: &Body, parts: &mut Parts, depth: u32) -> Option<()> {
        let add = |parts: &mut Parts, index| {
            let content = (depth < MAX_DEPTH).then(|| self.content_at(index, &mut None, depth + 1))??;
            parts.add(content.digest, content.items.iter().copied());
            Some(())
        };
        for callee in always_inlined(body)? {
            let global = &self.source.module().globals[callee];
            if global.kind == GlobalKind::Function && global.defined {
                add(parts, callee.as_u32())?;
            }
        }
        if body.needs.contains(Needs::INDIRECT_BRANCHES) {
            let tables: Vec<_> = parts.items.list.iter().copied().filter(|&item| self.may_hold_labels(item)).collect();
            tables.into_iter().try_for_each(|table| add(parts, table))?;
        }
        Some(())
    }

    fn may_hold_labels(self, index: u32) -> bool {
        let (pipeline, module, id) = (&self.session.linker.pipeline, self.source.module(), GlobalId::from_u32(index));
        let global = &module.globals[id];
        let is_array_of_others = || match pipeline.step("decode data", || module.variable_type(&pipeline.types, id)) {
            Ok(Some(Type::Aggregate(ty))) => {
                matches!(pipeline.types[ty].shape, Shape::Array { element, .. } if element != Type::Ptr)
            }
            _ => false,
        };
        global.kind == GlobalKind::Variable && global.constant && global.defined && !is_array_of_others()
    }
}

/// The callees of the calls marked `alwaysinline`. `None` if one is indirect, and so might turn out to be anything.
pub(crate) fn always_inlined(body: &Body) -> Option<Vec<GlobalId>> {
    let mut callees = Positions::of([]);
    if body.needs.contains(Needs::ALWAYS_INLINE) {
        let marked = body.values().filter(|&value| body[value].flags.contains(Flags::ALWAYS_INLINE));
        for call in marked.filter_map(|value| body.op(value).call()) {
            let Symbol::Global(callee) = body.symbol_at(call.callee)? else { return None };
            callees.number(callee);
        }
    }
    Some(callees.list)
}
