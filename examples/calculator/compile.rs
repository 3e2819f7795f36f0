//! From an AST to CLIF. Every value is an `f64`.

use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use hotlink::clif::codegen::Context;
use hotlink::clif::codegen::ir::condcodes::FloatCC;
use hotlink::clif::codegen::ir::{AbiParam, InstBuilder, Signature, Value, types::F64};
use hotlink::clif::module::{FuncId, Linkage, Module, ModuleError, ModuleResult};

use crate::parse::Expression;

pub(crate) fn signature(module: &dyn Module, params: usize) -> Signature {
    let number = AbiParam::new(F64);
    Signature { params: vec![number; params], returns: vec![number], ..module.make_signature() }
}

pub(crate) fn declare(module: &mut dyn Module, name: &str, params: usize) -> ModuleResult<FuncId> {
    module.declare_function(name, Linkage::Export, &signature(module, params))
}

/// Builds a body in `context`, which has the function's signature.
pub(crate) fn body(
    module: &mut dyn Module,
    context: &mut Context,
    params: &[String],
    body: &Expression,
) -> ModuleResult<()> {
    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    let params = params.iter().map(|name| (name.as_str(), builder.append_block_param(entry, F64))).collect();
    builder.switch_to_block(entry);
    let mut translator = Translator { module, builder, params };
    let result = translator.value(body)?;
    let Translator { module, mut builder, .. } = translator;
    builder.ins().return_(&[result]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());
    Ok(())
}

struct Translator<'a> {
    module: &'a mut dyn Module,
    builder: FunctionBuilder<'a>,
    params: Vec<(&'a str, Value)>,
}

impl Translator<'_> {
    fn value(&mut self, expression: &Expression) -> ModuleResult<Value> {
        match expression {
            Expression::Number(number) => Ok(self.builder.ins().f64const(*number)),
            Expression::Variable(name) => {
                let param = self.params.iter().find(|(param, _)| param == name);
                param.map(|&(_, value)| value).ok_or_else(|| ModuleError::Undeclared(name.clone()))
            }
            Expression::Call(name, arguments) => self.call(name, arguments),
            Expression::Binary(operator, operands) => self.binary(*operator, operands),
            Expression::If(parts) => self.choice(parts),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expression]) -> ModuleResult<Value> {
        let arguments = arguments.iter().map(|argument| self.value(argument)).collect::<ModuleResult<Vec<_>>>()?;
        let callee = declare(self.module, name, arguments.len())?;
        let callee = self.module.declare_func_in_func(callee, self.builder.func);
        let call = self.builder.ins().call(callee, &arguments);
        Ok(self.builder.inst_results(call)[0])
    }

    fn binary(&mut self, operator: char, [left, right]: &[Expression; 2]) -> ModuleResult<Value> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        let build = self.builder.ins();
        Ok(match operator {
            '+' => build.fadd(left, right),
            '-' => build.fsub(left, right),
            '*' => build.fmul(left, right),
            '/' => build.fdiv(left, right),
            _ => {
                let less = build.fcmp(FloatCC::LessThan, left, right);
                self.builder.ins().fcvt_from_uint(F64, less)
            }
        })
    }

    fn choice(&mut self, [condition, then, otherwise]: &[Expression; 3]) -> ModuleResult<Value> {
        let [then_block, otherwise_block, join] = [(); 3].map(|()| self.builder.create_block());
        let (condition, zero) = (self.value(condition)?, self.builder.ins().f64const(0.0));
        let holds = self.builder.ins().fcmp(FloatCC::NotEqual, condition, zero);
        self.builder.ins().brif(holds, then_block, &[], otherwise_block, &[]);
        for (block, expression) in [(then_block, then), (otherwise_block, otherwise)] {
            self.builder.switch_to_block(block);
            let value = self.value(expression)?;
            self.builder.ins().jump(join, &[value.into()]);
        }
        self.builder.switch_to_block(join);
        Ok(self.builder.append_block_param(join, F64))
    }
}
