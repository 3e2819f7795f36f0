//! Works out where a function's source locations and variables are in its machine code.

use std::cell::LazyCell;
use std::ops::Range;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::StackSlot;
use hotlink_debuginfo::{
    CodeMap, FunctionBuilder, FunctionInfo, Home, LocationId, Operation, Piece, Place, Run, VariableId,
};
use hotlink_ir::Align;
use hotlink_ir::debug::{Annotations, Binding, Root, Step};

use crate::{Line, Sites};

/// What a debugger needs to know of a compiled function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// Its scopes, locations and variables, with those of all that is inlined in it.
    pub function: FunctionInfo,
    /// Where they are in the code.
    pub code: CodeMap,
}

/// An address in the frame, as the translator knows it before the frame is laid out.
#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    /// At an offset in a slot.
    Slot(StackSlot, i32),
    /// At the first address with this alignment from an offset in a slot on.
    Aligned(StackSlot, i32, Align),
    /// At an offset from the frame pointer.
    Arguments(i32),
    /// The same, from the frame pointer of the entry routine that called the function.
    OuterArguments(i32),
}

/// Describes a function whose `sites` hold the numbers of locations, and turns those into lines. There is one of
/// `anchors` for each binding.
pub(crate) fn describe_code(
    annotations: &Annotations,
    anchors: &[Option<Anchor>],
    compiled: &CompiledCode,
    sites: &mut Sites,
) -> Option<Box<Description>> {
    let numbered = std::mem::take(&mut sites.lines);
    let function = join_frames(annotations)?;
    let code = locate(&function, &numbered, sites);

    let home = |(binding, &anchor): (&Binding, _)| {
        Some(Home {
            variable: VariableId::from_bits(binding.variable)?,
            code: None,
            piece: binding.piece.map(|(offset_bits, size_bits)| Piece { offset_bits, size_bits }),
            place: place(operations(binding, anchor, compiled)?, binding.is_address),
        })
    };
    let (mut homes, stretches) = (Vec::new(), LazyCell::new(|| Stretches::new(compiled, &numbered)));
    for (binding, home) in annotations.bindings.iter().zip(anchors).filter_map(|it| Some((it.0, home(it)?))) {
        match &binding.locations {
            Some(locations) => {
                homes.extend(stretches.of(locations).map(|code| Home { code: Some(code), ..home.clone() }))
            }
            None => homes.push(home),
        }
    }
    Some(Box::new(Description { function, code: CodeMap { homes, ..code } }))
}

/// The code of each location, in order of their numbers. Unlike a [`Line`], it leaves out what has no location.
struct Stretches(Vec<(u32, Range<u32>)>);

impl Stretches {
    fn new(compiled: &CompiledCode, numbered: &[Line]) -> Self {
        let mut runs = compiled.buffer.get_srclocs_sorted().iter().filter(|run| !run.loc.is_default()).peekable();
        // An entry routine may come before Cranelift's code.
        let start = numbered.first().zip(runs.peek()).map_or(0, |(line, run)| line.offset - run.start);
        let mut stretches: Vec<_> = runs.map(|run| (run.loc.bits(), start + run.start..start + run.end)).collect();
        stretches.sort_by_key(|&(location, _)| location);
        Self(stretches)
    }

    fn of(&self, locations: &Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let first = |number| self.0.partition_point(|&(location, _)| location < number);
        let mut code: Vec<_> =
            self.0[first(locations.start)..first(locations.end)].iter().map(|it| it.1.clone()).collect();
        code.sort_by_key(|code| code.start);
        code.dedup_by(|next, last| (last.end == next.start).then(|| last.end = next.end).is_some());
        code.into_iter()
    }
}

/// Says that a variable of a CLIF function is in one of its stack slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotHome {
    /// The variable.
    pub variable: VariableId,
    /// The slot.
    pub slot: StackSlot,
    /// How far into the slot it starts.
    pub offset: u32,
}

