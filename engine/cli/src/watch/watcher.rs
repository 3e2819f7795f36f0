//! The process that waits for saves, builds, hands the result to the program and says what came of it.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufWriter, Error, Result};
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::messages::{Edit, Reply, Request};
use super::origin::terminal_settings;
use super::saves::{Event, PATIENCE, Saves};
use super::{cannot_watch, detach};
use crate::inputs::{Built, Contents, Module, Project};
use crate::report;

/// A build is thrown away if its files changed meanwhile, but not for ever: they may be its own work.
const MOST_BUILDS: usize = 4;
const LONGEST_BURST: Duration = Duration::from_secs(10);

static IS_RESTARTING: AtomicBool = AtomicBool::new(false);

/// Starts it for a program that runs `built`, and gives a socket to it once it watches. The program must not have begun.
pub(super) fn start(project: Project, built: &Built, restarts_unasked: bool) -> Result<UnixStream> {
    let mut socket = detach::spawn(|mut socket| match Watcher::new(project, built, &socket, restarts_unasked) {
        Ok(mut watcher) => {
            if let Err(error) = Reply::Done(String::new()).send(&mut socket).and_then(|()| watcher.run())
                && error.kind() != std::io::ErrorKind::BrokenPipe
            {
                say(&format!("{}; the program goes on without reloads", cannot_watch(error)));
            }
        }
        Err(error) => drop(Reply::Failed(error.to_string()).send(&mut socket)),
    })?;
    match Reply::receive(&mut socket)? {
        Reply::Done(_) | Reply::PartlyDone(_) => Ok(socket),
        Reply::Refused(cause) | Reply::Failed(cause) => Err(Error::other(cause)),
    }
}

struct Watcher {
    project: Project,
    saves: Saves,
    requests: BufWriter<UnixStream>,
    replies: Receiver<Reply>,
    /// What the program has.
    live: HashMap<String, Contents>,
    libraries: Vec<std::ffi::OsString>,
    restarts_unasked: bool,
    /// What was printed last, if the program is behind its files.
    complaint: Option<String>,
    is_offering: bool,
}

/// A build, with what led to it.
struct Attempt {
    saved: BTreeSet<String>,
    started: Instant,
    messages: String,
    built: hotlink::Result<Built>,
}

impl Watcher {
    fn new(project: Project, built: &Built, socket: &UnixStream, restarts_unasked: bool) -> Result<Self> {
        let (mut saves, events) = Saves::new().map_err(from_notify)?;
        saves.follow(project.files()).map_err(from_notify)?;
        detach::on_restart_signal(move || drop(events.send(Event::Restart)))?;
        let (requests, replies) = (BufWriter::new(socket.try_clone()?), detach::replies(socket, confirm_restart)?);
        let (live, libraries) = (by_name(built), built.libraries.names.clone());
        Ok(Self {
            project,
            saves,
            requests,
            replies,
            live,
            libraries,
            restarts_unasked,
            complaint: None,
            is_offering: false,
        })
    }

    fn run(&mut self) -> Result<()> {
        loop {
            if self.project.changed_files().is_empty() && !self.saves.wants_restart {
                self.saves.wait();
            }
            if let Some(attempt) = self.build() {
                self.deliver(attempt)?;
            }
            self.saves.follow(self.project.files()).map_err(from_notify)?;
        }
    }

    /// Builds the files as they are once their editor has finished, if there is a reason to.
    fn build(&mut self) -> Option<Attempt> {
        self.saves.settle();
        let changed = self.project.changed_files();
        if changed.is_empty() && !self.saves.has_failed && !self.saves.wants_restart {
            return None;
        }
        let mut saved: BTreeSet<_> =
            changed.into_iter().filter(|(_, is_sure)| *is_sure).map(|(name, _)| name).collect();
        let first = Instant::now();
        for builds in 1.. {
            let (started, mut messages) = (Instant::now(), String::new());
            let built = self.project.build(&mut messages);
            let pause = doubt(&saved, built.is_err()).max(Saves::rest_of_burst(started));
            let is_writing = self.saves.stirs_within(pause) || self.saves.is_writing();
            let changed = self.project.changed_files();
            if changed.is_empty() && !is_writing || builds >= MOST_BUILDS && first.elapsed() > LONGEST_BURST {
                self.saves.has_failed = built.is_err();
                return Some(Attempt { saved, started, messages, built });
            }
            saved.extend(changed.into_keys());
            self.saves.settle();
        }
        None
    }

