//! Writes the members of a type, and ties a method or a static member that is defined to its declaration.

use gimli::constants::*;
use hotlink_ir::Result;

use super::entries::{Entries, Entry};
use super::types::Need;
use crate::{Flags, Kind, Member, MemberKind, Type, TypeRef, Value};

type StoredMember<'a> = Member<'a, TypeRef>;

/// A way to find a declaration in a class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Declared<'a> {
    Symbol(&'a str),
    /// A constructor or a destructor has several symbols and one declaration.
    Signature(&'a str, Option<TypeRef>),
    Static(&'a str),
}

/// An entry that defines a member of a class.
pub(super) struct Definition<'a> {
    pub(super) entry: Entry,
    pub(super) class: TypeRef,
    /// What to declare if the class does not, as it does not with templates and implicit methods.
    pub(super) member: StoredMember<'a>,
}

/// The ways to find the declaration of `member`, the surest first.
fn keys<'a>(member: &StoredMember<'a>) -> impl Iterator<Item = Declared<'a>> + use<'a> {
    let symbol = Some(Declared::Symbol(member.linkage_name)).filter(|_| !member.linkage_name.is_empty());
    let by_name = match member.kind {
        MemberKind::Static => Declared::Static(member.name),
        _ => Declared::Signature(member.name, member.ty),
    };
    symbol.into_iter().chain([by_name])
}

impl<'a> Entries<'a> {
    pub(super) fn add_members(&mut self, parent: Entry, reference: TypeRef, ty: &Type<'a, TypeRef>) -> Result<()> {
        if ty.kind == Kind::Function {
            return self.add_parameters(parent, ty).map(drop);
        }
        let (mut variant_part, mut pack) = (None, None);
        for member in &ty.members {
            match member.kind {
                MemberKind::Field => _ = self.add_field(parent, member)?,
                MemberKind::Static | MemberKind::Method => _ = self.declare(parent, reference, member)?,
                MemberKind::Inheritance => self.add_inheritance(parent, member)?,
                MemberKind::Discriminant | MemberKind::Variant => {
                    let part = *variant_part.get_or_insert_with(|| self.add(parent, DW_TAG_variant_part));
                    self.add_to_variant_part(part, member)?;
                }
                MemberKind::Enumerator => {
                    let entry = self.add_named(parent, DW_TAG_enumerator, member.name);
                    self.set_constant(entry, DW_AT_const_value, member.value);
                }
                MemberKind::Dimension => _ = self.add_dimension(parent, member),
                MemberKind::Friend => {
                    let entry = self.add(parent, DW_TAG_friend);
                    self.set_type(entry, DW_AT_friend, member.ty, Need::Name)?;
                }
                MemberKind::Nested => _ = self.scope_entry(parent.unit, member.ty)?,
                _ => self.add_template_argument(parent, &mut pack, member)?,
            }
        }
        Ok(())
    }

    fn add_field(&mut self, parent: Entry, field: &StoredMember<'a>) -> Result<Entry> {
        let entry = self.add_named(parent, DW_TAG_member, field.name);
        self.set_type(entry, DW_AT_type, field.ty, Need::Layout)?;
        if field.flags.contains(Flags::BIT_FIELD) {
            self.set_number(entry, DW_AT_bit_size, field.size_bits);
            self.set_number(entry, DW_AT_data_bit_offset, field.offset_bits);
        } else {
            self.set_number(entry, DW_AT_data_member_location, field.offset_bits / 8);
        }
        self.set_alignment(entry, field.align);
        self.set_flags(entry, field.flags);
        self.set_position(entry, field.position);
        Ok(entry)
    }

    fn add_to_variant_part(&mut self, part: Entry, member: &StoredMember<'a>) -> Result<()> {
        if member.kind == MemberKind::Discriminant {
            let field = self.add_field(part, member)?;
            self.set_reference(part, DW_AT_discr, field);
            return Ok(());
        }
        let variant = self.add(part, DW_TAG_variant);
        self.set_constant(variant, DW_AT_discr_value, member.value);
        self.add_field(variant, member).map(drop)
    }

    fn add_inheritance(&mut self, parent: Entry, base: &StoredMember<'a>) -> Result<()> {
        let entry = self.add(parent, DW_TAG_inheritance);
        self.set_flags(entry, base.flags);
        match number(base.value).filter(|_| base.flags.contains(Flags::VIRTUAL)) {
            // The object's address, plus the offset that its virtual table holds.
            Some(distance) => self.set_expression(entry, DW_AT_data_member_location, |expression| {
                [DW_OP_dup, DW_OP_deref].into_iter().for_each(|operation| expression.op(operation));
                expression.op_constu(distance);
                [DW_OP_minus, DW_OP_deref, DW_OP_plus].into_iter().for_each(|operation| expression.op(operation));
            }),
            None => self.set_number(entry, DW_AT_data_member_location, base.offset_bits / 8),
        }
        self.set_type(entry, DW_AT_type, base.ty, Need::Layout)
    }

    pub(super) fn add_dimension(&mut self, array: Entry, dimension: &StoredMember<'a>) -> Entry {
        let entry = self.add(array, DW_TAG_subrange_type);
        number(dimension.value).inspect(|&count| self.set_number(entry, DW_AT_count, count));
        entry
    }

