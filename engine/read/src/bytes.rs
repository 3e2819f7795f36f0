//! Shared bytes, so that the members of an archive and the sections of an object need no copy.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::bitcode::shed::Shed;

/// A range of bytes that is cheap to clone, and keeps its storage alive.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<Owner<dyn AsRef<[u8]> + Send + Sync>>,
    range: Range<usize>,
}

struct Owner<T: ?Sized> {
    shed: Option<Box<Shed>>,
    bytes: T,
}

impl Bytes {
    /// All the bytes of `owner`, such as a mapped file.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Arc::new(Owner { shed: None, bytes: owner }) }
    }

    /// What is left of a file, and what has been taken out of it.
    pub(crate) fn with_shed(bytes: Vec<u8>, shed: Shed) -> Self {
        Self { range: 0..bytes.len(), owner: Arc::new(Owner { shed: Some(Box::new(shed)), bytes }) }
    }

    pub(crate) fn shed(&self) -> Option<&Shed> {
        self.owner.shed.as_deref()
    }

    /// The `len` bytes from `start` on, if there are that many.
    pub fn slice(&self, start: u64, len: u64) -> Option<Self> {
        let end = start.checked_add(len).filter(|&end| end <= self.range.len() as u64)?;
        let range = self.range.start + start as usize..self.range.start + end as usize;
        Some(Self { owner: Arc::clone(&self.owner), range })
    }

    /// A borrowed part of these bytes, as bytes of its own.
    pub(crate) fn share(&self, part: &[u8]) -> Option<Self> {
        self.slice(part.as_ptr().addr().checked_sub(self.as_ptr().addr())? as u64, part.len() as u64)
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::new(bytes)
    }
}

impl From<&'static [u8]> for Bytes {
    fn from(bytes: &'static [u8]) -> Self {
        Self::new(bytes)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.owner.bytes.as_ref()[self.range.clone()]
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bytes({} bytes)", self.range.len())
    }
}
