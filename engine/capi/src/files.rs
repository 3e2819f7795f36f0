//! Files that have been read but not added.

use std::ffi::{c_char, c_void};

use api::SymbolKind::{Alias, Function, ThreadLocal, Variable};
use api::{ErrorKind, Result};

use crate::boundary::{
    Context, Out, Outcome, Text, array, attempt, c_string, decode, encode, free, give, give_handle, give_string,
    quietly, required,
};
use crate::engine::Library;

pub(crate) type File = api::ModuleFile;
type SymbolKind = u32;
type Form = u32;
type SymbolVisitor = extern "C" fn(Context, &SymbolInfo);

const FORMS: [api::Form<'_>; 4] = [api::Form::Read, api::Form::Simplified, api::Form::Clif, api::Form::Assembly];

#[repr(C)]
pub(crate) struct SymbolInfo {
    name: *const c_char,
    kind: SymbolKind,
    defined: bool,
    local: bool,
    weak: bool,
    hidden: bool,
}

pub(crate) fn lend_symbol(symbol: &api::SymbolInfo, borrower: impl FnOnce(&SymbolInfo)) {
    let &api::SymbolInfo { ref name, kind, defined, local, weak, hidden, .. } = symbol;
    let (name, kind) = (c_string(name), encode(&[Function, Variable, ThreadLocal, Alias], kind));
    borrower(&SymbolInfo { name: name.as_ptr(), kind, defined, local, weak, hidden });
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_read_file(library: Option<&Library>, path: Text<'_>, file: Out<'_, Box<File>>) -> Outcome {
    give_handle(file, || required(library)?.read_file(path.path()?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_read_bytes(
    library: Option<&Library>,
    name: Text<'_>,
    bytes: *const c_void,
    size: usize,
    file: Out<'_, Box<File>>,
) -> Outcome {
    // SAFETY: the header's contract.
    give_handle(file, || required(library)?.read_bytes(name.str()?, unsafe { array(bytes.cast::<u8>(), size) }?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_file_target(file: &File) -> *mut c_char {
    quietly(|| Some(give_string(file.target()?.to_string()))).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_file_symbols(file: Option<&File>, visitor: Option<SymbolVisitor>, context: Context) -> Outcome {
    attempt(|| {
        let visitor = required(visitor)?;
        required(file)?.symbols()?.iter().for_each(|symbol| lend_symbol(symbol, |symbol| visitor(context, symbol)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_file_check(file: Option<&File>) -> Outcome {
    attempt(|| required(file)?.check())
}

fn emit(file: &File, function: Text<'_>, form: api::Form<'_>, text: Out<'_, *mut c_char>) -> Result<()> {
    let printed = if function.is_null() {
        file.emit(form)?
    } else {
        let name = function.str()?;
        let missing = || api::Error::new(ErrorKind::Undefined, format_args!("the file defines no function `{name}`"));
        file.emit_function(name, form)?.ok_or_else(missing)?
    };
    if text.is_some() {
        give(text, give_string(printed));
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_file_emit(
    file: Option<&File>,
    function: Text<'_>,
    form: Form,
    text: Out<'_, *mut c_char>,
) -> Outcome {
    attempt(|| emit(required(file)?, function, decode(&FORMS, form, "hotlink_form")?, text))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_file_emit_after(
    file: Option<&File>,
    function: Text<'_>,
    passes: *const Text<'_>,
    count: usize,
    text: Out<'_, *mut c_char>,
) -> Outcome {
    attempt(|| {
        // SAFETY: the header's contract.
        let passes = unsafe { array(passes, count) }?.iter().map(|name| name.str()).collect::<Result<Vec<_>>>()?;
        emit(required(file)?, function, api::Form::AfterPasses(&passes), text)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_pass_name(index: usize) -> *mut c_char {
    api::Form::pass_names().nth(index).map(give_string).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_file_free(file: Option<Box<File>>) {
    free(file);
}
