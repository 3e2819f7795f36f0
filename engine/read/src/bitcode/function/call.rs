//! Reads the records of `call` and `invoke` into a [`CallSite`].

use hotlink_ir::{Block, CallConv, Constant, Error, Flags, GlobalId, GlobalKind, Result, Symbol, Type, Value};
use smallvec::SmallVec;

use super::Decoder;
use crate::asm_goto::Destinations;
use crate::bitcode::record::Fields;
use crate::bitcode::symbols::Target;
use crate::bitcode::{Scope, damaged, operators};
use crate::calls::{CallSite, Callee, IntrinsicKind, check_bundle, with_kcfi_check};

const TAIL: u64 = 1 << 0;
const MUST_TAIL: u64 = 1 << 14;
const HAS_FAST_MATH: u64 = 1 << 17;

/// What `call` and `invoke` spell differently.
struct Header {
    attributes: u64,
    convention: CallConv,
    flags: Flags,
    edges: Option<(Block, Block)>,
    goto: Option<Destinations>,
}

impl<'a> Decoder<'a> {
    pub(super) fn call(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [attributes, markers] = fields.array()?;
        let mut flags = operators::fast_math(if markers & HAS_FAST_MATH != 0 { fields.next()? } else { 0 });
        flags.set(Flags::MUST_TAIL, markers & MUST_TAIL != 0);
        flags.set(Flags::TAIL, markers & (TAIL | MUST_TAIL) == TAIL);
        self.any_call(
            Header { attributes, convention: operators::convention(markers >> 1), flags, edges: None, goto: None },
            fields,
        )
    }

    pub(super) fn invoke(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [attributes, markers, normal, unwind] = fields.array()?;
        let (convention, edges) = (operators::convention(markers), Some((self.block(normal)?, self.block(unwind)?)));
        self.any_call(Header { attributes, convention, flags: Flags::empty(), edges, goto: None }, fields)?;
        self.next_block();
        Ok(())
    }

    pub(super) fn call_br(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [attributes, markers, next, count] = fields.array()?;
        let labels = (0..count).map(|_| self.block(fields.next()?)).collect::<Result<_>>()?;
        let (convention, goto) =
            (operators::convention(markers >> 1), Some(Destinations { next: self.block(next)?, labels }));
        self.any_call(Header { attributes, convention, flags: Flags::empty(), edges: None, goto }, fields)?;
        self.next_block();
        Ok(())
    }

    fn any_call(&mut self, header: Header, mut fields: Fields<'_>) -> Result<()> {
        let scope = self.values.scope;
        let function_type = fields.next()?;
        let asm = self.values.asm(self.values.absolute({ fields }.next()?))?;
        let mut callee = match &asm {
            Some(asm) => {
                fields.next()?;
                self.values.repeat(asm.text.len() + asm.constraints.len())?;
                Callee::Asm { text: &asm.text, constraints: &asm.constraints, intel_dialect: asm.intel_dialect }
            }
            None => self.callee(&mut fields)?,
        };
        if !self.bundles.is_empty() {
            callee = self.apply_bundles(callee)?;
        }

        self.operands.clear();
        let extra = match callee {
            Callee::Intrinsic { kind: IntrinsicKind::Ignored, .. } => SmallVec::new(),
            _ => self.arguments(function_type, fields)?,
        };
        let list = scope.tables.attributes.list(header.attributes)?;
        let signature = scope.signature(function_type, list, header.convention, &extra)?;
        let flags = header.flags | list.function.flags.at_call();
        let site = CallSite { callee, signature, args: &self.operands, flags, edges: header.edges };
        let value = match header.goto {
            Some(destinations) => self.calls.build_goto(&mut self.values.builder, site, destinations)?,
            None => self.calls.build(&mut self.values.builder, site),
        };
        match value {
            Some(value) if self.values.builder.ty(value) != Type::Void => self.values.define(value),
            None if scope.types[signature].result.ty != Type::Void => Err(damaged("a debug intrinsic has a result")),
            _ => Ok(()),
        }
    }

