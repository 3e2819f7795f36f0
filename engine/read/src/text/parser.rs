//! The state of reading one definition. The grammar is in the modules that add methods to [`Parser`].

use hotlink_ir::{Body, Builder, GlobalId, Limit, Result, Types};

use super::functions::Locals;
use super::index::Scope;
use super::layouts::Accesses;
use super::lexer::Kind;
use super::outline::TOP_LEVEL;
use super::tokens::Tokens;
use crate::calls::Calls;
use crate::debug::survey::Survey;

/// Short constants can stand for long ones, as `splat` does. Their lanes and words count towards [`Limit::Expansion`],
/// except this many for each byte of the definition's text.
const EXPANSION_PER_BYTE: usize = 16;

/// A `blockaddress`.
pub(super) struct LabelUse {
    pub(super) function: GlobalId,
    /// Where the block's name is.
    pub(super) offset: usize,
}

pub(super) struct Parser<'a> {
    pub(super) tokens: Tokens<'a>,
    pub(super) scope: Scope<'a>,
    /// It is in a block only while an instruction's own operands are read, and in none within a constant.
    pub(super) builder: Builder<'a>,
    pub(super) locals: Locals<'a>,
    pub(super) calls: Calls,
    pub(super) label_uses: Vec<LabelUse>,
    /// Whether the hints for the optimiser are wanted.
    pub(super) hints: bool,
    /// There is one if debug information is wanted.
    pub(super) survey: Option<Box<Survey>>,
    /// There is one if a reload asks which types the function works on.
    pub(super) accesses: Option<Box<Accesses>>,
    depth: u64,
    expansion_left: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(tokens: Tokens<'a>, scope: Scope<'a>, body: &'a mut Body, types: &'a Types) -> Self {
        let (builder, locals, calls) = (Builder::new(body, types), Locals::default(), Calls::default());
        let expansion_left = types.limits().get(Limit::Expansion) as usize + EXPANSION_PER_BYTE * tokens.remaining();
        Self {
            tokens,
            scope,
            builder,
            locals,
            calls,
            label_uses: Vec::new(),
            hints: false,
            survey: None,
            accesses: None,
            depth: 0,
            expansion_left,
        }
    }

    /// Reads a part of a type or of a constant.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let within = self.builder.types.limits().check(Limit::Nesting, self.depth + 1);
        within.map_err(|error| self.tokens.locate(self.tokens.token.start, error))?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Accounts for a constant that has this many lanes or words, however short its text is.
    pub(super) fn expand(&mut self, parts: u32) -> Result<()> {
        let left = self.expansion_left.checked_sub(parts as usize);
        self.expansion_left = left.ok_or_else(|| self.builder.types.limits().exceeded(Limit::Expansion))?;
        Ok(())
    }

    pub(super) fn end_of_definition(&self) -> Result<()> {
        if self.tokens.token.kind == Kind::End { Ok(()) } else { Err(self.tokens.expected(TOP_LEVEL)) }
    }
}
