//! Refuses a module whose data layout string asks for other sizes or offsets than Hotlink's one layout gives.

use hotlink_ir::{Error, ErrorKind, Result, Type, Types};

/// The rules that a module's front end laid out its types by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Rules {
    #[default]
    Current,
    /// Those of x86-64 before LLVM 18: see [`Types::old_structure`].
    Old,
}

impl Rules {
    pub(crate) fn structure(self, types: &Types, fields: &[Type], packed: bool) -> Result<Type> {
        if self == Self::Old { types.old_structure(fields, packed) } else { types.structure(fields, packed) }
    }

    /// Checks a type that an array holds, or that `getelementptr` steps over.
    #[inline]
    pub(crate) fn element(self, types: &Types, ty: Type) -> Result<Type> {
        match ty {
            Type::Int(width @ 129..) if self == Self::Old && types.old_size_of(ty) != types.size_of(ty) => {
                Err(Error::unsupported(format_args!("an array of `i{width}` from before LLVM 18")))
            }
            _ => Ok(ty),
        }
    }
}

/// Checks a `target datalayout`. An empty one says nothing.
pub(crate) fn check(layout: &[u8]) -> Result<Rules> {
    let layout = String::from_utf8_lossy(layout);
    let refusal = |kind, fault: &str| Error::new(kind, format_args!("the data layout {layout:?} {fault}"));
    let differs =
        |how: &str| refusal(ErrorKind::Unsupported, &format!("is not that of x86-64 or aarch64 Linux: {how}"));
    if layout.is_empty() {
        return Ok(Rules::Current);
    }
    for entry in layout.split('-') {
        match agrees(entry) {
            Some(true) => {}
            Some(false) => return Err(differs(&format!("it has {entry:?}"))),
            None => return Err(refusal(ErrorKind::Invalid, &format!("has the malformed entry {entry:?}"))),
        }
    }
    // LLVM's other defaults agree.
    let states = |start| layout.split('-').any(|entry| entry.starts_with(start));
    if states("i64:") {
        return Ok(if states("i128:") { Rules::Current } else { Rules::Old });
    }
    Err(differs("without \"i64:64\", an `i64` is aligned to 4 bytes"))
}

/// `None` if the entry is malformed.
fn agrees(entry: &str) -> Option<bool> {
    let (kind, rest) = entry.split_at_checked(1)?;
    // Only the first number can be left out.
    let numbers = || {
        let (first, others) = rest.split_once(':')?;
        let numbers = [if first.is_empty() { "0" } else { first }].into_iter().chain(others.split(':'));
        numbers.map(|number| number.parse::<u32>().ok().map(u64::from)).collect::<Option<Vec<_>>>()
    };
    let natural = |bits: u64| bits.next_power_of_two().max(8);
    Some(match kind {
        "e" | "E" if rest.is_empty() => kind == "e",
        "A" | "G" | "P" => rest.parse::<u32>().ok()? == 0,
        "i" | "f" => numbers().map(|numbers| numbers[1] == natural(numbers[0]).min(128))?,
        "v" => numbers().map(|numbers| numbers[1] == natural(numbers[0]))?,
        "a" => numbers()?[1] <= 8,
        // A pointer in another address space is refused where it is used.
        "p" if rest.starts_with(|letter: char| letter.is_ascii_alphabetic()) => true,
        "p" => matches!(numbers()?[..], [1..=u64::MAX, ..] | [0, 64, 64] | [0, 64, 64, _] | [0, 64, 64, _, 64]),
        // Mangling, register widths, and the alignments of the stack and of functions.
        "m" | "n" | "s" | "S" | "F" => true,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_front_ends_write_is_accepted() {
        for layout in [
            "",
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128",
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13",
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
            "e-p:64:64:64-i1:8:8-i8:8:8-i32:32:32-i64:64:64-f64:64:64-v64:64:64-v128:128:128-a0:0:64-s0:64:64",
        ] {
            check(layout.as_bytes()).unwrap();
        }
    }

    #[test]
    fn a_difference_is_named() {
        for entry in ["E", "p:32:32", "p:64:64:64:32", "i128:64", "i256:256", "f80:32", "v256:128", "a:64", "A5"] {
            let error = check(format!("e-i64:64-{entry}").as_bytes()).unwrap_err();
            assert!(error.kind() == ErrorKind::Unsupported && error.message().ends_with(&format!("{entry:?}")));
        }
        assert!(check(b"e-m:e").unwrap_err().message().contains("i64:64"));
        for layout in ["e--i64:64", "i64", "i64:", "i64:x", "é", "q1"] {
            assert_eq!(check(layout.as_bytes()).unwrap_err().kind(), ErrorKind::Invalid, "{layout}");
        }
    }
}
