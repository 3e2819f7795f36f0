//! Compares layouts by their IR types, which is all there is without debug information. Fields then have only numbers.

use hotlink_debuginfo::layout::Difference;
use hotlink_ir::{Shape, Type, Types};
use hotlink_read::layouts::Structure;
use rustc_hash::{FxHashMap, FxHashSet};

/// A named struct that has other fields in the new version of its module.
#[derive(Debug)]
pub(super) struct Altered {
    pub(super) stem: String,
    pub(super) old: Type,
    pub(super) new: Type,
    /// Whether no other struct has the name. Instances of a template, and structs without a name, share one.
    pub(super) is_unique: bool,
}

/// A name without the numbers that LLVM adds to make it unique, which change with any edit.
pub(super) fn stem(name: &str) -> String {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    name.split('.').filter(|part| !is_number(part)).collect::<Vec<_>>().join(".")
}

/// What the source calls a struct, as far as both LLVM and debug information say: no scope and no template arguments.
pub(super) fn plain_name(name: &str) -> &str {
    let name = ["struct.", "class.", "union."].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let (mut depth, mut start) = (0usize, 0);
    for (position, byte) in name.bytes().enumerate() {
        match byte {
            b'<' | b'(' => depth += 1,
            b'>' | b')' => depth = depth.saturating_sub(1),
            b':' if depth == 0 => start = position + 1,
            _ => {}
        }
    }
    name[start..].split(['<', '.']).next().unwrap_or_default()
}

pub(super) fn altered(old: &[Structure], new: &[Structure]) -> Vec<Altered> {
    let mut groups = FxHashMap::<String, [Vec<Type>; 2]>::default();
    for (side, structures) in [old, new].into_iter().enumerate() {
        structures.iter().for_each(|it| groups.entry(stem(&it.name)).or_default()[side].push(it.ty));
    }
    let mut found = Vec::new();
    for (stem, [before, after]) in groups.into_iter().filter(|(_, [before, after])| before != after) {
        let is_unique = before.len() == 1 && after.len() == 1 && plain_name(&stem) != "anon";
        let (gone, come) = (surplus(&before, &after), surplus(&after, &before));
        let successors = come.iter().chain(come.last().into_iter().cycle());
        found.extend(gone.iter().zip(successors).map(|(&old, &new)| Altered {
            stem: stem.clone(),
            old,
            new,
            is_unique,
        }));
    }
    found.sort_by(|a, b| a.stem.cmp(&b.stem));
    found
}

/// The types of which `these` has more than `those`.
pub(super) fn surplus(these: &[Type], those: &[Type]) -> Vec<Type> {
    let mut counts = FxHashMap::<Type, usize>::default();
    those.iter().for_each(|&ty| *counts.entry(ty).or_default() += 1);
    let is_matched = |count: &mut usize| count.checked_sub(1).map(|left| *count = left).is_some();
    these.iter().copied().filter(|ty| !counts.get_mut(ty).is_some_and(is_matched)).collect()
}

/// How `owner` differs between two types. The blame goes to the innermost of `altered` that explains it.
pub(super) fn difference(owner: &str, types: [Type; 2], altered: &[Altered], table: &Types) -> Difference {
    let (mut owner, mut blamed, mut inner) = (owner, types, Some(types));
    while let Some([old, new]) = inner {
        if let Some(named) = altered.iter().find(|it| (it.old, it.new) == (old, new)) {
            (owner, blamed) = (&named.stem, [old, new]);
        }
        inner = match (shape(old, table), shape(new, table)) {
            (Some(&Shape::Array { element, length }), Some(&Shape::Array { element: now, length: count })) => {
                (length == count).then_some([element, now])
            }
            (Some(Shape::Struct { fields, .. }), Some(Shape::Struct { fields: now, .. })) => {
                fields.iter().zip(now).find(|(old, new)| old != new).map(|(&old, &new)| [old, new])
            }
            _ => None,
        };
    }
    Difference { owner: owner.to_owned(), predicate: predicate(blamed, table) }
}

fn predicate([old, new]: [Type; 2], table: &Types) -> String {
    let whole = || format!("has changed from `{}` to `{}`", table.display(old), table.display(new));
    let (Some(Shape::Struct { fields: before, .. }), Some(Shape::Struct { fields: after, .. })) =
        (shape(old, table), shape(new, table))
    else {
        return whole();
    };
    let field = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    match (before.get(field).map(|&ty| table.display(ty)), after.get(field).map(|&ty| table.display(ty))) {
        (_, Some(added)) if after.len() > before.len() => format!("has a new field {field}, of type `{added}`"),
        (Some(lost), _) if after.len() < before.len() => format!("has lost its field {field}, of type `{lost}`"),
        (Some(old), Some(new)) => format!("has changed its field {field} from `{old}` to `{new}`"),
        _ => whole(),
    }
}

fn shape(ty: Type, table: &Types) -> Option<&Shape> {
    if let Type::Aggregate(id) = ty { Some(&table[id].shape) } else { None }
}

/// A type, and all that it is made of.
pub(super) fn parts(ty: Type, table: &Types) -> FxHashSet<Type> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![ty]);
    while let Some(ty) = pending.pop() {
        match shape(ty, table).filter(|_| !found.contains(&ty)) {
            Some(Shape::Array { element, .. }) => pending.push(*element),
            Some(Shape::Struct { fields, .. }) => pending.extend(fields),
            None => {}
        }
        found.insert(ty);
    }
    found
}

