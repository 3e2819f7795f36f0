//! The signatures and functions that a function imports, each once, and calls of those that only take words.

use std::sync::Arc;

use cranelift_codegen::ir::{self as clif, AbiParam, types};
use cranelift_codegen::isa::CallConv;
use hotlink_ir::subset::Class;
use hotlink_ir::{Error, Result, SignatureId, Type, Value};
use rustc_hash::FxHashMap;

use super::calls::{Arguments, Callee};
use super::values::Held;
use super::{Translator, Values};
use crate::abi::Plan;
use crate::names::Name;
use crate::pieces::clif_type;
use crate::routines::Routine;

/// What the function has imported so far. Cranelift works out the ABI of each signature that is imported.
#[derive(Default)]
pub(super) struct Imports {
    plans: FxHashMap<SignatureId, Arc<Plan>>,
    signatures: FxHashMap<Form, clif::SigRef>,
    /// By the index of the callee's symbol.
    pub(super) callees: FxHashMap<(u32, clif::SigRef), clif::FuncRef>,
    pub(super) preserving: FxHashMap<SignatureId, clif::FuncRef>,
    machine_code: FxHashMap<Box<[u8]>, Name>,
}

impl Imports {
    pub(super) fn clear(&mut self) {
        self.plans.clear();
        self.signatures.clear();
        self.callees.clear();
        self.preserving.clear();
        self.machine_code.clear();
    }
}

/// All that decides a CLIF signature.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// This many words in, and one out.
    Words(usize),
    /// This many vectors in, and one out.
    Vectors(usize),
    Native {
        signature: SignatureId,
        carries_target: bool,
        is_tail: bool,
    },
}

impl Translator<'_> {
    pub(super) fn plan_of(&mut self, signature: SignatureId) -> Result<Arc<Plan>> {
        if signature == self.function.signature {
            return Ok(Arc::clone(&self.plan));
        }
        if let Some(plan) = self.scratch.imports.plans.get(&signature) {
            return Ok(Arc::clone(plan));
        }
        let plan = Arc::new(self.abi.plan(self.types, &self.types[signature])?);
        self.scratch.imports.plans.insert(signature, Arc::clone(&plan));
        Ok(plan)
    }

    pub(super) fn signature(
        &mut self,
        form: Form,
        describe: impl FnOnce(&Self) -> (Vec<AbiParam>, Vec<AbiParam>),
    ) -> clif::SigRef {
        if let Some(&signature) = self.scratch.imports.signatures.get(&form) {
            return signature;
        }
        let (params, returns) = describe(self);
        let signature =
            self.cursor.func.import_signature(clif::Signature { params, returns, call_conv: CallConv::SystemV });
        self.scratch.imports.signatures.insert(form, signature);
        signature
    }

    pub(super) fn word_signature(&mut self, count: usize) -> clif::SigRef {
        let word = AbiParam::new(types::I64);
        self.signature(Form::Words(count), |_| (vec![word; count], vec![word]))
    }

    /// An integer or pointer operand, extended to a word.
    pub(super) fn word_argument(&mut self, value: Value) -> clif::Value {
        let value = self.value(value);
        self.resize(value, types::I64, false)
    }

    /// Calls a routine that takes words, and gives the word that it may return.
    pub(super) fn call_with_words(&mut self, name: Name, args: &[clif::Value]) -> Values {
        let signature = self.word_signature(args.len());
        let callee = name.import(self.cursor.func, signature);
        self.emit_plain_call(Callee::Direct(callee), signature, args)
    }

    /// Calls a library function that takes words.
    pub(super) fn call_library(&mut self, name: &'static str, args: &[clif::Value]) {
        let (symbol, signature) =
            (self.extras.names.symbol(crate::Symbol::Library(name.into())), self.word_signature(args.len()));
        let callee = self.scratch.imports.callees.entry((symbol, signature));
        let callee = *callee.or_insert_with(|| Name::Slot(symbol).import(self.cursor.func, signature));
        self.emit_plain_call(Callee::Direct(callee), signature, args);
    }

    /// Calls the machine code that inline assembly spells out.
    pub(super) fn machine_code(&mut self, text: &[u8], args: &[Value], result: Type) -> Result<Held> {
        let name = match self.scratch.imports.machine_code.get(text) {
            Some(&name) => name,
            None => {
                let bytes =
                    hotlink_ir::subset::machine_code(text).ok_or_else(|| Error::unsupported("this inline assembly"))?;
                let name = self.extras.names.routine(Routine::Code(bytes.into()));
                self.scratch.imports.machine_code.insert(text.into(), name);
                name
            }
        };
        if Class::of(result) == Class::Vector {
            return self.call_with_vectors(name, args, result);
        }
        let args: Arguments = args.iter().map(|&arg| self.word_argument(arg)).collect();
        let word = self.call_with_words(name, &args);
        Ok(if result == Type::Void { Held::Nothing } else { word[0].into() })
    }

    fn call_with_vectors(&mut self, name: Name, args: &[Value], result: Type) -> Result<Held> {
        if args.len() > 3 || args.iter().any(|&arg| Class::of(self.body.ty(arg)) != Class::Vector) {
            return Err(Error::unsupported("this inline assembly"));
        }
        let bytes = AbiParam::new(types::I8X16);
        let signature = self.signature(Form::Vectors(args.len()), |_| (vec![bytes; args.len()], vec![bytes]));
        let callee = name.import(self.cursor.func, signature);
        let pass = |&arg| {
            let vector = self.value(arg);
            self.reinterpret(vector, types::I8X16)
        };
        let args: Arguments = args.iter().map(pass).collect();
        let vector = self.emit_plain_call(Callee::Direct(callee), signature, &args)[0];
        Ok(self.reinterpret(vector, clif_type(result)).into())
    }
}
