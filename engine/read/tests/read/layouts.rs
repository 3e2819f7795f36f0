//! The types that a module names, as a reload asks for them.

use std::collections::BTreeSet;
use std::sync::Arc;

use hotlink_debuginfo::TypeStore;
use hotlink_ir::Types;
use hotlink_read::layouts::Layouts;

use crate::samples::{open, sample};

fn names(file: &str, list: impl Fn(&Layouts<'_>, hotlink_ir::GlobalId, &TypeStore) -> BTreeSet<String>) -> String {
    let (types, store) = (Types::default(), Arc::default());
    let module = open(sample(file), &types).unwrap();
    let found = list(&Layouts::new(&module, &types, &store), module.find(b"measure").unwrap(), &store);
    found.into_iter().collect::<Vec<_>>().join(" ")
}

const FILES: [&str; 3] = ["described.bc", "described.ll", "described14.bc"];

#[test]
fn every_named_debug_type_is_found() {
    for file in FILES {
        let defined = names(file, |layouts, _, store| {
            layouts.definitions().into_iter().map(|ty| store.view().qualified_name(ty)).collect()
        });
        assert_eq!(defined, "Array<Level, 2, &outer::counter, char> Base Level Link Name", "{file}");
    }
}

#[test]
fn a_function_tells_which_structures_it_works_on() {
    for file in FILES {
        let used = names(file, |layouts, measure, _| {
            let (_, accesses) = layouts.accesses(measure).unwrap();
            let is_used = |number| accesses.iter().any(|access| access.structure == number);
            layouts.structures().into_iter().filter(|it| is_used(it.number)).map(|it| it.name).collect()
        });
        assert_eq!(used, "class.Array", "{file}");
    }
}
