//! The command's own folders among the user's, by the XDG base directory specification.

use std::path::PathBuf;

pub(crate) fn cache() -> Option<PathBuf> {
    within("XDG_CACHE_HOME", ".cache")
}

pub(crate) fn state() -> Option<PathBuf> {
    within("XDG_STATE_HOME", ".local/state")
}

fn within(variable: &str, under_home: &str) -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(folder(variable).or_else(|| Some(folder("HOME")?.join(under_home)))?.join("hotlink"))
}
