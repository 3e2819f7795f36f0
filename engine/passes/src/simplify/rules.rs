//! Lets a lowering be written as small rules, each of which may build what another one lowers.

use hotlink_ir::{Builder, Error, Result, Rewritten, Type, Value};

/// A rule builds straight-line code that stands for an instruction and gives its result, or builds nothing and gives
/// `None`.
pub(super) trait Rules {
    fn apply(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Option<Value>>;

    /// Applies the rules to an instruction, and then to what they built. Each rule must build only simpler things
    /// than it was given, which bounds the recursion.
    fn exhaust(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Rewritten> {
        let Some(block) = builder.block else { return Ok(Rewritten::Keep) };
        let (ty, start) = (builder.ty(value), builder.body[block].len());
        let Some(result) = self.apply(builder, value)? else { return Ok(Rewritten::Keep) };
        if builder.ty(result) != ty {
            return Err(Error::invalid("an operation has the wrong result type"));
        }
        for built in builder.body[block].split_off(start) {
            builder.body.resolve_operands(built);
            match self.exhaust(builder, built)? {
                Rewritten::Keep => builder.place(built),
                Rewritten::Replace(replacement) => builder.body.replace(built, replacement),
                Rewritten::Remove => {}
            }
        }
        Ok(if ty == Type::Void { Rewritten::Remove } else { Rewritten::Replace(builder.body.resolve(result)) })
    }
}
