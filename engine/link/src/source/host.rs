//! One name that the host defines: by an address, as an alias, or with a callback.

use std::borrow::Cow;

use hotlink_ir::{Linkage, Signature};

use crate::error::contain;
use crate::{ErrorKind, Forward, Item, ItemKind, LibraryId, Pipeline, Result, Source};

/// Defines a lazy name, by adding a module or another definition to its library.
pub type LazyBody = Box<dyn Fn() -> Result<()> + Send + Sync>;

/// What the host says that a name means.
pub enum HostDefinition {
    /// A function or data of the host's.
    Address(usize),
    /// Whatever another name means in a library.
    Alias(LibraryId, Box<[u8]>),
    /// A function whose body comes when it is first called.
    Lazy(LazyBody),
}

/// A [`Source`] of one item.
pub struct HostSource {
    /// The name that is defined.
    pub name: Box<[u8]>,
    /// What it means.
    pub definition: HostDefinition,
    /// The signature that typed lookups are checked against.
    pub signature: Option<Box<Signature>>,
}

impl Source for HostSource {
    fn label(&self) -> &str {
        "the host"
    }

    fn item_count(&self) -> u32 {
        1
    }

    fn item(&self, _: u32) -> Item {
        let kind = match self.definition {
            HostDefinition::Address(address) => ItemKind::Host(address),
            HostDefinition::Alias(..) => ItemKind::Alias,
            HostDefinition::Lazy(_) => ItemKind::Lazy,
        };
        Item { kind, linkage: Linkage::External, defined: true, hidden: false }
    }

    fn name(&self, _: u32) -> Cow<'_, [u8]> {
        Cow::Borrowed(&self.name)
    }

    fn signature(&self, _: u32, _: &Pipeline) -> Result<Option<Signature>> {
        Ok(self.signature.as_deref().cloned())
    }

    fn forward(&self, _: u32, _: &Pipeline) -> Result<Forward> {
        match &self.definition {
            HostDefinition::Alias(library, name) => Ok(Forward::Name(*library, name.clone())),
            _ => Err(super::wrong_kind("alias")),
        }
    }

    fn generate(&self, _: u32) -> Result<()> {
        match &self.definition {
            HostDefinition::Lazy(body) => contain(ErrorKind::Callback, body),
            _ => Err(super::wrong_kind("lazy definition")),
        }
    }
}
