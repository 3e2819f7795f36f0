//! Instructions that compute and that branch. An error without a position gets that of the opcode.

use hotlink_ir::{BinaryOp, Block, CastOp, Error, Flags, FloatPredicate, IntPredicate, Lane, Op, Result, Type, Value};
use smallvec::SmallVec;

use super::constants::cast_op;
use super::lexer::Kind;
use super::parser::Parser;

#[derive(Clone, Copy)]
pub(super) enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

impl Parser<'_> {
    /// Gives the instruction's value, unless it vanishes.
    pub(super) fn instruction(&mut self) -> Result<Option<Value>> {
        let token = self.tokens.expect_kind(Kind::Word, "an instruction")?;
        let opcode = str::from_utf8(token.text).unwrap_or_default();
        Ok(Some(match opcode {
            "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr" => return self.call(opcode),
            "load" => self.load()?,
            "store" => self.store()?,
            "alloca" => self.alloca()?,
            "atomicrmw" => self.atomicrmw()?,
            "cmpxchg" => self.cmpxchg()?,
            "fence" => self.fence()?,
            "landingpad" => self.landingpad()?,
            "br" | "ret" | "switch" | "indirectbr" | "resume" | "unreachable" => {
                let op = self.terminator(opcode)?;
                self.builder.push(op, Type::Void)
            }
            "addrspacecast" | "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => {
                return Err(Error::unsupported(format_args!("`{opcode}`")));
            }
            _ => {
                let flags = self.tokens.flags();
                self.operation(opcode, flags)?
            }
        }))
    }

    /// The operands of an instruction that may have flags. Many are written the same way as constant expressions.
    pub(super) fn operation(&mut self, opcode: &str, flags: Flags) -> Result<Value> {
        let (op, ty) = match opcode {
            "getelementptr" => return self.getelementptr(),
            "icmp" | "fcmp" => {
                let predicate = self.predicate(opcode == "fcmp")?;
                let (a, b) = self.pair()?;
                return Ok(self.compare(predicate, a, b, flags));
            }
            "extractelement" | "insertelement" | "shufflevector" => return self.vector_operation(opcode),
            "extractvalue" | "insertvalue" => return self.aggregate_operation(opcode),
            "phi" => self.phi()?,
            "select" => {
                let (condition, then, otherwise) =
                    (self.typed_value()?, self.next_typed_value()?, self.next_typed_value()?);
                (Op::Select { condition, then, otherwise }, self.builder.ty(then))
            }
            "fneg" | "freeze" => {
                let value = self.typed_value()?;
                (if opcode == "fneg" { Op::FNeg(value) } else { Op::Freeze(value) }, self.builder.ty(value))
            }
            "va_arg" => {
                let list = self.typed_value()?;
                self.tokens.expect(b',')?;
                (Op::VaArg(list), self.ty()?)
            }
            _ if let Some(op) = BinaryOp::from_keyword(opcode) => {
                let (a, b) = self.pair()?;
                (Op::Binary(op, a, b), self.builder.ty(a))
            }
            _ if let Some(op) = cast_op(opcode) => return self.cast(op, flags),
            _ => return Err(Error::invalid(format_args!("expected an instruction, found `{opcode:.60}`"))),
        };
        Ok(self.builder.push_with(op, ty, flags))
    }

    /// `type a, b`
    #[inline]
    fn pair(&mut self) -> Result<(Value, Value)> {
        let ty = self.ty()?;
        let a = self.value(ty)?;
        self.tokens.expect(b',')?;
        Ok((a, self.value(ty)?))
    }

    pub(super) fn predicate(&mut self, is_float: bool) -> Result<Predicate> {
        if is_float {
            self.tokens.keyword(FloatPredicate::from_keyword, "a predicate such as `oeq`").map(Predicate::Float)
        } else {
            self.tokens.keyword(IntPredicate::from_keyword, "a predicate such as `eq` or `slt`").map(Predicate::Int)
        }
    }

    pub(super) fn compare(&mut self, predicate: Predicate, a: Value, b: Value, flags: Flags) -> Value {
        let op = match predicate {
            Predicate::Int(predicate) => Op::ICmp(predicate, a, b),
            Predicate::Float(predicate) => Op::FCmp(predicate, a, b),
        };
        self.builder.push_with(op, self.builder.ty(a).with_lane(Lane::Int(1)), flags)
    }

    fn cast(&mut self, op: CastOp, flags: Flags) -> Result<Value> {
        let value = self.typed_value()?;
        self.tokens.expect_word("to")?;
        let to = self.ty()?;
        Ok(self.builder.written_cast(op, value, to, flags))
    }

    fn phi(&mut self) -> Result<(Op, Type)> {
        let ty = self.ty()?;
        let mut incoming = SmallVec::<[(Value, Block); 8]>::new();
        // A phi in a block that nothing reaches may have no entries.
        let mut more = self.tokens.at(b'[');
        while more {
            self.tokens.expect(b'[')?;
            let value = self.value(ty)?;
            self.tokens.expect(b',')?;
            incoming.push((value, self.block()?));
            self.tokens.expect(b']')?;
            more = self.tokens.eat_operand_comma();
        }
        let values = self.builder.body.list(incoming.iter().map(|&(value, _)| value));
        let blocks = self.builder.body.list(incoming.iter().map(|&(_, block)| block));
        Ok((Op::Phi { values, blocks }, ty))
    }

    fn vector_operation(&mut self, opcode: &str) -> Result<Value> {
        let (vector, second) = (self.typed_value()?, self.next_typed_value()?);
        if opcode == "extractelement" {
            return Ok(self.builder.extract_element(vector, second));
        }
        let third = self.next_typed_value()?;
        if opcode == "insertelement" {
            return Ok(self.builder.insert_element(vector, second, third));
        }
        self.expand(4 * self.builder.ty(third).lanes().unwrap_or(0))?;
        self.builder.written_shuffle(vector, second, third)
    }

    fn aggregate_operation(&mut self, opcode: &str) -> Result<Value> {
        let aggregate = self.typed_value()?;
        let member = (opcode == "insertvalue").then(|| self.next_typed_value()).transpose()?;
        let mut path = SmallVec::<[u32; 4]>::new();
        self.tokens.expect(b',')?;
        while path.is_empty() || self.tokens.eat_operand_comma() {
            path.push(self.tokens.unsigned("the index of a member")?);
        }
        match member {
            Some(member) => Ok(self.builder.insert_value(aggregate, member, &path)),
            None => self.builder.extract_value(aggregate, &path),
        }
    }

    fn landingpad(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        let flags = if self.tokens.eat_word("cleanup") { Flags::CLEANUP } else { Flags::empty() };
        let mut clauses = SmallVec::<[Value; 4]>::new();
        while let word @ (b"catch" | b"filter") = self.tokens.word() {
            let (start, clause) = (self.tokens.advance().start, self.typed_value()?);
            if (word == b"catch") != (self.builder.ty(clause) == Type::Ptr) {
                return Err(self.tokens.invalid(start, "`catch` takes a pointer, and `filter` an array of them"));
            }
            clauses.push(clause);
        }
        let clauses = self.builder.body.list(clauses);
        Ok(self.builder.push_with(Op::LandingPad { clauses }, ty, flags))
    }

    fn terminator(&mut self, opcode: &str) -> Result<Op> {
        Ok(match opcode {
            "br" if self.tokens.word() == b"label" => Op::Br(self.label()?),
            "br" => {
                Op::CondBr { condition: self.typed_value()?, then: self.next_label()?, otherwise: self.next_label()? }
            }
            "ret" => match self.ty()? {
                Type::Void => Op::Ret(None),
                ty => Op::Ret(Some(self.value(ty)?)),
            },
            "switch" => self.switch()?,
            "indirectbr" => self.indirectbr()?,
            "resume" => Op::Resume(self.typed_value()?),
            _ => Op::Unreachable,
        })
    }

    fn next_label(&mut self) -> Result<Block> {
        self.tokens.expect(b',')?;
        self.label()
    }

    fn switch(&mut self) -> Result<Op> {
        let (value, default) = (self.typed_value()?, self.next_label()?);
        let (mut cases, mut targets) = (Vec::new(), Vec::new());
        self.tokens.expect(b'[')?;
        while !self.tokens.eat(b']') {
            cases.push(self.typed_value()?);
            targets.push(self.next_label()?);
        }
        let (cases, targets) = (self.builder.body.list(cases), self.builder.body.list(targets));
        Ok(Op::Switch { value, default, cases, targets })
    }

    fn indirectbr(&mut self) -> Result<Op> {
        let (address, mut targets) = (self.typed_value()?, Vec::new());
        self.tokens.expect(b',')?;
        self.tokens.expect(b'[')?;
        while self.tokens.has_item(b']', targets.is_empty())? {
            targets.push(self.label()?);
        }
        Ok(Op::IndirectBr { address, targets: self.builder.body.list(targets) })
    }
}
