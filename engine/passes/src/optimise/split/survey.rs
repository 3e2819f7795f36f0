//! Finds out how each static `alloca` is accessed, and whether its address is put to any other use.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Align, Block, Body, Op, Type, Types, Value};

use super::slots::{Accesses, Slot};
use crate::optimise::effects::{Source, Transfer, is_plain_access, marked_object};
use crate::optimise::reinterpret::has_bits;

struct Object {
    size: u64,
    align: Align,
    escapes: bool,
    accesses: Accesses,
    /// An object that it is split alike with, or itself: a forest of disjoint sets.
    leader: usize,
}

pub(super) struct Survey {
    objects: Vec<Object>,
    /// The object that a pointer points into, and how far.
    places: SecondaryMap<Value, Option<(u32, i32)>>,
    /// The pairs of objects of which one is copied whole to the other.
    twins: Vec<(usize, usize)>,
}

impl Survey {
    pub(super) fn new(body: &Body, types: &Types, order: &[Block]) -> Self {
        let mut survey = Self { objects: Vec::new(), places: SecondaryMap::new(), twins: Vec::new() };
        for &block in order {
            body[block].iter().for_each(|&value| survey.locate(body, block, value));
        }
        order.iter().flat_map(|&block| &body[block]).for_each(|&value| survey.judge(body, types, value));
        survey.join_twins();
        survey
    }

    pub(super) fn place(&self, pointer: Value) -> Option<(usize, i32)> {
        self.places[pointer].map(|(object, offset)| (object as usize, offset))
    }

    /// The slots of each object that leads a set; none for the others, and where splitting gains nothing.
    pub(super) fn layouts(&self) -> Vec<Vec<Slot>> {
        let slots = |object: &Object| if object.escapes { Vec::new() } else { object.accesses.slots() };
        self.objects.iter().map(slots).collect()
    }

    /// For each object that is to be split, its slots and its alignment.
    pub(super) fn objects<'a>(&self, layouts: &'a [Vec<Slot>]) -> impl Iterator<Item = Option<(&'a [Slot], Align)>> {
        self.objects
            .iter()
            .map(|object| Some((&layouts[object.leader][..], object.align)).filter(|(slots, _)| !slots.is_empty()))
    }

    fn locate(&mut self, body: &Body, block: Block, value: Value) {
        match body.op(value) {
            Op::Alloca { size, count: None, align } if block == Block::ENTRY => {
                let leader = self.objects.len();
                self.places[value] = Some((leader as u32, 0));
                self.objects.push(Object { size, align, escapes: false, accesses: Accesses::default(), leader });
            }
            Op::Offset { base, bytes } if let Some((object, start)) = self.place(base) => {
                match i32::try_from(bytes).ok().and_then(|bytes| start.checked_add(bytes)) {
                    Some(offset) => self.places[value] = Some((object as u32, offset)),
                    None => self.escape(base),
                }
            }
            _ => {}
        }
    }

    fn escape(&mut self, pointer: Value) {
        if let Some((object, _)) = self.place(pointer) {
            self.objects[object].escapes = true;
        }
    }

    fn judge(&mut self, body: &Body, types: &Types, user: Value) {
        let is_simple = |ty| is_plain_access(body, user) && has_bits(ty);
        match body.op(user) {
            Op::Offset { .. } => {}
            Op::Load { address, .. } if is_simple(body.ty(user)) => {
                self.access(address, types.store_size(body.ty(user)), Some(body.ty(user)));
            }
            Op::Store { address, value, .. } if is_simple(body.ty(value)) => {
                self.escape(value);
                self.access(address, types.store_size(body.ty(value)), Some(body.ty(value)));
            }
            _ if marked_object(body, user).is_some() => {}
            _ if self.transfer(body, user).is_some() => {}
            _ => body.for_each_operand(user, |operand| self.escape(operand)),
        }
    }

    /// Notes a copy or a fill; `None` if `user` is not one that can be split.
    fn transfer(&mut self, body: &Body, user: Value) -> Option<()> {
        let Transfer { to, source, length } = Transfer::of(body, user)?;
        let size = body.bits(length).filter(|&size| size > 0)?;
        match source {
            Source::Byte(byte) => _ = body.bits(byte)?,
            Source::Memory(from) => {
                if let (Some((a, _)), Some((b, _))) = (self.place(to), self.place(from)) {
                    (a != b).then_some(())?;
                    self.twins.extend((self.objects[a].size == size && self.objects[b].size == size).then_some((a, b)));
                }
                self.access(from, size, None);
            }
        }
        self.access(to, size, None);
        Some(())
    }

    fn access(&mut self, pointer: Value, size: u64, ty: Option<Type>) {
        let Some((object, offset)) = self.place(pointer) else { return };
        let object = &mut self.objects[object];
        match u64::try_from(offset).ok().filter(|&start| start.saturating_add(size) <= object.size) {
            Some(start) => object.accesses.add(Slot { start, end: start + size, ty }),
            None => object.escapes = true,
        }
    }

    /// Gives objects that are copied to each other the same slots, so that each field is copied as it is.
    fn join_twins(&mut self) {
        for (a, b) in std::mem::take(&mut self.twins) {
            if !self.objects[a].escapes && !self.objects[b].escapes {
                let (a, b) = (self.leader(a), self.leader(b));
                self.objects[a.max(b)].leader = a.min(b);
            }
        }
        for object in 0..self.objects.len() {
            let leader = self.leader(object);
            self.objects[object].leader = leader;
            let accesses = std::mem::take(&mut self.objects[object].accesses);
            self.objects[leader].accesses.absorb(accesses);
        }
    }

    fn leader(&mut self, mut object: usize) -> usize {
        while let above = self.objects[object].leader
            && above != object
        {
            self.objects[object].leader = self.objects[above].leader;
            object = above;
        }
        object
    }
}
