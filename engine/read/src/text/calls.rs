//! The syntax of `call` and `invoke`. What they become is decided in [`crate::calls`].

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use hotlink_ir::{Attributes, Block, Error, Flags, Param, Result, Signature, Symbol, Type, Value};
use smallvec::SmallVec;

use super::lexer::Kind;
use super::parser::Parser;
use super::types::{FunctionType, Written};
use crate::asm_goto::Destinations;
use crate::calls::{CallSite, Callee, IntrinsicKind, check_bundle, with_kcfi_check};

/// A [`Callee`] that owns any text that had escapes in it.
enum Target<'a> {
    Pointer(Value),
    Intrinsic(IntrinsicKind, Cow<'a, [u8]>),
    Asm { text: Cow<'a, [u8]>, constraints: Cow<'a, [u8]>, intel_dialect: bool },
}

#[derive(Default)]
struct Arguments {
    params: SmallVec<[Param; 4]>,
    values: SmallVec<[Value; 8]>,
}

impl<'a> Parser<'a> {
    /// What follows `first`, which is `call`, `invoke`, `callbr` or a tail marker.
    pub(super) fn call(&mut self, first: &str) -> Result<Option<Value>> {
        if first.ends_with("tail") {
            self.tokens.expect_word("call")?;
        }
        let tail = match first {
            "tail" => Flags::TAIL,
            "musttail" => Flags::MUST_TAIL,
            _ => Flags::empty(),
        };
        let fast_math = self.tokens.flags() & Flags::FAST_MATH;
        let convention = self.tokens.calling_convention()?;
        let (result, _) = self.param_attributes(Type::Void)?;
        self.tokens.default_address_space()?;
        let (ty, stated) = self.call_type()?;
        let mut target = self.target()?;
        let is_ignored = matches!(target, Target::Intrinsic(IntrinsicKind::Ignored, _)) && self.tokens.at(b'(');
        let (Arguments { params, values }, stated) = if is_ignored {
            if let Target::Intrinsic(_, name) = &target {
                name.strip_prefix(b"llvm.dbg.").into_iter().for_each(|name| self.survey_record(name));
            }
            self.tokens.skip_group()?;
            Default::default()
        } else {
            (self.arguments()?, stated)
        };
        let fixed = stated.map(|stated| self.fixed_count(&stated, &params)).transpose()?.flatten();
        let signature =
            self.builder.types.signature(Signature { params, result: Param { ty, ..result }, fixed, convention });

        let mut attributes = Attributes::default();
        self.function_attributes(&mut attributes)?;
        self.bundles(&mut target)?;
        let edges = (first == "invoke").then(|| self.invoke_edges()).transpose()?;
        let goto = (first == "callbr").then(|| self.goto_destinations()).transpose()?;
        let flags = tail | fast_math | attributes.flags.at_call();
        let site = CallSite { callee: self.callee(&target), signature, args: &values, flags, edges };
        match goto {
            Some(destinations) => self.calls.build_goto(&mut self.builder, site, destinations),
            None => Ok(self.calls.build(&mut self.builder, site)),
        }
    }

    /// The result type, and the whole function type if that is what is written.
    fn call_type(&mut self) -> Result<(Type, Option<Box<FunctionType>>)> {
        let start = self.tokens.token.start;
        match self.written_type()? {
            Written::Value(result) => Ok((result, None)),
            Written::Function(function) => Ok((function.result, Some(function))),
            other => Err(self.not_a_value_type(start, other)),
        }
    }

    /// Checks the arguments against the type, and counts those before the `...` if it has one.
    fn fixed_count(&self, stated: &FunctionType, params: &[Param]) -> Result<Option<u32>> {
        let (expected, found) = (stated.params.len(), params.len());
        if found < expected || found > expected && !stated.variadic {
            return Err(Error::invalid(format_args!(
                "the call's type has {expected} parameters, but it passes {found}"
            )));
        }
        if let Some(index) = stated.params.iter().zip(params).position(|(&ty, param)| ty != param.ty) {
            let (number, ty) = (index + 1, self.builder.types.display(stated.params[index]));
            return Err(Error::invalid(format_args!(
                "argument {number} must have type `{ty}`, as the call's type says"
            )));
        }
        Ok(stated.variadic.then_some(expected as u32))
    }

    fn target(&mut self) -> Result<Target<'a>> {
        if self.tokens.eat_word("asm") {
            let mut intel_dialect = false;
            while let word @ (b"sideeffect" | b"alignstack" | b"inteldialect" | b"unwind") = self.tokens.word() {
                intel_dialect |= word == b"inteldialect";
                self.tokens.advance();
            }
            let text = self.tokens.string()?;
            self.tokens.expect(b',')?;
            return Ok(Target::Asm { text, constraints: self.tokens.string()?, intel_dialect });
        }
        if self.tokens.token.kind == Kind::Global
            && let name = self.tokens.token.bytes()
            && let Some(kind) = IntrinsicKind::of(&name)
        {
            self.tokens.advance();
            return Ok(Target::Intrinsic(kind, name));
        }
        self.value(Type::Ptr).map(Target::Pointer)
    }

    fn callee<'t>(&self, target: &'t Target<'_>) -> Callee<'t> {
        match *target {
            Target::Intrinsic(kind, ref name) => Callee::Intrinsic { kind, name },
            Target::Asm { ref text, ref constraints, intel_dialect } => {
                Callee::Asm { text, constraints, intel_dialect }
            }
            Target::Pointer(address) => match self.builder.body.symbol_at(address) {
                Some(Symbol::Global(id)) if let Some((signature, flags)) = self.scope.entries[id.index()].declared => {
                    Callee::Direct { address, signature, flags }
                }
                _ => Callee::Indirect(address),
            },
        }
    }

    fn arguments(&mut self) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        self.tokens.expect(b'(')?;
        while self.tokens.has_item(b')', arguments.values.is_empty())? {
            // A `musttail` call writes `...` where it forwards its caller's variadic arguments.
            if self.tokens.eat_word("...") {
                self.tokens.expect(b')')?;
                break;
            }
            let param = self.param()?;
            arguments.params.push(param);
            arguments.values.push(self.value(param.ty)?);
        }
        Ok(arguments)
    }

    fn bundles(&mut self, target: &mut Target<'_>) -> Result<()> {
        if !self.tokens.eat(b'[') {
            return Ok(());
        }
        let mut is_first = true;
        while self.tokens.has_item(b']', std::mem::take(&mut is_first))? {
            let tag = self.tokens.string()?;
            check_bundle(&tag, self.callee(target))?;
            let operand = self.arguments()?.values.first().copied();
            if let (b"kcfi", Callee::Indirect(pointer)) = (&*tag, self.callee(target)) {
                *target = Target::Pointer(with_kcfi_check(&mut self.builder, pointer, operand)?);
            }
        }
        Ok(())
    }

    fn goto_destinations(&mut self) -> Result<Destinations> {
        self.tokens.expect_word("to")?;
        let (next, mut labels) = (self.label()?, Vec::new());
        self.tokens.expect(b'[')?;
        while self.tokens.has_item(b']', labels.is_empty())? {
            labels.push(self.label()?);
        }
        Ok(Destinations { next, labels })
    }

    fn invoke_edges(&mut self) -> Result<(Block, Block)> {
        self.tokens.expect_word("to")?;
        let normal = self.label()?;
        self.tokens.expect_word("unwind")?;
        Ok((normal, self.label()?))
    }
}
