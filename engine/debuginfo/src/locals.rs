//! Reads a described function's variables in a running frame, as a debugger would.

use rustc_hash::FxHashMap;

use crate::{CodeMap, FunctionInfo, Home, Operation, Place, ScopeId, ScopeKind, Variable};

/// A variable that is in scope, or one piece of it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Local<'a> {
    /// The variable.
    pub variable: &'a Variable,
    /// Which of the [frames](FunctionInfo::frames) it belongs to, from 0 for the innermost.
    pub frame: u32,
    /// Where it is; `None` if it is optimised out.
    pub home: Option<&'a Home>,
}

/// What a [`Place`] comes to in one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// The address of the variable.
    At(u64),
    /// Its bits.
    Value(u128),
}

impl CodeMap {
    /// The variables of `function` that are in scope at `offset`, the innermost first.
    pub fn locals<'a>(&'a self, function: &'a FunctionInfo, offset: u32) -> Vec<Local<'a>> {
        let (mut frames, mut frame) = (FxHashMap::<ScopeId, (usize, u32)>::default(), 0);
        let mut next = self.location(offset).and_then(|id| function.location(id)).map(|location| location.scope);
        while let Some((id, scope)) = next.and_then(|id| Some((id, function.scope(id)?))) {
            frames.insert(id, (frames.len(), frame));
            frame += u32::from(matches!(scope.kind, ScopeKind::Inlined(..)));
            next = function.parent(scope);
        }
        let mut homes = FxHashMap::<usize, Vec<&Home>>::default();
        for home in self.homes.iter().filter(|home| home.code.as_ref().is_none_or(|code| code.contains(&offset))) {
            homes.entry(home.variable.index()).or_default().push(home);
        }
        let mut locals = Vec::new();
        for (index, variable) in function.variables.iter().enumerate() {
            let Some(&(_, frame)) = frames.get(&variable.scope) else { continue };
            match homes.get(&index) {
                Some(homes) => locals.extend(homes.iter().map(|&home| Local { variable, frame, home: Some(home) })),
                None => locals.push(Local { variable, frame, home: None }),
            }
        }
        locals.sort_by_key(|local| frames[&local.variable.scope]);
        locals
    }
}

impl Place {
    /// Works the place out for the frame with this pointer. `load` reads 1 to 8 bytes of memory. A place that involves
    /// a register is not found; compiled code has none.
    pub fn find(&self, frame_pointer: u64, load: impl Fn(u64, u8) -> u64) -> Option<Found> {
        let in_frame = |offset| frame_pointer.wrapping_add_signed(offset);
        Some(match *self {
            Self::Frame(offset) => Found::At(in_frame(offset)),
            Self::Behind { pointer, offset } => Found::At(load(in_frame(pointer), 8).wrapping_add_signed(offset)),
            Self::Register(_) => return None,
            Self::Constant(bits) => Found::Value(bits),
            Self::At(ref operations) => Found::At(evaluate(operations, frame_pointer, load)?),
            Self::Computed(ref operations) => Found::Value(evaluate(operations, frame_pointer, load)?.into()),
        })
    }
}

fn evaluate(operations: &[Operation], frame_pointer: u64, load: impl Fn(u64, u8) -> u64) -> Option<u64> {
    let mut stack = Vec::new();
    for &operation in operations {
        let word = match operation {
            Operation::Frame(offset) => frame_pointer.wrapping_add_signed(offset),
            Operation::Constant(bits) => bits,
            Operation::Load(bytes) => load(stack.pop()?, bytes),
            _ => stack.pop().zip(stack.pop()).and_then(|(top, below)| combine(operation, below, top))?,
        };
        stack.push(word);
    }
    stack.pop()
}

fn combine(operation: Operation, below: u64, top: u64) -> Option<u64> {
    let shift = u32::try_from(top).unwrap_or(u32::MAX);
    Some(match operation {
        Operation::Add => below.wrapping_add(top),
        Operation::Subtract => below.wrapping_sub(top),
        Operation::Multiply => below.wrapping_mul(top),
        Operation::Divide => (below as i64).checked_div(top as i64)? as u64,
        Operation::And => below & top,
        Operation::Or => below | top,
        Operation::Xor => below ^ top,
        Operation::ShiftLeft => below.unbounded_shl(shift),
        Operation::ShiftRight => below.unbounded_shr(shift),
        Operation::ShiftRightSigned => (below as i64).unbounded_shr(shift) as u64,
        Operation::Frame(_) | Operation::Register(_) | Operation::Constant(_) | Operation::Load(_) => return None,
    })
}
