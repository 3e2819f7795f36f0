//! The [table for type tests](hotlink_passes::type_table) of a program that runs without the linker.
//!
//! A fingerprint depends on an address, so the object lists addresses and keys, and a constructor fills the table.

use std::collections::BTreeSet;

use hotlink_ir::Align;
use hotlink_passes::SupportCode;
use hotlink_passes::type_table::{HEADER_WORDS, ROOT, WINDOW, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::gather::Pieces;
use super::piece::{Class, Link, Part, Piece, Stored, Target, To, pointer};
use super::program::Program;
use crate::{LibraryId, Result};

pub(super) const CODE: SupportCode =
    SupportCode { file: "type_table.ll", prefix: ROOT, text: include_str!("type_table.ll") };

const LIST: &[u8] = b"__hotlink_members_list";
const TABLE: &[u8] = b"__hotlink_members_table";
const SLOTS_PER_MEMBER: usize = 4;

/// An offset, and the key of the type that is there.
type Membership = (u64, u64);

impl Program<'_> {
    /// Gives the list and the table their contents, if the program has a type test.
    pub(super) fn list_type_members(&self, pieces: &mut Pieces) -> Result<()> {
        let [Some(list), Some(table)] = [LIST, TABLE].map(|name| self.prevailing(LibraryId::SUPPORT, name)) else {
            return Ok(());
        };
        let (mut words, mut links, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        let members = self.type_members(pieces)?;
        let count = members.iter().map(|(_, types)| types.len()).sum::<usize>();
        let slots = (count.max(1) * SLOTS_PER_MEMBER).next_power_of_two();
        words.extend([count as u64, (u64::BITS - slots.ilog2()).into(), WINDOW as u64, (slots + WINDOW) as u64]);
        for (target, types) in members {
            for (offset, key) in types {
                let (kind, to) = (pointer(self.linker.options.architecture), To::Symbol(targets.len() as u32));
                links.push(Link { part: Part::Body, offset: words.len() as u64 * 8, kind, to, addend: 0 });
                words.extend([0, offset, key]);
            }
            targets.push(target);
        }
        let (bytes, align) = (words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), Align::covering(8));
        pieces.insert(
            list,
            Piece::new(Stored { size: bytes.len() as u64, bytes, align, links, ..Stored::default() }, targets),
        );
        let size = (HEADER_WORDS + slots + WINDOW) as u64 * 8;
        pieces
            .insert(table, Piece::new(Stored { class: Class::Variable, size, align, ..Stored::default() }, Vec::new()));
        Ok(())
    }

    /// The types of all that is referred to: those of its definition or, if that states none, those of its declarations.
    fn type_members(&self, pieces: &Pieces) -> Result<Vec<(Target, BTreeSet<Membership>)>> {
        let live: FxHashSet<&Target> = pieces.values().flat_map(|piece| &piece.targets).collect();
        let (mut members, mut positions) = (Vec::<(Target, [BTreeSet<Membership>; 2])>::new(), FxHashMap::default());
        for at in self.all_items() {
            let (source, target) = (self.source(at), self.target(at));
            let is_definition = *target == Target::Item(at);
            if live.contains(target) || is_definition && pieces.contains_key(&at) {
                let types =
                    source.type_members(at.index, &self.linker.pipeline).map_err(|it| source.blame(at.index, it))?;
                let position = *positions.entry(target).or_insert_with(|| {
                    members.push((target.clone(), Default::default()));
                    members.len() - 1
                });
                members[position].1[usize::from(is_definition)].extend(types.iter().map(|it| (it.offset, key(&it.id))));
            }
        }
        let chosen =
            members.into_iter().map(|(target, [declared, own])| (target, if own.is_empty() { declared } else { own }));
        Ok(chosen.filter(|(_, types)| !types.is_empty()).collect())
    }
}
