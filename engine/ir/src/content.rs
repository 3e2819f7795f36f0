//! Canonical content hashes: a definition's hash changes when the definition does, and only then.
//!
//! An edit elsewhere in a file renumbers its globals, its types and its lines, and renames every later `@.str.N`. So
//! none of those is hashed. Each is replaced by its position in the order of first use, and a [`Fingerprint`] lists
//! what the positions stand for in this module. Two definitions with one hash compile to the same code but for those
//! lists. The readers add values to a body as it uses them, so the numbers of values and blocks are canonical already.
//!
//! Every structure is taken apart field by field, so that a new field does not compile until it is hashed.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::FxHashMap;

use crate::digest::Digester;
use crate::{
    AggregateId, Align, Attributes, BinaryOp, Block, Body, Call, CallConv, CastOp, Constant, Digest, Element,
    FloatKind, FloatPredicate, Function, GlobalId, Initializer, IntPredicate, Intrinsic, List, Node, Op, Ordering,
    Param, Passing, RmwOp, Shape, Signature, SignatureId, Symbol, SymbolId, Type, Types, Value, VectorType,
};

/// The content of a definition, apart from the module that it is in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// The hash of everything but what the two lists hold.
    pub digest: Digest,
    /// The globals that it refers to, each once, in the order of first use.
    pub globals: Vec<GlobalId>,
    /// The source lines that it has, each once, in the order of first use.
    pub lines: Vec<u32>,
}

impl Fingerprint {
    /// The fingerprint of the function `id`.
    pub fn of_function(function: &Function, id: GlobalId, types: &Types) -> Self {
        let Function { signature, attributes: Attributes { flags, align, target_features }, personality, body } =
            function;
        let mut walk = Walk::new(body, types);
        ("function", flags.bits(), align, target_features, personality).hash(&mut walk.digester);
        signature.feed(&mut walk);
        walk.finish(id)
    }

    /// The fingerprint of the initialiser of `id`.
    pub fn of_initializer(Initializer { body, root }: &Initializer, id: GlobalId, types: &Types) -> Self {
        let mut walk = Walk::new(body, types);
        ("initialiser", root).hash(&mut walk.digester);
        walk.finish(id)
    }
}

struct Walk<'a> {
    body: &'a Body,
    types: &'a Types,
    digester: Digester,
    aggregates: FxHashMap<AggregateId, usize>,
    signatures: FxHashMap<SignatureId, usize>,
    line_positions: FxHashMap<u32, usize>,
    lines: Vec<u32>,
}

/// Feeds each field in turn.
macro_rules! feed {
    ($walk:ident: $($field:expr),*) => {{ $($field.feed($walk);)* }};
}

impl<'a> Walk<'a> {
    fn new(body: &'a Body, types: &'a Types) -> Self {
        Self {
            body,
            types,
            digester: Digester::with_capacity(12 * body.values().len()),
            aggregates: FxHashMap::default(),
            signatures: FxHashMap::default(),
            line_positions: FxHashMap::default(),
            lines: Vec::new(),
        }
    }

    fn finish(mut self, own: GlobalId) -> Fingerprint {
        // Lists are hashed where they are used, and `symbol_ids` is the inverse of `symbols`. Debug information
        // does not change what a function does.
        let Body {
            nodes,
            blocks,
            pools: _,
            symbols,
            symbol_ids: _,
            has_aliases,
            usage,
            temporaries,
            needs,
            debug: _,
            allowance: _,
        } = self.body;
        let walk = &mut self;
        feed!(walk: nodes.len(), blocks.len(), symbols.len(), has_aliases, temporaries[..], needs.bits());
        for Node { op, ty, flags, line } in nodes.values() {
            feed!(walk: op, ty, flags.bits(), walk.line_number(*line));
            walk.digester.drain();
        }
        for (block, instructions) in blocks {
            instructions[..].feed(walk);
            usage[block].hash(&mut walk.digester);
            walk.digester.drain();
        }
        let mut globals = Vec::with_capacity(symbols.len());
        for symbol in symbols.values() {
            discriminant(symbol).hash(&mut walk.digester);
            match *symbol {
                Symbol::Global(id) | Symbol::ThreadLocal(id) => {
                    (id == own).feed(walk);
                    globals.push(id);
                }
                Symbol::Library(name) => name.as_bytes().feed(walk),
                Symbol::Foreign(number) | Symbol::ForeignThreadLocal(number) => number.feed(walk),
                Symbol::State => {}
            }
        }
        Fingerprint { digest: self.digester.digest(), globals, lines: self.lines }
    }

