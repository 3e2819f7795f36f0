//! Has clang compile what the engine cannot: a whole module at once, of which the engine takes what it needs.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use hotlink::{CacheFolder, CacheStore, Digest, Error, ErrorKind, NativeRequest, Result};

use crate::{toolchain, user_folders};

/// Each function and variable gets a section, and private ones keep their names, so that the engine can tell them apart.
const FLAGS: [&str; 9] =
    ["-c", "-w", "-fPIC", "-ffunction-sections", "-fdata-sections", "-Xclang", "-msave-temp-labels", "-x", "ir"];

/// LLVM's optimisations would take the module's local functions and variables for their own. The second way runs only
/// the passes that some code cannot be compiled without, such as inlining of what is `always_inline`.
const WAYS: [&[&str]; 2] = [&["-O2", "-Xclang", "-disable-llvm-passes"], &["-O0"]];

/// The engine's hook. Objects are kept in `cache`, or else in the user's cache folder.
pub(crate) fn hook(cache: Option<&Path>) -> impl Fn(&NativeRequest<'_>) -> Result<Vec<u8>> + use<> {
    let cache = match cache {
        Some(folder) => std::path::absolute(folder.join("native")).ok(),
        None => user_folders::cache().map(|folder| folder.join("native")),
    };
    move |request| object_for(request, cache.as_deref())
}

fn object_for(request: &NativeRequest<'_>, cache: Option<&Path>) -> Result<Vec<u8>> {
    let clang = toolchain::find_clang()?;
    // `.include` and `.incbin` read files, which may have changed.
    let cache = cache.filter(|_| !request.assembly.windows(4).any(|word| word == b".inc"));
    let cache = cache.map(|path| CacheFolder::new(path, CacheFolder::DEFAULT_LIMIT)).filter(|it| it.open().is_ok());
    let version = clang.metadata().ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
    let key = Digest::of(&(Digest::of_bytes(request.ir), request.target, &clang, version, FLAGS, WAYS));
    if let Some(stored) = cache.as_ref().and_then(|cache| cache.load(key).ok()?)
        && let Some((checksum, object)) = stored.split_first_chunk()
        && *checksum == Digest::of_bytes(object).0
    {
        return Ok(object.to_vec());
    }
    let object = compile(&clang, request)?;
    // A failure costs only another compile.
    cache.inspect(|cache| _ = cache.replace(key, &[&Digest::of_bytes(&object).0[..], &object].concat()));
    Ok(object)
}

fn compile(clang: &Path, request: &NativeRequest<'_>) -> Result<Vec<u8>> {
    let failure = |error| Error::new(ErrorKind::Io, format_args!("cannot run `{}`: {error}", clang.display()));
    let folder = tempfile::tempdir().map_err(failure)?;
    let (module, object) = (folder.path().join("module"), folder.path().join("module.o"));
    std::fs::write(&module, request.ir.strip_prefix("\u{feff}".as_bytes()).unwrap_or(request.ir)).map_err(failure)?;
    let mut complaint = None;
    for way in WAYS {
        let mut command = Command::new(clang);
        command.arg(format!("--target={}", request.target)).arg("-fno-crash-diagnostics").args(way).args(FLAGS);
        command.args(request.target.starts_with("aarch64").then_some("-mno-global-merge"));
        let messages = messages_of(command.arg(&module).arg("-o").arg(&object)).map_err(failure)?;
        if let Ok(bytes) = std::fs::read(&object) {
            return Ok(bytes);
        }
        let first_error = messages.lines().find_map(|line| Some(line.split_once("error: ")?.1.to_owned()));
        complaint = complaint.or(first_error);
    }
    let complaint = complaint.unwrap_or_else(|| "it gives no reason".into());
    Err(Error::callback(format_args!("`{}` cannot compile the module: {complaint}", clang.display())))
}

/// Runs clang to its end. Its status is ignored, because the program may have collected it.
fn messages_of(command: &mut Command) -> std::io::Result<String> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut messages = Vec::new();
    let read = child.stderr.take().map(|mut stream| stream.read_to_end(&mut messages));
    let _ = child.wait();
    read.transpose().map(|_| String::from_utf8_lossy(&messages).into_owned())
}
