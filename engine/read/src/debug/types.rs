//! Puts a type in the store, together with all that it reaches and that is not there yet.

use hotlink_debuginfo::{Encoding, Flags, Kind as TypeKind, Member, Position, Type, TypeId, TypeRef, TypesBuilder};
use hotlink_ir::{Error, Result};
use rustc_hash::FxHashMap;

use super::converter::Converter;
use super::graph::{Field, Id, Kind, Node};
use super::keywords::{encoding, flag, subprogram, tag};

const KINDS: &[(u64, TypeKind)] = &[
    (tag::POINTER_TYPE, TypeKind::Pointer),
    (tag::CONST_TYPE, TypeKind::Const),
    (tag::TYPEDEF, TypeKind::Typedef),
    (tag::STRUCTURE_TYPE, TypeKind::Struct),
    (tag::CLASS_TYPE, TypeKind::Class),
    (tag::UNION_TYPE, TypeKind::Union),
    (tag::ENUMERATION_TYPE, TypeKind::Enum),
    (tag::ARRAY_TYPE, TypeKind::Array),
    (tag::REFERENCE_TYPE, TypeKind::Reference),
    (tag::RVALUE_REFERENCE_TYPE, TypeKind::RvalueReference),
    (tag::PTR_TO_MEMBER_TYPE, TypeKind::MemberPointer),
    (tag::VOLATILE_TYPE, TypeKind::Volatile),
    (tag::RESTRICT_TYPE, TypeKind::Restrict),
    (tag::ATOMIC_TYPE, TypeKind::Atomic),
    (tag::TEMPLATE_ALIAS, TypeKind::Typedef),
];

const ENCODINGS: &[(u64, Encoding)] = &[
    (encoding::SIGNED, Encoding::Signed),
    (encoding::UNSIGNED, Encoding::Unsigned),
    (encoding::SIGNED_CHAR, Encoding::SignedChar),
    (encoding::UNSIGNED_CHAR, Encoding::UnsignedChar),
    (encoding::BOOLEAN, Encoding::Boolean),
    (encoding::FLOAT, Encoding::Float),
    (encoding::UTF, Encoding::Unicode),
    (encoding::COMPLEX_FLOAT, Encoding::ComplexFloat),
    (encoding::LO_USER, Encoding::ComplexInteger),
    (encoding::DECIMAL_FLOAT, Encoding::DecimalFloat),
    (encoding::ADDRESS, Encoding::Address),
];

const FLAGS: &[(Field, u64, Flags)] = &[
    (Field::Flags, flag::FWD_DECL, Flags::DECLARATION),
    (Field::Flags, flag::VIRTUAL, Flags::VIRTUAL),
    (Field::Flags, flag::ARTIFICIAL, Flags::ARTIFICIAL),
    (Field::Flags, flag::EXPLICIT, Flags::EXPLICIT),
    (Field::Flags, flag::PROTOTYPED, Flags::PROTOTYPED),
    (Field::Flags, flag::OBJECT_POINTER, Flags::OBJECT_POINTER),
    (Field::Flags, flag::LVALUE_REFERENCE, Flags::LVALUE_THIS),
    (Field::Flags, flag::RVALUE_REFERENCE, Flags::RVALUE_THIS),
    (Field::Flags, flag::EXPORT_SYMBOLS, Flags::EXPORTS_MEMBERS),
    (Field::Flags, flag::BIT_FIELD, Flags::BIT_FIELD),
    (Field::Flags, flag::NO_RETURN, Flags::NO_RETURN),
    (Field::Flags, flag::TYPE_PASS_BY_VALUE, Flags::PASS_BY_VALUE),
    (Field::Flags, flag::TYPE_PASS_BY_REFERENCE, Flags::PASS_BY_REFERENCE),
    (Field::Flags, flag::ENUM_CLASS, Flags::SCOPED),
    (Field::SubprogramFlags, subprogram::VIRTUAL | subprogram::PURE_VIRTUAL, Flags::VIRTUAL),
    (Field::SubprogramFlags, subprogram::PURE_VIRTUAL, Flags::PURE),
    (Field::SubprogramFlags, subprogram::MAIN_SUBPROGRAM, Flags::MAIN),
    (Field::SubprogramFlags, subprogram::DELETED, Flags::DELETED),
    (Field::IsDefault, 1, Flags::DEFAULT),
    (Field::Exports, 1, Flags::EXPORTS_MEMBERS),
];

