//! What a reader notes while it decodes a body whose debug information is wanted. It reads no metadata for that.

use hotlink_ir::{Block, Error};

use super::graph::Id;

/// The fields of a `DILocation`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) scope: Option<Id>,
    pub(crate) inlined_at: Option<Id>,
}

/// A source location, as a node or written out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Site {
    Node(Id),
    Written(Position),
}

/// What a debug record or a call of `llvm.dbg.*` says about a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Claim {
    /// It is at this address for all of its life.
    Declare,
    /// It has this value from here on.
    Value,
    /// Something else, after which no other claim can be trusted.
    Other,
}

impl Claim {
    /// By what follows `llvm.dbg.` or `#dbg_`. `None` for a label, which is not about a variable.
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        match name {
            b"declare" => Some(Self::Declare),
            b"value" => Some(Self::Value),
            b"label" => None,
            _ => Some(Self::Other),
        }
    }
}

/// The address or the value that a [`Record`] gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    Item(Id),
    /// As in [`Graph::value`](super::graph::Graph::value).
    Value(u32),
}

/// A place between two instructions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) block: Block,
    /// The sites of the block that are lower come before it, and the others after.
    pub(crate) site: u32,
}

/// A debug record, or a call of the intrinsic that came before records.
#[derive(Clone, Copy)]
pub(crate) struct Record {
    pub(crate) claim: Claim,
    pub(crate) subject: Subject,
    pub(crate) variable: Id,
    pub(crate) expression: Id,
    /// `None` for a call whose location is still to come.
    pub(crate) site: Option<Site>,
    pub(crate) point: Point,
}

impl Point {
    /// Whether it is in the entry block, before any instruction that has a location.
    pub(super) fn is_at_start(self) -> bool {
        self.block == Block::ENTRY && self.site == 1
    }
}

#[derive(Default)]
pub(crate) struct Survey {
    /// The function's `!dbg`.
    pub(crate) subprogram: Option<Id>,
    /// Until the body is annotated, the line of an instruction is its position here, from 1. With each site is its
    /// true line.
    pub(super) sites: Vec<(Site, u32)>,
    pub(super) records: Vec<Record>,
    /// Why a record is missing. No other can then be trusted to be the only one for its variable.
    pub(crate) fault: Option<Error>,
    /// Whether the last instruction is the call that made the last record.
    is_after_call: bool,
}

impl Survey {
    /// The point in `block` that comes before the next instruction to get a location.
    pub(crate) fn point_in(&self, block: Block) -> Point {
        Point { block, site: self.sites.len() as u32 + 1 }
    }

    pub(crate) fn add(&mut self, record: Record) {
        self.is_after_call = record.site.is_none();
        self.records.push(record);
    }

    /// Notes the location of the last instruction, and gives what to put in its line. `has_code` says whether anything
    /// was built for it.
    pub(crate) fn locate(&mut self, site: Site, line: u32, has_code: bool) -> u32 {
        let is_call = std::mem::take(&mut self.is_after_call);
        if has_code {
            self.sites.push((site, line));
        } else if let Some(record) = self.records.last_mut().filter(|_| is_call) {
            record.site = Some(site);
        }
        self.sites.len() as u32
    }
}
