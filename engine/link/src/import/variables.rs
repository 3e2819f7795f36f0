//! Gives a constant that a source has laid out itself the form in which loads of it are folded.

use hotlink_ir::{Body, Builder, GlobalId, Initializer, Symbol, Type, Types, Value};

use crate::{Fixup, Variable};

const POINTER_SIZE: u8 = 8;

impl Variable {
    /// A packed struct of its addresses and the bytes between them. `None` if a fixup is not a plain address, or if
    /// two overlap.
    pub(super) fn into_initializer(mut self, types: &Types) -> Option<Initializer> {
        let mut body = Body::default();
        let (mut builder, mut members, mut end) = (Builder::new(&mut body, types), Vec::new(), 0);
        self.bytes.resize(self.size as usize, 0);
        self.fixups.sort_by_key(|fixup| fixup.offset);
        for fixup in &self.fixups {
            let &Fixup { offset, size: POINTER_SIZE, plus: Some(item), minus: None, addend } = fixup else {
                return None;
            };
            members.push(bytes(&mut builder, self.bytes.get(end..offset as usize)?)?);
            let address = builder.address(Symbol::Global(GlobalId::from_u32(item)));
            members.push(builder.offset(address, addend));
            end = offset as usize + usize::from(POINTER_SIZE);
        }
        members.push(bytes(&mut builder, self.bytes.get(end..)?)?);
        let fields: Vec<_> = members.iter().map(|&member| builder.ty(member)).collect();
        let root = builder.aggregate(types.structure(&fields, true).ok()?, &members).ok()?;
        Some(Initializer { body, root })
    }
}

fn bytes(builder: &mut Builder<'_>, bytes: &[u8]) -> Option<Value> {
    builder.data(builder.types.array(Type::I8, bytes.len() as u64).ok()?, bytes).ok()
}
