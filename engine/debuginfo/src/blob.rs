//! The stored form of a graph of types.

use hotlink_ir::{Error, Result};

/// Types, macros and imports in a compact, versioned format. A blob is always valid.
#[derive(Clone, Debug)]
pub struct Blob(Vec<u8>);

impl Blob {
    /// Checks and takes what [`Blob::to_bytes`] gave.
    pub fn from_bytes(_bytes: &[u8]) -> Result<Self> {
        Err(Error::unsupported("a blob"))
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.clone()
    }
}
