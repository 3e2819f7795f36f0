//! Lists of items by value or by block, in two allocations for all of them.

use cranelift_entity::EntityRef;

const END: u32 = u32::MAX;

pub(super) struct Groups<T> {
    /// By key, its latest item.
    heads: Vec<u32>,
    /// Each with the item before it under the same key.
    items: Vec<(T, u32)>,
}

impl<T: Copy> Groups<T> {
    /// Empty lists for keys below `keys`.
    pub(super) fn new(keys: usize) -> Self {
        Self { heads: vec![END; keys], items: Vec::new() }
    }

    #[inline]
    pub(super) fn add(&mut self, key: impl EntityRef, item: T) {
        let previous = std::mem::replace(&mut self.heads[key.index()], self.items.len() as u32);
        self.items.push((item, previous));
    }

    /// The items under `key`, latest first.
    #[inline]
    pub(super) fn get(&self, key: impl EntityRef) -> impl Iterator<Item = T> {
        let mut next = self.heads[key.index()];
        std::iter::from_fn(move || {
            let &(item, previous) = self.items.get(next as usize)?;
            next = previous;
            Some(item)
        })
    }
}
