//! What code and data are linked to: a symbol's address, its stub, or its descriptor if it is a thread-local.

use hotlink_runtime::{Stub, ThreadLocal};

use super::plan::Use;
use crate::symbols::resolve::Resolved;
use crate::tables::{Origin, Past, Place, Symbol, SymbolId, Tables};
use crate::{Error, ErrorKind, ItemKind, Linker, Result, demangle};

impl Tables {
    /// The address of a symbol that lives outside the engine.
    pub(crate) fn foreign_address(&self, symbol: SymbolId) -> Option<usize> {
        match self.symbols[symbol].origin {
            Origin::Imported(address) => Some(address),
            Origin::Defined(definition) => match self.item(definition).kind {
                ItemKind::Host(address) => Some(address),
                _ => None,
            },
            Origin::Undefined => None,
        }
    }

    pub(crate) fn mismatch(&self, symbol: SymbolId, problem: &str) -> Error {
        Error::new(ErrorKind::Mismatch, format_args!("`{}` {problem}", demangle(&self.name_of(symbol))))
    }
}

impl Linker {
    /// The address of something that a committed plan covers.
    pub(crate) fn address_of(
        &self,
        tables: &mut Tables,
        Use { target, weak, code, is_function, .. }: Use,
    ) -> Result<usize> {
        let target = code.unwrap_or(target);
        let symbol = &tables.symbols[target.symbol];
        let base = match (tables.foreign_address(target.symbol), &symbol.place) {
            (Some(address), _) => address,
            (_, Place::Data(data)) => data.address(),
            (_, Place::ThreadLocal(_)) => return Err(tables.mismatch(target.symbol, "is thread-local, unlike its use")),
            _ if weak && symbol.origin == Origin::Undefined => {
                tables.symbols[target.symbol].past |= Past::NULL;
                0
            }
            _ => {
                let pointer = if is_function { Past::POINTED_TO } else { Past::empty() };
                tables.symbols[target.symbol].past |= Past::EXPOSED | pointer;
                tables.signal_pointers.note(target.symbol);
                self.stub_of(tables, Resolved { offset: 0, ..target })?.address()
            }
        };
        Ok(base.wrapping_add_signed(target.offset as isize))
    }

    /// The stub and slot through which a function is called.
    pub(crate) fn stub_of(&self, tables: &mut Tables, target: Resolved) -> Result<Stub> {
        let (id, foreign) = (target.symbol, tables.foreign_address(target.symbol));
        if target.offset != 0 || tables.symbols[id].place.is_data() {
            return Err(tables.mismatch(id, "is called, but is no function"));
        }
        let stub = match &tables.symbols[id] {
            &Symbol { stub: Some(stub), .. } => stub,
            symbol => {
                let align = symbol.definition().and_then(|it| tables.source(it).alignment(it.index));
                self.runtime.new_aligned_stub(id.token(), align.map_or(1, |align| align.bytes() as usize))?
            }
        };
        let symbol = &mut tables.symbols[id];
        symbol.stub = Some(stub);
        if let (Some(address), Place::Nowhere) = (foreign, &symbol.place) {
            // SAFETY: the stub is live.
            unsafe { self.runtime.set_slot(stub, address) };
            symbol.place = Place::Foreign(address);
        }
        Ok(stub)
    }

    /// The descriptor for a use of a thread-local, which may be weak.
    pub(crate) fn thread_local_for(&self, tables: &mut Tables, Use { target, weak, .. }: Use) -> Result<ThreadLocal> {
        let symbol = &mut tables.symbols[target.symbol];
        if weak && symbol.origin == Origin::Undefined {
            symbol.past |= Past::NULL;
            return Ok(self.runtime.missing_thread_local()?);
        }
        self.thread_local_of(tables, target)
    }

    /// The descriptor of a thread-local that a committed plan covers.
    pub(crate) fn thread_local_of(&self, tables: &mut Tables, target: Resolved) -> Result<ThreadLocal> {
        let id = target.symbol;
        let whole = match (&tables.symbols[id].place, tables.foreign_address(id)) {
            (Place::ThreadLocal(variable), _) => Ok(**variable),
            (Place::Nowhere, Some(address)) => {
                let variable = self.runtime.host_thread_local(address).map_err(|error| match error {
                    hotlink_runtime::Error::NotThreadLocal => {
                        tables.mismatch(id, "is used as a thread-local, but is none")
                    }
                    error => error.into(),
                })?;
                tables.symbols[id].place = Place::ThreadLocal(Box::new(variable));
                Ok(variable)
            }
            _ => Err(tables.mismatch(id, "is used as a thread-local, but is none")),
        };
        Ok(self.runtime.thread_local_part(whole?, target.offset)?)
    }
}
