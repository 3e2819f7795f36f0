//! What globals are called in the output, and how names and strings are quoted.

use std::fmt::{self, Display, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Block, Body, Constant, GlobalId, Module, Op, Symbol};

/// The names of one module's globals, and of the blocks that other functions can refer to.
pub(super) struct Names<'a> {
    pub(super) module: Option<&'a Module>,
    /// The globals that have no name, or whose name is needed for something else.
    pub(super) renamed: FxHashMap<GlobalId, Vec<u8>>,
    address_taken: FxHashSet<(GlobalId, Block)>,
}

impl<'a> Names<'a> {
    pub(super) fn as_they_are(module: Option<&'a Module>) -> Self {
        Self { module, renamed: FxHashMap::default(), address_taken: FxHashSet::default() }
    }

    pub(super) fn note_block_addresses(&mut self, body: &Body) {
        for value in body.values() {
            if let Op::Const(Constant::BlockAddress { function, block }) = body.op(value)
                && let Symbol::Global(function) = body[function]
            {
                self.address_taken.insert((function, block));
            }
        }
    }

    pub(super) fn is_address_taken(&self, function: GlobalId, block: Block) -> bool {
        self.address_taken.contains(&(function, block))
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
            Symbol::Library(name) => identifier('@', name.as_bytes()).fmt(f),
        })
    }
}

/// The name of a block whose address is taken. It comes from the block's number, which is all that a `blockaddress`
/// in another function knows.
pub(super) fn address_taken_block(block: Block) -> impl Display {
    fmt::from_fn(move |f| write!(f, "target{}", block.as_u32()))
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
