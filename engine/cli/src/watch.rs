//! `hotlink watch`: runs a program, and reloads it whenever one of its files is saved.
//!
//! The program owns this process, as under `run`. All watching, compiling and printing happens in another, the
//! [watcher], which is not its child and is not in its session. So it gets no `SIGCHLD`, its `wait` finds only its own
//! children, and what it does to its folder, environment and files cannot reach a build. Here are only the two threads
//! of the [agent].

mod agent;
mod detach;
mod messages;
mod origin;
mod quit_key;
mod reloading;
mod saves;
mod watcher;

use std::ffi::{OsString, c_int};

use hotlink::{Error, ErrorKind, Options, Result, Triple};

use self::agent::{Agent, Presence};
use self::origin::Origin;
use self::reloading::Loaded;
use crate::arguments::Watch;
use crate::inputs::Project;
use crate::run;

/// Returns the program's exit status.
pub(crate) fn watch(Watch { run: arguments, restart }: Watch, words: Vec<OsString>) -> Result<c_int> {
    let origin = Origin::capture(words).map_err(cannot_watch)?;
    let mut project = Project::new(&arguments.files, &arguments.building, &Triple::host())?.followed();
    let built = project.build_aloud()?;
    let agent = Agent::start(watcher::start(project, &built, restart).map_err(cannot_watch)?, origin)?;
    let engine = run::engine(&arguments, Options::new().reloadable(true));
    let loaded = Loaded::new(engine, built)?;
    let mut presence = None;
    let status = run::enter(engine, arguments, || agent.serve(loaded).map(|serving| presence = Some(serving)));
    presence.into_iter().for_each(Presence::end);
    status
}

fn cannot_watch(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::System, format_args!("cannot watch files: {error}"))
}
