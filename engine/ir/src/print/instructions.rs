//! The syntax of each operation, as an instruction and as a constant expression.

use std::fmt::{self, Display, Formatter};

use super::body::BodyPrinter;
use super::names::{identifier, quoted, separated};
use super::types::parameters;
use crate::{
    Align, BinaryOp, Block, Call, CastOp, Constant, Flags, FunctionFlags, Intrinsic, List, Node, Op, Ordering, Type,
    Value, constraints,
};

impl BodyPrinter<'_> {
    pub(super) fn instruction(&self, value: Value, in_variadic: bool, f: &mut Formatter<'_>) -> fmt::Result {
        let node = &self.body[value];
        let (ty, flags) = (self.types.ty(node.ty), keywords(node));
        match node.op {
            Op::Binary(_, a, b) | Op::ICmp(_, a, b) | Op::FCmp(_, a, b) => {
                write!(f, "{} {}, {}", opcode(node), self.typed(a), self.operand(b))
            }
            Op::Freeze(a) => write!(f, "freeze {}", self.typed(a)),
            Op::Phi { values, blocks } => {
                let entry = |(&value, &block)| {
                    fmt::from_fn(move |f| write!(f, "[ {}, %{} ]", self.operand(value), self.layout.name(block)))
                };
                write!(f, "phi{flags} {ty} {}", separated(self.body[values].iter().zip(&self.body[blocks]).map(entry)))
            }
            Op::Alloca { .. }
            | Op::Load { .. }
            | Op::Store { .. }
            | Op::AtomicRmw { .. }
            | Op::CmpXchg { .. }
            | Op::Fence(_) => self.memory(node, f),
            Op::Call(call) | Op::Invoke { call, .. } => self.call(node, call, in_variadic, f),
            Op::Intrinsic { id, args } => self.intrinsic(node, format!("llvm.{}", id.keyword()).as_bytes(), args, f),
            Op::NamedIntrinsic { name, args } => self.intrinsic(node, &self.body[name], args, f),
            Op::Asm { text, constraints, args } => self.asm(node, &self.body[text], &self.body[constraints], args, f),
            Op::VaArg(list) => write!(f, "va_arg {}, {ty}", self.typed(list)),
            Op::LandingPad { clauses } => {
                write!(f, "landingpad {ty}{}", if node.flags.contains(Flags::CLEANUP) { " cleanup" } else { "" })?;
                self.body[clauses].iter().try_for_each(|&clause| {
                    let kind = if self.body.ty(clause) == Type::Ptr { "catch" } else { "filter" };
                    write!(f, " {kind} {}", self.typed(clause))
                })
            }
            op if op.is_terminator() => self.terminator(op, f),
            _ => write!(f, "{} {}", opcode(node), self.operands(value)),
        }
    }

    pub(super) fn expression(&self, value: Value, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", opcode(&Node { flags: Flags::empty(), ..self.body[value] }), self.operands(value))
    }

    /// The indices that lead to a member, also through the wrappers that old structs are written with.
    fn path(&self, mut outer: Type, path: &[u32], f: &mut Formatter<'_>) -> fmt::Result {
        let types = self.types.types;
        for &index in path {
            let member = types.member(outer, index.into()).map_or(Type::Void, |(member, _)| member);
            write!(f, ", {index}{}", if types.needs_wrapper(outer, member) { ", 1, 0" } else { "" })?;
            outer = member;
        }
        Ok(())
    }

    /// The operands of an operation that can be a constant expression, each with its type.
    fn operands(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| {
            let mut operands = Vec::new();
            self.body.for_each_operand(value, |operand| operands.push(operand));
            let operands = self.typed_list(&operands);
            match self.body.op(value) {
                Op::Cast(..) => write!(f, "{operands} to {}", self.types.ty(self.body.ty(value))),
                Op::Offset { bytes, .. } => write!(f, "i8, {operands}, i64 {bytes}"),
                Op::Index { stride, .. } => write!(f, "{}, {operands}", bytes_type(stride)),
                Op::ExtractValue { aggregate, path } | Op::InsertValue { aggregate, path, .. } => {
                    write!(f, "{operands}")?;
                    self.path(self.body.ty(aggregate), &self.body[path], f)
                }
                Op::Shuffle { mask, .. } => {
                    let lane =
                        |&lane| if lane == Op::POISON_LANE { "i32 poison".into() } else { format!("i32 {lane}") };
                    write!(f, "{operands}, <{} x i32> <{}>", mask.len(), separated(self.body[mask].iter().map(lane)))
                }
                _ => operands.fmt(f),
            }
        })
    }

    fn memory(&self, node: &Node, f: &mut Formatter<'_>) -> fmt::Result {
        let volatile = if node.flags.contains(Flags::VOLATILE) { " volatile" } else { "" };
        let scope = if node.flags.contains(Flags::SINGLE_THREAD) { " syncscope(\"singlethread\")" } else { "" };
        let atomic = |ordering: Option<Ordering>| if ordering.is_some() { " atomic" } else { "" };
        let order =
            |ordering: Option<Ordering>| ordering.map_or_else(String::new, |o| format!("{scope} {}", o.keyword()));
        let align: Align = match node.op {
            Op::Alloca { size, count, align } => {
                write!(f, "alloca {}", bytes_type(size))?;
                count.map_or(Ok(()), |count| write!(f, ", {}", self.typed(count))).map(|()| align)
            }
            Op::Load { address, align, ordering } => {
                let (ty, address) = (self.types.ty(node.ty), self.typed(address));
                write!(f, "load{}{volatile} {ty}, {address}{}", atomic(ordering), order(ordering)).map(|()| align)
            }
            Op::Store { address, value, align, ordering } => {
                let (value, address) = (self.typed(value), self.typed(address));
                write!(f, "store{}{volatile} {value}, {address}{}", atomic(ordering), order(ordering)).map(|()| align)
            }
            Op::AtomicRmw { op, address, value, align, ordering } => {
                let (op, address, value) = (op.keyword(), self.typed(address), self.typed(value));
                write!(f, "atomicrmw{volatile} {op} {address}, {value}{}", order(Some(ordering))).map(|()| align)
            }
            Op::CmpXchg { address, expected, new, align, ordering } => {
                let (operands, failure) = ([address, expected, new], failure_ordering(ordering).keyword());
                write!(f, "cmpxchg{volatile} {}{} {failure}", self.typed_list(&operands), order(Some(ordering)))
                    .map(|()| align)
            }
            Op::Fence(ordering) => return write!(f, "fence{}", order(Some(ordering))),
            _ => return Ok(()),
        }?;
        write!(f, ", align {}", align.bytes())
    }

    fn call(&self, node: &Node, call: Call, in_variadic: bool, f: &mut Formatter<'_>) -> fmt::Result {
        let signature = &self.types.types[call.signature];
        let must_tail = node.flags.contains(Flags::MUST_TAIL);
        match node.op {
            Op::Invoke { .. } => f.write_str("invoke"),
            _ if must_tail => write!(f, "musttail call{}", keywords(node)),
            _ if node.flags.contains(Flags::TAIL) => write!(f, "tail call{}", keywords(node)),
            _ => write!(f, "call{}", keywords(node)),
        }?;
        write!(f, " {} ", self.types.result(signature))?;
        if signature.fixed.is_some() {
            write!(f, "{} ", parameters(signature, |_, param| self.types.ty(param.ty)))?;
        }
        let argument = |(index, &arg): (usize, &Value)| {
            let ty = self.body.ty(arg);
            let param = signature.params.get(index).map_or(ty.into(), |&param| crate::Param { ty, ..param });
            format!("{} {}", self.types.param(param), self.operand(arg))
        };
        let forwarded = (must_tail && in_variadic).then(|| "...".into());
        let args = separated(self.body[call.args].iter().enumerate().map(argument).chain(forwarded));
        write!(f, "{}({args})", self.operand(call.callee))?;
        for &(flag, keyword) in FunctionFlags::KEYWORDS {
            if node.flags.intersects(flag.at_call()) {
                write!(f, " {keyword}")?;
            }
        }
        match node.op {
            Op::Invoke { normal, unwind, .. } => write!(f, " to {} unwind {}", self.label(normal), self.label(unwind)),
            _ => Ok(()),
        }
    }

    fn intrinsic(&self, node: &Node, name: &[u8], args: List<Value>, f: &mut Formatter<'_>) -> fmt::Result {
        let variadic = if matches!(node.op, Op::Intrinsic { id: Intrinsic::FakeUse, .. }) { " (...)" } else { "" };
        let names_register = Intrinsic::stem(name).is_some_and(|stem| stem.ends_with("_register"));
        let argument = |&arg: &Value| match self.body.op(arg) {
            Op::Const(Constant::Metadata(_)) if names_register => format!("metadata !{{{}}}", self.operand(arg)),
            _ => self.typed(arg).to_string(),
        };
        let (ty, args) = (self.types.ty(node.ty), separated(self.body[args].iter().map(argument)));
        write!(f, "call{} {ty}{variadic} {}({args})", keywords(node), identifier('@', name))
    }

    fn asm(
        &self,
        node: &Node,
        text: &[u8],
        constraints: &[u8],
        args: List<Value>,
        f: &mut Formatter<'_>,
    ) -> fmt::Result {
        let dialect = if node.flags.contains(Flags::INTEL_DIALECT) { " inteldialect" } else { "" };
        let argument = |(&arg, is_indirect): (&Value, bool)| match is_indirect {
            true => format!("ptr elementtype(i8) {}", self.operand(arg)),
            false => self.typed(arg).to_string(),
        };
        let indirect = constraints::arguments(constraints).chain(std::iter::repeat(false));
        let (ty, args) = (self.types.ty(node.ty), separated(self.body[args].iter().zip(indirect).map(argument)));
        write!(f, "call {ty} asm sideeffect{dialect} {}, {}({args})", quoted(text), quoted(constraints))
    }

    fn label(&self, block: Block) -> impl Display {
        fmt::from_fn(move |f| write!(f, "label %{}", self.layout.name(block)))
    }

    fn terminator(&self, op: Op, f: &mut Formatter<'_>) -> fmt::Result {
        match op {
            Op::Ret(None) => f.write_str("ret void"),
            Op::Ret(Some(value)) => write!(f, "ret {}", self.typed(value)),
            Op::Br(target) => write!(f, "br {}", self.label(target)),
            Op::CondBr { condition, then, otherwise } => {
                write!(f, "br {}, {}, {}", self.typed(condition), self.label(then), self.label(otherwise))
            }
            Op::Switch { value, default, cases, targets } => {
                writeln!(f, "switch {}, {} [", self.typed(value), self.label(default))?;
                for (&case, &target) in self.body[cases].iter().zip(&self.body[targets]) {
                    writeln!(f, "    {}, {}", self.typed(case), self.label(target))?;
                }
                f.write_str("  ]")
            }
            Op::IndirectBr { address, targets } => {
                let targets = separated(self.body[targets].iter().map(|&target| self.label(target)));
                write!(f, "indirectbr {}, [{targets}]", self.typed(address))
            }
            Op::Resume(exception) => write!(f, "resume {}", self.typed(exception)),
            _ => f.write_str("unreachable"),
        }
    }
}

