//! The parts of types: fields, methods, enumerators, template arguments, Rust's variants, imports and macros.

use hotlink_debuginfo::{Flags, Member, MemberKind, Type, Value};
use hotlink_ir::Result;

use super::converter::Converter;
use super::graph::{Field, Id, Item, Kind, Node, Operand};
use super::keywords::{encoding, flag, macinfo, tag};
use super::types::{Batch, flags};

impl<'a, 'g: 'a> Converter<'a, 'g> {
    /// The members of a structure, an enumeration or an array.
    pub(super) fn members(&mut self, batch: &mut Batch, composite: &Node) -> Result<Vec<Member<'a>>> {
        let mut members = Vec::new();
        for (id, node) in self.nodes(composite, Field::Elements)? {
            if node.kind == Kind::CompositeType && node.number(Field::Tag) == tag::VARIANT_PART {
                self.variants(batch, &node, &mut members)?;
            } else {
                members.extend(self.member(batch, id, &node)?);
            }
        }
        for (member, ty) in self.template_arguments(composite)? {
            members.push(Member { ty: self.refer(batch, ty)?, ..member });
        }
        Ok(members)
    }

    /// A member with what every kind has.
    fn plain(&mut self, batch: &mut Batch, kind: MemberKind, node: &Node) -> Result<Member<'a>> {
        let flags = flags(node);
        Ok(Member {
            linkage_name: self.text(node, Field::LinkageName)?,
            offset_bits: self.quantity(node, Field::Offset)?,
            size_bits: if flags.contains(Flags::BIT_FIELD) { self.quantity(node, Field::Size)? } else { 0 },
            align: (node.number(Field::Align) / 8) as u32,
            flags,
            position: self.position(node)?,
            ..Member::new(kind, self.text(node, Field::Name)?, self.refer(batch, node.id(Field::Type))?)
        })
    }

    fn member(&mut self, batch: &mut Batch, id: Id, node: &Node) -> Result<Option<Member<'a>>> {
        let kind = match (node.kind, node.number(Field::Tag)) {
            (Kind::Subprogram, _) => MemberKind::Method,
            (Kind::Enumerator, _) => MemberKind::Enumerator,
            (Kind::Subrange, _) => MemberKind::Dimension,
            (Kind::DerivedType, tag::MEMBER) if !node.has(Field::Flags, flag::STATIC_MEMBER) => MemberKind::Field,
            (Kind::DerivedType, tag::MEMBER | tag::VARIABLE) => MemberKind::Static,
            (Kind::DerivedType, tag::INHERITANCE) => MemberKind::Inheritance,
            (Kind::DerivedType, tag::FRIEND) => MemberKind::Friend,
            (Kind::DerivedType | Kind::CompositeType, _) => {
                return Ok(Some(Member::new(MemberKind::Nested, "", self.refer(batch, Some(id))?)));
            }
            _ => return Ok(None),
        };
        let mut member = self.plain(batch, kind, node)?;
        let is_virtual = member.flags.contains(Flags::VIRTUAL);
        member.value = match (kind, node.get(Field::Value)) {
            (MemberKind::Method, _) if is_virtual => Value::Unsigned(node.number(Field::VirtualIndex).into()),
            (MemberKind::Inheritance, _) if is_virtual => {
                Value::Unsigned(std::mem::take(&mut member.offset_bits).into())
            }
            (MemberKind::Static, _) => self.constant(node, node.id(Field::Type))?,
            (MemberKind::Enumerator, Some(Operand::Number(bits))) if node.has(Field::IsUnsigned, 1) => {
                Value::Unsigned(bits)
            }
            (MemberKind::Enumerator, Some(Operand::Number(bits))) => Value::Signed(bits as i128),
            (MemberKind::Dimension, Some(count)) => self.count(count)?,
            _ => Value::None,
        };
        Ok(Some(member))
    }

    /// How many elements an array has. LLVM writes -1 if that is not known.
    fn count(&mut self, count: Operand) -> Result<Value<&'a str>> {
        let known = |bits: u128| if bits as i64 >= 0 { Value::Unsigned(bits) } else { Value::None };
        Ok(match count {
            Operand::Number(bits) => known(bits),
            Operand::Item(id) => match self.item(id)? {
                Item::Bits(bits, _) => known(bits),
                Item::Node(variable) => Value::Variable(self.text(&variable, Field::Name)?),
                _ => Value::None,
            },
        })
    }

    fn variants(&mut self, batch: &mut Batch, part: &Node, members: &mut Vec<Member<'a>>) -> Result<()> {
        let discriminant = self.node(part.id(Field::Discriminator))?;
        if let Some(discriminant) = &discriminant {
            members.push(self.plain(batch, MemberKind::Discriminant, discriminant)?);
        }
        let ty = discriminant.and_then(|discriminant| discriminant.id(Field::Type));
        for (_, variant) in self.nodes(part, Field::Elements)? {
            let value = self.constant(&variant, ty)?;
            members.push(Member { value, ..self.plain(batch, MemberKind::Variant, &variant)? });
        }
        Ok(())
    }

    /// The constant of a node, read as the type `ty`.
    fn constant(&mut self, node: &Node, ty: Option<Id>) -> Result<Value<&'a str>> {
        let Some(id) = node.id(Field::Value) else { return Ok(Value::None) };
        Ok(match self.item(id)? {
            Item::Bits(bits, width @ 1..=128) if self.is_signed(ty)? => {
                Value::Signed((bits << (128 - width)) as i128 >> (128 - width))
            }
            Item::Bits(bits, _) => Value::Unsigned(bits),
            Item::Text(text) => Value::Text(self.string(text)),
            Item::Global(global) => Value::Address(self.string(self.graph.name(global).into())),
            _ => Value::None,
        })
    }

    fn is_signed(&mut self, mut ty: Option<Id>) -> Result<bool> {
        while let Some(node) = self.node(ty)? {
            match (node.kind, node.number(Field::Tag)) {
                (Kind::BasicType, _) => {
                    return Ok(matches!(node.number(Field::Encoding), encoding::SIGNED | encoding::SIGNED_CHAR));
                }
                (_, tag::TYPEDEF | tag::CONST_TYPE | tag::VOLATILE_TYPE | tag::ENUMERATION_TYPE) => {
                    ty = node.id(Field::Type);
                }
                _ => break,
            }
        }
        Ok(false)
    }

    /// The arguments of a template, each with its type, which is left to the caller to convert.
    pub(super) fn template_arguments(&mut self, owner: &Node) -> Result<Vec<(Member<'a>, Option<Id>)>> {
        let mut arguments = Vec::new();
        for (_, node) in self.nodes(owner, Field::TemplateParameters)? {
            arguments.push(self.template_argument(&node, Flags::empty())?);
            if node.number(Field::Tag) == tag::GNU_TEMPLATE_PARAMETER_PACK {
                for (_, packed) in self.nodes(&node, Field::Value)? {
                    arguments.push(self.template_argument(&packed, Flags::IN_PACK)?);
                }
            }
        }
        Ok(arguments)
    }

    fn template_argument(&mut self, node: &Node, more: Flags) -> Result<(Member<'a>, Option<Id>)> {
        let kind = match (node.kind, node.number(Field::Tag)) {
            (Kind::TemplateType, _) => MemberKind::TemplateType,
            (_, tag::GNU_TEMPLATE_TEMPLATE_PARAM) => MemberKind::TemplateTemplate,
            (_, tag::GNU_TEMPLATE_PARAMETER_PACK) => MemberKind::TemplatePack,
            _ => MemberKind::TemplateValue,
        };
        let (name, ty) = (self.text(node, Field::Name)?, node.id(Field::Type));
        Ok((Member { value: self.constant(node, ty)?, flags: flags(node) | more, ..Member::new(kind, name, None) }, ty))
    }

    /// Fills in the type of a function. Its list has the result first, and a null at the end for `...`.
    pub(super) fn parameters(&mut self, batch: &mut Batch, node: &Node, function: &mut Type<'a>) -> Result<()> {
        let list = self.list(node, Field::Elements)?;
        let Some((&result, parameters)) = list.split_first() else { return Ok(()) };
        function.base = self.refer(batch, result)?;
        // Old C's `int f()` has only the null.
        function.flags.set(Flags::PROTOTYPED, parameters != [None]);
        function.flags.set(Flags::VARIADIC, parameters.last() == Some(&None));
        for &id in parameters.iter().filter(|id| id.is_some()) {
            let mut parameter = Member::new(MemberKind::Parameter, "", self.refer(batch, id)?);
            if function.members.is_empty()
                && let Some(this) = self.node(id)?.filter(|node| node.kind == Kind::DerivedType)
            {
                parameter.flags = flags(&this) & (Flags::ARTIFICIAL | Flags::OBJECT_POINTER);
            }
            function.members.push(parameter);
        }
        Ok(())
    }

    /// The imports in a list of a unit or a subprogram. Those of functions are left to the functions.
    pub(super) fn imports(&mut self, batch: &mut Batch, owner: &Node, list: Field) -> Result<Vec<Member<'a>>> {
        let mut imports = Vec::new();
        for (_, node) in self.nodes(owner, list)?.into_iter().filter(|(_, node)| node.kind == Kind::Import) {
            let scope = self.node(node.id(Field::Scope))?.map(|scope| scope.kind);
            if owner.kind == Kind::Unit && matches!(scope, Some(Kind::Subprogram | Kind::Block | Kind::BlockFile)) {
                continue;
            }
            let kind = match node.number(Field::Tag) {
                tag::IMPORTED_MODULE => MemberKind::ImportAll,
                tag::IMPORTED_DECLARATION => MemberKind::Import,
                _ => continue,
            };
            let scope = self.refer(batch, node.id(Field::Scope).filter(|_| scope == Some(Kind::Namespace)))?;
            if let ty @ Some(_) = self.refer(batch, node.id(Field::Value))? {
                imports.push(Member { ty, scope, ..self.plain(batch, kind, &node)? });
            }
        }
        Ok(imports)
    }

    /// The macros of a unit, with the files that they are in.
    pub(super) fn macros(&mut self, batch: &mut Batch, unit: &Node) -> Result<Vec<Member<'a>>> {
        let (mut macros, mut files) = (Vec::new(), vec![self.list(unit, Field::Macros)?.into_iter()]);
        while let Some(file) = files.last_mut() {
            let Some(id) = file.next() else {
                files.pop();
                macros.extend((!files.is_empty()).then(|| Member::new(MemberKind::EndInclude, "", None)));
                continue;
            };
            match self.node(id)? {
                Some(node) if node.kind == Kind::MacroFile => {
                    macros.push(self.plain(batch, MemberKind::Include, &node)?);
                    files.push(self.list(&node, Field::Elements)?.into_iter());
                }
                Some(node) if node.number(Field::Tag) == macinfo::UNDEF => {
                    macros.push(self.plain(batch, MemberKind::Undefine, &node)?);
                }
                Some(node) => {
                    let value = Value::Text(self.text(&node, Field::Value)?);
                    macros.push(Member { value, ..self.plain(batch, MemberKind::Define, &node)? });
                }
                None => {}
            }
        }
        Ok(macros)
    }
}