    fn deliver(&mut self, attempt: Attempt) -> Result<()> {
        let (wants_restart, building) = (std::mem::take(&mut self.saves.wants_restart), attempt.started.elapsed());
        let built = match attempt.built {
            Ok(_) if wants_restart => return self.restart(),
            Ok(built) => built,
            Err(error) => return self.complain(&attempt.messages, &error, wants_restart || !attempt.saved.is_empty()),
        };
        let reply = match self.edit(&built) {
            Ok(edit) if edit.modules.is_empty() && edit.removed.is_empty() => {
                return self.complaint.take().map_or(Ok(()), |_| self.catch_up("the program is up to date again"));
            }
            Ok(edit) => self.ask(&Request::Reload(edit))?,
            Err(cause) => Reply::Refused(cause),
        };
        let is_partial = matches!(reply, Reply::PartlyDone(_));
        match reply {
            Reply::Done(changes) | Reply::PartlyDone(changes) => {
                self.live = by_name(&built);
                let files = report::some_of(attempt.saved.into_iter().collect());
                let times = format!("in {} (building {})", shown(attempt.started.elapsed()), shown(building));
                self.catch_up(&format!("{} {times}: {changes}", format!("reloaded {files}").trim_end()))?;
                if is_partial { self.offer_restart("to restart with all of the edit") } else { Ok(()) }
            }
            // A crate that was not rebuilt may share an instance of a generic function that the edit has taken away.
            _ if self.project.distrust_shortcuts() => {
                let mut messages = String::new();
                let built = self.project.build(&mut messages);
                self.saves.has_failed = built.is_err();
                self.deliver(Attempt { built, messages, ..attempt })
            }
            Reply::Refused(cause) => self.refuse(cause),
            Reply::Failed(cause) => self.complain("", &cause, true),
        }
    }

    /// What turns the program into `built`, or why nothing can.
    fn edit(&self, built: &Built) -> std::result::Result<Edit, String> {
        if let Some(name) = built.libraries.names.iter().find(|name| !self.libraries.contains(name)) {
            return Err(format!("the program now needs the library `{}`", name.display()));
        }
        let new = by_name(built);
        let outdated = self.live.iter().filter(|(name, contents)| new.get(*name) != Some(contents));
        if let Some((name, _)) = outdated.clone().find(|(_, contents)| matches!(contents, Contents::File(..))) {
            return Err(format!("{name}: an archive cannot be replaced while the program runs"));
        }
        let is_new = |module: &&Module| self.live.get(&module.name) != Some(&module.contents);
        let removed = outdated.map(|(name, _)| name.clone()).filter(|name| !new.contains_key(name)).collect();
        Ok(Edit { modules: built.modules.iter().filter(is_new).cloned().collect(), removed })
    }

    fn ask(&mut self, request: &Request) -> Result<Reply> {
        request.send(&mut self.requests)?;
        self.replies.recv().map_err(|_| std::io::ErrorKind::BrokenPipe.into())
    }

    /// The program is what its files say.
    fn catch_up(&mut self, line: &str) -> Result<()> {
        self.complaint = None;
        if std::mem::take(&mut self.is_offering) {
            self.ask(&Request::Offer(None))?;
        }
        say(line);
        Ok(())
    }

    /// A build that was only tried again, in case a new file helps, does not repeat its errors.
    fn complain(&mut self, messages: &str, cause: &dyn std::fmt::Display, is_news: bool) -> Result<()> {
        let text = format!("{messages}hotlink: {cause}\nhotlink: not reloaded; the old code keeps running\n");
        if is_news || self.complaint.as_ref() != Some(&text) {
            print(&text);
        }
        self.complaint = Some(text);
        Ok(())
    }

    fn refuse(&mut self, cause: String) -> Result<()> {
        say(&format!("reload refused: {cause}"));
        self.complaint = Some(cause);
        if self.restarts_unasked {
            return self.restart();
        }
        self.offer_restart("the old code keeps running; to restart with the new")
    }

    fn offer_restart(&mut self, purpose: &str) -> Result<()> {
        self.is_offering = true;
        let process = std::process::id();
        let has_key = matches!(self.ask(&Request::Offer(Some(process as libc::pid_t)))?, Reply::Done(_));
        let key = if has_key { r"press Ctrl-\ or " } else { "" };
        say(&format!("{purpose}, {key}run `kill -USR1 {process}`"));
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        IS_RESTARTING.store(true, SeqCst);
        if let Reply::Failed(cause) = self.ask(&Request::Restart)? {
            IS_RESTARTING.store(false, SeqCst);
            say(&cause);
        }
        Ok(())
    }
}

/// The event for a write comes after the write, and much later for one that empties a file. So a result that looks like
/// half a save is held back for this long.
fn doubt(saved: &BTreeSet<String>, has_failed: bool) -> Duration {
    match saved.iter().any(|name| std::fs::metadata(name).is_ok_and(|file| file.len() == 0)) {
        true => PATIENCE,
        false if has_failed => Duration::from_millis(50),
        false => Duration::ZERO,
    }
}

/// The new program has a watcher of its own, so this is the old one's last act.
fn confirm_restart() {
    if IS_RESTARTING.load(SeqCst) {
        say("restarted");
    }
}

fn by_name(built: &Built) -> HashMap<String, Contents> {
    built.modules.iter().map(|module| (module.name.clone(), module.contents.clone())).collect()
}

fn from_notify(error: notify::Error) -> Error {
    Error::other(format!("{error}; the limits are in /proc/sys/fs/inotify"))
}

fn shown(time: Duration) -> String {
    let milliseconds = time.as_secs_f64() * 1e3;
    format!("{milliseconds:.*} ms", usize::from(milliseconds < 10.0))
}

fn say(line: &str) {
    print(&format!("hotlink: {line}\n"));
}

/// The program may have put the terminal in raw mode, where a line feed does not return to the margin.
fn print(text: &str) {
    let translates = libc::OPOST | libc::ONLCR;
    let is_raw = terminal_settings(libc::STDERR_FILENO).is_some_and(|it| it.c_oflag & translates != translates);
    report::write(&text.replace('\n', if is_raw { "\r\n" } else { "\n" }));
}
