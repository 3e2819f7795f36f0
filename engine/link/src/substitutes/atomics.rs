//! The functions that aarch64 compilers call for atomic operations, such as `__aarch64_ldadd4_relax`. Only the static part
//! of libgcc has them.

use crate::{LibraryId, Linker, Result};

/// The function of that name, in LLVM's text. Every ordering gets the strongest.
fn definition(name: &str) -> Option<String> {
    let (operation, ordering) = name.strip_prefix("__aarch64_")?.split_once('_')?;
    let (operation, size) = operation.split_at(operation.find(|it: char| it.is_ascii_digit())?);
    let bytes = ["1", "2", "4", "8", "16"].iter().position(|&known| known == size).map(|log2| 1 << log2)?;
    let (ty, at) = (format!("i{}", bytes * 8), format!("seq_cst, align {bytes}"));
    let update = |with: &str, operand: &str| format!("%old = atomicrmw {with} ptr %place, {ty} {operand} {at}");
    let body = match operation {
        "cas" => format!(
            "%pair = cmpxchg ptr %place, {ty} %expected, {ty} %value seq_cst {at}
            %old = extractvalue {{ {ty}, i1 }} %pair, 0"
        ),
        _ if bytes == 16 => return None,
        "swp" => update("xchg", "%value"),
        "ldadd" => update("add", "%value"),
        "ldeor" => update("xor", "%value"),
        "ldset" => update("or", "%value"),
        "ldclr" => format!("%kept = xor {ty} %value, -1\n{}", update("and", "%kept")),
        _ => return None,
    };
    let expected = if operation == "cas" { format!("{ty} %expected, ") } else { String::new() };
    let extension = if bytes < 4 { "zeroext" } else { "" };
    ["relax", "acq", "rel", "acq_rel", "sync"].contains(&ordering).then(|| {
        format!("define weak {extension} {ty} @{name}({expected}{ty} %value, ptr %place) {{\n{body}\nret {ty} %old\n}}")
    })
}

impl Linker {
    /// Defines `name` in `library`, if it is one of them.
    pub(crate) fn add_outline_atomic(&self, library: LibraryId, name: &[u8]) -> Result<bool> {
        let found = str::from_utf8(name).ok().and_then(|name| Some((name, definition(name)?)));
        found.map_or(Ok(false), |(name, text)| self.add_text_once(library, name, &text).map(|()| true))
    }
}
