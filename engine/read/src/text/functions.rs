//! A function's body: its blocks, and the names of its values, which may be used before they are defined.

use std::collections::hash_map::Entry;

use cranelift_entity::EntityRef;
use hotlink_ir::{Block, Error, Function, Result, Type, Value, cfg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lexer::{Kind, Name, Token};
use super::parser::Parser;

/// About how much text there is for each value, and for each name.
const BYTES_PER_VALUE: usize = 20;
const BYTES_PER_NAME: usize = 32;
/// The most room that is set aside on that estimate.
const MAX_RESERVED: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Meaning {
    Value(Value),
    Block(Block),
}

#[derive(Clone, Copy)]
struct Local {
    meaning: Meaning,
    /// Where it was first used, while it is not defined.
    awaited_at: Option<u32>,
}

/// The names of one function.
#[derive(Default)]
pub(super) struct Locals<'a> {
    names: FxHashMap<Name<'a>, Local>,
    awaited: usize,
    /// What the next value or block without a name is called.
    next_number: u32,
    /// The blocks in the order of their definitions. They are made in the order of their first mention.
    pub(super) layout: Vec<Block>,
}

impl<'a> Locals<'a> {
    /// For each block as it was made, the number that it has in the finished function.
    fn numbers(&self) -> Vec<Block> {
        let mut numbers = vec![Block::ENTRY; self.layout.len()];
        self.layout.iter().enumerate().for_each(|(number, made)| numbers[made.index()] = Block::new(number));
        numbers
    }

    pub(super) fn value(&self, name: &Name<'a>) -> Option<Value> {
        if let Meaning::Value(value) = self.names.get(name)?.meaning { Some(value) } else { None }
    }

    /// The blocks of the finished function.
    pub(super) fn labels(&self) -> FxHashMap<Name<'static>, Block> {
        let numbers = self.numbers();
        let label = |(name, local): (&Name<'_>, &Local)| match local.meaning {
            Meaning::Block(block) => Some((name.clone().into_owned(), numbers[block.index()])),
            Meaning::Value(_) => None,
        };
        self.names.iter().filter_map(label).collect()
    }
}

impl<'a> Parser<'a> {
    /// A whole `define`.
    pub(super) fn function(&mut self) -> Result<Function> {
        let mut names = SmallVec::<[_; 8]>::new();
        let header = self.header_with(|name| names.push(name))?;
        let estimate = |bytes_each: usize| (self.tokens.remaining() / bytes_each).min(MAX_RESERVED) + names.len() + 1;
        self.locals.names.reserve(estimate(BYTES_PER_NAME));
        let mut function =
            Function::new(self.builder.types, header.signature, header.attributes, estimate(BYTES_PER_VALUE));
        std::mem::swap(self.builder.body, &mut function.body);
        for (index, (name, hints)) in names.into_iter().enumerate() {
            self.builder.body.add_hints(Value::param(index), hints);
            self.define_value(name, Value::param(index))?;
        }
        if self.tokens.eat_word("personality") {
            function.personality = Some(self.typed_value()?);
        }
        while self.tokens.token.kind == Kind::Metadata {
            self.survey_header();
            self.attachment()?;
        }
        self.tokens.expect(b'{')?;
        self.basic_block()?;
        while !self.tokens.eat(b'}') {
            if self.tokens.eat_word("uselistorder") {
                self.use_list_order()?;
            } else {
                self.basic_block()?;
            }
        }
        self.end_of_definition()?;
        self.finish_body()?;
        std::mem::swap(self.builder.body, &mut function.body);
        Ok(function)
    }

    /// An order of uses means nothing here.
    fn use_list_order(&mut self) -> Result<()> {
        if self.tokens.word() == b"label" {
            self.label()?;
        } else {
            self.typed_value()?;
        }
        self.tokens.expect(b',')?;
        if self.tokens.skip_group()? { Ok(()) } else { Err(self.tokens.expected("`{`")) }
    }

