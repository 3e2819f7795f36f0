//! Numbers the values and blocks of a body, and writes a function's definition around its instructions.

use std::cell::Cell;
use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;

use super::names::{Layout, Names, quoted};
use super::obsolete;
use super::types::{TypeNames, parameters};
use crate::{
    Attributes, Block, Body, Flags, Function, FunctionFlags, Global, GlobalId, Linkage, Op, Type, Value, Visibility,
};

/// Constants share their parts, so writing one out can take exponential space, or for ever if it is not valid.
const MAX_CONSTANT_PARTS: u32 = 1 << 26;
const MAX_PARTS_IN_MESSAGE: u32 = 32;
const MAX_MESSAGE_CHARACTERS: usize = 400;

/// The flags that LLVM writes as metadata.
const ATTACHMENTS: &[(Flags, &str)] = &[
    (Flags::LIKELY, r#"!prof !{!"branch_weights", i32 2000, i32 1}"#),
    (Flags::UNLIKELY, r#"!prof !{!"branch_weights", i32 1, i32 2000}"#),
    (Flags::INVARIANT, "!invariant.load !{}"),
];

pub(super) struct BodyPrinter<'a> {
    pub(super) body: &'a Body,
    pub(super) names: &'a Names<'a>,
    pub(super) types: &'a TypeNames<'a>,
    pub(super) layout: Layout,
    /// Constant expressions that LLVM no longer has, which are printed as the first instructions.
    hoisted: Vec<Value>,
    /// Parameters and instructions have numbers; constants have none.
    pub(super) value_numbers: SecondaryMap<Value, Option<u32>>,
    pub(super) parts_left: Cell<u32>,
    pub(super) depth: Cell<u32>,
}

impl<'a> BodyPrinter<'a> {
    pub(super) fn new(body: &'a Body, names: &'a Names<'a>, types: &'a TypeNames<'a>) -> Self {
        let layout = Layout::of(body);
        let instructions = || layout.order.iter().flat_map(|&block| &body[block]).copied();
        let hoisted = if types.is_abridged() { Vec::new() } else { obsolete::expressions(body, instructions()) };
        let params = body.values().take_while(|&value| matches!(body[value].op, Op::Param(_)));
        let results = hoisted.iter().copied().chain(instructions()).filter(|&value| body.ty(value) != Type::Void);
        let mut value_numbers = SecondaryMap::new();
        (0..).zip(params.chain(results)).for_each(|(number, value)| value_numbers[value] = Some(number));
        let (parts_left, depth) = (Cell::new(MAX_CONSTANT_PARTS), Cell::new(0));
        Self { body, names, types, layout, hoisted, value_numbers, parts_left, depth }
    }

    /// An instruction or a constant, on one line of bounded length.
    pub(super) fn excerpt(&self, value: Value) -> String {
        self.parts_left.set(MAX_PARTS_IN_MESSAGE);
        let text = match self.body[value].op {
            Op::Param(_) | Op::Const(_) | Op::Pending | Op::Alias(_) => self.typed(value).to_string(),
            _ => fmt::from_fn(|f| self.statement(value, false, f)).to_string(),
        };
        let text = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        match text.char_indices().nth(MAX_MESSAGE_CHARACTERS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    /// The whole `define`. `placement` is its section and comdat.
    pub(super) fn definition(
        &self,
        function: &Function,
        id: GlobalId,
        global: Global,
        placement: &str,
        attachments: &str,
    ) -> String {
        let signature = &self.types.types[function.signature];
        let text = fmt::from_fn(|f| {
            write!(f, "define {}{} {}", qualifiers(global), self.types.result(signature), self.names.global(id))?;
            let params = parameters(signature, |index, param| {
                let is_unaliased = self.body[Value::param(index)].flags.contains(Flags::NO_ALIAS);
                format!("{}{} %{index}", self.types.param(param), if is_unaliased { " noalias" } else { "" })
            });
            let probes = if has_large_frame(self.body) { r#" "probe-stack"="inline-asm""# } else { "" };
            write!(f, "{params}{}{probes}{placement}", attributes(&function.attributes))?;
            if let Some(align) = function.attributes.align {
                write!(f, " align {}", align.bytes())?;
            }
            if let Some(personality) = function.personality {
                write!(f, " personality {}", self.typed(personality))?;
            }
            write!(f, "{attachments} {{")?;
            self.layout.order.iter().try_for_each(|&block| self.basic_block(block, signature.fixed.is_some(), f))?;
            f.write_str("}\n")
        });
        text.to_string()
    }

    fn basic_block(&self, block: Block, in_variadic: bool, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{}:", self.layout.name(block))?;
        let hoisted = if block == Block::ENTRY { &self.hoisted[..] } else { &[] };
        let instructions =
            self.body[block].iter().filter(|&&value| crate::coroutine::marker(self.body, value).is_none());
        for &instruction in hoisted.iter().chain(instructions) {
            writeln!(f, "  {}", fmt::from_fn(|f| self.statement(instruction, in_variadic, f)))?;
        }
        Ok(())
    }

    fn statement(&self, value: Value, in_variadic: bool, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(number) = self.value_numbers[value] {
            write!(f, "%{number} = ")?;
        }
        self.instruction(value, in_variadic, f)?;
        if matches!(self.body[value].op, Op::Alloca { .. }) && self.body[value].flags.contains(Flags::OUTSIDE_FRAME) {
            f.write_str(", !coro.outside.frame !{}")?;
        }
        let mut hints = ATTACHMENTS.iter().filter(|&&(flag, _)| self.body[value].flags.contains(flag));
        hints.try_for_each(|(_, attachment)| write!(f, ", {attachment}"))
    }
}

/// Hotlink never lets a frame jump a stack's guard page, but LLVM has to be told not to.
fn has_large_frame(body: &Body) -> bool {
    const SMALLEST_PAGE: u64 = 4096;
    let sizes = body.values().map(|value| if let Op::Alloca { size, .. } = body.op(value) { size } else { 0 });
    sizes.fold(0, u64::saturating_add) > SMALLEST_PAGE
}

/// The linkage and what follows it, each with a space after it.
pub(super) fn qualifiers(global: Global) -> impl Display {
    fmt::from_fn(move |f| {
        if global.linkage != Linkage::External {
            write!(f, "{} ", global.linkage.keyword())?;
        }
        if global.visibility != Visibility::Default && !global.linkage.is_local() {
            write!(f, "{} ", global.visibility.keyword())?;
        }
        f.write_str(if global.thread_local { "thread_local " } else { "" })
    })
}

/// A function's attributes but for its alignment, each with a space before it.
pub(super) fn attributes(attributes: &Attributes) -> impl Display {
    fmt::from_fn(move |f| {
        for (_, keyword) in FunctionFlags::KEYWORDS.iter().filter(|&&(flag, _)| attributes.flags.contains(flag)) {
            write!(f, " {keyword}")?;
        }
        let features = attributes.target_features.as_deref();
        features.map_or(Ok(()), |features| write!(f, " \"target-features\"={}", quoted(features.as_bytes())))
    })
}
