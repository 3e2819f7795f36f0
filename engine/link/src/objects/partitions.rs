//! Shares the pieces among the partitions, and finds those that another partition needs a name for.

use std::hash::Hasher;

use hotlink_ir::Linkage;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::Xxh3;

use super::gather::Pieces;
use super::piece::{Class, Form, Target, To};
use super::program::Program;
use crate::tables::Definition;
use crate::{Error, ErrorKind, Result};

pub(super) struct Layout<'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) pieces: &'a Pieces,
    /// The pieces of each partition, in order.
    pub(super) partitions: Vec<Vec<Definition>>,
    pub(super) places: FxHashMap<Definition, Place>,
    /// For each piece that another partition reaches other than by a public name, a number that makes its name unique.
    pub(super) shared: FxHashMap<Definition, u64>,
}

/// Where a piece is, once labels are followed.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) partition: usize,
    /// A piece that is no label.
    pub(super) base: Definition,
    pub(super) offset: i64,
    pub(super) is_ifunc: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn new(program: &'a Program<'a>, pieces: &'a Pieces, count: usize) -> Result<Self> {
        let mut order: Vec<_> = pieces.keys().copied().collect();
        order.sort_by_cached_key(|&at| program.order(at));
        let (places, shared) = Default::default();
        let mut layout = Self { program, pieces, partitions: vec![Vec::new(); count], places, shared };
        layout.share_out(&order);
        for &at in &order {
            let partition = layout.follow_labels(at)?.partition;
            layout.partitions[partition].push(at);
        }
        if count > 1 {
            layout.number_shared(&order);
        }
        Ok(layout)
    }

    /// Neighbours stay together, and each partition gets about as much code. The first also has the named sections, so
    /// that the order in those is the same for any number of partitions.
    fn share_out(&mut self, order: &[Definition]) {
        let weight = |at: &Definition| {
            let stored = self.pieces[at].stored().filter(|it| it.section.is_none());
            stored.map(|it| if it.class == Class::Code { it.size } else { 0 })
        };
        let (total, count, mut before) =
            (order.iter().filter_map(weight).sum::<u64>(), self.partitions.len() as u64, 0);
        for at in order.iter().filter(|at| !matches!(self.pieces[at].form, Form::Label(_) | Form::IFunc)) {
            let partition = weight(at).map_or(0, |own| (before + own / 2) * count / (total + 1)) as usize;
            before += weight(at).unwrap_or(0);
            self.places.insert(*at, Place { partition, base: *at, offset: 0, is_ifunc: false });
        }
    }

    fn follow_labels(&mut self, start: Definition) -> Result<Place> {
        let (mut at, mut chain) = (start, Vec::new());
        while !self.places.contains_key(&at) {
            chain.push(at);
            at = self.pieces[&at].items().next().filter(|_| chain.len() <= self.pieces.len()).ok_or_else(|| {
                let error = Error::new(ErrorKind::Invalid, "the alias leads back to itself");
                self.program.source(start).blame(start.index, error)
            })?;
        }
        let mut place = self.places[&at];
        for label in chain.into_iter().rev() {
            match self.pieces[&label].form {
                Form::Label(offset) => place.offset = place.offset.wrapping_add(offset),
                _ => place.is_ifunc = true,
            }
            self.places.insert(label, place);
        }
        Ok(place)
    }

    /// The numbers depend on the whole link, so the objects of two links can be linked together.
    fn number_shared(&mut self, order: &[Definition]) {
        let (mut hasher, mut needed) = (Xxh3::new(), FxHashSet::default());
        let mut note = |from: usize, target: &Target, is_near: bool| {
            if let &Target::Item(to) = target {
                needed.extend((self.places[&to].partition != from && !self.goes_by_name(to, is_near)).then_some(to));
            }
        };
        self.program.routines.iter().for_each(|(_, target)| note(0, target, false));
        for at in order {
            let piece = &self.pieces[at];
            hasher.write(&self.program.source(*at).name(at.index));
            piece.stored().inspect(|stored| hasher.write(&stored.bytes));
            for link in piece.stored().into_iter().flat_map(|stored| &stored.links) {
                if let To::Symbol(number) | To::Near(number) | To::Cell(number) = link.to {
                    note(self.places[at].partition, &piece.targets[number as usize], matches!(link.to, To::Near(_)));
                }
            }
        }
        self.program.outside.iter().for_each(|outside| hasher.write(&outside.name));
        let numbers = hasher.finish() >> 24..;
        self.shared = order.iter().copied().filter(|at| needed.contains(at)).zip(numbers).collect();
    }

    /// Whether a reference uses a piece's public name. One at a fixed distance must not be overridden.
    pub(super) fn goes_by_name(&self, at: Definition, is_near: bool) -> bool {
        self.program.public.contains(&at) && (!is_near || self.places[&at].is_ifunc || self.is_common(at))
    }

    /// Whether the final link is to merge it with other common variables.
    pub(super) fn is_common(&self, at: Definition) -> bool {
        self.program.public.contains(&at)
            && self.program.source(at).item(at.index).linkage == Linkage::Common
            && self.pieces[&at].stored().is_some_and(|it| it.class == Class::Variable && it.links.is_empty())
    }
}