    fn callee(&mut self, fields: &mut Fields<'_>) -> Result<Callee<'a>> {
        let scope = self.values.scope;
        // An intrinsic's address must not join the body's symbols.
        if let Some(&id) = scope.unit.globals.get(self.values.absolute({ *fields }.next()?) as usize)
            && let Some(Target::Intrinsic(kind)) = scope.target(id)?
        {
            fields.next()?;
            if self.surveyor.is_some() && kind == IntrinsicKind::Ignored {
                self.survey_call(scope.module.name(id), *fields);
            }
            let name = if kind == IntrinsicKind::Named { scope.module.name(id) } else { &[] };
            self.values.repeat(name.len())?;
            return Ok(Callee::Intrinsic { kind, name });
        }
        // With typed pointers, a direct call may go through a cast, which has vanished by now.
        let address = self.values.operand(fields)?;
        let Some(Symbol::Global(id)) = self.values.builder.body.symbol_at(address) else {
            return Ok(Callee::Indirect(address));
        };
        match scope.target(id)? {
            Some(Target::Function(signature, flags)) => Ok(Callee::Direct { address, signature, flags }),
            Some(Target::Intrinsic(_)) => Err(Error::invalid("an intrinsic is called through a cast")),
            None => Ok(Callee::Indirect(address)),
        }
    }

    /// Appends the arguments to `self.operands`, and gives the types of those beyond the function's parameters.
    fn arguments(&mut self, function_type: u64, mut fields: Fields<'_>) -> Result<SmallVec<[Type; 8]>> {
        let function_type = self.values.scope.tables.types.function(function_type)?;
        for &param in function_type.params {
            let argument = match self.ty(param)? {
                Type::Metadata => self.metadata_argument(fields.next()?)?,
                ty => self.values.operand_of(ty, fields.next()?)?,
            };
            self.operands.push(argument);
        }
        if fields.is_empty() {
            return Ok(SmallVec::new());
        }
        if !function_type.is_variadic {
            return Err(damaged("a call has too many arguments"));
        }
        self.remaining_operands(fields)?;
        Ok(self.operands[function_type.params.len()..].iter().map(|&arg| self.values.builder.ty(arg)).collect())
    }

    /// Metadata has numbers of its own, but is written as if it were a value.
    fn metadata_argument(&mut self, relative: u64) -> Result<Value> {
        let id = self.values.absolute(relative);
        let text = self.metadata()?.text(id);
        self.values.repeat(text.len())?;
        let text = self.values.builder.body.list(text.iter().copied());
        Ok(self.values.builder.constant(Constant::Metadata(text), Type::Metadata))
    }

    fn apply_bundles<'c>(&mut self, mut callee: Callee<'c>) -> Result<Callee<'c>> {
        let Scope { unit, data, .. } = self.values.scope;
        for [tag, operand] in self.bundles.drain(..) {
            let tag = unit.bundle_tag(data, tag)?;
            check_bundle(tag, callee)?;
            if let (b"kcfi", Callee::Indirect(target)) = (tag, callee) {
                let ty = self.values.operand_of(Type::I32, operand)?;
                callee = Callee::Indirect(with_kcfi_check(&mut self.values.builder, target, Some(ty))?);
            }
        }
        Ok(callee)
    }
}

impl Scope<'_> {
    /// What calls need to know of a global, if it is a function.
    #[inline]
    fn target(&self, id: GlobalId) -> Result<Option<Target>> {
        let cached = &self.file.details[id].target;
        if let Some(&target) = cached.get() {
            return Ok(Some(target));
        }
        if self.module.globals[id].kind != GlobalKind::Function {
            return Ok(None);
        }
        let target = match IntrinsicKind::of(self.module.name(id)) {
            Some(kind) => Target::Intrinsic(kind),
            None => {
                let (signature, attributes) = self.module.declaration(self.types, id)?;
                Target::Function(signature, attributes.flags)
            }
        };
        Ok(Some(*cached.get_or_init(|| target)))
    }
}
