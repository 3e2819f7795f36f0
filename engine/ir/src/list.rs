//! Variable-length operands, kept out of line so that an [`Op`](crate::Op) is small and `Copy`.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use crate::{Block, Value};

/// A slice stored in a [`Body`](crate::Body): make one with `body.list(items)`, and read it as `body[list]`.
pub struct List<T> {
    start: u32,
    len: u32,
    element: PhantomData<T>,
}

impl<T> List<T> {
    /// The list of nothing, valid in any body.
    pub const EMPTY: Self = Self { start: 0, len: 0, element: PhantomData };

    pub(crate) fn append(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self { start: start as u32, len: (pool.len() - start) as u32, element: PhantomData }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    /// How many elements it has.
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Its first `len` elements, or all if there are fewer.
    #[must_use]
    pub fn truncated(self, len: usize) -> Self {
        Self { len: self.len().min(len) as u32, ..self }
    }
}

// Written out because a derive would demand the same traits of `T`.
impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "List({:?})", self.range())
    }
}

/// The storage behind the lists of one body.
#[derive(Clone, Debug, Default)]
pub struct Pools {
    values: Vec<Value>,
    blocks: Vec<Block>,
    bytes: Vec<u8>,
    indices: Vec<u32>,
    words: Vec<u64>,
}

impl Pools {
    #[inline]
    pub(crate) fn bytes_in_all(&self) -> usize {
        let Self { values, blocks, bytes, indices, words } = self;
        bytes.len() + 4 * (values.len() + blocks.len() + indices.len()) + 8 * words.len()
    }
}

/// What a [`List`] can hold.
pub trait Element: Copy {
    #[doc(hidden)]
    fn pool(pools: &Pools) -> &Vec<Self>;
    #[doc(hidden)]
    fn pool_mut(pools: &mut Pools) -> &mut Vec<Self>;
}

macro_rules! elements {
    ($($element:ty => $field:ident),*) => {$(
        impl Element for $element {
            #[inline]
            fn pool(pools: &Pools) -> &Vec<Self> {
                &pools.$field
            }

            #[inline]
            fn pool_mut(pools: &mut Pools) -> &mut Vec<Self> {
                &mut pools.$field
            }
        }
    )*};
}

elements!(Value => values, Block => blocks, u8 => bytes, u32 => indices, u64 => words);
