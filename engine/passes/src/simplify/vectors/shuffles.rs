//! Moves lanes: shuffles of any length, single lanes, and the changes of width that are shuffles at heart.

use hotlink_ir::{BinaryOp, Builder, Flags, List, Type, Value};
use smallvec::SmallVec;

use super::parts::{Parts, Values, convert_lane};
use super::{Lowering, registers};
use crate::simplify::lanes::lane_count;
use crate::simplify::values::is_undefined;

/// A register and a lane of it; `None` where any value will do.
type Pick = Option<(Value, u32)>;

/// What fills the high half of a lane that doubles in width.
#[derive(Clone, Copy)]
enum Fill {
    Zeros,
    Copy,
    Sign,
}

impl Lowering<'_, '_> {
    pub(super) fn shuffle(&mut self, ty: Type, first: Value, second: Value, mask: List<u32>) -> Parts {
        let source = self.builder.ty(first);
        let (count, part) = (lane_count(source), self.common_part(source, &[first, second]));
        let sources = [first, second].map(|operand| {
            let is_defined = !is_undefined(self.builder.body, operand);
            is_defined.then(|| self.parts_as(operand, part))
        });
        let find = |lane: u32| Some((sources.get((lane / count) as usize)?.as_ref()?, lane % count));
        let mask = SmallVec::<[u32; 16]>::from(&self.builder.body[mask]);
        // A vector with one lane is a scalar, so the two sides may be held differently.
        let result = self.common_part(ty, &[]);
        if result.lanes().is_some() != part.lanes().is_some() {
            let lane = |lane| match find(lane) {
                Some((parts, lane)) => parts.lane(self.builder, lane),
                None => self.builder.zero(ty.scalar()),
            };
            let lanes: Values = mask.into_iter().map(lane).collect();
            return Parts::from_lanes(self.builder, ty, result, &lanes);
        }
        let picks = mask.into_iter().map(|lane| find(lane).and_then(|(parts, lane)| parts.locate(lane)));
        gather(self.builder, ty, part, &picks.collect::<SmallVec<[Pick; 16]>>())
    }

    pub(super) fn extract_element(&mut self, vector: Value, index: Value) -> Value {
        let parts = self.parts(vector);
        if let Some(lane) = self.known_lane(&parts, index) {
            return parts.lane(self.builder, lane);
        }
        let (_, address) = self.spill(&parts, index);
        let held = self.builder.load(parts.part.scalar(), address, self.builder.types.align_of(parts.part.scalar()));
        convert_lane(self.builder, held, parts.ty.scalar())
    }

    pub(super) fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> Parts {
        let mut parts = self.parts(vector);
        let held = convert_lane(self.builder, element, parts.part.scalar());
        if let Some(lane) = self.known_lane(&parts, index) {
            let per_part = lane_count(parts.part);
            if let Some(item) = parts.items.get_mut((lane / per_part) as usize) {
                *item = registers::insert(self.builder, *item, held, lane % per_part);
            }
            return parts;
        }
        let (slot, address) = self.spill(&parts, index);
        let types = self.builder.types;
        self.builder.store(held, address, types.align_of(parts.part.scalar()));
        let (stride, align) = (types.size_of(parts.part), types.align_of(parts.part));
        Parts::build(parts.ty, parts.part, |item| {
            self.load_at(parts.part, slot, item as u64 * stride, align, Flags::empty())
        })
    }

    fn known_lane(&self, parts: &Parts, index: Value) -> Option<u32> {
        let only = (lane_count(parts.ty) == 1).then_some(0);
        only.or_else(|| Some(u32::try_from(self.builder.body.bits(index)?).unwrap_or(u32::MAX)))
    }

    /// Stores the parts in a temporary. Gives that, and the address of lane `index`, which stays inside it.
    fn spill(&mut self, parts: &Parts, index: Value) -> (Value, Value) {
        let types = self.builder.types;
        let (stride, align) = (types.size_of(parts.part), types.align_of(parts.part));
        let slot = self.builder.temporary(stride * parts.items.len().next_power_of_two() as u64, align);
        for (position, &item) in (0..).zip(&parts.items) {
            self.store_at(item, slot, position * stride, align, Flags::empty());
        }
        let index = self.builder.resize(index, Type::I64, false);
        let last = lane_count(parts.ty).next_power_of_two() - 1;
        let index = self.builder.binary_with(BinaryOp::And, index, last.into());
        (slot, self.builder.index(slot, index, types.size_of(parts.part.scalar())))
    }

