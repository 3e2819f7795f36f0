//! Says where the headers would be that a compile did not find, so that `watch` sees them come.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const SEARCH_FLAGS: [&str; 4] = ["-I", "-iquote", "-isystem", "-idirafter"];

/// `listed` is what `-MM -MG` gives: the files that are there, and the others as they are written. All paths are relative
/// to `folder`.
pub(super) fn places(listed: Vec<PathBuf>, flags: &[OsString], folder: &Path) -> Vec<PathBuf> {
    let (found, missing): (Vec<_>, Vec<_>) = listed.into_iter().partition(|path| folder.join(path).is_file());
    let searched = flags.iter().enumerate().filter_map(|(position, flag)| {
        match SEARCH_FLAGS.iter().find_map(|start| flag.as_bytes().strip_prefix(start.as_bytes()))? {
            [] => flags.get(position + 1).map(Path::new),
            joined => Some(Path::new(OsStr::from_bytes(joined))),
        }
    });
    let folders: BTreeSet<_> = found.iter().filter_map(|file| file.parent()).chain(searched).collect();
    let mut places: Vec<_> = folders.iter().flat_map(|it| missing.iter().map(|header| it.join(header))).collect();
    places.extend(found);
    places
}