    /// Declares a method or a static member.
    fn declare(&mut self, parent: Entry, class: TypeRef, member: &StoredMember<'a>) -> Result<Entry> {
        let is_static = member.kind == MemberKind::Static;
        let entry = self.add_named(parent, if is_static { DW_TAG_variable } else { DW_TAG_subprogram }, member.name);
        self.set_text(entry, DW_AT_linkage_name, member.linkage_name);
        self.set_position(entry, member.position);
        self.set_flags(entry, member.flags | Flags::EXTERNAL);
        self.mark(entry, DW_AT_declaration);
        self.types.declared.extend(keys(member).map(|key| ((class, key), entry)));
        if is_static {
            self.set_constant(entry, DW_AT_const_value, member.value);
            self.set_type(entry, DW_AT_type, member.ty, Need::Name)?;
            return Ok(entry);
        }
        if let Some(slot) = number(member.value).filter(|_| member.flags.intersects(Flags::VIRTUAL | Flags::PURE)) {
            // Debuggers match this very operation, which gimli would shorten.
            let mut operation = vec![DW_OP_constu.0];
            crate::table::row::put_number(&mut operation, slot);
            self.set_expression(entry, DW_AT_vtable_elem_location, |it| *it = gimli::write::Expression::raw(operation));
            self.set_reference(entry, DW_AT_containing_type, parent);
        }
        if let Some(ty) = member.ty {
            let signature = self.view.get(ty)?;
            self.set_type(entry, DW_AT_type, signature.base, Need::Name)?;
            self.add_parameters(entry, &signature)?
                .inspect(|&this| self.set_reference(entry, DW_AT_object_pointer, this));
        }
        Ok(entry)
    }

    /// Adds the parameters of a function type, and gives the one that is `this`.
    fn add_parameters(&mut self, parent: Entry, function: &Type<'a, TypeRef>) -> Result<Option<Entry>> {
        let mut this = None;
        for (index, parameter) in function.members.iter().enumerate() {
            let entry = self.add(parent, DW_TAG_formal_parameter);
            self.set_flags(entry, parameter.flags);
            self.set_type(entry, DW_AT_type, parameter.ty, Need::Name)?;
            if index == 0 && parameter.flags.intersects(Flags::ARTIFICIAL | Flags::OBJECT_POINTER) {
                this = Some(entry);
            }
        }
        if function.flags.contains(Flags::VARIADIC) {
            self.add(parent, DW_TAG_unspecified_parameters);
        }
        Ok(this)
    }

    /// Adds `argument` if it is a template's. `pack` is the last pack that was added to `parent`.
    pub(super) fn add_template_argument(
        &mut self,
        parent: Entry,
        pack: &mut Option<Entry>,
        argument: &StoredMember<'a>,
    ) -> Result<()> {
        let tag = match argument.kind {
            MemberKind::TemplateType => DW_TAG_template_type_parameter,
            MemberKind::TemplateValue => DW_TAG_template_value_parameter,
            MemberKind::TemplateTemplate => DW_TAG_GNU_template_template_param,
            MemberKind::TemplatePack => {
                *pack = Some(self.add_named(parent, DW_TAG_GNU_template_parameter_pack, argument.name));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let parent = pack.filter(|_| argument.flags.contains(Flags::IN_PACK)).unwrap_or(parent);
        let entry = self.add_named(parent, tag, argument.name);
        self.set_flags(entry, argument.flags);
        match argument.value {
            Value::Text(template) => self.set_text(entry, DW_AT_GNU_template_name, template),
            Value::Address(symbol) => {
                if let Some(address) = (self.batch.resolve)(symbol) {
                    self.set_expression(entry, DW_AT_location, |expression| {
                        expression.op_addr(address.plus(0));
                        expression.op(DW_OP_stack_value);
                    });
                }
            }
            value => self.set_constant(entry, DW_AT_const_value, value),
        }
        self.set_type(entry, DW_AT_type, argument.ty, Need::Name)
    }

    pub(super) fn link_to_declaration(&mut self, Definition { entry, class, member }: Definition<'a>) -> Result<()> {
        let declaration = match keys(&member).find_map(|key| self.types.declared.get(&(class, key))) {
            Some(&declaration) => declaration,
            None => {
                let parent = self.type_entry(entry.unit, class, Need::Name)?;
                self.declare(parent, class, &member)?
            }
        };
        self.set_reference(entry, DW_AT_specification, declaration);
        Ok(())
    }

    /// Starts the entry that defines `member` of `scope`. In a class, that is a second entry outside the class.
    pub(super) fn start_definition(
        &mut self,
        root: Entry,
        tag: DwTag,
        scope: Option<TypeRef>,
        member: StoredMember<'a>,
    ) -> Result<Entry> {
        let kind = scope.map(|scope| self.view.outline(scope)).transpose()?.map(|scope| scope.kind);
        let class = scope.filter(|_| kind.is_some_and(|kind| kind.is_composite() || kind == Kind::Enum));
        let around = self.scope_entry(root.unit, scope)?;
        let parent = if class.is_some() { root } else { around };
        let entry = self.add_named(parent, tag, member.name);
        if member.linkage_name != member.name {
            self.set_text(entry, DW_AT_linkage_name, member.linkage_name);
        }
        self.set_position(entry, member.position);
        match class {
            Some(class) => self.types.definitions.push(Definition { entry, class, member }),
            None => self.set_flags(entry, member.flags),
        }
        Ok(entry)
    }
}

fn number(value: Value<&str>) -> Option<u64> {
    match value {
        Value::Signed(number) => number.try_into().ok(),
        Value::Unsigned(number) => number.try_into().ok(),
        _ => None,
    }
}
