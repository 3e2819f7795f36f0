//! Keeps the Rust definitions, the header, the built library and the record in `interface.txt` in agreement.

use std::collections::BTreeSet;
use std::fs;

use object::{Object, ObjectSymbol};

use crate::tools::{LIBRARIES, c_compiler, in_repository, succeed};

const RECORD: &str = "engine/capi/tests/capi/interface.txt";

/// The text between each `open` and the next `close`.
fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).map(move |rest| rest.split_once(close).unwrap().0)
}

fn header() -> String {
    let text = fs::read_to_string(in_repository("include/hotlink.h")).unwrap();
    text.split("/*").map(|part| part.split_once("*/").map_or(part, |(_, code)| code)).collect()
}

pub(crate) fn functions_in_header() -> BTreeSet<String> {
    let header = header();
    let statements = header.split(';').filter(|statement| !statement.contains("typedef"));
    statements
        .filter_map(|statement| Some(statement.split_once('(')?.0.rsplit([' ', '*']).next()?.to_owned()))
        .collect()
}

/// The crate's source without its lifetimes, on one line.
fn rust_source() -> String {
    let files = fs::read_dir(in_repository("engine/capi/src")).unwrap();
    let text: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("<'_>", "").replace("'_, ", "")
}

fn c_type(rust: &str) -> String {
    let inside = |wrapper: &str| rust.strip_prefix(wrapper)?.strip_suffix('>');
    if let Some(inner) = inside("Option<") {
        return c_type(inner);
    } else if let Some(inner) =
        inside("Box<").or(inside("Out<")).or(rust.strip_prefix("&mut ")).or(rust.strip_prefix("*mut "))
    {
        return format!("{} *", c_type(inner));
    } else if let Some(inner) = rust.strip_prefix('&').or(rust.strip_prefix("*const ")) {
        return format!("{} const *", c_type(inner));
    }
    match rust {
        "" => "void".into(),
        "bool" => "bool".into(),
        "usize" => "size_t".into(),
        "f64" => "double".into(),
        "Text" => c_type("&c_char"),
        "Context" => c_type("*mut c_void"),
        "Outcome" => c_type("Box<Error>"),
        _ if rust.starts_with("c_") => rust[2..].into(),
        _ if rust.starts_with(['i', 'u']) => format!("{}int{}_t", rust[..1].replace('i', ""), &rust[1..]),
        _ => {
            let words =
                rust.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() });
            format!("hotlink{}", words.collect::<String>())
        }
    }
}

/// Each `name: Type` or `Type` of a list, with the type in C.
fn members(list: &str) -> impl Iterator<Item = (&str, String)> {
    let members = list.split(',').map(str::trim).filter(|member| !member.is_empty());
    members
        .map(|member| member.split_once(": ").unwrap_or(("", member)))
        .map(|(name, ty)| (name.trim_start_matches("r#"), c_type(ty)))
}

/// `rust` is `parameters) -> Result`. C itself turns a parameter of a function type into a pointer.
fn prototype(name: &str, rust: &str) -> String {
    let (params, result) = rust.split_once(')').unwrap();
    let params = members(params).map(|(_, ty)| ty).reduce(|list, ty| format!("{list}, {ty}")).unwrap_or("void".into());
    format!("{} {name}({params});", c_type(result.trim().trim_start_matches("-> ")))
}

/// A line of C for each Rust definition. It compiles after the header only if the two agree.
fn rust_definitions_in_c() -> BTreeSet<String> {
    let (source, mut lines) = (rust_source(), BTreeSet::new());
    for function in between(&source, "extern \"C\" fn hotlink_", "{") {
        let (name, rest) = function.split_once('(').unwrap();
        lines.insert(prototype(&format!("hotlink_{name}"), rest));
    }
    for (name, ty) in source.split(" type ").skip(1).filter_map(|rest| rest.split_once(';')?.0.split_once(" = ")) {
        let callback = ty.strip_prefix("extern \"C\" fn(").map(|rest| prototype(&c_type(name), rest));
        let number = (ty == "u32").then(|| format!("uint32_t {};", c_type(name)));
        lines.extend(callback.or(number).map(|declaration| format!("typedef {declaration}")));
    }
    for definition in between(&source, "#[repr(C)]", "}") {
        let (name, fields) = definition.split_once("struct ").unwrap().1.split_once(" {").unwrap();
        let name = c_type(name);
        let layout: String = members(fields).map(|(field, ty)| format!("{ty} {field}; ")).collect();
        let checks: String = members(fields).map(|(field, _)| format!(" FIELD({name}, {field})")).collect();
        lines.insert(format!("struct rust_{name} {{ {layout}}}; SIZE({name}){checks}"));
    }
    lines
}

