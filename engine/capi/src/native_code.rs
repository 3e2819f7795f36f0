//! The hook that supplies native code.

use std::ffi::{c_char, c_void};

use crate::boundary::{Context, Outcome, Owned, Release, c_string, required};
use crate::cache::Buffer;
use crate::definitions::result_of;
use crate::options::{Options, set_valid};

type NativeHook = extern "C" fn(Context, &NativeRequest, &mut Buffer) -> Outcome;

#[repr(C)]
struct NativeRequest {
    module: *const c_char,
    ir: *const c_void,
    ir_size: usize,
    assembly: *const c_char,
    function: *const c_char,
    cause: *const c_char,
    target: *const c_char,
}

fn ask(hook: NativeHook, context: Context, request: &api::NativeRequest<'_>) -> api::Result<Buffer> {
    let [module, cause, target] = [request.module, request.cause, request.target].map(c_string);
    let (assembly, function, mut object) = (c_string(request.assembly), request.function.map(c_string), Buffer::new());
    let request = NativeRequest {
        module: module.as_ptr(),
        ir: request.ir.as_ptr().cast(),
        ir_size: request.ir.len(),
        assembly: assembly.as_ptr(),
        function: function.as_ref().map_or(std::ptr::null(), |name| name.as_ptr()),
        cause: cause.as_ptr(),
        target: target.as_ptr(),
    };
    result_of(hook(context, &request, &mut object)).map(|()| object)
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_native_code(
    options: Option<&mut Options>,
    hook: Option<NativeHook>,
    context: Context,
    release: Option<Release>,
) -> Outcome {
    let owned = Owned(context, release);
    let supply = required(hook).map(|hook| move |request: &api::NativeRequest<'_>| ask(hook, owned.context(), request));
    set_valid(options, supply, Options::native_code)
}
