//! One function's code as it is stored, with positions in place of items and lines.

use std::borrow::Cow;

use cranelift_codegen::ir::TrapCode;
use hotlink_codegen::{Artefact, Line, Reference, Relocation, Sites, Symbol, Trap};
use hotlink_ir::{Align, Digest, GlobalId};

use super::content::{Content, Positions};
use super::evidence::{Evidence, Walk};
use super::module::Shelf;
use super::wire::{Wire, wire_as, wire_enum, wire_struct};
use crate::import::record::{ItemOf, Record};
use crate::tables::Definition;
use crate::{Job, Tier};

/// What decides whether an entry can be used. The [`Code`] after it is decoded only if so.
struct Header {
    /// One, unless the code consulted nothing.
    evidence: Vec<Evidence>,
    symbols: Vec<Referent>,
}

/// A [`Symbol`] that an LLVM function can refer to.
enum Referent {
    Item(u32),
    Library(Vec<u8>),
    State,
}

struct Code {
    tier: Tier,
    state_words: u32,
    bytes: Vec<u8>,
    align: Align,
    code_len: u32,
    eh_frame: u32,
    relocations: Vec<Relocation>,
    /// Each line is one more than its position in [`Content::lines`], or 0.
    lines: Vec<Line>,
    traps: Vec<Trap>,
}

wire_struct!(Header { evidence, symbols });
wire_struct!(Code { tier, state_words, bytes, align, code_len, eh_frame, relocations, lines, traps });
wire_struct!(Relocation { offset, kind, target, addend });
wire_struct!(Line { offset, line });
wire_struct!(Trap { offset, code });
wire_enum!(Referent { 0 => Item(position), 1 => Library(name), 2 => State });
wire_enum!(Reference { 0 => Slot(index), 1 => Address(index), 2 => ThreadLocal(index), 3 => Own, 4 => TlsGetAddr });
wire_enum!(Tier { 0 => Fast, 1 => Counting, 2 => Optimised });
wire_as!(Align, u64, Align::bytes, |bytes| Align::from_bytes(bytes).ok());
wire_as!(TrapCode, u8, |code: TrapCode| code.as_raw().get(), |raw| Some(TrapCode::from_raw(raw.try_into().ok()?)));

impl Shelf<'_> {
    /// Adds what `job` has compiled, unless that cannot be put in terms that hold in another process.
    pub(super) fn store(self, key: Digest, root: Definition, content: &Content, artefact: &Artefact, job: &Job<'_>) {
        if let Some(bytes) = self.encode(root, content, artefact, job) {
            self.add(key, &bytes);
        }
    }

    fn encode(self, root: Definition, content: &Content, artefact: &Artefact, job: &Job<'_>) -> Option<Vec<u8>> {
        let &Artefact { ref bytes, align, code_len, eh_frame, ref symbols, ref relocations, ref sites } = artefact;
        let Sites { lines, traps, stack_maps } = sites;
        let (record, mut walk) = (&job.record, Walk::new(self.session, root, content));
        let evidence = if record.consulted.is_empty() { Vec::new() } else { vec![walk.gather(record)?] };
        let referent = |symbol: &Symbol| match symbol {
            Symbol::Global(id) => walk.items.get(Definition { index: id.as_u32(), ..root }).map(Referent::Item),
            Symbol::Foreign(number) => {
                walk.items.get(record.resolve(root, *record.references.get(*number as usize)?)?).map(Referent::Item)
            }
            Symbol::Library(name) => Some(Referent::Library(name.as_bytes().into())),
            Symbol::State => Some(Referent::State),
            Symbol::User { .. } | Symbol::Named(_) => None,
        };
        let header = Header { evidence, symbols: symbols.iter().map(referent).collect::<Option<_>>()? };
        let known_lines = Positions::of([0].iter().chain(&content.lines).copied());
        let lines = lines.iter().map(|run| Some(Line { line: known_lines.get(run.line)?, ..*run }));
        let (lines, traps) = (lines.collect::<Option<_>>()?, traps.to_vec());
        let (tier, state_words, bytes, relocations) = (job.tier, job.state_words, bytes.clone(), relocations.clone());
        let mut out = header.to_bytes();
        Code { tier, state_words, bytes, align, code_len, eh_frame, relocations, lines, traps }.put(&mut out);
        stack_maps.is_empty().then_some(out)
    }

    /// Gives the code of an entry and completes `job`, as a compile would; unless the entry does not fit this program.
    pub(super) fn load(
        self,
        root: Definition,
        content: &Content,
        mut entry: &[u8],
        job: &mut Job<'_>,
    ) -> Option<Artefact> {
        let (symbols, record) = self.resolve(root, content, Header::take(&mut entry)?)?;
        let Code { tier, state_words, bytes, align, code_len, eh_frame, relocations, mut lines, traps } =
            Code::from_bytes(entry)?;
        for run in lines.iter_mut().filter(|run| run.line != 0) {
            run.line = *content.lines.get(run.line as usize - 1)?;
        }
        let sites = Sites { lines: lines.into(), traps: traps.into(), stack_maps: Box::default() };
        let artefact = Artefact { bytes, align, code_len, eh_frame, symbols, relocations, sites };
        artefact.is_consistent(state_words != 0).then_some(())?;
        (job.tier, job.state_words, job.record, job.is_cached) = (tier, state_words, record, true);
        let counters = &self.session.linker.pipeline.counters;
        counters.functions_cached.add(1);
        counters.functions_cached_optimised.add((tier == Tier::Optimised).into());
        Some(artefact)
    }

    fn resolve(self, root: Definition, content: &Content, header: Header) -> Option<(Vec<Symbol>, Record)> {
        let (mut walk, mut record) = (None, Record::default());
        if let Some(evidence) = header.evidence.first() {
            record = walk.insert(Walk::new(self.session, root, content)).replay(evidence)?;
        }
        let mut imported = Vec::new();
        let mut item = |position: u32| {
            let item = match content.items.get(position as usize) {
                Some(&index) => ItemOf { owner: None, index },
                None => {
                    walk.as_ref()?.item_at(position).inspect(|&item| imported.extend(record.resolve(root, item)))?
                }
            };
            if item.owner.is_none() {
                return Some(Symbol::Global(GlobalId::from_u32(item.index)));
            }
            record.references.push(item);
            Some(Symbol::Foreign(record.references.len() as u32 - 1))
        };
        let symbols = header.symbols.into_iter().map(|referent| match referent {
            Referent::Item(position) => item(position),
            Referent::Library(name) => Some(Symbol::Library(Cow::Owned(String::from_utf8(name).ok()?))),
            Referent::State => Some(Symbol::State),
        });
        let symbols = symbols.collect::<Option<_>>()?;
        // What an inlined body refers to must be there already, as the program may never call it.
        (imported.is_empty() || self.session.linker.link_quietly(&imported).is_some()).then_some((symbols, record))
    }
}
