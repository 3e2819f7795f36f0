//! What globals and blocks are called in the output, and how names and strings are quoted.

use std::fmt::{self, Display, Write};

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::{Block, Body, GlobalId, Module, Symbol, cfg};

/// The names of one module's globals, and of the blocks that other functions can refer to.
pub(super) struct Names<'a> {
    pub(super) module: Option<&'a Module>,
    /// The globals that have no name, or whose name is needed for something else.
    pub(super) renamed: FxHashMap<GlobalId, Vec<u8>>,
    /// The numbers of the blocks of the functions that are printed, which a `blockaddress` anywhere may need.
    pub(super) layouts: FxHashMap<GlobalId, Layout>,
}

impl<'a> Names<'a> {
    pub(super) fn as_they_are(module: Option<&'a Module>) -> Self {
        Self { module, renamed: FxHashMap::default(), layouts: FxHashMap::default() }
    }

    /// The block that a `blockaddress` names. If its function is not printed, that is its number as read.
    pub(super) fn foreign_block(&self, function: Symbol, block: Block) -> impl Display {
        let layout = if let Symbol::Global(id) = function { self.layouts.get(&id) } else { None };
        block_name(layout.and_then(|layout| layout.numbers[block]).unwrap_or(block.as_u32()))
    }

    pub(super) fn global(&self, id: GlobalId) -> impl Display {
        let own = || self.module.map(|module| module.text(module.globals[id].name)).filter(|name| !name.is_empty());
        let name = self.renamed.get(&id).map(Vec::as_slice).or_else(own);
        fmt::from_fn(move |f| match name {
            Some(name) => identifier('@', name).fmt(f),
            None => write!(f, "@{}", id.as_u32()),
        })
    }

    pub(super) fn symbol(&self, symbol: Symbol) -> impl Display {
        fmt::from_fn(move |f| match symbol {
            Symbol::Global(id) | Symbol::ThreadLocal(id) => self.global(id).fmt(f),
            Symbol::Foreign(number) | Symbol::ForeignThreadLocal(number) => write!(f, "@hotlink.foreign.{number}"),
            Symbol::Library(name) => identifier('@', name.as_bytes()).fmt(f),
            Symbol::State => f.write_str("@hotlink.state"),
        })
    }
}

/// The order in which blocks are printed: definitions before uses, and then whatever the entry does not reach.
pub(super) struct Layout {
    pub(super) order: Vec<Block>,
    numbers: SecondaryMap<Block, Option<u32>>,
}

impl Layout {
    pub(super) fn of(body: &Body) -> Self {
        let (mut order, mut numbers) = (cfg::reverse_postorder(body), SecondaryMap::new());
        (0..).zip(&order).for_each(|(number, &block)| numbers[block] = Some(number));
        for block in body.blocks() {
            if numbers[block].is_none() {
                numbers[block] = Some(order.len() as u32);
                order.push(block);
            }
        }
        Self { order, numbers }
    }

    /// A block's name, without its `%`.
    pub(super) fn name(&self, block: Block) -> impl Display + use<> {
        block_name(self.numbers[block].unwrap_or(block.as_u32()))
    }
}

fn block_name(number: u32) -> impl Display {
    fmt::from_fn(move |f| if number == 0 { f.write_str("entry") } else { write!(f, "block{number}") })
}

/// A name after its sigil, in quotes if it needs them.
pub(super) fn identifier(sigil: char, name: &[u8]) -> impl Display {
    let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_'));
    fmt::from_fn(move |f| match str::from_utf8(name) {
        Ok(name) if is_plain => write!(f, "{sigil}{name}"),
        _ => write!(f, "{sigil}{}", quoted(name)),
    })
}

pub(super) fn quoted(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into()),
                _ => write!(f, "\\{byte:02X}"),
            }?;
        }
        f.write_char('"')
    })
}

/// The items with commas between them.
pub(super) fn separated(items: impl Iterator<Item: Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}