#[test]
fn the_header_declares_what_rust_defines() {
    let prelude = r#"
        #include <hotlink.h>
        #define SIZE(T) _Static_assert(sizeof(T) == sizeof(struct rust_##T), #T);
        #define FIELD(T, f) _Static_assert(offsetof(T, f) == offsetof(struct rust_##T, f) && \
            __builtin_types_compatible_p(__typeof__(((T *)0)->f), __typeof__(((struct rust_##T *)0)->f)), #T "." #f);
    "#;
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    fs::write(&source, rust_definitions_in_c().iter().fold(prelude.to_owned(), |text, line| text + line + "\n"))
        .unwrap();
    succeed(c_compiler().args(["-pedantic", "-fsyntax-only"]).arg(source.path()));
}

#[test]
fn the_library_exports_what_the_header_declares_and_no_more() {
    let bytes = fs::read(LIBRARIES.join("libhotlink.so")).unwrap();
    let library = object::File::parse(&*bytes).unwrap();
    let for_debuggers = ["__jit_debug_descriptor", "__jit_debug_register_code"].map(String::from);
    let exported = library.dynamic_symbols().filter(|symbol| symbol.is_definition() && symbol.is_global());
    assert_eq!(
        exported.map(|symbol| symbol.name().unwrap().to_owned()).collect::<BTreeSet<_>>(),
        functions_in_header().into_iter().chain(for_debuggers).collect()
    );
}

/// These go through as they are, with no table between.
#[test]
fn the_header_numbers_debug_kinds_as_the_api_does() {
    use api::debug::{Encoding, Flags, Kind, Language, MemberKind};
    let constants = header().replace('_', "").to_lowercase();
    let check = |text: String| assert!(constants.contains(&text.replace('_', "").to_lowercase()), "{text}");
    for number in 0..64 {
        Kind::from_number(number).inspect(|it| check(format!("KIND_{it:?} = {number}")));
        MemberKind::from_number(number).inspect(|it| check(format!("ROLE_{it:?} = {number}")));
        Encoding::from_number(number).inspect(|it| check(format!("ENCODING_{it:?} = {number}")));
        Language::from_number(number).inspect(|it| check(format!("LANGUAGE_{it:?} = {number}")));
    }
    Flags::all().iter_names().for_each(|(name, flag)| check(format!("FLAG_{name} = 1 << {}", flag.bits().ilog2())));
}

/// `BLESS=1` records additions. To change or drop a line breaks programs, and takes an edit by hand.
#[test]
fn nothing_has_changed() {
    let (header, mut lines) = (header(), rust_definitions_in_c());
    let constants = between(&header, "enum {", "}").flat_map(|list| list.split(','));
    lines.extend(constants.map(|constant| constant.trim().to_owned()));
    let record = fs::read_to_string(in_repository(RECORD)).unwrap();
    let recorded: BTreeSet<_> = record.lines().map(str::to_owned).collect();
    assert_eq!(recorded.difference(&lines).collect::<Vec<_>>(), [""; 0], "these have changed or gone");
    if std::env::var_os("BLESS").is_some() {
        return fs::write(in_repository(RECORD), lines.into_iter().map(|line| line + "\n").collect::<String>())
            .unwrap();
    }
    assert_eq!(lines.difference(&recorded).collect::<Vec<_>>(), [""; 0], "these are new; BLESS=1 records them");
}
