//! Builds an `asm goto`, for both readers.
//!
//! It becomes plain inline assembly and a `switch`. Each label is an operand in memory, all at one address, and to jump to
//! a label is to store its operand's number there.

use hotlink_ir::{Align, Block, Builder, Error, Op, Result, Type, Value};

use crate::calls::{CallSite, Callee, Calls};

/// The blocks of a `callbr`.
pub(crate) struct Destinations {
    pub(crate) next: Block,
    pub(crate) labels: Vec<Block>,
}

impl Calls {
    /// Ends the builder's block, and gives the assembly's value.
    pub(crate) fn build_goto(
        &mut self,
        builder: &mut Builder<'_>,
        site: CallSite<'_>,
        to: Destinations,
    ) -> Result<Option<Value>> {
        let Callee::Asm { text, constraints, intel_dialect } = site.callee else {
            return Err(Error::unsupported("`callbr` of anything but inline assembly"));
        };
        let operands = || constraints.split(|&byte| byte == b',');
        let numbered = operands().filter(|it| !it.is_empty() && !it.starts_with(b"~")).zip(0..);
        let numbers: Vec<u64> = numbered.skip_while(|(it, _)| *it != b"!i").map(|(_, number)| number).collect();
        if numbers.len() != to.labels.len() {
            return Err(Error::unsupported("`callbr` (`asm goto`) in the form of LLVM 14"));
        }
        let constraints = Vec::from_iter(operands().map(|it| if it == b"!i" { b"*m" } else { it })).join(&b',');
        let (align, none) = (Align::covering(4), builder.signed(Type::I32, -1));
        let taken = builder.temporary(4, align);
        builder.store(none, taken, align);
        let args: Vec<_> = site.args.iter().copied().chain(numbers.iter().map(|_| taken)).collect();
        let callee = Callee::Asm { text, constraints: &constraints, intel_dialect };
        let result = self.build(builder, CallSite { callee, args: &args, ..site });
        let value = builder.load(Type::I32, taken, align);
        let cases: Vec<_> = numbers.into_iter().map(|number| builder.bits(Type::I32, number)).collect();
        let (cases, targets) = (builder.body.list(cases), builder.body.list(to.labels));
        builder.push(Op::Switch { value, default: to.next, cases, targets }, Type::Void);
        Ok(result)
    }
}
