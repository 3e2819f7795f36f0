//! Link-time optimisation to object files, and the folder that they are written to.

use std::ffi::{CString, c_char, c_void};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use api::ErrorKind;

use crate::boundary::{
    Context, Out, Outcome, Text, array, attempt, c_string, decode, free, give, give_handle, give_string, quietly,
    required,
};
use crate::files::{File, SymbolInfo, lend_symbol};
use crate::inspection::Statistics;
use crate::options::Options;

type Lto = api::lto::Lto;
type WorkFolder = api::lto::WorkFolder;
type Keep = u32;
type Resolver = extern "C" fn(Context, &SymbolInfo, &mut Resolution);
type PathVisitor = extern "C" fn(Context, *const c_char);

#[derive(Default)]
#[repr(C)]
struct Resolution {
    prevails: bool,
    visible: bool,
}

struct Objects {
    objects: api::lto::Objects,
    names: Vec<CString>,
    undefined: Vec<CString>,
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_new(options: Option<Box<Options>>) -> Option<Box<Lto>> {
    quietly(|| Some(Box::new(Lto::new(*options.unwrap_or_default()))))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_read_file(lto: Option<&Lto>, path: Text<'_>, file: Out<'_, Box<File>>) -> Outcome {
    give_handle(file, || required(lto)?.read_file(path.path()?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_lto_read_bytes(
    lto: Option<&Lto>,
    name: Text<'_>,
    bytes: *const c_void,
    size: usize,
    file: Out<'_, Box<File>>,
) -> Outcome {
    // SAFETY: the header's contract.
    give_handle(file, || required(lto)?.read_bytes(name.str()?, unsafe { array(bytes.cast::<u8>(), size) }?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_add(lto: Option<&mut Lto>, file: Option<Box<File>>) -> Outcome {
    attempt(|| required(lto)?.add(*required(file)?))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_add_resolved(
    lto: Option<&mut Lto>,
    file: Option<Box<File>>,
    resolver: Option<Resolver>,
    context: Context,
) -> Outcome {
    attempt(|| {
        let resolver = required(resolver)?;
        required(lto)?.add_resolved(*required(file)?, |symbol| {
            let mut answer = Resolution::default();
            lend_symbol(symbol, |symbol| resolver(context, symbol, &mut answer));
            api::lto::Resolution::new().prevails(answer.prevails).visible(answer.visible)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_wrap(lto: Option<&mut Lto>, name: Text<'_>) -> Outcome {
    attempt(|| name.bytes().and_then(|name| required(lto).map(|lto| lto.wrap(name))))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_keep(lto: Option<&mut Lto>, name: Text<'_>) -> Outcome {
    attempt(|| name.bytes().and_then(|name| required(lto).map(|lto| lto.keep(name))))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_require(lto: Option<&mut Lto>, name: Text<'_>, defined: Out<'_, bool>) -> Outcome {
    attempt(|| required(lto)?.require(name.bytes()?).map(|found| give(defined, found)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_keep_all(lto: Option<&mut Lto>, keep: Keep) -> Outcome {
    use api::lto::Keep::*;
    let class = decode(&[Named, Exported, All], keep, "hotlink_keep");
    attempt(|| class.and_then(|class| required(lto).map(|lto| lto.keep_all(class))))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_compile(
    lto: Option<Box<Lto>>,
    partitions: usize,
    stages: bool,
    objects: Out<'_, Box<Objects>>,
) -> Outcome {
    give_handle(objects, || {
        let none = || api::Error::new(ErrorKind::Invalid, "there must be at least one partition");
        let mut lto = required(lto)?;
        lto.set_partitions(NonZeroUsize::new(partitions).ok_or_else(none)?);
        lto.set_stages(stages);
        let objects = lto.compile()?;
        let names = objects.files.iter().map(|file| c_string(&file.name)).collect();
        Ok(Objects { names, undefined: objects.undefined.iter().map(c_string).collect(), objects })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_lto_free(lto: Option<Box<Lto>>) {
    free(lto);
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_objects_file(
    objects: &Objects,
    index: usize,
    bytes: Out<'_, *const c_void>,
    size: Out<'_, usize>,
) -> *const c_char {
    let Some((file, name)) = objects.objects.files.iter().zip(&objects.names).nth(index) else {
        return std::ptr::null();
    };
    give(bytes, file.bytes.as_ptr().cast());
    give(size, file.bytes.len());
    name.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_objects_undefined(objects: &Objects, index: usize) -> *const c_char {
    objects.undefined.get(index).map_or(std::ptr::null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_objects_statistics(objects: &Objects) -> Option<Box<Statistics>> {
    quietly(|| Some(Box::new(objects.objects.statistics.clone().into())))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_objects_free(objects: Option<Box<Objects>>) {
    free(objects);
}

fn lend_paths(paths: Vec<PathBuf>, visitor: Option<PathVisitor>, context: Context) {
    for (path, visitor) in paths.iter().zip(visitor.into_iter().cycle()) {
        visitor(context, c_string(path.as_os_str().as_encoded_bytes()).as_ptr());
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_work_folder_new(path: Text<'_>, folder: Out<'_, Box<WorkFolder>>) -> Outcome {
    give_handle(folder, || if path.is_null() { WorkFolder::temporary() } else { WorkFolder::at(path.path()?) })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_work_folder_path(folder: &WorkFolder) -> *mut c_char {
    give_string(folder.path().as_os_str().as_encoded_bytes())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_work_folder_write(
    folder: Option<&WorkFolder>,
    objects: Option<&Objects>,
    visitor: Option<PathVisitor>,
    context: Context,
) -> Outcome {
    attempt(|| {
        required(folder)?.write_objects(&required(objects)?.objects).map(|paths| lend_paths(paths, visitor, context))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_work_folder_files(
    folder: Option<&WorkFolder>,
    visitor: Option<PathVisitor>,
    context: Context,
) -> Outcome {
    attempt(|| required(folder).map(|folder| lend_paths(folder.files(), visitor, context)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_work_folder_release(
    folder: Option<&WorkFolder>,
    visitor: Option<PathVisitor>,
    context: Context,
) -> Outcome {
    attempt(|| required(folder).map(|folder| lend_paths(folder.release(), visitor, context)))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_work_folder_clean(folder: Option<&WorkFolder>) {
    quietly(|| folder.map(WorkFolder::clean));
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_work_folder_free(folder: Option<Box<WorkFolder>>) {
    free(folder);
}
