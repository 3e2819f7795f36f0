//! The `scanf` family, whose `m` modifier gives the caller blocks to free.
//!
//! Each member is defined anew to call libc's, and then to move those blocks to the program's `malloc`.

use std::ffi::{c_int, c_void};

use hotlink_runtime::host_symbol;

use crate::{LibraryId, Linker, Result};

const PREFIXES: [&str; 3] = ["__isoc99_", "__isoc23_", ""];
const STEMS: [&str; 6] = ["scanf", "fscanf", "sscanf", "wscanf", "fwscanf", "swscanf"];

/// Bits of [`adopt_blocks`]'s `dialect`.
const WIDE: u32 = 1;
/// Before C99, `%as` meant what `%ms` does now.
const GNU: u32 = 2;

/// Every name of the family.
pub(super) fn names() -> impl Iterator<Item = String> {
    let members = |prefix| STEMS.iter().flat_map(move |stem| ["", "v"].map(|list| format!("{prefix}{list}{stem}")));
    PREFIXES.into_iter().flat_map(members)
}

/// One function of the family.
pub(super) struct Scanner {
    prefix: &'static str,
    takes_list: bool,
    stem: &'static str,
}

impl Scanner {
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        let name = name.ends_with(b"scanf").then_some(name)?;
        let (prefix, rest) = PREFIXES.into_iter().find_map(|it| Some((it, name.strip_prefix(it.as_bytes())?)))?;
        let stem = STEMS.into_iter().find(|stem| stem.as_bytes() == rest.strip_prefix(b"v").unwrap_or(rest))?;
        Some(Self { prefix, takes_list: rest.starts_with(b"v"), stem })
    }

    /// On both targets a `va_list` has at most 32 bytes, and is passed by its address.
    fn text(&self, original: &str) -> String {
        let Self { prefix, stem, takes_list } = *self;
        let source = if matches!(stem, "scanf" | "wscanf") { "" } else { "ptr %source, " };
        let dialect = if stem.contains('w') { WIDE } else { 0 } | if prefix.is_empty() { GNU } else { 0 };
        let (list, rest, start) = match takes_list {
            true => ("v", "ptr %list", ""),
            false => ("", "...", "%list = alloca [4 x i64]  call void @llvm.va_start(ptr %list)"),
        };
        format!(
            "declare ptr @malloc(i64)
             declare i32 @{original}({source}ptr, ptr)
             declare i32 @__hotlink_adopt_blocks(i32, i32, ptr, ptr, ptr, ptr)
             declare void @llvm.va_start(ptr)
             declare void @llvm.va_copy(ptr, ptr)
             define private ptr @next(ptr %list) {{
               %argument = va_arg ptr %list, ptr
               ret ptr %argument
             }}
             define weak i32 @{prefix}{list}{stem}({source}ptr %format, {rest}) {{
               %again = alloca [4 x i64]
               {start}
               call void @llvm.va_copy(ptr %again, ptr %list)
               %count = call i32 @{original}({source}ptr %format, ptr %list)
               %result = call i32 @__hotlink_adopt_blocks(
                 i32 %count, i32 {dialect}, ptr %format, ptr %again, ptr @next, ptr @malloc)
               ret i32 %result
             }}"
        )
    }
}

impl Linker {
    pub(super) fn define_scanner(&self, library: LibraryId, scanner: &Scanner, name: &[u8]) -> Result<()> {
        let with_list = format!("{}v{}", scanner.prefix, scanner.stem);
        let Some(address) = host_symbol(with_list.as_bytes()) else { return Ok(()) };
        let original = format!("__hotlink_libc_{with_list}");
        self.import(library, original.as_bytes(), address)?;
        self.import(library, b"__hotlink_adopt_blocks", adopt_blocks as *const () as usize)?;
        self.add_text_once(library, &format!("{}.ll", name.escape_ascii()), &scanner.text(&original))
    }
}

/// The numbers, from 0, of the arguments through which the first `count` assignments of `format` store a new block.
fn allocating_arguments(mut format: &[u8], mut count: usize, dialect: u32) -> Vec<usize> {
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(percent) = format.iter().position(|&it| it == b'%').filter(|_| count > 0) {
        let rest = &format[percent + 1..];
        let is_gnu_flag = |at: usize| dialect & GNU != 0 && matches!(rest[at..], [b'a', b's' | b'S' | b'[', ..]);
        let is_modifier = |&at: &usize| b"0123456789$*'ImhlqLjztwf".contains(&rest[at]) || is_gnu_flag(at);
        // `f` is a modifier only in C23's `wf`.
        let is_float = |&at: &usize| rest[at] == b'f' && !rest[..at].ends_with(b"w");
        let (modifiers, rest) =
            rest.split_at((0..rest.len()).take_while(|at| is_modifier(at) && !is_float(at)).count());
        let Some((&conversion, rest)) = rest.split_first() else { break };
        format = if conversion == b'[' { after_set(rest) } else { rest };
        if conversion == b'%' || modifiers.contains(&b'*') {
            continue;
        }
        let stated = modifiers.iter().position(|&it| it == b'$');
        let stated =
            stated.and_then(|end| str::from_utf8(&modifiers[..end]).ok()?.parse::<usize>().ok()?.checked_sub(1));
        let allocates = b"sScC[".contains(&conversion) && modifiers.iter().any(|it| b"ma".contains(it));
        found.extend(allocates.then_some(stated.unwrap_or(next)));
        next += usize::from(stated.is_none());
        count -= usize::from(conversion != b'n');
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// What follows the set of a `%[`, whose first member may be `]`.
fn after_set(set: &[u8]) -> &[u8] {
    let members = set.strip_prefix(b"^").unwrap_or(set);
    members.iter().skip(1).position(|&it| it == b']').map_or(&[], |end| &members[end + 2..])
}

/// Gives `count`, or `EOF` if the program's `malloc` has failed.
///
/// # Safety
///
/// libc must have just made `count` assignments by `format`, through the arguments that `next` takes from `list`.
unsafe extern "C-unwind" fn adopt_blocks(
    count: c_int,
    dialect: u32,
    format: *const c_void,
    list: *mut c_void,
    next: unsafe extern "C-unwind" fn(*mut c_void) -> *mut *mut c_void,
    malloc: unsafe extern "C-unwind" fn(usize) -> *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise. The format ends with a zero, and each block is libc's and is not used again.
    unsafe {
        let character = |at| match dialect & WIDE {
            0 => format.cast::<u8>().add(at).read(),
            _ => u8::try_from(format.cast::<u32>().add(at).read()).unwrap_or(u8::MAX),
        };
        let format: Vec<u8> = (0..).map(character).take_while(|&it| it != 0).collect();
        let (mut result, mut arguments) = (count, (0..).map(|number| (number, next(list))));
        for wanted in allocating_arguments(&format, count.try_into().unwrap_or(0), dialect) {
            let Some((_, place)) = arguments.find(|&(number, _)| number == wanted) else { break };
            let (old, size) = (*place, libc::malloc_usable_size(*place));
            *place = malloc(size);
            match (*place).is_null() {
                true => result = libc::EOF,
                false => (*place).copy_from_nonoverlapping(old, size),
            }
            libc::free(old);
        }
        result
    }
}
