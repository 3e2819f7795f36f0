//! What `shapes.cpp` declares, as a front end would describe it, and a Rust enum.

use hotlink_debuginfo::{Encoding, Flags, Kind, Member, MemberKind, Position, Type, TypeId, TypesBuilder, Value};

pub(crate) struct Shapes {
    pub(crate) types: TypesBuilder,
    pub(crate) int: TypeId,
    pub(crate) shape: TypeId,
    pub(crate) shape_pointer: TypeId,
    pub(crate) area: TypeId,
    pub(crate) square: TypeId,
    pub(crate) tagged: TypeId,
    pub(crate) lanes: TypeId,
    pub(crate) option: TypeId,
    pub(crate) environment: TypeId,
}

fn at(line: u32) -> Position<'static> {
    Position { directory: "/src", file: "shapes.cpp", line }
}

fn valued(kind: MemberKind, name: &'static str, ty: Option<TypeId>, value: Value<&'static str>) -> Member<'static> {
    Member { value, ..Member::new(kind, name, ty) }
}

fn dimension(count: u128) -> Member<'static> {
    valued(MemberKind::Dimension, "", None, Value::Unsigned(count))
}

/// What clang adds to a class that has a virtual table.
fn virtual_table(types: &mut TypesBuilder) -> Member<'static> {
    let pointer = types.add(&Type::derived(Kind::Pointer, None));
    Member { flags: Flags::ARTIFICIAL | Flags::PRIVATE, ..Member::new(MemberKind::Static, "_vtable$", Some(pointer)) }
}

pub(crate) fn shapes() -> Shapes {
    let mut types = TypesBuilder::new();
    let int = types.add(&Type::base("int", Encoding::Signed, 4));
    let float = types.add(&Type::base("float", Encoding::Float, 4));
    let geometry = types.add(&Type::new(Kind::Namespace, "geometry"));
    let (shape, shape_pointer, area) = shape(&mut types, geometry, int);
    let square = square(&mut types, geometry, shape, int, float);
    let vector = Type { size_bits: 128, members: vec![dimension(4)], ..Type::derived(Kind::Vector, Some(float)) };
    let vector = types.add(&vector);
    let lanes = types.add(&Type { base: Some(vector), ..Type::new(Kind::Typedef, "Lanes") });
    let (tagged, option) = (tagged(&mut types, int), option(&mut types, int));
    let define =
        |name, text, line| Member { position: at(line), ..valued(MemberKind::Define, name, None, Value::Text(text)) };
    let members = vec![
        Member { position: at(0), ..Member::new(MemberKind::Include, "", None) },
        define("SIDES", "4", 2),
        define("TWICE(x)", "((x) * 2)", 3),
        Member::new(MemberKind::EndInclude, "", None),
        Member::new(MemberKind::Import, "shorthand", Some(geometry)),
    ];
    let environment = types.add(&Type { members, ..Type::new(Kind::Environment, "") });
    Shapes { types, int, shape, shape_pointer, area, square, tagged, lanes, option, environment }
}

fn shape(types: &mut TypesBuilder, geometry: TypeId, int: TypeId) -> (TypeId, TypeId, TypeId) {
    let enumerator = |name, value| valued(MemberKind::Enumerator, name, None, Value::Signed(value));
    let colour = types.add(&Type {
        unique_name: "_ZTSN8geometry6ColourE",
        scope: Some(geometry),
        base: Some(int),
        size_bits: 32,
        flags: Flags::SCOPED,
        members: vec![enumerator("red", -1), enumerator("green", 7)],
        ..Type::new(Kind::Enum, "Colour")
    });
    let unsigned = types.add(&Type::base("unsigned int", Encoding::Unsigned, 4));
    let constant = types.add(&Type::derived(Kind::Const, Some(int)));
    let shape = types.reserve();
    let pointer = types.add(&Type::derived(Kind::Pointer, Some(shape)));
    let mut area = Type::function(Some(int), [pointer, int]);
    area.members[0].flags = Flags::ARTIFICIAL;
    let area = types.add(&area);
    let bits = |name, offset_bits, size_bits| Member {
        offset_bits,
        size_bits,
        flags: Flags::BIT_FIELD,
        ..Member::field(name, unsigned, 0)
    };
    let members = vec![
        Member { flags: Flags::ARTIFICIAL, ..Member::field("_vptr$Shape", pointer, 0) },
        valued(MemberKind::Static, "limit", Some(constant), Value::Signed(12)),
        bits("visible", 64, 1),
        bits("layer", 65, 5),
        Member::field("colour", colour, 12),
        Member::field("next", pointer, 16),
        virtual_table(types),
        Member {
            linkage_name: "_ZN8geometry5Shape4areaEi",
            flags: Flags::VIRTUAL | Flags::PROTOTYPED,
            ..valued(MemberKind::Method, "area", Some(area), Value::Unsigned(0))
        },
    ];
    let (unique_name, scope, holder) = ("_ZTSN8geometry5ShapeE", Some(geometry), Some(shape));
    types.define(shape, &Type { unique_name, scope, holder, position: at(8), ..Type::structure("Shape", 24, members) });
    (shape, pointer, area)
}

