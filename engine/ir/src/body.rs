//! The arena that holds the values, constants and blocks of one function or one initialiser.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::debug::Annotations;
use crate::heat::Usage;
use crate::limits::Allowance;
use crate::list::Pools;
use crate::{Constant, Element, Flags, GlobalId, List, Needs, Op, Type};

/// A parameter, a constant, or an instruction (also one without a result).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    /// Where a function starts.
    pub const ENTRY: Self = Self(0);
}

/// An entry in a body's table of the [`Symbol`]s that it refers to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

/// Something with an address that the linker supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A function or a variable that the body's module defines or declares.
    Global(GlobalId),
    /// The same, for a variable of which each thread has its own.
    ThreadLocal(GlobalId),
    /// What a body imported from another module refers to, by its number in a table that the linker keeps.
    Foreign(u32),
    /// The same, for a variable of which each thread has its own.
    ForeignThreadLocal(u32),
    /// A function that lowering calls by name: one of libc, libm, libgcc or Hotlink's support code.
    Library(&'static str),
    /// Zeroed, writable memory that belongs to the code that this body is compiled to.
    State,
}

impl Symbol {
    /// Whether each thread has its own.
    pub fn is_thread_local(self) -> bool {
        matches!(self, Self::ThreadLocal(_) | Self::ForeignThreadLocal(_))
    }
}

/// The definition of a [`Value`].
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// How the value comes about.
    pub op: Op,
    /// Its type; [`Type::Void`] for an instruction without a result.
    pub ty: Type,
    /// Its keywords and attributes.
    pub flags: Flags,
    /// The source line of an instruction, or in a body with [`Body::debug`] the number of its location; 0 if unknown.
    pub line: u32,
}

// Most of a body is its nodes, so a larger one slows every stage.
const _: () = assert!(size_of::<Node>() == 48);

/// Values and the blocks that order them. Index it with a [`Value`], a [`Block`], a [`SymbolId`] or a [`List`].
///
/// Nothing is ever removed from the arena: an instruction is deleted by taking it out of its block.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub(crate) nodes: PrimaryMap<Value, Node>,
    pub(crate) blocks: PrimaryMap<Block, Vec<Value>>,
    pub(crate) pools: Pools,
    pub(crate) symbols: PrimaryMap<SymbolId, Symbol>,
    pub(crate) symbol_ids: FxHashMap<Symbol, SymbolId>,
    pub(crate) has_aliases: bool,
    pub(crate) usage: SecondaryMap<Block, Usage>,
    pub(crate) temporaries: Vec<Value>,
    pub(crate) allowance: Allowance,
    /// The lowerings that some value may need. Adding a node sets flags, and a pass clears its own.
    pub needs: Needs,
    /// Its debug information, if that is wanted and its module has some.
    pub debug: Option<Box<Annotations>>,
}

impl Body {
    /// An empty body with room for about `values` values.
    pub fn with_capacity(values: usize) -> Self {
        Self { nodes: PrimaryMap::with_capacity(values), ..Self::default() }
    }

    /// Adds a node that is in no block.
    #[inline(always)]
    pub fn add(&mut self, node: Node) -> Value {
        self.needs |= Needs::of(&node) | Needs::of_operand(&node.op, &self.nodes);
        self.nodes.push(node)
    }

    /// Adds a constant, a parameter or a [`Op::Pending`] value.
    #[inline]
    pub fn add_leaf(&mut self, op: Op, ty: Type) -> Value {
        self.add(Node { op, ty, flags: Flags::empty(), line: 0 })
    }

    /// Gives an existing value another operation, with the same type.
    pub fn set_op(&mut self, value: Value, op: Op) {
        self.nodes[value].op = op;
        self.needs |= Needs::of(&self.nodes[value]) | Needs::of_operand(&op, &self.nodes);
    }

    /// Gives an instruction or a parameter the hints among `hints` that suit it.
    pub fn add_hints(&mut self, value: Value, hints: Flags) {
        let node = &mut self.nodes[value];
        let suitable = match node.op {
            Op::CondBr { .. } if !node.flags.intersects(Flags::LIKELY | Flags::UNLIKELY) => {
                Flags::LIKELY | Flags::UNLIKELY
            }
            Op::Load { .. } => Flags::INVARIANT,
            Op::Alloca { .. } => Flags::OUTSIDE_FRAME,
            Op::Param(_) if node.ty == Type::Ptr => Flags::NO_ALIAS,
            _ => Flags::empty(),
        };
        node.flags |= hints & suitable;
    }

