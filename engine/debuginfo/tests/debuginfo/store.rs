//! What the store takes to be the same type, and what not.

use std::collections::HashMap;

use hotlink_debuginfo::{
    Encoding, Extent, Flags, Kind, Member, MemberKind, Position, Type, TypeId, TypeRef, TypeStore, TypesBuilder,
};

use crate::shapes::shapes;

/// A structure of a test program, with a field that points to each of `targets`.
#[derive(Clone)]
struct Structure {
    name: String,
    bytes: u32,
    targets: Vec<usize>,
}

fn structure(name: &str, bytes: u32, targets: &[usize]) -> Structure {
    Structure { name: name.into(), bytes, targets: targets.into() }
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Content,
    OneDefinition,
}

/// Adds a module that only declares what `defines` refuses, with its types in a random order.
fn add(store: &TypeStore, program: &[Structure], rule: Rule, mut defines: impl FnMut(usize) -> bool) -> Vec<TypeRef> {
    let mut types = TypesBuilder::new();
    let mut ids: Vec<TypeId> = program.iter().map(|_| types.reserve()).collect();
    let mut random = fastrand::Rng::with_seed(store.size_in_bytes() as u64);
    random.shuffle(&mut ids);
    for (index, Structure { name, bytes, targets }) in program.iter().enumerate() {
        let unique_name = if rule == Rule::OneDefinition { name } else { "" };
        let ty = if defines(index) {
            let mut pointer = |target: usize| types.add(&Type::derived(Kind::Pointer, Some(ids[target])));
            let mut members: Vec<_> = targets.iter().map(|&target| Member::field("to", pointer(target), 0)).collect();
            members.extend(
                (rule == Rule::OneDefinition && random.bool()).then(|| Member::new(MemberKind::Method, "f", None)),
            );
            Type::structure(name, *bytes, members)
        } else {
            Type { flags: Flags::DECLARATION, ..Type::new(Kind::Struct, name) }
        };
        let position = Position { directory: "", file: "program.h", line: random.u32(1..100) };
        types.define(ids[index], &Type { unique_name, position, ..ty });
    }
    let map = store.add(&types).unwrap();
    ids.iter().map(|&id| map.get(id).unwrap()).collect()
}

/// The structures that the fields of `ty` point to.
fn targets(store: &TypeStore, ty: TypeRef) -> Vec<TypeRef> {
    let view = store.view();
    let members = view.get(ty).unwrap().members;
    members.iter().filter_map(|member| view.get(member.ty?).unwrap().base).collect()
}

/// Checks that the store says of `found` just what `program` does.
fn check_faithful(store: &TypeStore, program: &[Structure], found: &[TypeRef]) {
    for (structure, &ty) in program.iter().zip(found) {
        assert_eq!(targets(store, ty), structure.targets.iter().map(|&target| found[target]).collect::<Vec<_>>());
        let view = store.view();
        let stored = view.get(ty).unwrap();
        assert_eq!((stored.name, stored.size_bits), (&*structure.name, u64::from(structure.bytes) * 8));
    }
}

fn random_program(random: &mut fastrand::Rng, count: usize, name: impl Fn(usize) -> String) -> Vec<Structure> {
    let mut targets = || (0..random.usize(..3)).map(|_| random.usize(..count)).collect();
    (0..count).map(|index| Structure { name: name(index), bytes: 8, targets: targets() }).collect()
}

#[test]
fn a_blob_merged_again_adds_nothing() {
    let (store, blob) = (TypeStore::new(), shapes().types.finish().unwrap());
    let first = store.merge(&blob).unwrap();
    let size = (store.count(), store.size_in_bytes());
    assert_eq!(store.merge(&blob).unwrap(), first);
    assert_eq!((store.count(), store.size_in_bytes()), size);
}

#[test]
fn a_cycle_is_the_same_however_far_it_is_unrolled() {
    let store = TypeStore::new();
    let once = add(&store, &[structure("List", 8, &[0])], Rule::Content, |_| true);
    let thrice = [structure("List", 8, &[1]), structure("List", 8, &[2]), structure("List", 8, &[0])];
    assert_eq!(add(&store, &thrice, Rule::Content, |_| true), [once[0]; 3]);
    assert_eq!(store.count(), 2);
}

/// Few names make many structures differ only far away. Slow refinement says which are equal.
#[test]
fn random_graphs_have_a_canonical_form() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(1..16);
        let mut program = random_program(&mut random, count, |index| format!("S{}", index % 5 / 4));
        // One ring makes it one cycle.
        (0..count).for_each(|index| program[index].targets.push((index + 1) % count));
        let store = TypeStore::new();
        let found = add(&store, &program, Rule::Content, |_| true);
        check_faithful(&store, &program, &found);
        let mut classes = vec![0; count];
        for _ in 0..count {
            let mut numbers = HashMap::new();
            let refined = program.iter().map(|it| {
                let next = numbers.len();
                *numbers.entry((&it.name, it.targets.iter().map(|&to| classes[to]).collect::<Vec<_>>())).or_insert(next)
            });
            classes = refined.collect();
        }
        for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert_eq!(found[a] == found[b], classes[a] == classes[b], "seed {seed}");
        }
        let mut doubled = [&program[..], &program[..]].concat();
        doubled.iter_mut().flat_map(|it| &mut it.targets).for_each(|target| *target += count * random.usize(..2));
        let again = add(&store, &doubled, Rule::Content, |_| true);
        check_faithful(&store, &doubled, &again);
        assert!(again.iter().any(|ty| found.contains(ty)), "seed {seed}");
        assert_eq!(add(&store, &program, Rule::Content, |_| true), found, "seed {seed}");
    }
}

