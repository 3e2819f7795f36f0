//! Landing pads, their clauses, and `resume`.

use cranelift_codegen::ir::{self as clif, BlockArg, ExceptionTableItem, ExceptionTag, InstBuilder, types};
use cranelift_entity::EntityRef;
use hotlink_ir::{Block, Constant, Error, Flags, Op, Result, Type, Value};
use smallvec::SmallVec;

use super::values::Held;
use super::{Flow, Translator};
use crate::exceptions::{CLEANUP, TypeInfo};
use crate::pieces::{check_size, clif_type};

impl Translator<'_> {
    /// The entry of a `try_call`'s exception table that leads to a landing pad.
    pub(super) fn handler(&mut self, pad: Block) -> Result<ExceptionTableItem> {
        let action = match self.scratch.graph.blocks[pad.index()].action {
            Some(action) => action,
            None => self.action(pad)?,
        };
        self.scratch.graph.blocks[pad.index()].action = Some(action);
        let (start, mut args) = self.edge(pad);
        args.extend([0, 1].map(BlockArg::TryCallExn));
        Ok(ExceptionTableItem::Tag(ExceptionTag::from_u32(action), self.dfg().block_call(start, &args)))
    }

    fn action(&mut self, pad: Block) -> Result<u32> {
        let body = self.body;
        let node = body[pad].get(body.phis(pad).len()).map(|&first| &body[first]);
        let Some((Op::LandingPad { clauses }, flags)) = node.map(|node| (node.op, node.flags)) else {
            return Err(Error::invalid("an `invoke` unwinds to a block that is not a landing pad"));
        };
        let personality = self.function.personality.map(|routine| self.type_info(routine)).transpose()?.flatten();
        self.extras.exceptions.personality =
            Some(personality.ok_or_else(|| Error::invalid("a function has a landing pad but no personality"))?);

        let selectors = body[clauses].iter().map(|&clause| self.selector(clause));
        let mut selectors = selectors.collect::<Result<SmallVec<[_; 4]>>>()?;
        selectors.extend(flags.contains(Flags::CLEANUP).then_some(CLEANUP));
        Ok(self.extras.exceptions.action(&selectors))
    }

    fn selector(&mut self, clause: Value) -> Result<i32> {
        let (body, ty) = (self.body, self.body.ty(clause));
        let allowed = match body.op(clause) {
            _ if ty == Type::Ptr => return self.type_info(clause).map(|info| self.extras.exceptions.catch(info)),
            Op::Const(Constant::Aggregate(members)) => {
                body[members].iter().map(|&member| self.type_info(member)).collect::<Result<_>>()?
            }
            _ => check_size(self.types, ty).map(|()| vec![None; self.types.member_count(ty) as usize])?,
        };
        Ok(self.extras.exceptions.filter(&allowed))
    }

    fn type_info(&mut self, pointer: Value) -> Result<TypeInfo> {
        match self.body.symbol_at(pointer) {
            Some(symbol) => Ok(Some(self.extras.names.symbol(symbol.into()))),
            None if self.body.bits(pointer) == Some(0) => Ok(None),
            None => Err(Error::unsupported("an exception type or a personality that is not a symbol")),
        }
    }

    /// `llvm.eh.typeid.for`
    pub(super) fn type_id(&mut self, info: Value) -> Result<clif::Value> {
        let info = self.type_info(info)?;
        let selector = self.extras.exceptions.catch(info);
        Ok(self.ins().iconst(types::I32, i64::from(selector)))
    }

    pub(super) fn landing_pad(&mut self, ty: Type) -> Result<Held> {
        self.mark_cold();
        let members = [0, 1, 2].map(|index| self.types.member(ty, index).map(|(member, _)| member));
        let ([Some(Type::Ptr), Some(selector_type @ (Type::I32 | Type::I64)), None], &[.., exception, selector]) =
            (members, self.cursor.func.dfg.block_params(self.block))
        else {
            return Err(Error::unsupported("a `landingpad` whose type is not `{ ptr, i32 }`"));
        };
        let selector = self.resize(selector, clif_type(selector_type), false);
        Ok(self.hold(ty, &[exception, selector]))
    }

    pub(super) fn resume(&mut self, exception: Value) -> Result<Flow> {
        let Some((Type::Ptr, _)) = self.types.member(self.body.ty(exception), 0) else {
            return Err(Error::unsupported("a `resume` whose type is not `{ ptr, i32 }`"));
        };
        let pieces = self.pieces(exception)?;
        self.call_library("_Unwind_Resume", &pieces[..1]);
        Ok(self.trap())
    }
}