fn look_up<T: Copy>(table: &[(u64, T)], number: u64) -> Option<T> {
    table.iter().find(|&&(key, _)| key == number).map(|&(_, value)| value)
}

pub(super) fn flags(node: &Node) -> Flags {
    let access = match node.number(Field::Flags) & flag::PUBLIC {
        flag::PRIVATE => Flags::PRIVATE,
        flag::PROTECTED => Flags::PROTECTED,
        flag::PUBLIC => Flags::PUBLIC,
        _ => Flags::empty(),
    };
    let is_external = match node.kind {
        Kind::Subprogram => !node.has(Field::SubprogramFlags, subprogram::LOCAL_TO_UNIT),
        Kind::GlobalVariable => !node.has(Field::IsLocal, 1),
        _ => node.has(Field::Flags, flag::STATIC_MEMBER),
    };
    let listed = FLAGS.iter().filter(|&&(field, bits, _)| node.has(field, bits)).map(|&(.., flags)| flags);
    listed.chain(is_external.then_some(Flags::EXTERNAL)).collect::<Flags>() | access
}

/// Types that go to the store together, since they may refer to each other.
#[derive(Default)]
pub(super) struct Batch {
    builder: TypesBuilder,
    ids: FxHashMap<Id, Option<TypeId>>,
    /// Those that have a handle but no definition yet.
    pending: Vec<(TypeId, Node)>,
}