    /// One more than the position of a line; 0 for none.
    #[inline]
    fn line_number(&mut self, line: u32) -> usize {
        if line == 0 {
            return 0;
        }
        *self.line_positions.entry(line).or_insert_with(|| {
            self.lines.push(line);
            self.lines.len()
        })
    }
}

/// Hashes the position of `key` among those seen. Gives whether it is new, and so has still to be described.
fn is_first_use<K: Hash + Eq>(seen: &mut FxHashMap<K, usize>, key: K, digester: &mut Digester) -> bool {
    let next = seen.len();
    let position = *seen.entry(key).or_insert(next);
    digester.write_usize(position);
    position == next
}

/// Like [`Hash`], but not for handles whose meaning depends on the module or on the engine.
trait Canonical {
    fn feed(&self, walk: &mut Walk<'_>);
}

macro_rules! canonical_as_hashed {
    ($($ty:ty),*) => {$(
        impl Canonical for $ty {
            #[inline]
            fn feed(&self, walk: &mut Walk<'_>) {
                self.hash(&mut walk.digester);
            }
        }
    )*};
}

canonical_as_hashed!(bool, u8, u16, u32, u64, i64, usize, Value, Block, SymbolId, Align, FloatKind, VectorType);
canonical_as_hashed!(BinaryOp, CastOp, IntPredicate, FloatPredicate, Ordering, RmwOp, Intrinsic, Passing, CallConv);

impl<T: Canonical> Canonical for Option<T> {
    #[inline]
    fn feed(&self, walk: &mut Walk<'_>) {
        self.is_some().feed(walk);
        self.iter().for_each(|value| value.feed(walk));
    }
}

impl<T: Canonical> Canonical for [T] {
    #[inline]
    fn feed(&self, walk: &mut Walk<'_>) {
        self.len().feed(walk);
        self.iter().for_each(|item| item.feed(walk));
    }
}

impl<T: Canonical + Element> Canonical for List<T> {
    #[inline]
    fn feed(&self, walk: &mut Walk<'_>) {
        let body = walk.body;
        body[*self].feed(walk);
    }
}

impl Canonical for Type {
    #[inline]
    fn feed(&self, walk: &mut Walk<'_>) {
        discriminant(self).hash(&mut walk.digester);
        match self {
            Self::Void | Self::Ptr | Self::Metadata | Self::Token => {}
            Self::Int(bits) => bits.feed(walk),
            Self::Float(kind) => kind.feed(walk),
            Self::Vector(vector) => vector.feed(walk),
            Self::Aggregate(id) => id.feed(walk),
        }
    }
}

impl Canonical for AggregateId {
    fn feed(&self, walk: &mut Walk<'_>) {
        if is_first_use(&mut walk.aggregates, *self, &mut walk.digester) {
            // The layout follows from these.
            let crate::Aggregate { shape, is_old, .. } = &walk.types[*self];
            (discriminant(shape), is_old).hash(&mut walk.digester);
            match shape {
                Shape::Array { element, length } => feed!(walk: element, length),
                Shape::Struct { fields, packed } => feed!(walk: fields, packed),
            }
        }
    }
}

impl Canonical for SignatureId {
    fn feed(&self, walk: &mut Walk<'_>) {
        if is_first_use(&mut walk.signatures, *self, &mut walk.digester) {
            let Signature { params, result, fixed, convention } = &walk.types[*self];
            feed!(walk: params[..], result, fixed, convention);
        }
    }
}

impl Canonical for Param {
    fn feed(&self, walk: &mut Walk<'_>) {
        let Self { ty, passing, stack_align } = self;
        feed!(walk: ty, passing, stack_align);
    }
}

impl Canonical for Call {
    fn feed(&self, walk: &mut Walk<'_>) {
        let Self { callee, signature, args } = self;
        feed!(walk: callee, signature, args);
    }
}

impl Canonical for Constant {
    fn feed(&self, walk: &mut Walk<'_>) {
        discriminant(self).hash(&mut walk.digester);
        match self {
            Self::Zero | Self::Undef | Self::Poison => {}
            Self::Bits(bits) => bits.feed(walk),
            Self::WideBits(words) => words.feed(walk),
            Self::Address { symbol, offset } => feed!(walk: symbol, offset),
            Self::BlockAddress { function, block } => feed!(walk: function, block),
            Self::Aggregate(members) => members.feed(walk),
            Self::Data(bytes) | Self::Metadata(bytes) => walk.body[*bytes].hash(&mut walk.digester),
        }
    }
}

impl Canonical for Op {
    #[inline]
    fn feed(&self, walk: &mut Walk<'_>) {
        discriminant(self).hash(&mut walk.digester);
        match self {
            Self::Pending | Self::Unreachable => {}
            Self::Param(index) => index.feed(walk),
            Self::Const(constant) => constant.feed(walk),
            Self::Alias(a) | Self::FNeg(a) | Self::Freeze(a) | Self::VaArg(a) | Self::Resume(a) => a.feed(walk),
            Self::Binary(op, a, b) => feed!(walk: op, a, b),
            Self::Cast(op, a) => feed!(walk: op, a),
            Self::ICmp(predicate, a, b) => feed!(walk: predicate, a, b),
            Self::FCmp(predicate, a, b) => feed!(walk: predicate, a, b),
            Self::Select { condition, then, otherwise } => feed!(walk: condition, then, otherwise),
            Self::Phi { values, blocks } => feed!(walk: values, blocks),
            Self::Offset { base, bytes } => feed!(walk: base, bytes),
            Self::Index { base, index, stride } => feed!(walk: base, index, stride),
            Self::Alloca { size, count, align } => feed!(walk: size, count, align),
            Self::Load { address, align, ordering } => feed!(walk: address, align, ordering),
            Self::Store { address, value, align, ordering } => feed!(walk: address, value, align, ordering),
            Self::AtomicRmw { op, address, value, align, ordering } => feed!(walk: op, address, value, align, ordering),
            Self::CmpXchg { address, expected, new, align, ordering } => {
                feed!(walk: address, expected, new, align, ordering);
            }
            Self::Fence(ordering) => ordering.feed(walk),
            Self::ExtractValue { aggregate, path } => feed!(walk: aggregate, path),
            Self::InsertValue { aggregate, member, path } => feed!(walk: aggregate, member, path),
            Self::ExtractElement { vector, index } => feed!(walk: vector, index),
            Self::InsertElement { vector, element, index } => feed!(walk: vector, element, index),
            Self::Shuffle { first, second, mask } => feed!(walk: first, second, mask),
            Self::Call(call) => call.feed(walk),
            Self::Intrinsic { id, args } => feed!(walk: id, args),
            Self::NamedIntrinsic { name, args } => feed!(walk: name, args),
            Self::Asm { text, constraints, args } => feed!(walk: text, constraints, args),
            Self::LandingPad { clauses } => clauses.feed(walk),
            Self::Ret(value) => value.feed(walk),
            Self::Br(target) => target.feed(walk),
            Self::CondBr { condition, then, otherwise } => feed!(walk: condition, then, otherwise),
            Self::Switch { value, default, cases, targets } => feed!(walk: value, default, cases, targets),
            Self::IndirectBr { address, targets } => feed!(walk: address, targets),
            Self::Invoke { call, normal, unwind } => feed!(walk: call, normal, unwind),
        }
    }
}