#[test]
fn a_long_ring_needs_no_deep_stack_and_no_quadratic_time() {
    let count = 20_000;
    let mut ring: Vec<_> = (0..count).map(|index| structure("Link", 8, &[(index + 1) % count])).collect();
    ring[0].bytes = 16;
    let store = TypeStore::new();
    add(&store, &ring, Rule::Content, |_| true);
    assert_eq!(store.count(), 2 * count);
}

#[test]
fn a_declaration_is_its_definition_whichever_comes_first() {
    let program = [structure("A", 8, &[1]), structure("B", 8, &[0])];
    let store = TypeStore::new();
    let first = add(&store, &program, Rule::OneDefinition, |index| index == 0);
    assert!(store.view().get(first[1]).unwrap().flags.contains(Flags::DECLARATION));
    assert_eq!(add(&store, &program, Rule::OneDefinition, |index| index == 1), first);
    assert_eq!(add(&store, &program, Rule::OneDefinition, |_| true), first);
    assert_eq!(add(&store, &program, Rule::OneDefinition, |_| false), first);
    check_faithful(&store, &program, &first);
    assert_eq!(store.count(), 4);
}

#[test]
fn modules_that_share_headers_cost_no_more_than_their_distinct_types() {
    let mut random = fastrand::Rng::with_seed(1);
    let program = random_program(&mut random, 60, |index| format!("Class{index}"));
    let (distinct, store) = (TypeStore::new(), TypeStore::new());
    add(&distinct, &program, Rule::OneDefinition, |_| true);
    (0..200).for_each(|_| _ = add(&store, &program, Rule::OneDefinition, |_| random.bool()));
    assert_eq!(store.count(), distinct.count());
    assert!(store.size_in_bytes() * 10 <= distinct.size_in_bytes() * 11);
}

#[test]
fn a_change_makes_new_types_of_just_what_reaches_it() {
    for (seed, rule) in (0..200).zip([Rule::Content, Rule::OneDefinition].into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (store, old) = (TypeStore::new(), random_program(&mut random, 12, |index| format!("S{index}")));
        let mut new = old.clone();
        new[0].bytes = 16;
        let [before, after] = [&old, &new].map(|program| add(&store, program, rule, |_| true));
        check_faithful(&store, &old, &before);
        check_faithful(&store, &new, &after);
        let mut reaches: Vec<bool> = (0..old.len()).map(|index| index == 0).collect();
        for index in (0..old.len()).cycle().take(old.len() * old.len()) {
            reaches[index] |= old[index].targets.iter().any(|&target| reaches[target]);
        }
        assert_eq!(before.iter().zip(&after).map(|(a, b)| a != b).collect::<Vec<_>>(), reaches, "seed {seed}");
        assert_eq!([&old, &new].map(|program| add(&store, program, rule, |_| true)), [before, after], "seed {seed}");
    }
}

#[test]
fn a_graph_can_come_a_part_at_a_time() {
    let (store, shapes) = (TypeStore::new(), shapes());
    let map = store.add(&shapes.types).unwrap();
    let mut more = TypesBuilder::new();
    let shape = more.stored(map.get(shapes.shape).unwrap());
    let pointer = more.add(&Type::derived(Kind::Pointer, Some(shape)));
    assert_eq!(store.add(&more).unwrap().get(pointer), map.get(shapes.shape_pointer));
    assert!(TypeStore::new().add(&more).unwrap_err().message().contains("not one of this store's"));
    assert!(more.finish().is_err());
}

#[test]
fn what_is_extracted_merges_back_as_itself() {
    let (store, shapes) = (TypeStore::new(), shapes());
    let square = store.add(&shapes.types).unwrap().get(shapes.square).unwrap();
    let count = store.count();
    for (extent, fields) in [(Extent::Complete, 8), (Extent::Declarations, 0)] {
        let (blob, roots) = store.extract(&[square], extent).unwrap();
        let base = blob.get(roots[0]).unwrap().members[0].ty.unwrap();
        assert_eq!(blob.get(base).unwrap().members.len(), fields);
        assert_eq!(store.merge(&blob).unwrap().get(roots[0]), Ok(square));
        assert_eq!(store.count(), count);
    }
    assert!(store.extract(&[TypeRef::from_bits(999).unwrap()], Extent::Complete).is_err());
}

#[test]
fn threads_agree() {
    let (store, blob) = (TypeStore::new(), shapes().types.finish().unwrap());
    let maps = std::thread::scope(|threads| {
        [(); 4].map(|()| threads.spawn(|| store.merge(&blob))).map(|it| it.join().unwrap())
    });
    assert!(maps.iter().all(|map| *map == maps[0]));
}

#[test]
fn a_builders_mistakes_are_named() {
    fn check(expected: &str, mistake: fn(&mut TypesBuilder, TypeId)) {
        let (store, mut types) = (TypeStore::new(), TypesBuilder::new());
        let id = types.reserve();
        mistake(&mut types, id);
        assert_eq!(store.add(&types).unwrap_err().message(), expected);
        assert_eq!(store.count(), 0);
    }
    check("type 1 is reserved but never defined", |_, _| {});
    check("type 1 refers to type 9, but there are only 1", |types, id| {
        types.define(id, &Type::derived(Kind::Pointer, TypeId::from_bits(9)));
    });
    check("type 1 is defined twice, or was not reserved", |types, id| {
        (0..2).for_each(|_| types.define(id, &Type::base("int", Encoding::Signed, 4)));
    });
    check("type 1 (`T`) is made of itself", |types, id| {
        types.define(id, &Type { base: Some(id), ..Type::new(Kind::Typedef, "T") });
    });
    check("type 1 (`n`) is inside itself", |types, id| {
        types.define(id, &Type { scope: Some(id), ..Type::new(Kind::Namespace, "n") });
    });
}