    fn basic_block(&mut self) -> Result<()> {
        let label = self.tokens.eat_kind(Kind::Label);
        let block = self.define_block(label)?;
        self.builder.switch_to(block);
        loop {
            match self.tokens.token.kind {
                Kind::Hash if self.tokens.token.text.starts_with(b"dbg_") && self.tokens.peek_byte() == b'(' => {
                    let name = self.tokens.advance().text;
                    self.survey_record(&name[b"dbg_".len()..]);
                    self.tokens.skip_group()?;
                }
                Kind::Label | Kind::Mark(b'}') => {
                    return Err(self.tokens.expected("an instruction that ends the block, such as `br` or `ret`"));
                }
                _ => self.statement(block)?,
            }
            let body = &*self.builder.body;
            if body.terminator(block).is_some_and(|last| body[last].op.is_terminator()) {
                return Ok(());
            }
        }
    }

    /// An instruction with its name and its metadata.
    fn statement(&mut self, block: Block) -> Result<()> {
        let name = self.tokens.eat_kind(Kind::Local);
        if name.is_some() {
            self.tokens.expect(b'=')?;
        }
        let (start, first) = (self.tokens.token.start, self.builder.body[block].len());
        let value = self.instruction().map_err(|error| self.tokens.locate(start, error))?;
        match (value.filter(|&value| self.builder.ty(value) != Type::Void), name) {
            (Some(value), _) => self.define_value(name, value)?,
            (None, Some(name)) => return Err(self.tokens.blame(name.start, "names an instruction without a result")),
            (None, None) => {}
        }
        while self.tokens.eat(b',') {
            let (start, has_code) = (self.tokens, first < self.builder.body[block].len());
            let (line, hints) = self.attachment()?;
            let line = line.map(|line| self.survey_location(start, line, has_code));
            for position in first..self.builder.body[block].len() {
                let instruction = self.builder.body[block][position];
                self.builder.body[instruction].line = line.unwrap_or(self.builder.body[instruction].line);
                self.builder.body.add_hints(instruction, hints);
            }
        }
        Ok(())
    }

    /// The name that a definition gets, and where that is written.
    fn definition_name(&mut self, token: Option<Token<'a>>) -> Result<(Name<'a>, usize)> {
        let next = self.locals.next_number;
        let start = token.map_or(self.tokens.token.start, |token| token.start);
        let name = match token {
            Some(token) if !token.text.is_empty() => token.name(),
            _ => Name::Number(next),
        };
        if let Name::Number(number) = name {
            if number < next {
                let hint = "parameters, blocks and results without names take numbers too";
                return Err(self.tokens.blame(start, format_args!("must be numbered {next} or more: {hint}")));
            }
            self.locals.next_number = number.saturating_add(1);
        }
        Ok((name, start))
    }

    fn define_value(&mut self, token: Option<Token<'a>>, value: Value) -> Result<()> {
        let (name, start) = self.definition_name(token)?;
        match self.locals.names.insert(name, Local { meaning: Meaning::Value(value), awaited_at: None }) {
            None => Ok(()),
            Some(Local { awaited_at: None, .. }) => Err(self.tokens.blame(start, "is defined twice")),
            Some(Local { meaning, awaited_at: Some(used) }) => {
                self.locals.awaited -= 1;
                match meaning {
                    Meaning::Block(_) => Err(self.tokens.blame(used as usize, "is a value, not a block")),
                    Meaning::Value(pending) if self.builder.ty(pending) != self.builder.ty(value) => {
                        Err(self.wrong_type(used as usize, self.builder.ty(value), self.builder.ty(pending)))
                    }
                    Meaning::Value(pending) => {
                        self.builder.define(pending, value).map_err(|error| self.tokens.locate(start, error))
                    }
                }
            }
        }
    }

