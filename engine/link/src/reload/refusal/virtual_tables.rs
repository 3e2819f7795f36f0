//! Compares two versions of a C++ class's table of virtual functions.
//!
//! Objects that exist keep pointing to the old one, so new code must find each function in its old slot.

use rustc_hash::FxHashMap;

use crate::demangle;

/// The linker name in each slot that has one, with the slot's offset.
pub(super) type Slots = Vec<(u64, Vec<u8>)>;

/// The class that a variable of this linker name is the table of, by the Itanium ABI.
pub(super) fn class_of(name: &[u8]) -> Option<String> {
    let class = name.strip_prefix(b"_ZTV")?;
    // The demangler takes no type on its own, but it does take a function that has one as its parameter.
    let function = demangle(&[b"_Z1f", class].concat());
    Some(function.strip_prefix("f(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(&function).to_owned())
}

/// What has become of the class's virtual functions. An overrider that takes over a slot changes nothing.
pub(super) fn difference(old: &Slots, new: &Slots) -> Option<String> {
    let [before, after] =
        [old, new].map(|slots| slots.iter().map(|(at, name)| (*at, method(name))).collect::<Vec<_>>());
    let [in_old, in_new] = [&before, &after].map(|slots| {
        slots.iter().rev().filter_map(|(at, name)| Some((name.clone()?, *at))).collect::<FxHashMap<_, _>>()
    });
    let first_outside = |slots: &[(u64, Option<String>)], others: &FxHashMap<String, u64>| {
        slots.iter().filter_map(|(_, name)| name.clone()).find(|name| !others.contains_key(name))
    };
    let moved = || {
        before
            .iter()
            .filter_map(|(_, name)| name.as_ref())
            .find(|&name| in_new.get(name).is_some_and(|now| Some(now) != in_old.get(name)))
    };
    if after.len() > before.len() {
        let name = first_outside(&after, &in_old).map(|name| format!(" `{name}`")).unwrap_or_default();
        return Some(format!("has a new virtual function{name}"));
    }
    let lost = first_outside(&before, &in_new).filter(|_| after.len() < before.len());
    let lost = lost.map(|name| format!("has lost its virtual function `{name}`"));
    let retyped = || {
        before.iter().zip(&after).find_map(|((_, old), (_, new))| {
            let (old, new) = (old.as_ref()?, new.as_ref()?);
            (parameters(old) != parameters(new)).then(|| format!("has changed its virtual function `{old}` to `{new}`"))
        })
    };
    lost.or_else(|| moved().map(|name| format!("has moved its virtual function `{name}`"))).or_else(retyped)
}

/// A method's name and parameters without its class; `None` for a thunk, a pure function or anything else.
fn method(name: &[u8]) -> Option<String> {
    let readable = name.starts_with(b"_ZN").then(|| demangle(name))?.replace("(anonymous namespace)", "");
    let start = readable[..readable.find('(')?].rfind("::")? + 2;
    Some(readable[start..].to_owned())
}

fn parameters(method: &str) -> Option<&str> {
    Some(method.split_once('(')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(old: &[&str], new: &[&str]) -> Option<String> {
        let [old, new] = [old, new].map(|names| (0..).zip(names.iter().map(|name| name.as_bytes().to_vec())).collect());
        difference(&old, &new)
    }

    #[test]
    fn each_function_must_keep_its_slot() {
        let (area, draw) = ("_ZN5Shape4areaEv", "_ZN5Shape4drawEi");
        assert_eq!(class_of(b"_ZTVN4game5ShapeE").unwrap(), "game::Shape");
        assert_eq!(compare(&[area], &[draw, area]).unwrap(), "has a new virtual function `draw(int)`");
        assert_eq!(compare(&[area, draw], &[draw]).unwrap(), "has lost its virtual function `area()`");
        assert_eq!(compare(&[area, draw], &[draw, area]).unwrap(), "has moved its virtual function `area()`");
        let retyped = compare(&[draw], &["_ZN5Shape4drawEd"]).unwrap();
        assert_eq!(retyped, "has changed its virtual function `draw(int)` to `draw(double)`");
        assert_eq!(compare(&[area, "__cxa_pure_virtual"], &["_ZN6Circle4areaEv", draw]), None);
        assert_eq!(compare(&[area], &["_ZN5Shape4sizeEv"]), None);
    }
}
