//! Links in what cranelift-jit has compiled, so that a host can move over one module at a time.

use std::borrow::Cow;
use std::sync::Arc;

use cranelift_module::{Linkage, Module, ModuleRelocTarget};
use hotlink_ir as ir;
use hotlink_link::{Item, ItemKind, Pipeline, Source, contain};

use super::contents::unwrap_backend;
use super::signature;
use crate::{Error, ErrorKind, Library, ModuleHandle, Result};

struct Exports(Vec<Export>);

struct Export {
    name: String,
    item: Item,
    signature: Option<ir::Signature>,
}

impl Library {
    /// Finalises a module of cranelift-jit's, and defines here the functions and data that it exports now. They keep
    /// their linkage and signatures, and stay that module's: remove the handle before freeing its memory.
    ///
    /// All that it declares as exported or hidden must be defined.
    pub fn link_cranelift_jit(&self, module: &mut cranelift_jit::JITModule) -> Result<ModuleHandle> {
        // cranelift-jit reports what is undefined by panicking.
        let exports = contain(ErrorKind::Undefined, || {
            module.finalize_definitions().map_err(|error| unwrap_backend(error, ErrorKind::System))?;
            Ok(Exports::of(module))
        });
        let exports = exports.map_err(|error: Error| error.in_file(LABEL))?;
        self.linker.add(self.id, Arc::new(exports)).map(|unit| self.handle(unit))
    }
}

const LABEL: &str = "a cranelift-jit module";

impl Exports {
    fn of(module: &cranelift_jit::JITModule) -> Self {
        let export = |target: ModuleRelocTarget, name: &Option<String>, linkage, signature: Option<_>| {
            let (linkage, hidden) = match linkage {
                Linkage::Import | Linkage::Local => return None,
                Linkage::Preemptible => (ir::Linkage::Weak, false),
                Linkage::Hidden | Linkage::Export => (ir::Linkage::External, linkage == Linkage::Hidden),
            };
            let name = name.clone().filter(|name| !name.is_empty())?;
            let address = Some(module.get_address(&target).expose_provenance()).filter(|&address| address != 0)?;
            let item = Item { kind: ItemKind::Host(address), linkage, defined: true, hidden };
            Some(Export { name, item, signature: signature.map(signature::translate) })
        };
        let declared = module.declarations();
        let functions =
            declared.get_functions().map(|(id, it)| export(id.into(), &it.name, it.linkage, Some(&it.signature)));
        let data = declared.get_data_objects().map(|(id, it)| export(id.into(), &it.name, it.linkage, None));
        Self(functions.chain(data).flatten().collect())
    }
}

impl Source for Exports {
    fn label(&self) -> &str {
        LABEL
    }

    fn item_count(&self) -> u32 {
        self.0.len() as u32
    }

    fn item(&self, index: u32) -> Item {
        self.0[index as usize].item
    }

    fn name(&self, index: u32) -> Cow<'_, [u8]> {
        self.0[index as usize].name.as_bytes().into()
    }

    fn signature(&self, index: u32, _: &Pipeline) -> Result<Option<ir::Signature>> {
        Ok(self.0[index as usize].signature.clone())
    }
}
