//! Makes a surveyed body's description: its scopes, the frames that LLVM has inlined, and its locations.

use std::sync::Arc;

use hotlink_debuginfo::{FunctionBuilder, LocationId, Scope, ScopeId, ScopeKind};
use hotlink_ir::debug::Annotations;
use hotlink_ir::{Body, Needs, Result, Value};
use rustc_hash::FxHashMap;

use super::Describer;
use super::converter::{Converter, misplaced};
use super::graph::{Field, Graph, Id, Kind};
use super::survey::{Claim, Position, Site, Survey};
use super::tracking::track;

/// A scope that waits for its parent takes much memory, and a cycle would pile them up.
const STEPS_TO_WAIT: usize = 64;

/// A scope or a variable, and the call that this copy of it is inlined at.
pub(super) type Instance = (Id, Option<Id>);

impl Describer {
    /// Gives `body` its annotations, or failing that its plain lines. `local` finds the value of an
    /// [`Item::Local`](super::graph::Item::Local).
    pub(crate) fn annotate(
        &self,
        graph: &dyn Graph<'_>,
        survey: &Survey,
        body: &mut Body,
        local: &dyn Fn(u32) -> Option<Value>,
    ) {
        let described = survey.subprogram.map(|id| self.convert(graph, |it| describe(it, id, survey, body, local)));
        let lines = match described.and_then(|described| described.map_err(|fault| self.note(fault)).ok()) {
            Some((annotations, numbers)) => {
                body.debug = Some(Box::new(annotations));
                numbers
            }
            None => survey.lines(),
        };
        Survey::set_lines(body, &lines);
    }
}

impl Survey {
    fn lines(&self) -> Vec<u32> {
        self.sites.iter().map(|&(_, line)| line).collect()
    }

    /// Gives `body` the lines that it would have had without the survey.
    pub(crate) fn restore_lines(&self, body: &mut Body) {
        Self::set_lines(body, &self.lines());
    }

    fn set_lines(body: &mut Body, lines: &[u32]) {
        for value in body.values() {
            body[value].line = lines.get((body[value].line as usize).wrapping_sub(1)).copied().unwrap_or(0);
        }
    }
}

/// The annotations, and the number that each of the survey's sites has in them.
fn describe<'a, 'g: 'a>(
    converter: &mut Converter<'a, 'g>,
    subprogram: Id,
    survey: &Survey,
    body: &Body,
    local: &dyn Fn(u32) -> Option<Value>,
) -> Result<(Annotations, Vec<u32>)> {
    let builder = FunctionBuilder::new(converter.subprogram(subprogram)?);
    let (scopes, locations, variables) = Default::default();
    let mut outline = Outline { converter, builder, scopes, locations, variables, frames: vec![(subprogram, None)] };
    let wants_variables = outline.converter.store.is_some();
    // A variable may differ between two instructions at one place in the source.
    let is_distinct = wants_variables && survey.records.iter().any(|record| record.claim == Claim::Value);
    let numbers = survey.sites.iter().map(|&(site, _)| Ok(outline.location(site, is_distinct)?.to_bits()));
    let numbers: Vec<u32> = numbers.collect::<Result<_>>()?;
    let is_coroutine = body.needs.contains(Needs::COROUTINES);
    let found = if wants_variables { outline.bindings(survey, is_coroutine, local) } else { Ok(Default::default()) };
    let (mut bindings, changes) = found.map_err(|fault| outline.converter.memory.note(fault)).unwrap_or_default();
    let Outline { builder, locations, variables, .. } = outline;
    let (info, locations) = (builder.finish()?, locations.len() + if is_distinct { numbers.len() } else { 0 });
    bindings.extend(track(changes, body, &info, &numbers));
    let mut annotations = Annotations::new(Arc::new(info), locations as u32, variables.len() as u32);
    annotations.bindings = bindings;
    Ok((annotations, numbers))
}

/// A description in the making.
pub(super) struct Outline<'c, 'a, 'g> {
    pub(super) converter: &'c mut Converter<'a, 'g>,
    pub(super) builder: FunctionBuilder,
    scopes: FxHashMap<Instance, ScopeId>,
    locations: FxHashMap<(ScopeId, u32, u32), LocationId>,
    /// The number of each variable.
    pub(super) variables: FxHashMap<Instance, u32>,
    /// The function, and each that is inlined in it.
    pub(super) frames: Vec<Instance>,
}

impl<'a, 'g: 'a> Outline<'_, 'a, 'g> {
    pub(super) fn position(&mut self, site: Site) -> Result<Position> {
        match site {
            Site::Written(position) => Ok(position),
            Site::Node(id) => self.converter.expect(Some(id), Kind::Location, "a location").map(|node| Position {
                line: node.number(Field::Line) as u32,
                column: node.number(Field::Column) as u32,
                scope: node.id(Field::Scope),
                inlined_at: node.id(Field::InlinedAt),
            }),
        }
    }

    fn location(&mut self, site: Site, is_distinct: bool) -> Result<LocationId> {
        let position = self.position(site)?;
        let scope = self.scope(position.scope, position.inlined_at)?;
        Ok(if is_distinct {
            self.builder.location(scope, position.line, position.column)
        } else {
            self.location_in(scope, position)
        })
    }

    fn location_in(&mut self, scope: ScopeId, Position { line, column, .. }: Position) -> LocationId {
        *self.locations.entry((scope, line, column)).or_insert_with(|| self.builder.location(scope, line, column))
    }

    /// Walks out to a scope that is known, and makes those on the way from the outside in.
    pub(super) fn scope(&mut self, mut id: Option<Id>, mut inlined_at: Option<Id>) -> Result<ScopeId> {
        let mut missing = Vec::new();
        let mut known = loop {
            let instance = (id.ok_or_else(|| misplaced("a scope"))?, inlined_at);
            if let Some(&known) = self.scopes.get(&instance) {
                break known;
            }
            let node = self.converter.node(id)?.ok_or_else(|| misplaced("a scope"))?;
            let call = match (node.kind, inlined_at) {
                (Kind::Subprogram, None) => break *self.scopes.entry(instance).or_insert(ScopeId::ROOT),
                (Kind::Subprogram, Some(call)) => Some(self.position(Site::Node(call))?),
                (Kind::Block | Kind::BlockFile, _) => None,
                _ => return Err(misplaced("a scope")),
            };
            (id, inlined_at) = call.map_or((node.id(Field::Scope), inlined_at), |call| (call.scope, call.inlined_at));
            self.converter.spend(STEPS_TO_WAIT)?;
            missing.push((instance, node, call));
        };
        for (instance, node, call) in missing.into_iter().rev() {
            known = match call {
                Some(call) => {
                    self.frames.push(instance);
                    let call = self.location_in(known, call);
                    self.builder.inlined(self.converter.subprogram(instance.0)?, call)
                }
                None => {
                    let kind = if node.kind == Kind::Block { ScopeKind::Block } else { ScopeKind::Included };
                    self.builder.scope(Scope { kind: kind(known), file: self.converter.file(node.id(Field::File))? })
                }
            };
            self.scopes.insert(instance, known);
        }
        Ok(known)
    }
}
