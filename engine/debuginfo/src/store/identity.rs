//! Decides which parts of a type make it that type, and hashes them.
//!
//! Positions never do: a header is reached by many paths, and an edit moves what follows it. Under the one-definition
//! rule only the layout does, because each module lists the methods and nested types that it happened to need.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::graph::Graph;
use crate::model::{Flags, Kind, MemberKind};
use crate::table::Table;
use crate::table::row::{Column, POSITION, REFERENCES, Row, STRINGS};

/// A 128-bit hash, in words so that it packs with a reference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Digest([u32; 4]);

impl Digest {
    fn of(bytes: &[u8]) -> Self {
        let hash = xxh3_128(bytes);
        Self([0, 32, 64, 96].map(|shift| (hash >> shift) as u32))
    }
}

#[derive(Default)]
pub(super) struct Hasher(Vec<u8>);

impl Hasher {
    pub(super) fn number(&mut self, number: u32) {
        self.0.extend_from_slice(&number.to_le_bytes());
    }

    pub(super) fn digest(&mut self, digest: Digest) {
        digest.0.into_iter().for_each(|word| self.number(word));
    }

    /// The hash of what was put in since the last one.
    pub(super) fn finish(&mut self) -> Digest {
        let digest = Digest::of(&self.0);
        self.0.clear();
        digest
    }
}

/// How a type stands to the one-definition rule. The digest is of its unique name.
#[derive(Clone, Copy)]
pub(super) enum Naming {
    Unnamed,
    Declares(Digest),
    Defines(Digest),
}

/// What identifies each type of a table.
#[derive(Default)]
pub(super) struct Identities {
    pub(super) naming: Vec<Naming>,
    /// Its own content, apart from which types it refers to.
    pub(super) own: Vec<Digest>,
    /// The types that it refers to. No edge leads to a declaration whose definition is in the table.
    pub(super) graph: Graph,
    /// For such a declaration, that definition; for any other type, itself.
    pub(super) meaning: Vec<usize>,
}

impl Identities {
    pub(super) fn of(table: &Table) -> Self {
        // Strings are hashed once each, since a long one may be used many times.
        let strings: Vec<_> =
            (0..=table.strings.count()).map(|n| Digest::of(table.strings.get(n).as_bytes())).collect();
        let (mut identities, mut hasher, mut edges) = (Self::default(), Hasher::default(), Vec::new());
        let mut definitions = FxHashMap::default();
        for index in 0..table.len() {
            let head = table.head(index).unwrap_or_default();
            let naming = naming(&head, &strings);
            let counts = |member: &Row| matches!(naming, Naming::Unnamed) || is_layout(member);
            for row in std::iter::once(head).chain(table.rows(index).skip(1).filter(counts)) {
                edges.extend(row.references());
                hash_row(row, head.type_kind(), &strings, &mut hasher);
            }
            if let Naming::Defines(name) = naming {
                definitions.insert(name, index);
            }
            identities.naming.push(naming);
            identities.own.push(hasher.finish());
            identities.graph.push(edges.drain(..));
        }
        let meaning = identities.naming.iter().enumerate().map(|(index, naming)| match naming {
            Naming::Declares(name) => definitions.get(name).copied().unwrap_or(index),
            _ => index,
        });
        identities.meaning = meaning.collect();
        identities.graph.redirect(|target| identities.meaning[target]);
        identities
    }
}

fn naming(head: &Row, strings: &[Digest]) -> Naming {
    let can_be_unique = head.type_kind().is_some_and(|kind| kind.is_composite() || kind == Kind::Enum);
    match head[Column::Symbol] as usize {
        name if name == 0 || !can_be_unique => Naming::Unnamed,
        name if head.flags().contains(Flags::DECLARATION) => Naming::Declares(strings[name]),
        name => Naming::Defines(strings[name]),
    }
}

fn is_layout(member: &Row) -> bool {
    use MemberKind::*;
    matches!(member.member_kind(), Some(Field | Inheritance | Discriminant | Variant | Enumerator))
}

fn hash_row(mut row: Row, kind: Option<Kind>, strings: &[Digest], hasher: &mut Hasher) {
    // Where a macro or an import is decides where it applies.
    if kind != Some(Kind::Environment) {
        POSITION.into_iter().for_each(|column| row[column] = 0);
    }
    let mut shape = row;
    shape.renumber(&STRINGS, |_| 1);
    shape.renumber(&REFERENCES, |_| 1);
    shape.write(&mut hasher.0);
    STRINGS.iter().filter(|&&column| row[column] != 0).for_each(|&column| hasher.digest(strings[row[column] as usize]));
}