/// Whether two versions of a variable can be one type of the source.
///
/// Compilers make up a struct without a name to suit an initial value: they split an array where its zeros start, and
/// spell padding and bit fields as bytes. So if either type is not `is_named`, only the scalars wider than a byte count.
pub(super) fn may_be_same(old: Type, new: Type, table: &Types, is_named: impl Fn(Type) -> bool) -> bool {
    let is_made_up = |ty: Type| {
        let element =
            |&ty: &Type| if let Shape::Array { element, .. } = shape(ty, table)? { Some(*element) } else { None };
        let ty = std::iter::successors(Some(ty), element).last().unwrap_or(ty);
        shape(ty, table).is_some() && !is_named(ty)
    };
    old == new
        || table.size_of(old) == table.size_of(new)
            && (is_made_up(old) || is_made_up(new))
            && scalars_fit(old, new, table)
            && scalars_fit(new, old, table)
}

/// Whether `other` has the same scalar, or only bytes, where each scalar of `ty` starts. An array's ends stand for it.
fn scalars_fit(ty: Type, other: Type, table: &Types) -> bool {
    /// Types share their members, so there can be exponentially many scalars.
    const MAX_PROBES: usize = 1 << 16;
    let mut pending = vec![(ty, 0)];
    for _ in 0..MAX_PROBES {
        let Some((ty, start)) = pending.pop() else { break };
        let count = table.member_count(ty);
        let indices = match shape(ty, table) {
            Some(Shape::Array { .. }) => (0..count).step_by(count.saturating_sub(1).max(1) as usize),
            Some(Shape::Struct { .. }) => (0..count).step_by(1),
            None if ty == Type::I8 => continue,
            None if scalar_at(other, start, table).is_none_or(|found| found.0 == Type::I8 || found == (ty, 0)) => {
                continue;
            }
            None => return false,
        };
        pending.extend(indices.filter_map(|index| table.member(ty, index)).map(|(ty, offset)| (ty, start + offset)));
    }
    true
}

/// The scalar that covers a byte, and how far into it that is; `None` in padding.
fn scalar_at(mut ty: Type, mut offset: u64, table: &Types) -> Option<(Type, u64)> {
    while let Type::Aggregate(id) = ty {
        let index = match table[id].shape {
            Shape::Array { element, .. } => offset.checked_div(table.size_of(element))?,
            Shape::Struct { .. } => table[id].offsets.partition_point(|&start| start <= offset).checked_sub(1)? as u64,
        };
        let (member, start) = table.member(ty, index)?;
        (ty, offset) = (member, offset - start);
    }
    (offset < table.size_of(ty)).then_some((ty, offset))
}

#[cfg(test)]
mod tests {
    use hotlink_read::layouts::Layouts;

    use super::*;

    fn structures(text: &str, table: &Types) -> Vec<Structure> {
        let module = hotlink_read::text::parse(text.as_bytes(), table).unwrap();
        Layouts::new(&module, table, &Default::default()).structures()
    }

    fn changes(old: &str, new: &str) -> Vec<String> {
        let table = Types::default();
        let altered = altered(&structures(old, &table), &structures(new, &table));
        altered.iter().map(|it| difference(&it.stem, [it.old, it.new], &altered, &table).to_string()).collect()
    }

    #[test]
    fn a_change_names_the_struct_and_the_field() {
        for (old, new, message) in [
            ("{ i32, ptr }", "{ i32, float, ptr }", "`s` has a new field 1, of type `float`"),
            ("{ i32, ptr }", "{ i32 }", "`s` has lost its field 1, of type `ptr`"),
            ("{ i32, ptr }", "{ float, ptr }", "`s` has changed its field 0 from `i32` to `float`"),
            ("{ i8, ptr }", "<{ i8, ptr }>", "`s` has changed from `{ i8, ptr }` to `<{ i8, ptr }>`"),
        ] {
            assert_eq!(changes(&format!("%s = type {old}"), &format!("%s = type {new}")), [message]);
        }
    }

    #[test]
    fn the_innermost_struct_gets_the_blame() {
        let module = |fields| format!("%inner = type {{ {fields} }}  %outer = type {{ ptr, [2 x %inner] }}");
        assert_eq!(changes(&module("i8"), &module("i8, i8")), ["`inner` has a new field 1, of type `i8`"; 2]);
    }

    #[test]
    fn structs_that_come_go_or_are_renumbered_have_not_changed() {
        let old = "%struct.anon = type { i8 }  %struct.anon.0 = type { ptr }  %gone = type { i8 }";
        let new = "%struct.anon = type { i64 }  %struct.anon.1 = type { ptr }  %struct.anon.7 = type { i8 }";
        assert_eq!(changes(old, new), [""; 0]);
    }

    #[test]
    fn names_lose_their_scopes_and_arguments() {
        for name in ["struct.Node", "class.a::b<c::d>::Node.base.4", "class.(anonymous namespace)::Node", "Node<a::b>"]
        {
            assert_eq!(plain_name(name), "Node");
        }
    }

    #[test]
    fn a_type_that_suits_an_initial_value_is_the_same() {
        for (old, new, is_same) in [
            ("[100 x i32]", "<{ i32, i32, [98 x i32] }>", true),
            ("{ i32, ptr }", "{ i8, i8, [6 x i8], ptr }", true),
            ("[100 x i32]", "<{ float, [99 x float] }>", false),
            ("[100 x i32]", "<{ i32, [100 x i32] }>", false),
            ("[4 x i8]", "i32", false),
            ("{ i32, i32 }", "{ i64 }", false),
        ] {
            let table = Types::default();
            let both = structures(&format!("%old = type {{ {old} }}  %new = type {{ {new} }}"), &table);
            let [old, new] = [0, 1].map(|index| table.member(both[index].ty, 0).unwrap().0);
            assert_eq!(may_be_same(old, new, &table, |_| false), is_same, "{}", table.display(new));
        }
    }
}
