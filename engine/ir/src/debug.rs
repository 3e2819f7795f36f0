//! What a body carries when debug information is wanted: references to descriptions, and where variables are.
//!
//! The [`line`](crate::Node::line) of such a body's instructions is the number of a location. Locations and variables
//! are numbered through all [`Frame`]s in turn, so inlining only appends frames and adds to numbers. No pass looks into
//! a description, and nothing here keeps a value alive.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::Value;

/// The debug information of one body.
#[derive(Clone, Debug)]
pub struct Annotations {
    /// The function itself, and then each that has been inlined into it.
    pub frames: Vec<Frame>,
    /// Where variables, or pieces of them, are.
    pub bindings: Vec<Binding>,
    /// Whether stores may have been removed or moved, so that memory no longer tells what a variable holds.
    pub is_optimised: bool,
    locations: u32,
    variables: u32,
}

/// One function's part of [`Annotations`].
#[derive(Clone, Debug)]
pub struct Frame {
    /// Its scopes, locations and variables, as the crate for debug information defines them.
    pub description: Arc<dyn Any + Send + Sync>,
    /// The location of the call that it replaces; 0 for the first frame.
    pub call: u32,
}

/// How to find a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The variable's number, from 1.
    pub variable: u32,
    /// The offset and the size in bits of the piece that this is about; `None` for all of it.
    pub piece: Option<(u32, u32)>,
    /// What the steps start from.
    pub root: Root,
    /// What is done to that.
    pub steps: SmallVec<[Step; 2]>,
    /// Whether the outcome is the variable's address, rather than its value.
    pub is_address: bool,
    /// The numbers of the locations whose code this holds for; `None` for all.
    pub locations: Option<Range<u32>>,
}

/// What a [`Binding`] starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A value of the body, which may have been replaced or deleted since.
    Value(Value),
    /// These bits.
    Constant(u64),
}

/// An operation on a 64-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Adds a number.
    Add(i64),
    /// Reads this many bytes at that address.
    Load(u8),
}

impl Annotations {
    /// Those of a function whose `description` has this many locations and variables.
    pub fn new(description: Arc<dyn Any + Send + Sync>, locations: u32, variables: u32) -> Self {
        let frames = vec![Frame { description, call: 0 }];
        Self { frames, bindings: Vec::new(), is_optimised: false, locations, variables }
    }

    /// Takes in a `callee` that is inlined at the location `call`, and of whose values `copy_of` gives the copies.
    /// Gives what to add to the numbers of its locations, or `None` if they are left out.
    pub fn inline(&mut self, callee: &Self, call: u32, copy_of: impl Fn(Value) -> Value) -> Option<u32> {
        let (locations, variables) = (self.locations, self.variables);
        let totals = locations.checked_add(callee.locations).zip(variables.checked_add(callee.variables));
        (self.locations, self.variables) = totals.filter(|_| call != 0)?;
        self.is_optimised |= callee.is_optimised;
        self.frames.extend(callee.frames.iter().map(|frame| Frame {
            description: Arc::clone(&frame.description),
            call: if frame.call == 0 { call } else { frame.call + locations },
        }));
        self.bindings.extend(callee.bindings.iter().map(|binding| Binding {
            variable: binding.variable + variables,
            root: if let Root::Value(value) = binding.root { Root::Value(copy_of(value)) } else { binding.root },
            locations: binding.locations.as_ref().map(|own| own.start + locations..own.end + locations),
            ..binding.clone()
        }));
        Some(locations)
    }

    /// Gives each binding the value that `map` gives for its own. Without one, the variable is optimised out.
    pub fn map_values(&mut self, map: impl Fn(Value) -> Option<Value>) {
        self.bindings.retain_mut(|binding| match &mut binding.root {
            Root::Value(value) => map(*value).map(|new| *value = new).is_some(),
            Root::Constant(_) => true,
        });
    }
}
