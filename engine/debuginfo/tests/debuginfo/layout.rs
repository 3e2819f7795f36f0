//! Which edits of a type change its layout, and what the change is called.

use hotlink_debuginfo::layout::Reach;
use hotlink_debuginfo::{
    Encoding, Flags, Kind, Member, MemberKind, Type, TypeId, TypeRef, TypeStore, TypesBuilder, Value,
};
use rustc_hash::FxHashMap;

/// Adds definitions such as `struct A x:int next:*A; union U a:int; enum E a=0; typedef T :int`. Each field takes
/// eight bytes, and a name that starts with `_` is left out. Gives the named types.
fn add(store: &TypeStore, program: &str) -> Vec<TypeRef> {
    let mut types = TypesBuilder::new();
    let definitions: Vec<Vec<&str>> = program.split(';').map(|text| text.split_whitespace().collect()).collect();
    let ids: FxHashMap<&str, TypeId> = definitions.iter().map(|words| (words[1], types.reserve())).collect();
    for words in &definitions {
        let definition = definition(words, &mut types, &ids);
        types.define(ids[words[1]], &definition);
    }
    let map = store.add(&types).unwrap();
    let named = definitions.iter().filter(|words| !words[1].starts_with('_') && words[0] != "declare");
    named.map(|words| map.get(ids[words[1]]).unwrap()).collect()
}

fn definition<'a>(words: &[&'a str], types: &mut TypesBuilder, ids: &FxHashMap<&str, TypeId>) -> Type<'a> {
    let (keyword, name) = (words[0], if words[1].starts_with('_') { "" } else { words[1] });
    let member = |(position, word): (u32, &&'a str)| match word.split_once('=') {
        Some((name, value)) => {
            Member { value: Value::Signed(value.parse().unwrap()), ..Member::new(MemberKind::Enumerator, name, None) }
        }
        None => {
            let (name, ty) = word.split_once(':').unwrap();
            Member::field(name, spelled(ty, types, ids), if keyword == "union" { 0 } else { position * 8 })
        }
    };
    let members: Vec<_> = (0..).zip(&words[2..]).map(member).collect();
    match keyword {
        "struct" => Type::structure(name, members.len() as u32 * 8, members),
        "union" => Type { kind: Kind::Union, ..Type::structure(name, 8, members) },
        "enum" => Type { kind: Kind::Enum, ..Type::structure(name, 4, members) },
        "typedef" => Type { name, ..Type::derived(Kind::Typedef, members[0].ty) },
        _ => Type { flags: Flags::DECLARATION, ..Type::new(Kind::Struct, name) },
    }
}

fn spelled(text: &str, types: &mut TypesBuilder, ids: &FxHashMap<&str, TypeId>) -> TypeId {
    let ty = match text.split_at(1) {
        _ if text == "*void" => Type::derived(Kind::Pointer, None),
        ("*", rest) => Type::derived(Kind::Pointer, Some(spelled(rest, types, ids))),
        ("!", rest) => Type::derived(Kind::Const, Some(spelled(rest, types, ids))),
        ("(", rest) => Type::function(None, rest.split(',').map(|it| spelled(it, types, ids)).collect::<Vec<_>>()),
        (digit, rest) if let Ok(count) = digit.parse() => Type::array(spelled(rest, types, ids), count),
        _ => match text {
            "int" => Type::base(text, Encoding::Signed, 4),
            "unsigned" => Type::base(text, Encoding::Unsigned, 4),
            "long" => Type::base(text, Encoding::Signed, 8),
            "float" => Type::base(text, Encoding::Float, 4),
            _ => return ids[text],
        },
    };
    types.add(&ty)
}

