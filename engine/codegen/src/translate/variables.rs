//! Notes where in the frame the source's variables have ended up.

use cranelift_entity::EntityRef;
use hotlink_ir::debug::Root;

use super::Translator;
use super::values::{Address, Base, Held};
use crate::describe::Anchor;

impl Translator<'_> {
    /// Comes after the last instruction.
    pub(super) fn anchor_variables(&mut self) {
        let Some(debug) = &self.body.debug else { return };
        self.extras.anchors = debug.bindings.iter().map(|binding| self.anchor(binding.root)).collect();
    }

    fn anchor(&self, root: Root) -> Option<Anchor> {
        let Root::Value(value) = root else { return None };
        let Held::Address(Address { base, offset }, _) = self.scratch.held[value.index()] else { return None };
        match base {
            Base::Frame => Some(Anchor::Slot(self.frame.slot, offset)),
            Base::Aligned(start, align) if offset == 0 => Some(Anchor::Aligned(self.frame.slot, start, align)),
            Base::FramePointer if self.extras.entry.is_some() => Some(Anchor::OuterArguments(offset)),
            Base::FramePointer => Some(Anchor::Arguments(offset)),
            _ => None,
        }
    }
}
