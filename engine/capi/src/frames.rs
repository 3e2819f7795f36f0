//! What the source has at an address in compiled code: its frames, and their variables.

use std::ffi::{c_char, c_void};

use api::debug::Found;

use crate::boundary::{Context, Outcome, attempt, c_string, required};
use crate::engine::Engine;
use crate::types::{DebugFlags, TypeRef};

type FrameVisitor = extern "C" fn(Context, &SourceFrame);
type LocalVisitor = extern "C" fn(Context, &Local);

#[repr(C)]
struct SourceFrame {
    function: *const c_char,
    linkage_name: *const c_char,
    directory: *const c_char,
    file: *const c_char,
    line: u32,
    column: u32,
}

#[repr(C)]
struct Local {
    name: *const c_char,
    r#type: TypeRef,
    frame: u32,
    line: u32,
    parameter: u32,
    flags: DebugFlags,
    offset_bits: u32,
    size_bits: u32,
    address: *const c_void,
    has_value: bool,
    value: u64,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_engine_source_frames(
    engine: Option<&Engine>,
    address: *const c_void,
    visitor: Option<FrameVisitor>,
    context: Context,
) -> Outcome {
    attempt(|| {
        let (engine, visitor) = (&required(engine)?.engine, required(visitor)?);
        // SAFETY: the header's contract.
        let Some(location) = (unsafe { engine.locate(address.addr()) }) else { return Ok(()) };
        for frame in engine.source_frames(&location) {
            let (directory, file) = frame.file.as_ref().map_or(("", ""), |file| (&file.directory, &file.name));
            let texts = [&*frame.function, &frame.linkage_name, directory, file].map(c_string);
            let [function, linkage_name, directory, file] = texts.each_ref().map(|text| text.as_ptr());
            let (line, column) = (frame.line, frame.column);
            visitor(context, &SourceFrame { function, linkage_name, directory, file, line, column });
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_engine_locals(
    engine: Option<&Engine>,
    address: *const c_void,
    frame_pointer: *const c_void,
    visitor: Option<LocalVisitor>,
    context: Context,
) -> Outcome {
    let load = |address: u64, bytes: u8| {
        let mut word = [0; 8];
        // SAFETY: by the header's contract the frame is live, and a description reads only what that holds or points to.
        unsafe {
            word.as_mut_ptr().copy_from(std::ptr::with_exposed_provenance(address as usize), bytes.min(8).into())
        };
        u64::from_le_bytes(word)
    };
    attempt(|| {
        let (engine, visitor) = (&required(engine)?.engine, required(visitor)?);
        let frame_pointer = required((!frame_pointer.is_null()).then(|| frame_pointer.expose_provenance() as u64))?;
        // SAFETY: the header's contract.
        let Some(location) = (unsafe { engine.locate(address.addr()) }) else { return Ok(()) };
        let Some(description) = location.description() else { return Ok(()) };
        for local in description.code.locals(&description.function, location.offset()) {
            let found = local.home.and_then(|home| home.place.find(frame_pointer, load));
            visitor(context, &convert(&local, c_string(&*local.variable.name).as_ptr(), found));
        }
        Ok(())
    })
}

fn convert(local: &api::debug::Local<'_>, name: *const c_char, found: Option<Found>) -> Local {
    let piece = local.home.and_then(|home| home.piece);
    let (address, value) = match found {
        Some(Found::At(address)) => (address, None),
        Some(Found::Value(bits)) => (0, u64::try_from(bits).ok()),
        None => (0, None),
    };
    Local {
        name,
        r#type: local.variable.ty.map_or(0, |ty| ty.to_bits()),
        frame: local.frame,
        line: local.variable.line,
        parameter: local.variable.parameter,
        flags: local.variable.flags.bits(),
        offset_bits: piece.map_or(0, |piece| piece.offset_bits),
        size_bits: piece.map_or(0, |piece| piece.size_bits),
        address: std::ptr::with_exposed_provenance(address as usize),
        has_value: value.is_some(),
        value: value.unwrap_or(0),
    }
}