fn changes(old: &str, new: &str) -> String {
    let store = TypeStore::new();
    let (old, new) = (add(&store, old), add(&store, new));
    store.view().changes(&old, &new).iter().map(|it| it.difference.to_string()).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_change_names_the_type_and_the_field() {
    for (old, new, message) in [
        ("struct A x:int y:int", "struct A x:int z:int y:int", "`A` has a new field `z`"),
        ("struct A x:int y:int", "struct A y:int", "`A` has lost its field `x`"),
        ("struct A x:int y:int", "struct A y:int x:int", "`A` has moved its field `x` from byte 0 to 8"),
        ("struct A x:int", "struct A x:float", "`A` has changed its field `x` from `int` to `float`"),
        ("struct A x:int", "struct A x:long", "`A` has changed its field `x` from `int` to `long`"),
        ("struct A x:*int", "struct A x:long", "`A` has changed its field `x` from `int*` to `long`"),
        ("struct A x:*int", "struct A x:*float", "`A` has changed its field `x` from `int*` to `float*`"),
        ("struct A x:2int", "struct A x:3int", "`A` has changed its field `x` from `int[2]` to `int[3]`"),
        (
            "struct A f:*(int",
            "struct A f:*(int,*A",
            "`A` has changed its field `f` from `void(int)*` to `void(int, A*)*`",
        ),
        ("enum E a=0 b=1", "enum E a=0 c=1 b=2", "`E` has changed its enumerator `b` from 1 to 2"),
        ("enum E a=0 account=1", "enum E a=0 c=1 account=2", "`E` has changed its enumerator `account` from 1 to 2"),
        ("enum E a=0 E_COUNT=1", "enum E c=0 a=1 E_COUNT=2", "`E` has changed its enumerator `a` from 0 to 1"),
        ("enum E a=0 E_COUNT=5", "enum E a=0 c=5 E_COUNT=6", "`E` has changed its enumerator `E_COUNT` from 5 to 6"),
        ("enum E a=0 b=1", "enum E a=0", "`E` has lost its enumerator `b`"),
        ("typedef T :int", "typedef T :float", "`T` has changed from `int` to `float`"),
        ("typedef T :_a; struct _a x:int", "typedef T :_a; struct _a x:int y:int", "`T` has a new field `y`"),
        (
            "struct A in:_a; union _a x:int",
            "struct A in:_a; union _a x:float",
            "`A` has changed its field `in.x` from `int` to `float`",
        ),
        (
            "struct A p:*B; struct B x:int; struct C x:float",
            "struct A p:*C; struct B x:int; struct C x:float",
            "`A` has changed its field `p` from `B*` to `C*`",
        ),
    ] {
        assert_eq!(changes(old, new), message, "{old} -> {new}");
    }
}

#[test]
fn only_the_type_that_was_edited_gets_the_blame() {
    let program = |fields| format!("struct A b:*B; typedef T :B; struct B a:*A {fields}; struct C t:*T");
    assert_eq!(changes(&program("x:int"), &program("x:int y:int")), "`B` has a new field `y`");
}

#[test]
fn harmless_edits_change_no_layout() {
    for (old, new) in [
        ("struct A x:int", "struct N n:long; struct A x:int"),
        ("struct N n:long; struct A x:int", "struct A x:int"),
        ("struct A x:int next:*A", "struct A renamed:int next:*A"),
        ("struct A x:int", "struct A x:!unsigned"),
        ("struct A x:int", "struct A x:T; typedef T :int"),
        ("struct A x:*void", "struct A x:*A"),
        ("struct A x:*B; declare B", "struct A x:*B; struct B y:int"),
        ("struct A x:*B; struct B y:*B", "struct A x:*Renamed; struct Renamed y:*Renamed"),
        ("enum E a=0 b=1; struct A e:E", "enum E a=0 b=1 c=2; struct A e:E"),
        ("enum E a=0 b=1", "enum E a=0 renamed=1"),
        ("union U a:int", "union U b:float a:int"),
    ] {
        assert_eq!(changes(old, new), "", "{old} -> {new}");
    }
}

#[test]
fn a_declaration_or_an_equal_layout_stands_for_a_definition() {
    let store = TypeStore::new();
    let [ty, other, namesake] =
        ["struct A p:*B; declare B", "struct A p:*B; struct B x:int", "struct A p:long"].map(|it| add(&store, it)[0]);
    let view = store.view();
    assert!(ty != other && view.is_same_type(ty, other) && !view.is_same_type(ty, namesake));
}

#[test]
fn an_object_holds_its_fields_and_what_they_point_to() {
    let store = TypeStore::new();
    let types = add(&store, "struct A b:2B f:*(*D; struct B c:*C; struct C a:*C; struct D x:int");
    let view = store.view();
    let names = |found: Vec<TypeRef>| {
        found.iter().filter(|ty| types.contains(ty)).map(|&ty| view.qualified_name(ty)).collect::<String>()
    };
    assert_eq!(names(Reach::default().objects(&view, types[0])), "ABC");
    assert_eq!(names(Reach::default().pointees(&view, types[0])), "C");
}