    /// Adds an empty block.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(Vec::new())
    }

    /// Moves the allocas made by [`Builder::temporary`](crate::Builder::temporary) to the start of the entry block.
    pub fn place_temporaries(&mut self) {
        if !self.temporaries.is_empty() {
            self.blocks[Block::ENTRY].splice(..0, self.temporaries.drain(..));
        }
    }

    /// Stores a list.
    #[inline]
    pub fn list<T: Element>(&mut self, items: impl IntoIterator<Item = T>) -> List<T> {
        List::append(T::pool_mut(&mut self.pools), items)
    }

    /// The entry for `symbol` in this body's table, added if it is new.
    pub fn symbol(&mut self, symbol: Symbol) -> SymbolId {
        *self.symbol_ids.entry(symbol).or_insert_with(|| self.symbols.push(symbol))
    }

    /// The symbols that this body refers to, or once did.
    pub fn symbols(&self) -> &PrimaryMap<SymbolId, Symbol> {
        &self.symbols
    }

    /// Replaces each symbol by what `map` gives for it.
    pub fn map_symbols(&mut self, mut map: impl FnMut(Symbol) -> Symbol) {
        self.symbols.values_mut().for_each(|symbol| *symbol = map(*symbol));
        self.symbol_ids.clear();
        self.symbol_ids.extend(self.symbols.iter().map(|(id, &symbol)| (symbol, id)));
    }

    /// All values, deleted ones included.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        self.nodes.keys()
    }

    /// All blocks, the entry first.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        self.blocks.keys()
    }

    /// A copy of a value's operation, which leaves the body free to change.
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.nodes[value].op
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    /// The last instruction of a block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Value> {
        self.blocks[block].last().copied()
    }

    /// The phis at the start of a block.
    pub fn phis(&self, block: Block) -> &[Value] {
        let instructions = &self.blocks[block];
        let count = instructions.iter().take_while(|&&value| matches!(self[value].op, Op::Phi { .. })).count();
        &instructions[..count]
    }

    /// The bits of a scalar constant, if they fit 64.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.nodes[value].op {
            Op::Const(Constant::Bits(bits)) => Some(bits),
            _ => None,
        }
    }

    /// The value of an integer constant of at most 64 bits, read as signed.
    pub fn signed(&self, value: Value) -> Option<i64> {
        let Type::Int(width @ 1..=64) = self.ty(value) else { return None };
        Some((self.bits(value)? << (64 - width)) as i64 >> (64 - width))
    }

    /// The symbol that `value` is exactly the address of.
    pub fn symbol_at(&self, value: Value) -> Option<Symbol> {
        match self.nodes[value].op {
            Op::Const(Constant::Address { symbol, offset: 0 }) => Some(self.symbols[symbol]),
            _ => None,
        }
    }

    /// Makes `value` stand for `replacement`, which must not in turn stand for `value`.
    pub fn replace(&mut self, value: Value, replacement: Value) {
        self.nodes[value].op = Op::Alias(replacement);
        self.has_aliases = true;
    }

    /// The value that `value` stands for.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Op::Alias(replacement) = self.nodes[value].op {
            value = replacement;
        }
        value
    }

    /// Like [`Body::resolve`], but points each alias on the way at the end, so that a long chain is walked only once.
    #[inline]
    pub fn resolve_and_shorten(&mut self, mut value: Value) -> Value {
        let end = self.resolve(value);
        while let Op::Alias(replacement) = &mut self.nodes[value].op {
            value = std::mem::replace(replacement, end);
        }
        end
    }

    /// Points the operands of `value` past any [`Op::Alias`].
    #[inline]
    pub fn resolve_operands(&mut self, value: Value) {
        if !self.has_aliases {
            return;
        }
        // Few values use one, and looking is much cheaper than rewriting.
        let mut uses_alias = false;
        self.for_each_operand(value, |operand| uses_alias |= matches!(self.nodes[operand].op, Op::Alias(_)));
        if uses_alias {
            self.map_operands(value, Self::resolve_and_shorten);
        }
    }

    /// Points every operand past any [`Op::Alias`].
    pub fn resolve_aliases(&mut self) {
        if self.has_aliases {
            self.values().for_each(|value| self.resolve_operands(value));
            self.has_aliases = false;
        }
    }
}

macro_rules! index {
    ($($key:ty => $field:ident: $output:ty),*) => {$(
        impl Index<$key> for Body {
            type Output = $output;

            #[inline]
            fn index(&self, key: $key) -> &$output {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Body {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $output {
                &mut self.$field[key]
            }
        }
    )*};
}

index!(Value => nodes: Node, Block => blocks: Vec<Value>);

impl Index<SymbolId> for Body {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id]
    }
}

impl<T: Element> Index<List<T>> for Body {
    type Output = [T];

    #[inline]
    fn index(&self, list: List<T>) -> &[T] {
        &T::pool(&self.pools)[list.range()]
    }
}

impl<T: Element> IndexMut<List<T>> for Body {
    #[inline]
    fn index_mut(&mut self, list: List<T>) -> &mut [T] {
        &mut T::pool_mut(&mut self.pools)[list.range()]
    }
}

impl Value {
    /// The value of the function's parameter with this index: parameters are a body's first values.
    pub fn param(index: usize) -> Self {
        Self::new(index)
    }
}