    fn define_block(&mut self, token: Option<Token<'a>>) -> Result<Block> {
        let (name, start) = self.definition_name(token)?;
        let block = match self.locals.names.entry(name) {
            Entry::Vacant(entry) => {
                let block = self.builder.body.add_block();
                entry.insert(Local { meaning: Meaning::Block(block), awaited_at: None });
                block
            }
            Entry::Occupied(mut entry) => match (entry.get_mut().awaited_at.take(), entry.get().meaning) {
                (None, _) => return Err(self.tokens.blame(start, "is defined twice")),
                (Some(used), Meaning::Value(_)) => {
                    return Err(self.tokens.blame(used as usize, "is a block, not a value"));
                }
                (Some(_), Meaning::Block(block)) => {
                    self.locals.awaited -= 1;
                    block
                }
            },
        };
        self.locals.layout.push(block);
        Ok(block)
    }

    /// What the current `%name` means. `await_it` makes a stand-in if it is new.
    #[inline]
    fn local(&mut self, await_it: impl FnOnce(&mut hotlink_ir::Builder<'_>) -> Meaning) -> Meaning {
        let token = self.tokens.advance();
        let local = self.locals.names.entry(token.name()).or_insert_with(|| {
            self.locals.awaited += 1;
            Local { meaning: await_it(&mut self.builder), awaited_at: Some(token.start as u32) }
        });
        local.meaning
    }

    /// `%name`, as an operand.
    #[inline]
    pub(super) fn local_value(&mut self, ty: Type) -> Result<Value> {
        let start = self.tokens.token.start;
        if self.builder.block.is_none() {
            return Err(self.tokens.expected("a constant"));
        }
        match self.local(|builder| Meaning::Value(builder.pending(ty))) {
            Meaning::Value(value) if self.builder.ty(value) == ty => Ok(value),
            Meaning::Value(value) => Err(self.wrong_type(start, self.builder.ty(value), ty)),
            Meaning::Block(_) => Err(self.tokens.blame(start, "is a block, not a value")),
        }
    }

    /// `%name`, as a phi writes a block.
    pub(super) fn block(&mut self) -> Result<Block> {
        let start = self.tokens.token.start;
        if self.tokens.token.kind != Kind::Local {
            return Err(self.tokens.expected("a block such as `%exit`"));
        }
        match self.local(|builder| Meaning::Block(builder.body.add_block())) {
            Meaning::Block(block) => Ok(block),
            Meaning::Value(_) => Err(self.tokens.blame(start, "is a value, not a block")),
        }
    }

    /// `label %name`
    pub(super) fn label(&mut self) -> Result<Block> {
        self.tokens.expect_word("label")?;
        self.block()
    }

    #[cold]
    pub(super) fn wrong_type(&self, offset: usize, actual: Type, expected: Type) -> Error {
        let (actual, expected) = (self.builder.types.display(actual), self.builder.types.display(expected));
        self.tokens.blame(offset, format_args!("has type `{actual}`, but `{expected}` is expected here"))
    }

    fn finish_body(&mut self) -> Result<()> {
        if self.locals.awaited > 0 {
            let first = self.locals.names.values().filter_map(|local| local.awaited_at).min();
            return Err(self.tokens.blame(first.unwrap_or(0) as usize, "is not defined in this function"));
        }
        std::mem::take(&mut self.calls).finish(self.builder.body);
        self.builder.body.resolve_aliases();
        if !self.locals.layout.is_sorted() {
            self.renumber_blocks();
        }
        Ok(())
    }

    /// Numbers the blocks in the order of the text, as bitcode does.
    fn renumber_blocks(&mut self) {
        let (body, numbers) = (&mut *self.builder.body, self.locals.numbers());
        let blocks: Vec<_> = self.locals.layout.iter().map(|&made| std::mem::take(&mut body[made])).collect();
        for (block, instructions) in body.blocks().zip(blocks) {
            body[block] = instructions;
            cfg::edit_incoming(body, block, |from| Some(numbers[from.index()]));
            if let Some(terminator) = body.terminator(block) {
                body.map_successors(terminator, |target| numbers[target.index()]);
            }
        }
    }
}
