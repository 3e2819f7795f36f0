//! Decides where each local variable is, from what the debug records claim.
//!
//! A claim is taken only if it holds for all of the variable's life: its one declared address, or the one value that
//! it has from the start of the function. Any other variable is described, but shown as optimised out.

use hotlink_debuginfo::{Flags, Variable};
use hotlink_ir::debug::{Binding, Root, Step};
use hotlink_ir::{Result, Value};
use smallvec::SmallVec;

use super::functions::{Instance, Outline};
use super::graph::{Field, Item, Kind};
use super::keywords::op;
use super::survey::{Claim, Record, Subject, Survey};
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
    /// Adds every variable to the description, and gives the places of those that have one.
    pub(super) fn bindings(&mut self, survey: &Survey, local: &dyn Fn(u32) -> Option<Value>) -> Result<Vec<Binding>> {
        survey.fault.clone().map_or(Ok(()), Err)?;
        let mut claims = Vec::with_capacity(survey.records.len());
        for record in &survey.records {
            let Some(site) = record.site else { continue };
            let inlined_at = self.position(site)?.inlined_at;
            let variable = self.variable((record.variable, inlined_at))?;
            claims.push((variable, self.binding(variable, record, local)?));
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
        claims.sort_by_key(|(variable, binding)| (*variable, binding.as_ref().map(|binding| binding.piece)));
        claims.dedup();
        let agreed = claims.chunk_by(|a, b| a.0 == b.0).filter(|claims| claims.windows(2).all(are_apart));
        Ok(agreed.flatten().filter_map(|(_, binding)| binding.clone()).collect())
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

    fn binding(
        &mut self,
        variable: u32,
        record: &Record,
        local: &dyn Fn(u32) -> Option<Value>,
    ) -> Result<Option<Binding>> {
        let is_address = record.claim == Claim::Declare;
        if !is_address && (record.claim != Claim::Value || !record.is_at_start) {
            return Ok(None);
        }
        let Item::Expression(operations) = self.converter.item(record.expression)? else { return Ok(None) };
        let Some(Expression { steps, piece, is_value }) = Expression::parse(&operations) else { return Ok(None) };
        // A value that is read from memory holds only until the next store.
        let is_sure =
            if is_address { !is_value } else { (is_value || steps.is_empty()) && !steps.contains(&Step::Load(8)) };
        let subject = match record.subject {
            Subject::Item(id) => self.converter.item(id)?,
            Subject::Local(number) => Item::Local(number),
        };
        let root = match subject {
            Item::Local(number) => local(number).map(Root::Value),
            Item::Bits(bits, ..=64) if !is_address => Some(Root::Constant(bits as u64)),
            _ => None,
        };
        Ok(root.filter(|_| is_sure).map(|root| Binding { variable, piece, root, steps, is_address }))
    }
}

/// Whether two claims, in order, are about different pieces of their variable.
fn are_apart(pair: &[(u32, Option<Binding>)]) -> bool {
    let [first, second] = [0, 1].map(|index| pair[index].1.as_ref().and_then(|binding| binding.piece));
    first.zip(second).is_some_and(|((offset, size), (next, _))| offset.saturating_add(size) <= next)
}