fn square(types: &mut TypesBuilder, geometry: TypeId, shape: TypeId, int: TypeId, float: TypeId) -> TypeId {
    let square = types.reserve();
    let sides = types.add(&Type { members: vec![dimension(2), dimension(3)], ..Type::derived(Kind::Array, Some(int)) });
    let either = types.add(&Type {
        kind: Kind::Union,
        scope: Some(square),
        flags: Flags::EXPORTS_MEMBERS,
        ..Type::structure("", 4, vec![Member::field("whole", int, 0), Member::field("part", float, 0)])
    });
    let chosen = types.add(&Type { holder: Some(shape), ..Type::derived(Kind::MemberPointer, Some(int)) });
    let constant = types.add(&Type::derived(Kind::Const, Some(shape)));
    let reference = types.add(&Type::derived(Kind::Reference, Some(constant)));
    let measure = types.add(&Type { flags: Flags::VARIADIC, ..Type::function(Some(int), [reference]) });
    let measure = types.add(&Type::derived(Kind::Pointer, Some(measure)));
    let members = vec![
        Member { flags: Flags::VIRTUAL, ..valued(MemberKind::Inheritance, "", Some(shape), Value::Unsigned(24)) },
        Member { flags: Flags::ARTIFICIAL, ..Member::field("_vptr$Square", measure, 0) },
        Member::field("sides", sides, 8),
        Member::field("", either, 32),
        Member::field("chosen", chosen, 40),
        Member::field("measure", measure, 48),
        virtual_table(types),
    ];
    let (unique_name, scope, holder) = ("_ZTSN8geometry6SquareE", Some(geometry), Some(square));
    types.define(square, &Type { unique_name, scope, holder, ..Type::structure("Square", 80, members) });
    square
}

fn tagged(types: &mut TypesBuilder, int: TypeId) -> TypeId {
    let volatile = types.add(&Type::derived(Kind::Volatile, Some(int)));
    let pointer = types.add(&Type::derived(Kind::Pointer, Some(int)));
    let members = vec![
        Member::new(MemberKind::TemplateType, "T", Some(int)),
        valued(MemberKind::TemplateValue, "N", Some(int), Value::Signed(3)),
        valued(MemberKind::TemplateValue, "P", Some(pointer), Value::Address("origin")),
        Member::field("value", volatile, 0),
    ];
    let unique_name = "_ZTS6TaggedIiLi3EXadL_Z6originEEE";
    types.add(&Type { unique_name, ..Type::structure("Tagged<int, 3, &origin>", 4, members) })
}

fn option(types: &mut TypesBuilder, int: TypeId) -> TypeId {
    let option = types.reserve();
    let mut variant = |name, tag, fields| {
        let ty = types.add(&Type { scope: Some(option), ..Type::structure(name, 8, fields) });
        valued(MemberKind::Variant, name, Some(ty), Value::Unsigned(tag))
    };
    let members = vec![
        Member { flags: Flags::ARTIFICIAL, ..Member::new(MemberKind::Discriminant, "", Some(int)) },
        variant("None", 0, vec![]),
        variant("Some", 1, vec![Member::field("__0", int, 4)]),
    ];
    types.define(option, &Type { unique_name: "9f2c", ..Type::structure("Option<i32>", 8, members) });
    option
}
