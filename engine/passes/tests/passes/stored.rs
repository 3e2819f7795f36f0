//! The subset as a stored format.

use hotlink_ir::{Architecture, ErrorKind, GlobalKind, Types, subset, verify, verify_subset};
use hotlink_passes::{Context, SupportCode, write_subset};
use hotlink_read::text::parse;

/// Written when version 1 was current, and never to be written again.
const VERSION_1: &str = include_str!("../stored/version-1.ll");

/// Checks that a module is in the subset as it stands, and needs no support code from elsewhere.
pub(crate) fn check_stored(text: &str) -> hotlink_ir::Result<()> {
    let types = Types::default();
    let module = parse(text.as_bytes(), &types)?;
    for (id, global) in &module.globals {
        assert!(global.defined || !module.name(id).starts_with(b"__hotlink_"), "{}", module.display_name(id));
        if global.defined && global.kind == GlobalKind::Function {
            let function = module.function(&types, id)?;
            verify(&function, &types)?;
            verify_subset(&function, &types)?;
        }
    }
    Ok(())
}

#[test]
fn version_1_is_still_read() -> hotlink_ir::Result<()> {
    check_stored(VERSION_1)
}

#[test]
fn a_later_version_is_refused() {
    let later = VERSION_1.replace("!hotlink.subset.v1 ", &format!("!hotlink.subset.v{} ", subset::VERSION + 1));
    let error = parse(later.as_bytes(), &Types::default()).expect_err("the version is unknown");
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.message().contains(&format!("version {} of the simplified subset", subset::VERSION + 1)), "{error}");
}

#[test]
fn all_support_code_can_be_stored_for_both_targets() -> hotlink_ir::Result<()> {
    for code in SupportCode::ALL {
        let types = Types::default();
        let module = parse(code.text.as_bytes(), &types)?;
        for architecture in [Architecture::X86_64, Architecture::Aarch64] {
            check_stored(&write_subset(&Context::new(&types, architecture, &module), parse)?)?;
        }
    }
    Ok(())
}
