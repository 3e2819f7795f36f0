//! Writes the types that a batch reaches, each once, from a work list.
//!
//! A type gets its entry when it is first named, and its attributes and members later. A composite that never gets
//! them ends up as a declaration.

use gimli::constants::*;
use gimli::write::{AttributeValue, UnitId};
use hotlink_ir::Result;
use rustc_hash::FxHashMap;

use super::entries::{Entries, Entry, MAX_DEPTH};
use super::members::{Declared, Definition};
use crate::{Encoding, Flags, Kind, MemberKind, Type, TypeRef, Value};

/// How many pointers, typedefs and qualifiers are looked through for a variable-length array.
const MAX_DERIVATIONS: usize = 16;

/// How much of a composite a use of it needs to have in the same object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Name,
    Layout,
}

struct Written {
    entry: Entry,
    /// The greatest need that has been put on the work list.
    need: Option<Need>,
    is_filled: bool,
}

#[derive(Default)]
pub(super) struct Types<'a> {
    written: FxHashMap<TypeRef, Written>,
    /// Each unit opens a namespace, or declares a function, for itself.
    scopes: FxHashMap<(UnitId, TypeRef), Entry>,
    work: Vec<(TypeRef, Need)>,
    has_variable_length: FxHashMap<TypeRef, bool>,
    /// The functions of the batch by symbol, since they are the scopes of their static variables and local types.
    pub(super) functions: FxHashMap<(UnitId, &'a str), Entry>,
    pub(super) declared: FxHashMap<(TypeRef, Declared<'a>), Entry>,
    /// Definitions whose declarations are looked for once their classes are written.
    pub(super) definitions: Vec<Definition<'a>>,
}

/// The name by which a function is known as a scope.
pub(super) fn symbol<'a>(linkage_name: &'a str, name: &'a str) -> &'a str {
    if linkage_name.is_empty() { name } else { linkage_name }
}

impl<'a> Entries<'a> {
    /// Gives `entry` a type, unless that is `void`.
    pub(super) fn set_type(&mut self, entry: Entry, name: DwAt, ty: Option<TypeRef>, need: Need) -> Result<()> {
        if let Some(ty) = ty {
            let target = self.type_entry(entry.unit, ty, need)?;
            self.set_reference(entry, name, target);
        }
        Ok(())
    }

    /// The entry for what is in `scope` to go under.
    pub(super) fn scope_entry(&mut self, unit: UnitId, scope: Option<TypeRef>) -> Result<Entry> {
        scope.map_or(Ok(self.root(unit)), |scope| self.type_entry(unit, scope, Need::Name))
    }

    pub(super) fn type_entry(&mut self, unit: UnitId, ty: TypeRef, need: Need) -> Result<Entry> {
        let (mut missing, mut next, mut entry) = (Vec::new(), Some(ty), self.root(unit));
        while let Some(ty) = next.filter(|_| missing.len() < MAX_DEPTH as usize) {
            let written = self.types.written.get(&ty).map(|written| &written.entry);
            if let Some(&found) = written.or_else(|| self.types.scopes.get(&(unit, ty))) {
                entry = found;
                break;
            }
            let outline = self.view.outline(ty)?;
            let function = self.types.functions.get(&(unit, symbol(outline.unique_name, outline.name)));
            if let (Kind::Subprogram, Some(&function)) = (outline.kind, function) {
                entry = function;
                break;
            }
            // Completing a declaration can put two types in each other.
            next = outline.scope.filter(|&scope| missing.iter().all(|&(inner, _)| inner != scope));
            missing.push((ty, outline));
        }
        for (ty, outline) in missing.into_iter().rev() {
            entry = self.start_type(if entry.depth < MAX_DEPTH { entry } else { self.root(unit) }, &outline);
            if matches!(outline.kind, Kind::Namespace | Kind::Subprogram | Kind::Variable | Kind::Environment) {
                self.types.scopes.insert((unit, ty), entry);
            } else {
                self.types.written.insert(ty, Written { entry, need: None, is_filled: false });
                self.require(ty, Need::Name);
            }
        }
        self.require(ty, need);
        Ok(entry)
    }

    fn start_type(&mut self, parent: Entry, outline: &Type<'a, TypeRef>) -> Entry {
        let entry = self.add_named(parent, tag(outline.kind), outline.name);
        match outline.kind {
            Kind::Namespace => self.set_flags(entry, outline.flags),
            Kind::Subprogram | Kind::Variable => {
                self.set_text(entry, DW_AT_linkage_name, outline.unique_name);
                self.set_flags(entry, outline.flags);
                self.mark(entry, DW_AT_declaration);
            }
            _ => {}
        }
        entry
    }

    fn require(&mut self, ty: TypeRef, need: Need) {
        if let Some(written) = self.types.written.get_mut(&ty).filter(|written| written.need < Some(need)) {
            written.need = Some(need);
            self.types.work.push((ty, need));
        }
    }

    /// Writes all that has been named, and gives the composites that are defined.
    pub(super) fn finish_types(&mut self) -> Result<Vec<TypeRef>> {
        let mut defined = Vec::new();
        loop {
            if let Some((ty, need)) = self.types.work.pop() {
                self.visit(ty, need, &mut defined)?;
            } else if let Some(definition) = self.types.definitions.pop() {
                self.link_to_declaration(definition)?;
            } else {
                break;
            }
        }
        for written in std::mem::take(&mut self.types.written).into_values().filter(|written| !written.is_filled) {
            self.mark(written.entry, DW_AT_declaration);
        }
        Ok(defined)
    }

    fn visit(&mut self, ty: TypeRef, need: Need, defined: &mut Vec<TypeRef>) -> Result<()> {
        let outline = self.view.outline(ty)?;
        let is_composite = outline.kind.is_composite();
        let is_cut = is_composite
            && need == Need::Name
            && (self.batch.is_defined_elsewhere)(ty)
            && self.view.is_unambiguous(outline.name);
        if is_cut || outline.flags.contains(Flags::DECLARATION) {
            return Ok(());
        }
        let Some(written) = self.types.written.get_mut(&ty) else { return Ok(()) };
        let entry = written.entry;
        if !std::mem::replace(&mut written.is_filled, true) {
            defined.extend(is_composite.then_some(ty));
            self.fill(entry, ty, &self.view.get(ty)?)?;
        }
        self.set_type(entry, DW_AT_type, outline.base, need_of_base(outline.kind, need))
    }

    /// Writes all of a type but its name and its base.
    fn fill(&mut self, entry: Entry, reference: TypeRef, ty: &Type<'a, TypeRef>) -> Result<()> {
        let always_has_size = ty.kind.is_composite() || matches!(ty.kind, Kind::Base | Kind::Enum);
        if always_has_size || (ty.kind == Kind::Vector && ty.size_bits != 0) {
            self.set_number(entry, DW_AT_byte_size, ty.size_bits.div_ceil(8));
        }
        if ty.kind == Kind::Base && !ty.size_bits.is_multiple_of(8) {
            self.set_number(entry, DW_AT_bit_size, ty.size_bits);
        }
        if ty.kind == Kind::Vector {
            self.mark(entry, DW_AT_GNU_vector);
        }
        if let Some(encoding) = ty.encoding {
            self.set(entry, DW_AT_encoding, AttributeValue::Encoding(dwarf_encoding(encoding)));
        }
        self.set_alignment(entry, ty.align);
        self.set_flags(entry, ty.flags);
        self.set_position(entry, ty.position);
        self.set_type(entry, DW_AT_containing_type, ty.holder, Need::Name)?;
        self.add_members(entry, reference, ty)
    }

    /// Gives a local variable its type. A variable-length array gets entries of its own under `scope`, because they
    /// refer to the variables that hold its lengths.
    pub(super) fn set_local_type(
        &mut self,
        mut entry: Entry,
        mut ty: Option<TypeRef>,
        scope: Entry,
        variables: &FxHashMap<&str, Entry>,
    ) -> Result<()> {
        for _ in 0..MAX_DERIVATIONS {
            let Some(reference) = ty.filter(|&ty| self.has_variable_length(ty)) else { break };
            let derived = self.view.get(reference)?;
            let copy = self.start_type(scope, &derived);
            for dimension in derived.members.iter().filter(|member| member.kind == MemberKind::Dimension) {
                let subrange = self.add_dimension(copy, dimension);
                if let Value::Variable(name) = dimension.value
                    && let Some(&length) = variables.get(name)
                {
                    self.set_reference(subrange, DW_AT_count, length);
                }
            }
            self.set_reference(entry, DW_AT_type, copy);
            (entry, ty) = (copy, derived.base);
        }
        self.set_type(entry, DW_AT_type, ty, Need::Layout)
    }

    fn has_variable_length(&mut self, ty: TypeRef) -> bool {
        let view = self.view;
        *self.types.has_variable_length.entry(ty).or_insert_with(|| {
            let chain = std::iter::successors(Some(ty), |&ty| {
                view.outline(ty).ok().filter(|outline| outline.kind != Kind::Function)?.base
            });
            let is_array = |&ty: &TypeRef| view.outline(ty).is_ok_and(|outline| outline.kind == Kind::Array);
            let arrays = chain.take(MAX_DERIVATIONS).filter(is_array).filter_map(|ty| view.get(ty).ok());
            arrays.flat_map(|array| array.members).any(|dimension| matches!(dimension.value, Value::Variable(_)))
        })
    }
}

fn need_of_base(kind: Kind, need: Need) -> Need {
    match kind {
        Kind::Pointer | Kind::Reference | Kind::RvalueReference | Kind::MemberPointer | Kind::Function => Need::Name,
        // Debuggers work out an array's size as they read it.
        Kind::Array | Kind::Vector => Need::Layout,
        _ => need,
    }
}

fn tag(kind: Kind) -> DwTag {
    match kind {
        Kind::Base => DW_TAG_base_type,
        Kind::Unspecified | Kind::Environment => DW_TAG_unspecified_type,
        Kind::Pointer => DW_TAG_pointer_type,
        Kind::Reference => DW_TAG_reference_type,
        Kind::RvalueReference => DW_TAG_rvalue_reference_type,
        Kind::MemberPointer => DW_TAG_ptr_to_member_type,
        Kind::Const => DW_TAG_const_type,
        Kind::Volatile => DW_TAG_volatile_type,
        Kind::Restrict => DW_TAG_restrict_type,
        Kind::Atomic => DW_TAG_atomic_type,
        Kind::Typedef => DW_TAG_typedef,
        Kind::Array | Kind::Vector => DW_TAG_array_type,
        Kind::Enum => DW_TAG_enumeration_type,
        Kind::Function => DW_TAG_subroutine_type,
        Kind::Struct => DW_TAG_structure_type,
        Kind::Class => DW_TAG_class_type,
        Kind::Union => DW_TAG_union_type,
        Kind::Namespace => DW_TAG_namespace,
        Kind::Subprogram => DW_TAG_subprogram,
        Kind::Variable => DW_TAG_variable,
    }
}

fn dwarf_encoding(encoding: Encoding) -> DwAte {
    match encoding {
        Encoding::Boolean => DW_ATE_boolean,
        Encoding::Signed => DW_ATE_signed,
        Encoding::Unsigned => DW_ATE_unsigned,
        Encoding::SignedChar => DW_ATE_signed_char,
        Encoding::UnsignedChar => DW_ATE_unsigned_char,
        Encoding::Unicode => DW_ATE_UTF,
        Encoding::Float => DW_ATE_float,
        Encoding::ComplexFloat => DW_ATE_complex_float,
        // DWARF has no name for it; gcc and clang agree on this one.
        Encoding::ComplexInteger => DW_ATE_lo_user,
        Encoding::DecimalFloat => DW_ATE_decimal_float,
        Encoding::Address => DW_ATE_address,
    }
}
