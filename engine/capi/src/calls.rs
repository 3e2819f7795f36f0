//! Lookups, checked calls and preparation.

use std::ffi::c_void;

use api::Result;
use parking_lot::Mutex;

use crate::boundary::{Context, Out, Outcome, Text, array, attempt, decode, free, give, give_handle, required};
use crate::engine::Library;
use crate::options::{TIERS, Tier};
use crate::values::{OwnedSignature, Signature, Value};

type Preparation = api::Preparation;
type Action = extern "C" fn(Context);

pub(crate) struct Symbol {
    pub(crate) symbol: api::Symbol,
    /// Each signature that the host has been lent. A new definition can bring a new one.
    #[expect(clippy::vec_box, reason = "the host has pointers to them")]
    signatures: Mutex<Vec<Box<OwnedSignature>>>,
}

impl Symbol {
    fn lend(&self, signature: Box<OwnedSignature>) -> *const Signature {
        let mut lent = self.signatures.lock();
        let position = lent.iter().position(|other| other.is_same_as(&signature)).unwrap_or_else(|| {
            lent.push(signature);
            lent.len() - 1
        });
        &raw const lent[position].signature
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_contains(library: Option<&Library>, name: Text<'_>, found: Out<'_, bool>) -> Outcome {
    attempt(|| required(library)?.contains(name.bytes()?).map(|answer| give(found, answer)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_wrap(library: Option<&Library>, name: Text<'_>) -> Outcome {
    attempt(|| required(library).and_then(|library| name.bytes().map(|name| library.wrap(name))))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_needs_static_cxx_runtime(library: Option<&Library>, needs: Out<'_, bool>) -> Outcome {
    attempt(|| required(library).map(|library| give(needs, library.needs_static_cxx_runtime())))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_lookup(
    library: Option<&Library>,
    name: Text<'_>,
    signature: Option<&Signature>,
    symbol: Out<'_, Box<Symbol>>,
) -> Outcome {
    give_handle(symbol, || {
        // SAFETY: the host asks to run its modules.
        let symbol = unsafe { required(library)?.lookup(name.bytes()?) }?;
        signature.map_or(Ok(()), |signature| symbol.check_signature(&signature.read()?))?;
        Ok(Symbol { symbol, signatures: Mutex::default() })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_symbol_address(symbol: &Symbol) -> *mut c_void {
    symbol.symbol.address()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_symbol_signature(symbol: Option<&Symbol>, signature: Out<'_, *const Signature>) -> Outcome {
    attempt(|| {
        let handle = required(symbol)?;
        let lent = handle.symbol.signature()?.map(|stated| handle.lend(OwnedSignature::new(&stated)));
        give(signature, lent.unwrap_or_default());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_symbol_pin_tier(symbol: Option<&Symbol>, tier: Tier) -> Outcome {
    attempt(|| required(symbol)?.symbol.pin_tier(decode(&TIERS, tier, "hotlink_tier")?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_symbol_free(symbol: Option<Box<Symbol>>) {
    free(symbol);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_call(
    symbol: Option<&Symbol>,
    signature: Option<&Signature>,
    arguments: *const Value,
    count: usize,
    result: *mut Value,
) -> Outcome {
    // SAFETY: the header's contract. The result may overwrite an argument, so it is written through a raw pointer.
    attempt(|| unsafe {
        let symbol = &required(symbol)?.symbol;
        let arguments = array(arguments, count)?.iter().map(Value::read).collect::<Result<Vec<_>>>()?;
        let value = match signature {
            Some(signature) => symbol.call_as(&signature.read()?, &arguments)?,
            None => symbol.call(&arguments)?,
        };
        give(result.cast::<std::mem::MaybeUninit<Value>>().as_mut(), value.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_checked(library: Option<&Library>, action: Option<Action>, context: Context) -> Outcome {
    attempt(|| {
        let action = required(action)?;
        // SAFETY: the header's contract. The closure owns nothing.
        unsafe { required(library)?.checked(|| action(context)) }
    })
}

/// # Safety
///
/// As for [`array`].
unsafe fn read_names<'a>(names: *const Text<'a>, count: usize) -> Result<Vec<&'a [u8]>> {
    // SAFETY: the caller's promise.
    unsafe { array(names, count) }?.iter().map(|name| name.bytes()).collect()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_prepare(library: Option<&Library>, names: *const Text<'_>, count: usize) -> Outcome {
    // SAFETY: the header's contract.
    attempt(|| required(library)?.prepare(unsafe { read_names(names, count) }?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_prepare_all(library: Option<&Library>) -> Outcome {
    attempt(|| required(library)?.prepare_all())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_prepare_in_background(
    library: Option<&Library>,
    names: *const Text<'_>,
    count: usize,
    preparation: Out<'_, Box<Preparation>>,
) -> Outcome {
    // SAFETY: the header's contract.
    give_handle(preparation, || required(library)?.prepare_in_background(unsafe { read_names(names, count) }?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_preparation_is_finished(preparation: &Preparation) -> bool {
    preparation.is_finished()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_preparation_wait(preparation: Option<Box<Preparation>>) -> Outcome {
    attempt(|| required(preparation)?.wait())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_preparation_free(preparation: Option<Box<Preparation>>) {
    free(preparation);
}