    /// The same mask in lanes of another width.
    pub(super) fn resize_mask(&mut self, parts: Parts, width: u32) -> Parts {
        if width < parts.width() {
            narrow(self.builder, &parts, width)
        } else {
            widen(self.builder, parts, width, Fill::Copy)
        }
    }

    /// Truncates or extends each lane of packed integers, giving a vector of type `to`.
    pub(super) fn resize(&mut self, mut parts: Parts, to: Type, signed: bool) -> Parts {
        let builder = &mut *self.builder;
        let (from, width) = (parts.width(), to.scalar().bits());
        if width < from {
            parts = narrow(builder, &parts, width);
        } else if !signed {
            parts = widen(builder, parts, width, Fill::Zeros);
        } else {
            // One shift serves all the steps up to 32 bits; x86-64 has none for 64.
            let shifted = width.min(32);
            if shifted > from {
                parts = widen(builder, parts, shifted, Fill::Copy);
                let amount = builder.bits(parts.part, (shifted - from).into());
                parts.items.iter_mut().for_each(|item| *item = builder.binary(BinaryOp::AShr, *item, amount));
            }
            parts = widen(builder, parts, width, Fill::Sign);
        }
        Parts { ty: to, ..parts }
    }
}

/// Doubles the width of the lanes until it is `width`, by interleaving, which both targets do in one instruction.
fn widen(builder: &mut Builder<'_>, mut parts: Parts, width: u32, fill: Fill) -> Parts {
    while parts.width() < width {
        let (count, wider) = (lane_count(parts.part), registers::of_integers(parts.width() * 2));
        let mut high = parts.items[0];
        parts = Parts::build(parts.ty, wider, |item| {
            let (low, half) = (parts.items[item / 2], item as u32 % 2);
            match fill {
                _ if half == 1 => {}
                Fill::Zeros => high = builder.zero(parts.part),
                Fill::Copy => high = low,
                Fill::Sign => high = builder.binary_with(BinaryOp::AShr, low, i64::from(parts.width()) - 1),
            }
            let pairs = registers::permute(builder, low, high, |lane| half * count / 2 + lane / 2 + lane % 2 * count);
            registers::reinterpret(builder, pairs, wider)
        });
    }
    parts
}

/// Keeps the low `width` bits of each lane.
fn narrow(builder: &mut Builder<'_>, parts: &Parts, width: u32) -> Parts {
    let (part, step) = (registers::of_integers(width), parts.width() / width);
    let items = parts.items.iter().map(|&item| registers::reinterpret(builder, item, part)).collect();
    let pieces = Parts { ty: parts.ty, part, items };
    let picks: SmallVec<[Pick; 16]> = (0..lane_count(parts.ty)).map(|lane| pieces.locate(lane * step)).collect();
    gather(builder, parts.ty, part, &picks)
}

/// The vector with one pick for each lane.
fn gather(builder: &mut Builder<'_>, ty: Type, part: Type, picks: &[Pick]) -> Parts {
    let mut previous: Option<(&[Pick], Value)> = None;
    let chunks = picks.chunks(lane_count(part) as usize);
    let items = chunks.map(|chunk| {
        let repeated = previous.filter(|(picks, _)| picks.starts_with(chunk));
        let item = repeated.map_or_else(|| gather_register(builder, part, chunk), |(_, item)| item);
        previous = Some((chunk, item));
        item
    });
    Parts { ty, part, items: items.collect() }
}

/// One register of picks, with one shuffle for each source after the first.
fn gather_register(builder: &mut Builder<'_>, part: Type, picks: &[Pick]) -> Value {
    let Some(&(first, first_lane)) = picks.iter().flatten().next() else { return builder.zero(part) };
    let count = lane_count(part);
    let pick = |lane: u32| picks.get(lane as usize).copied().flatten();
    if count > 1
        && picks.iter().flatten().nth(1).is_some()
        && picks.iter().flatten().all(|&pick| pick == (first, first_lane))
    {
        return registers::permute(builder, first, first, |_| first_lane);
    }
    let mut others = Values::new();
    for &(source, _) in picks.iter().flatten() {
        if source != first && !others.contains(&source) {
            others.push(source);
        }
    }
    let from_first = |lane| pick(lane).filter(|&(source, _)| source == first).map_or(lane, |(_, from)| from);
    if others.is_empty() {
        let is_identity = (0..count).all(|lane| from_first(lane) == lane);
        return if is_identity { first } else { registers::permute(builder, first, first, from_first) };
    }
    others.into_iter().enumerate().fold(first, |gathered, (step, other)| {
        registers::permute(builder, gathered, other, |lane| match pick(lane) {
            Some((source, from)) if source == other => count + from,
            _ if step == 0 => from_first(lane),
            _ => lane,
        })
    })
}