impl<'a, 'g: 'a> Converter<'a, 'g> {
    /// A type, or the namespace, type or function that a scope stands for. `None` for `void`, for the scope of a file,
    /// and for what cannot be converted.
    pub(super) fn ty(&mut self, id: Option<Id>) -> Option<TypeRef> {
        if let Some(&known) = self.memory.types.get(&id?) {
            return known;
        }
        let ty = self.store_with(|this, batch| this.refer(batch, id));
        self.memory.types.insert(id?, ty);
        ty
    }

    /// The macros and imports that `members` gives, as a type; `None` if there are none.
    pub(super) fn environment(
        &mut self,
        members: impl FnOnce(&mut Self, &mut Batch) -> Result<Vec<Member<'a>>>,
    ) -> Option<TypeRef> {
        self.store_with(|this, batch| {
            let environment = Type { members: members(this, batch)?, ..Type::new(TypeKind::Environment, "") };
            Ok((!environment.members.is_empty()).then(|| batch.builder.add(&environment)))
        })
    }

    fn store_with(&mut self, root: impl FnOnce(&mut Self, &mut Batch) -> Result<Option<TypeId>>) -> Option<TypeRef> {
        let (store, mut batch) = (self.store?, Batch::default());
        let stored = root(self, &mut batch).and_then(|root| {
            let Some(root) = root else { return Ok(None) };
            while let Some((id, node)) = batch.pending.pop() {
                let definition = self.definition(&mut batch, &node)?;
                batch.builder.define(id, &definition);
            }
            let map = store.add(&batch.builder)?;
            for (&id, ty) in &batch.ids {
                self.memory.types.insert(id, ty.map(|ty| map.get(ty)).transpose()?);
            }
            map.get(root).map(Some)
        });
        stored.map_err(|fault| self.memory.note(fault)).ok()?
    }

    /// The batch's handle for a type, whose definition may be left for later.
    pub(super) fn refer(&mut self, batch: &mut Batch, mut id: Option<Id>) -> Result<Option<TypeId>> {
        while let Some(current) = id {
            if let Some(&known) = batch.ids.get(&current) {
                return Ok(known);
            }
            let handle = match self.memory.types.get(&current) {
                Some(stored) => stored.map(|stored| batch.builder.stored(stored)),
                None => match self.node(id)? {
                    Some(block) if matches!(block.kind, Kind::Block | Kind::BlockFile) => {
                        id = block.id(Field::Scope);
                        continue;
                    }
                    // An import can name another.
                    Some(import) if import.kind == Kind::Import => {
                        id = import.id(Field::Value);
                        continue;
                    }
                    Some(node) if let Some(ty) = self.attached(&node)? => Some(batch.builder.stored(ty)),
                    node => node.filter(|node| kind_of(node).is_some()).map(|node| {
                        let handle = batch.builder.reserve();
                        batch.pending.push((handle, node));
                        handle
                    }),
                },
            };
            batch.ids.insert(current, handle);
            return Ok(handle);
        }
        Ok(None)
    }

    /// The type of the attached blob that a node stands for, if it does.
    fn attached(&mut self, node: &Node) -> Result<Option<TypeRef>> {
        let is_declaration = node.has(Field::Flags, flag::FWD_DECL);
        let identifier = if is_declaration { self.text(node, Field::LinkageName)? } else { "" };
        let Some(number) = identifier.strip_prefix("hotlink.type.") else { return Ok(None) };
        let ty = number.parse().ok().and_then(TypeId::from_bits).and_then(|id| self.memory.attached.get(id).ok());
        ty.map(Some).ok_or_else(|| Error::invalid(format_args!("`{identifier}` is no type of an attached blob")))
    }

    fn definition(&mut self, batch: &mut Batch, node: &Node) -> Result<Type<'a>> {
        let kind = kind_of(node).unwrap_or(TypeKind::Unspecified);
        let holder = if kind == TypeKind::MemberPointer { Field::Value } else { Field::Holder };
        let mut ty = Type {
            kind,
            name: self.text(node, Field::Name)?,
            unique_name: self.text(node, Field::LinkageName)?,
            scope: self.refer(batch, node.id(Field::Scope))?,
            base: self.refer(batch, node.id(Field::Type))?,
            holder: self.refer(batch, node.id(holder))?,
            size_bits: self.quantity(node, Field::Size)?,
            align: (node.number(Field::Align) / 8) as u32,
            encoding: look_up(ENCODINGS, node.number(Field::Encoding)),
            flags: flags(node),
            position: self.position(node)?,
            members: Vec::new(),
        };
        match node.kind {
            Kind::SubroutineType => self.parameters(batch, node, &mut ty)?,
            Kind::CompositeType => ty.members = self.members(batch, node)?,
            // That a pointer is `this` is said by the parameter, so that both kinds of pointer are one type.
            Kind::DerivedType => ty.flags -= Flags::ARTIFICIAL | Flags::OBJECT_POINTER,
            _ => {}
        }
        Ok(ty)
    }

    pub(super) fn position(&mut self, node: &Node) -> Result<Position<'a>> {
        let line = node.number(Field::Line) as u32;
        let Some(file) = self.node(node.id(Field::File))? else { return Ok(Position { line, ..Position::default() }) };
        Ok(Position { directory: self.text(&file, Field::Directory)?, file: self.text(&file, Field::Name)?, line })
    }
}

fn kind_of(node: &Node) -> Option<TypeKind> {
    let tag = node.number(Field::Tag);
    Some(match node.kind {
        Kind::BasicType if tag == tag::UNSPECIFIED_TYPE => TypeKind::Unspecified,
        Kind::BasicType => {
            look_up(ENCODINGS, node.number(Field::Encoding)).map_or(TypeKind::Unspecified, |_| TypeKind::Base)
        }
        Kind::CompositeType if node.has(Field::Flags, flag::VECTOR) => TypeKind::Vector,
        Kind::CompositeType | Kind::DerivedType => look_up(KINDS, tag).unwrap_or(TypeKind::Unspecified),
        Kind::SubroutineType => TypeKind::Function,
        Kind::Namespace => TypeKind::Namespace,
        Kind::Subprogram => TypeKind::Subprogram,
        Kind::GlobalVariable => TypeKind::Variable,
        _ => return None,
    })
}
