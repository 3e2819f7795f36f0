//! `hotlink completions` and `hotlink manual`, which both come from the command line's own description.

use std::ffi::c_int;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use hotlink::Result;

use crate::arguments::CommandLine;
use crate::errors::io_error;
use crate::report;

pub(crate) fn completions(shell: Shell) -> Result<c_int> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "hotlink", &mut script);
    report::print(&script).map(|()| 0)
}

pub(crate) fn manual(folder: &Path) -> Result<c_int> {
    let written =
        std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(CommandLine::command(), folder));
    written.map(|()| 0).map_err(|error| io_error(error, folder))
}
