//! How often each block runs. It steers inlining and layout, and never changes what a function means.

use crate::{Block, Body};

#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct Usage {
    heat: Option<u64>,
    cold: bool,
}

impl Body {
    /// How many times `block` ran while it was counted: 0 for never, and `None` if nobody knows. Only the ratios
    /// between the blocks of one body mean something.
    #[inline]
    pub fn heat(&self, block: Block) -> Option<u64> {
        self.usage[block].heat
    }

    /// Records how many times `block` ran.
    pub fn set_heat(&mut self, block: Block, heat: Option<u64>) {
        if heat != self.heat(block) {
            self.usage[block].heat = heat;
        }
    }

    /// Whether `block` should be kept out of the way of the others: it never ran, or it is
    /// [marked](Body::mark_cold).
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.usage[block].cold || self.heat(block) == Some(0)
    }

    /// Says that `block` seldom runs.
    pub fn mark_cold(&mut self, block: Block) {
        self.usage[block].cold = true;
    }

    /// Makes a new `block` as hot as `origin`, unless its own heat is known.
    pub fn inherit_heat(&mut self, block: Block, origin: Block) {
        let Usage { heat, cold } = self.usage[origin];
        if self.heat(block).is_none() && (cold || heat.is_some()) {
            self.usage[block] = Usage { heat, cold: cold || self.usage[block].cold };
        }
    }
}
