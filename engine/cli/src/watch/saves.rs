//! Tells when files have been saved, and when their editor has finished.
//!
//! It watches folders, because many editors save by putting another file in the old one's place. An event only wakes the
//! watcher: what has changed is then decided by the files' stamps.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RenameMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::inputs::Moment;

/// A burst of saves is over when nothing has happened for this long.
const QUIET: Duration = Duration::from_millis(12);
/// How long a file may be missing, or open and unfinished, before it is taken as it is.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// A build that has failed may have lacked a file like these, which is then not among those that it read.
const SOURCE_EXTENSIONS: [&str; 10] = ["h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "def", "rs", "toml"];

pub(super) enum Event {
    Files(notify::Result<notify::Event>),
    /// The user has asked for a restart.
    Restart,
}

pub(super) struct Saves {
    watcher: RecommendedWatcher,
    events: Receiver<Event>,
    /// The files, by their own names and by those of their links' targets.
    files: HashSet<PathBuf>,
    /// All folders above them.
    folders: HashSet<PathBuf>,
    unfinished: HashSet<PathBuf>,
    pub(super) has_failed: bool,
    pub(super) wants_restart: bool,
}

impl Saves {
    pub(super) fn new() -> notify::Result<(Self, Sender<Event>)> {
        let (sender, events) = channel();
        let forward = sender.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Each compile opens hundreds of headers.
            if !event.as_ref().is_ok_and(|event| event.kind.is_access() && !is_close_after_writing(event.kind)) {
                let _ = forward.send(Event::Files(event));
            }
        })?;
        let (files, folders, unfinished) = Default::default();
        Ok((Self { watcher, events, files, folders, unfinished, has_failed: false, wants_restart: false }, sender))
    }

    /// Watches these files from now on. A folder is watched anew each time, for it may have been removed and made again.
    pub(super) fn follow(&mut self, files: HashSet<&Path>) -> notify::Result<()> {
        let names = |file: &Path| [in_real_folder(file), file.canonicalize().ok()];
        self.files = files.into_iter().flat_map(names).flatten().collect();
        let parents: HashSet<_> = self.files.iter().filter_map(|file| file.parent()).collect();
        self.folders = parents.iter().flat_map(|parent| parent.ancestors()).map(Path::to_owned).collect();
        for folder in parents.into_iter().filter_map(|parent| parent.ancestors().find(|folder| folder.is_dir())) {
            match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
                Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => return Err(error),
                // It has just gone, or may not be read.
                _ => {}
            }
        }
        Ok(())
    }

    /// Waits for something that matters.
    pub(super) fn wait(&mut self) {
        while self.events.recv().is_ok_and(|event| !self.note(event)) {}
    }

    /// Waits until a burst seems to be over and no file is half written.
    pub(super) fn settle(&mut self) {
        while self.stirs_within(if self.unfinished.is_empty() { early_start() } else { PATIENCE }) {}
        self.unfinished.clear();
    }

    /// How long after `settled` another save would still belong to the burst.
    pub(super) fn rest_of_burst(settled: Instant) -> Duration {
        QUIET.saturating_sub(early_start() + settled.elapsed())
    }

    /// Waits at most this long for something that matters, and tells whether it came.
    pub(super) fn stirs_within(&mut self, pause: Duration) -> bool {
        let start = Instant::now();
        while let Some(Ok(event)) = pause.checked_sub(start.elapsed()).map(|left| self.events.recv_timeout(left)) {
            if self.note(event) {
                return true;
            }
        }
        false
    }

    /// Whether an editor has begun to write since the files settled.
    pub(super) fn is_writing(&mut self) -> bool {
        while let Ok(event) = self.events.try_recv() {
            self.note(event);
        }
        !self.unfinished.is_empty()
    }

    /// Tells whether it matters.
    fn note(&mut self, event: Event) -> bool {
        match event {
            Event::Files(Ok(event)) if !event.need_rescan() => {
                event.paths.iter().filter(|path| self.note_path(event.kind, path)).count() != 0
            }
            // Events were lost.
            Event::Files(_) => true,
            Event::Restart => {
                self.wants_restart = true;
                true
            }
        }
    }

    fn note_path(&mut self, kind: EventKind, path: &Path) -> bool {
        if !self.files.contains(path) {
            if self.has_failed && kind == EventKind::Create(CreateKind::Folder) {
                return self.watcher.watch(path, RecursiveMode::NonRecursive).is_ok();
            }
            let is_source = path.extension().and_then(OsStr::to_str).is_some_and(|it| SOURCE_EXTENSIONS.contains(&it));
            return self.folders.contains(path) || self.has_failed && is_source;
        }
        match kind {
            // A link is whole as soon as it is made.
            EventKind::Create(_) if path.is_symlink() => self.unfinished.remove(path),
            EventKind::Create(_)
            | EventKind::Remove(_)
            | EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Name(RenameMode::From)) => {
                self.unfinished.insert(path.to_owned())
            }
            EventKind::Access(_) | EventKind::Modify(ModifyKind::Name(RenameMode::To)) => self.unfinished.remove(path),
            _ => false,
        };
        true
    }
}

/// Most bursts are of one save, so a build starts after this long. It is a tick of the clock that stamps go by, or more.
fn early_start() -> Duration {
    (Moment::tick() + Duration::from_millis(1)).clamp(Duration::from_millis(3), QUIET)
}

fn is_close_after_writing(kind: EventKind) -> bool {
    kind == EventKind::Access(AccessKind::Close(AccessMode::Write))
}

/// The name that events have for `file`: links are resolved in as much of its folder's path as exists.
fn in_real_folder(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    file.ancestors().skip(1).find_map(|folder| Some(folder.canonicalize().ok()?.join(file.strip_prefix(folder).ok()?)))
}
