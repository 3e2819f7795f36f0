//! Decides where an object is cut, and the type of each piece.
//!
//! A field starts wherever a load or a store does. An integer access may span fields, as one that the ABI makes of a
//! small struct does; a float, a pointer or a vector is never cut. Bytes that are only copied become words.

use hotlink_ir::Type;

use crate::optimise::reinterpret::integer_of_size;

/// An object with more slots is left whole if it is ever copied, since each copy would be repeated for each slot.
pub(super) const MAX_COPIED_SLOTS: usize = 48;
/// A longer run of bytes that are only copied stays in memory.
const MAX_GAP: u64 = 64;
/// More different accesses that all overlap stay in memory.
const MAX_OVERLAPPING: usize = 64;
const WORD: u64 = 8;

/// A range of an object's bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot {
    pub(super) start: u64,
    pub(super) end: u64,
    /// The type that it is held or accessed as; `None` for mere memory.
    pub(super) ty: Option<Type>,
}

impl Slot {
    pub(super) fn size(self) -> u64 {
        self.end - self.start
    }

    fn is_integer(self) -> bool {
        matches!(self.ty, Some(Type::Int(_)))
    }

    fn surrounds(self, point: u64) -> bool {
        self.start < point && point < self.end
    }
}

/// All the accesses of an object.
#[derive(Default)]
pub(super) struct Accesses {
    scalars: Vec<Slot>,
    copies: Vec<Slot>,
}

impl Accesses {
    pub(super) fn add(&mut self, access: Slot) {
        let list = if access.ty.is_some() { &mut self.scalars } else { &mut self.copies };
        if list.last() != Some(&access) {
            list.push(access);
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.scalars.extend(other.scalars);
        self.copies.extend(other.copies);
    }

    /// Slots in order that cover all accesses; none if no part can leave memory.
    pub(super) fn slots(&self) -> Vec<Slot> {
        let mut scalars = self.scalars.clone();
        let rank = |ty: Option<Type>| ty.map(|ty| (matches!(ty, Type::Int(_)), ty == Type::Ptr, ty.lanes(), ty.bits()));
        scalars.sort_by_key(|access| (access.start, access.end, rank(access.ty)));
        scalars.dedup();
        let mut slots = Vec::new();
        let mut rest = &scalars[..];
        while let Some(first) = rest.first() {
            let mut end = first.end;
            let mut count = 1;
            while let Some(next) = rest.get(count).filter(|next| next.start < end) {
                (end, count) = (end.max(next.end), count + 1);
            }
            cut_overlapping(&rest[..count], end, &mut slots);
            rest = &rest[count..];
        }
        let slots = self.with_gaps(slots);
        let is_too_many = !self.copies.is_empty() && slots.len() > MAX_COPIED_SLOTS;
        if is_too_many || slots.iter().all(|slot| slot.ty.is_none()) { Vec::new() } else { slots }
    }

    /// Adds slots for the bytes that are copied but are in none of `fields`.
    fn with_gaps(&self, fields: Vec<Slot>) -> Vec<Slot> {
        if self.copies.is_empty() {
            return fields;
        }
        let copies = self.copies.iter().flat_map(|copy| [(copy.start, 1), (copy.end, -1)]);
        let mut points: Vec<(u64, i32)> =
            copies.chain(fields.iter().flat_map(|field| [(field.start, 0), (field.end, 0)])).collect();
        points.sort_unstable();
        let (mut slots, mut fields) = (Vec::<Slot>::new(), fields.into_iter().peekable());
        let mut open_copies = 0;
        for (&(start, change), &(end, _)) in points.iter().zip(&points[1..]) {
            open_copies += change;
            slots.extend(fields.next_if(|field| field.start == start));
            if start < end && open_copies > 0 && slots.last().is_none_or(|last| last.end <= start) {
                fill_gap(start, end, &mut slots);
            }
        }
        slots
    }
}

/// Cuts the bytes of accesses that overlap each other, are sorted and reach to `end`.
fn cut_overlapping(accesses: &[Slot], end: u64, slots: &mut Vec<Slot>) {
    if accesses.len() > MAX_OVERLAPPING {
        return slots.push(Slot { start: accesses[0].start, end, ty: None });
    }
    let rigid = || accesses.iter().filter(|access| !access.is_integer());
    let mut cuts: Vec<u64> = accesses.iter().map(|access| access.start).chain(rigid().map(|it| it.end)).collect();
    cuts.retain(|&cut| !rigid().any(|access| access.surrounds(cut)));
    cuts.push(end);
    cuts.sort_unstable();
    cuts.dedup();
    for (&start, &end) in cuts.iter().zip(&cuts[1..]) {
        let field = Slot { start, end, ty: None };
        let has_parts = accesses.iter().any(|access| field.surrounds(access.start) || field.surrounds(access.end));
        // A type with unused bits, as `i1` has, would lose those that a copy brings.
        let exact = accesses.iter().filter(|access| access.start == start && access.end == end && !has_parts);
        let exact = exact.filter_map(|access| access.ty).filter(|ty| ty.scalar().bits() % 8 == 0);
        match common_type(exact) {
            Some(ty) => slots.push(Slot { ty: Some(ty), ..field }),
            None if !rigid().any(|access| access.start < end && start < access.end) => chop(start, end, slots),
            None => slots.push(Slot { ty: (field.size() <= WORD).then(|| integer_of_size(field.size())), ..field }),
        }
    }
}

/// The best of several types of one size to hold a field in.
fn common_type(types: impl Iterator<Item = Type>) -> Option<Type> {
    types.max_by_key(|ty| match ty {
        Type::Float(_) => 0,
        Type::Vector(_) if ty.bits() <= 64 => 0,
        Type::Int(_) => 1,
        _ => 2,
    })
}

fn fill_gap(mut start: u64, end: u64, slots: &mut Vec<Slot>) {
    if end - start > MAX_GAP {
        return match slots.last_mut() {
            Some(last) if last.ty.is_none() && last.end == start => last.end = end,
            _ => slots.push(Slot { start, end, ty: None }),
        };
    }
    // The padding after a small integer would take up to three words of its own.
    let boundary = start.next_multiple_of(WORD).min(end);
    if let Some(last) = slots.last_mut().filter(|last| last.is_integer() && last.end == start && start < boundary)
        && !(boundary - start).is_power_of_two()
        && let size @ (4 | 8) = boundary - last.start
    {
        (last.end, last.ty, start) = (boundary, Some(integer_of_size(size)), boundary);
    }
    chop(start, end, slots);
}

/// Covers a range with naturally aligned integers.
fn chop(mut start: u64, end: u64, slots: &mut Vec<Slot>) {
    while start < end {
        let size = 1 << (start | WORD).trailing_zeros().min((end - start).ilog2());
        slots.push(Slot { start, end: start + size, ty: Some(integer_of_size(size)) });
        start += size;
    }
}
