//! Hotlink's intermediate representation: LLVM's instruction set, held in dense arenas.
//!
//! A [`Module`] is an index of symbols whose bodies are decoded on demand. A decoded [`Function`] owns all of its
//! values and constants, so passes and the code generator work on it alone, with no lock held. Only [`Types`] are
//! shared, so that a type or a signature from any module compares by its handle.
//!
//! It departs from LLVM where that leaves less for every later stage to do:
//!
//! - `getelementptr` is resolved to byte arithmetic ([`Op::Offset`], [`Op::Index`]), and `alloca` to a size.
//! - Types are structural: names of structs and pointee types are dropped.
//! - A constant expression is an ordinary instruction that sits in no block.
//! - Intrinsics are operations, not declared functions.

#![forbid(unsafe_code)]

mod body;
mod builder;
pub mod cfg;
mod compact;
mod constraints;
pub mod content;
mod copy;
pub mod coroutine;
pub mod debug;
mod digest;
pub mod dominators;
mod error;
mod flags;
mod function;
mod heat;
pub mod image;
mod intrinsics;
mod layout;
mod limits;
mod list;
mod module;
mod needs;
mod op;
mod operands;
pub mod print;
mod rewrite;
mod signature;
pub mod subset;
mod summary;
pub mod type_ids;
mod types;
mod verify;

pub use body::{Block, Body, Node, Symbol, SymbolId, Value};
pub use builder::Builder;
pub use digest::Digest;
pub use error::{Error, ErrorKind, Position, Result};
pub use flags::Flags;
pub use function::{Attributes, Function, FunctionFlags, Initializer};
pub use intrinsics::Intrinsic;
pub use layout::Align;
pub use limits::{Limit, Limits, Size};
pub use list::{Element, List};
pub use module::{
    Architecture, Comdat, ComdatId, Contents, Global, GlobalId, GlobalKind, Linkage, Module, Span, Visibility,
};
pub use needs::Needs;
pub use op::{BinaryOp, Call, CastOp, Constant, FloatPredicate, IntPredicate, Op, Ordering, RmwOp};
pub use rewrite::{Rewritten, rewrite};
pub use signature::{CallConv, Param, Passing, Signature, SignatureId};
pub use summary::Summary;
pub use types::{Aggregate, AggregateId, FloatKind, Lane, Shape, Type, Types, VectorType};
pub use verify::{verify, verify_in, verify_initializer, verify_subset};
