//! The files under `samples/`, and the checks that tests of any file share.

use std::path::{Path, PathBuf};

use hotlink_ir::{Error, GlobalKind, Module, Result, Types};
use hotlink_read::Input;

pub(crate) fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/read/samples").join(name)
}

pub(crate) fn sample(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

pub(crate) fn open(bytes: Vec<u8>, types: &Types) -> Result<Module> {
    match hotlink_read::open(bytes.into(), types)? {
        Input::Module(module) => Ok(module),
        Input::Native(_) => Err(Error::invalid("a native object")),
        Input::Archive(_) => Err(Error::invalid("an archive")),
    }
}

/// Why a file cannot be opened.
pub(crate) fn refusal(bytes: Vec<u8>) -> String {
    open(bytes, &Types::default()).unwrap_err().to_string()
}

/// Decodes and verifies everything, also after an error, and gives the first error.
pub(crate) fn decode_all(module: &Module, types: &Types) -> Result<()> {
    let decode = |id| match (module.globals[id].kind, module.globals[id].defined) {
        (GlobalKind::Function, true) => hotlink_ir::verify(&module.function(types, id)?, types),
        (GlobalKind::Function, false) => module.declaration(types, id).map(drop),
        (_, true) => hotlink_ir::verify_initializer(&module.initializer(types, id)?, types),
        (_, false) => module.variable_type(types, id).map(drop),
    };
    let named =
        |id| decode(id).map_err(|error| Error::new(error.kind(), format!("{}: {error}", module.display_name(id))));
    // Damage must not make the summaries panic either.
    module.globals.keys().for_each(|id| _ = module.contents.summary(id));
    module.globals.keys().map(named).collect::<Vec<_>>().into_iter().collect()
}

/// Checks that two files verify, and print the same but for the order of their globals.
pub(crate) fn assert_same(name: &str, first: Vec<u8>, second: Vec<u8>) {
    let [first, second] =
        [first, second].map(|bytes| entities(bytes).unwrap_or_else(|error| panic!("{name}: {error}")));
    for (first, second) in first.iter().zip(&second) {
        assert!(first == second, "{name}:\n{first}\ndiffers from\n{second}");
    }
    assert_eq!(first.len(), second.len(), "{name}");
}

/// The text of each top-level entity, sorted.
fn entities(bytes: Vec<u8>) -> Result<Vec<String>> {
    let types = Types::default();
    let module = open(bytes, &types)?;
    decode_all(&module, &types)?;
    let text = hotlink_ir::print::module(&module, &types, |_| Ok(()))?;
    let (mut entities, mut entity) = (Vec::new(), String::new());
    for line in text.split_inclusive('\n').filter(|&line| line != "\n") {
        entity += line;
        if !entity.starts_with("define") || line == "}\n" {
            entities.push(std::mem::take(&mut entity));
        }
    }
    entities.sort();
    Ok(entities)
}
