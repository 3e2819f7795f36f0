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

#[test]
fn damage_never_panics() {
    let originals = FILES.map(sample);
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut bytes, types) = (originals[seed as usize % FILES.len()].clone(), Types::default());
        let position = random.usize(..bytes.len());
        bytes[position] ^= 1 << random.u8(..8);
        let (Ok(module), store) = (open(bytes, &types), Arc::default()) else { continue };
        let layouts = Layouts::new(&module, &types, &store);
        let definitions = layouts.definitions();
        assert_eq!(store.check(definitions), Ok(()), "seed {seed}");
        layouts.structures();
        for id in module.globals.keys() {
            let described = layouts.variable_types(id);
            assert_eq!(store.check(described), Ok(()), "seed {seed}");
            let (function, accesses) = layouts.accesses(id).unzip();
            let values = function.map_or(0, |function| function.body.values().len());
            assert!(accesses.iter().flatten().all(|access| (access.address.as_u32() as usize) < values), "seed {seed}");
        }
    }
}