/// Describes a front end's function whose `sites` hold the numbers of locations, and turns those into lines.
pub fn describe_clif(
    function: FunctionInfo,
    homes: &[SlotHome],
    compiled: &CompiledCode,
    sites: &mut Sites,
) -> Description {
    let code = locate(&function, &std::mem::take(&mut sites.lines), sites);
    let home = |&SlotHome { variable, slot, offset }: &SlotHome| {
        let place = Place::Frame(from_frame_pointer(compiled, slot)? + i64::from(offset));
        Some(Home { variable, code: None, piece: None, place })
    };
    Description { function, code: CodeMap { homes: homes.iter().filter_map(home).collect(), ..code } }
}

/// Maps the code to locations, and gives `sites` its lines.
fn locate(function: &FunctionInfo, numbered: &[Line], sites: &mut Sites) -> CodeMap {
    let runs: Vec<Run> =
        numbered.iter().map(|run| Run { offset: run.offset, location: LocationId::from_bits(run.line) }).collect();
    let line_of = |run: &Run| run.location.and_then(|id| function.location(id)).map_or(0, |location| location.line);
    let mut lines: Vec<Line> = runs.iter().map(|run| Line { offset: run.offset, line: line_of(run) }).collect();
    lines.dedup_by_key(|run| run.line);
    // What stores the parameters has no location.
    let prologue_end = lines.iter().find(|run| run.line != 0).map_or(0, |run| run.offset);
    sites.lines = lines.into();
    CodeMap { runs, prologue_end, homes: Vec::new() }
}

fn from_frame_pointer(compiled: &CompiledCode, slot: StackSlot) -> Option<i64> {
    let layout = compiled.buffer.frame_layout()?;
    Some(i64::from(layout.stackslots[slot].offset) - i64::from(layout.frame_to_fp_offset))
}

fn join_frames(annotations: &Annotations) -> Option<FunctionInfo> {
    let (own, inlined) = annotations.frames.split_first()?;
    let mut builder = FunctionBuilder::from(own.description.downcast_ref::<FunctionInfo>()?.clone());
    for frame in inlined {
        builder.inline(frame.description.downcast_ref()?, LocationId::from_bits(frame.call)?);
    }
    builder.finish().ok()
}

fn operations(binding: &Binding, anchor: Option<Anchor>, compiled: &CompiledCode) -> Option<Vec<Operation>> {
    use Operation::{Add, And, Constant, Frame, Load};
    let in_slot = |slot, offset: i32| Some(from_frame_pointer(compiled, slot)? + i64::from(offset));
    let mut operations = match binding.root {
        Root::Constant(bits) => vec![Constant(bits)],
        Root::Value(_) => match anchor? {
            Anchor::Slot(slot, offset) => vec![Frame(in_slot(slot, offset)?)],
            Anchor::Aligned(slot, offset, align) => {
                let spare = align.bytes() - 1;
                vec![Frame(in_slot(slot, offset)? + spare as i64), Constant(!spare), And]
            }
            Anchor::Arguments(offset) => vec![Frame(offset.into())],
            Anchor::OuterArguments(offset) => vec![Frame(0), Load(8), Constant(i64::from(offset) as u64), Add],
        },
    };
    for &step in &binding.steps {
        match (step, &mut operations[..]) {
            (Step::Add(more), [Frame(offset)]) => *offset = offset.wrapping_add(more),
            (Step::Add(more), _) => operations.extend([Constant(more as u64), Add]),
            (Step::Load(bytes), _) => operations.push(Load(bytes)),
        }
    }
    Some(operations)
}

fn place(operations: Vec<Operation>, is_address: bool) -> Place {
    match (is_address, &operations[..]) {
        (true, &[Operation::Frame(offset)]) => Place::Frame(offset),
        (true, &[Operation::Frame(pointer), Operation::Load(8)]) => Place::Behind { pointer, offset: 0 },
        (true, _) => Place::At(operations.into()),
        (false, &[Operation::Constant(bits)]) => Place::Constant(bits.into()),
        (false, _) => Place::Computed(operations.into()),
    }
}