/// All that comes before the operands, for an operation that can be a constant expression.
fn opcode(node: &Node) -> impl Display + use<> {
    let (name, predicate) = match node.op {
        Op::Binary(op, ..) => (op.keyword(), None),
        Op::Cast(op, _) => (op.keyword(), None),
        Op::ICmp(predicate, ..) => ("icmp", Some(predicate.keyword())),
        Op::FCmp(predicate, ..) => ("fcmp", Some(predicate.keyword())),
        Op::FNeg(_) => ("fneg", None),
        Op::Select { .. } => ("select", None),
        Op::Offset { .. } | Op::Index { .. } => ("getelementptr", None),
        Op::ExtractValue { .. } => ("extractvalue", None),
        Op::InsertValue { .. } => ("insertvalue", None),
        Op::ExtractElement { .. } => ("extractelement", None),
        Op::InsertElement { .. } => ("insertelement", None),
        Op::Shuffle { .. } => ("shufflevector", None),
        Op::Pending => ("<undefined>", None),
        _ => ("<misplaced>", None),
    };
    let keywords = keywords(node);
    fmt::from_fn(move |f| {
        write!(f, "{name}{keywords}")?;
        predicate.map_or(Ok(()), |predicate| write!(f, " {predicate}"))
    })
}

/// The flags that LLVM allows on this operation, each with a space before it.
fn keywords(node: &Node) -> impl Display + use<> {
    use BinaryOp::{AShr, Add, LShr, Mul, Or, SDiv, Shl, Sub, UDiv};
    let allowed = match node.op {
        Op::Binary(Add | Sub | Mul | Shl, ..) | Op::Cast(CastOp::Trunc, _) => {
            Flags::NO_UNSIGNED_WRAP | Flags::NO_SIGNED_WRAP
        }
        Op::Binary(UDiv | SDiv | LShr | AShr, ..) => Flags::EXACT,
        Op::Binary(Or, ..) => Flags::DISJOINT,
        Op::Cast(CastOp::ZExt | CastOp::UiToFp, _) => Flags::NON_NEGATIVE,
        Op::FCmp(..) | Op::FNeg(_) | Op::Cast(CastOp::FpTrunc | CastOp::FpExt, _) => Flags::FAST_MATH,
        Op::Binary(..)
        | Op::Select { .. }
        | Op::Phi { .. }
        | Op::Call(_)
        | Op::Intrinsic { .. }
        | Op::NamedIntrinsic { .. }
            if matches!(node.ty.scalar(), Type::Float(_)) =>
        {
            Flags::FAST_MATH
        }
        _ => Flags::empty(),
    };
    let flags = node.flags & allowed;
    fmt::from_fn(move |f| {
        let mut left = flags;
        for &(flag, keyword) in Flags::KEYWORDS {
            if left.contains(flag) {
                left -= flag;
                write!(f, " {keyword}")?;
            }
        }
        Ok(())
    })
}

/// A type of this size.
fn bytes_type(size: u64) -> impl Display {
    fmt::from_fn(move |f| if size == 1 { f.write_str("i8") } else { write!(f, "[{size} x i8]") })
}

/// A `cmpxchg` that fails stores nothing, so it cannot release.
fn failure_ordering(success: Ordering) -> Ordering {
    match success {
        Ordering::Release => Ordering::Monotonic,
        Ordering::AcqRel => Ordering::Acquire,
        other => other,
    }
}
