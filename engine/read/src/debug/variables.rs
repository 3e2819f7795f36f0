//! Decides where each local variable is, from what the debug records claim.
//!
//! Some claims hold for all of the variable's life: its one declared address, or the one value that it has from the
//! start of the function. A variable that has only values is [tracked](super::tracking). Any other is optimised out.

use hotlink_debuginfo::{Flags, Variable};
use hotlink_ir::debug::{Binding, Root, Step};
use hotlink_ir::{Result, Value};
use smallvec::SmallVec;

use super::functions::{Instance, Outline};
use super::graph::{Field, Item, Kind};
use super::keywords::op;
use super::survey::{Claim, Point, Record, Subject, Survey};
use super::tracking::{Change, overlap};
use super::types::flags;

/// A `DIExpression` that is understood.
#[derive(Debug, Default, PartialEq, Eq)]
struct Expression {
    steps: SmallVec<[Step; 2]>,
    piece: Option<(u32, u32)>,
    is_value: bool,
}

impl Expression {
    fn parse(mut operations: &[u64]) -> Option<Self> {
        let mut expression = Self::default();
        if let [rest @ .., op::LLVM_FRAGMENT, offset, size] = operations {
            expression.piece = Some((u32::try_from(*offset).ok()?, u32::try_from(*size).ok()?));
            operations = rest;
        }
        loop {
            let (step, rest) = match operations {
                [] => return Some(expression),
                [op::STACK_VALUE] => return Some(Self { is_value: true, ..expression }),
                [op::DEREF, rest @ ..] => (Step::Load(8), rest),
                [op::PLUS_UCONST, more, rest @ ..] | [op::CONSTU | op::CONSTS, more, op::PLUS, rest @ ..] => {
                    (Step::Add(*more as i64), rest)
                }
                [op::CONSTU | op::CONSTS, less, op::MINUS, rest @ ..] => {
                    (Step::Add((*less as i64).wrapping_neg()), rest)
                }
                _ => return None,
            };
            expression.steps.push(step);
            operations = rest;
        }
    }
}

impl<'a, 'g: 'a> Outline<'_, 'a, 'g> {
    /// Adds every variable to the description, and gives the places of those that keep one and the changes of others.
    pub(super) fn bindings(
        &mut self,
        survey: &Survey,
        is_coroutine: bool,
        local: &dyn Fn(u32) -> Option<Value>,
    ) -> Result<(Vec<Binding>, Vec<Change>)> {
        survey.fault.clone().map_or(Ok(()), Err)?;
        let mut claims = Vec::with_capacity(survey.records.len());
        for record in &survey.records {
            let Some(site) = record.site else { continue };
            let inlined_at = self.position(site)?.inlined_at;
            let variable = self.variable((record.variable, inlined_at))?;
            claims.push((record.claim, self.change(variable, record, local)?));
        }
        // These lists have the variables that no record is left for.
        for (subprogram, inlined_at) in std::mem::take(&mut self.frames) {
            let subprogram = self.converter.expect(Some(subprogram), Kind::Subprogram, "a subprogram")?;
            for (id, node) in self.converter.nodes(&subprogram, Field::Elements)? {
                if node.kind == Kind::LocalVariable {
                    self.variable((id, inlined_at))?;
                }
            }
        }
        claims.sort_by_key(|(_, change)| change.variable);
        let (mut bindings, mut changes) = (Vec::new(), Vec::new());
        for claims in claims.chunk_by(|(_, a), (_, b)| a.variable == b.variable) {
            let claims = match claims {
                // A coroutine declares each parameter again, at the copy that it goes on with.
                [(Claim::Declare, _), (Claim::Declare, copy)] if is_coroutine && copy.piece.is_none() => &claims[1..],
                _ => claims,
            };
            match lasting(claims) {
                Some(lasting) => bindings.extend(lasting.into_iter().cloned()),
                None if claims.iter().all(|&(claim, _)| claim == Claim::Value) => {
                    changes.extend(claims.iter().map(|(_, change)| change.clone()));
                }
                None => {}
            }
        }
        Ok((bindings, changes))
    }

    fn variable(&mut self, instance: Instance) -> Result<u32> {
        if let Some(&known) = self.variables.get(&instance) {
            return Ok(known);
        }
        let node = self.converter.expect(Some(instance.0), Kind::LocalVariable, "a local variable")?;
        let variable = Variable {
            name: self.converter.text(&node, Field::Name)?.into(),
            ty: self.converter.ty(node.id(Field::Type)),
            scope: self.scope(node.id(Field::Scope), instance.1)?,
            line: node.number(Field::Line) as u32,
            parameter: node.number(Field::Argument) as u32,
            flags: flags(&node) & (Flags::ARTIFICIAL | Flags::OBJECT_POINTER),
        };
        let number = self.builder.variable(variable).to_bits();
        self.variables.insert(instance, number);
        Ok(number)
    }

    fn change(&mut self, variable: u32, record: &Record, local: &dyn Fn(u32) -> Option<Value>) -> Result<Change> {
        let unknown = Change { variable, piece: None, point: record.point, binding: None };
        let Item::Expression(operations) = self.converter.item(record.expression)? else { return Ok(unknown) };
        let Some(Expression { steps, piece, is_value }) = Expression::parse(&operations) else { return Ok(unknown) };
        let is_address = record.claim == Claim::Declare;
        // A value that is read from memory holds only until the next store.
        let is_sure =
            if is_address { !is_value } else { (is_value || steps.is_empty()) && !steps.contains(&Step::Load(8)) };
        let subject = match record.subject {
            Subject::Item(id) => self.converter.item(id)?,
            Subject::Value(number) => self.converter.graph.value(number)?,
        };
        let root = match subject {
            Item::Local(number) => local(number).map(Root::Value),
            Item::Bits(bits, ..=64) if !is_address => Some(Root::Constant(bits as u64)),
            _ => None,
        };
        let binding =
            root.filter(|_| is_sure).map(|root| Binding { variable, piece, root, steps, is_address, locations: None });
        Ok(Change { piece, binding, ..unknown })
    }
}

/// The bindings of one variable, if they hold for all of its life.
fn lasting(claims: &[(Claim, Change)]) -> Option<Vec<&Binding>> {
    let lasts = |claim, point: Point| claim == Claim::Declare || claim == Claim::Value && point.is_at_start();
    let bindings = claims.iter().map(|(claim, change)| change.binding.as_ref().filter(|_| lasts(*claim, change.point)));
    let mut bindings: Vec<_> = bindings.collect::<Option<_>>()?;
    bindings.sort_by_key(|binding| binding.piece);
    bindings.dedup();
    bindings.windows(2).all(|pair| !overlap(pair[0].piece, pair[1].piece)).then_some(bindings)
}
