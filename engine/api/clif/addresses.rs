//! From the id of a function or data to its address, or to a handle for checked calls.

use cranelift_module::{DataId, FuncId, Linkage, ModuleRelocTarget};
use hotlink_link::Source;

use super::JITModule;
use super::contents::{Contents, unwrap_backend};
use super::declarations::State;
use crate::{ErrorKind, Function, FunctionType, Result, Symbol};

impl JITModule {
    /// The address of a function, which stays the same for as long as the module exists. It leads to a jump to the code,
    /// which is compiled on the first call.
    ///
    /// # Panics
    ///
    /// Where [`Self::try_get_address`] fails.
    pub fn get_finalized_function(&self, id: FuncId) -> *const u8 {
        self.get_address(&id.into())
    }

    /// The address and the size of data that this module defines; for a thread-local, the address in this thread.
    ///
    /// # Panics
    ///
    /// If it has no finalised definition, and where [`Self::try_get_address`] fails.
    pub fn get_finalized_data(&self, id: DataId) -> (*const u8, usize) {
        let state =
            self.source.item_of(&id.into()).map(|item| self.source.with_table(|it| it.entry(item).state.clone()));
        match &state {
            Ok(State::Defined(contents)) if let Contents::Data(variable) = &**contents => {
                (self.get_address(&id.into()), variable.size as usize)
            }
            _ => panic!("{id} has no finalised definition"),
        }
    }

    /// The address that a relocation would get.
    ///
    /// # Panics
    ///
    /// Where [`Self::try_get_address`] fails.
    pub fn get_address(&self, target: &ModuleRelocTarget) -> *const u8 {
        self.try_get_address(target).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The address that a relocation would get. That of something preemptible which nothing defines is null. A function
    /// that this module is to define has its address before it is defined.
    pub fn try_get_address(&self, target: &ModuleRelocTarget) -> Result<*const u8> {
        if let &ModuleRelocTarget::FunctionOffset(id, offset) = target {
            return Ok(self.get_function_code(id)?.wrapping_add(offset as usize));
        }
        let item = self.item(target)?;
        let address = match self.has_meaning(item)? {
            false if self.may_be_null(item) => 0,
            false if self.source.with_table(|table| table.entry(item).linkage == Linkage::Import) => {
                return Err(hotlink_link::undefined(&self.source.name(item)));
            }
            _ => self.library.linker.address_of_item(self.source.unit(), item)?,
        };
        Ok(std::ptr::with_exposed_provenance(address))
    }

    /// Compiles a function if it has not been, and gives the first byte of its present code.
    pub fn get_function_code(&self, id: FuncId) -> Result<*const u8> {
        let item = self.item(&id.into())?;
        self.source.offer_to_host(item)?;
        self.library.linker.code_of_item(self.source.unit(), item).map(std::ptr::with_exposed_provenance)
    }

    /// A function or data as a [`Symbol`], for calls whose types are known only at run time.
    ///
    /// # Safety
    ///
    /// As for [`Library::lookup`](crate::Library::lookup).
    pub unsafe fn lookup(&self, id: impl Into<ModuleRelocTarget>) -> Result<Symbol> {
        let item = self.item(&id.into())?;
        self.source.offer_to_host(item)?;
        let held = self.library.linker.lookup_item(self.source.unit(), item)?;
        // SAFETY: the caller's promise.
        unsafe { Symbol::initialised(held) }
    }

    /// A function for checked calls, if it was declared with the type `F`, which is written as `fn(i32, f64) -> i64`.
    ///
    /// # Safety
    ///
    /// As for [`Library::lookup`](crate::Library::lookup).
    pub unsafe fn function<F: FunctionType>(&self, id: FuncId) -> Result<Function<F>> {
        // SAFETY: the caller's promise.
        unsafe { self.lookup(id) }?.into_function()
    }

    fn item(&self, target: &ModuleRelocTarget) -> Result<u32> {
        self.source.item_of(target).map_err(|error| unwrap_backend(error, ErrorKind::Undefined))
    }
}
