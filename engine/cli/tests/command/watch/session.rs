//! Talks to a command while it runs, through pipes or through a terminal.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::ptr::{null, null_mut};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn forward<T: Send + 'static>(items: impl Iterator<Item = std::io::Result<T>> + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || items.map_while(Result::ok).try_for_each(|item| sender.send(item)));
    receiver
}

pub(crate) struct Session {
    process: Running,
    output: Receiver<String>,
    notices: Receiver<String>,
}

impl Session {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output = forward(BufReader::new(child.stdout.take().unwrap()).lines());
        let notices = forward(BufReader::new(child.stderr.take().unwrap()).lines());
        Self { process: Running(child), output, notices }
    }

    pub(crate) fn id(&self) -> u32 {
        self.process.0.id()
    }

    #[track_caller]
    pub(crate) fn line(&mut self) -> String {
        let line = self.output.recv_timeout(PATIENCE);
        line.unwrap_or_else(|error| panic!("stdout: {error}; stderr: {:#?}", Vec::from_iter(self.notices.try_iter())))
    }

    /// The line that the program prints for an empty one.
    #[track_caller]
    pub(crate) fn ask(&mut self) -> String {
        let _ = self.process.0.stdin.as_mut().unwrap().write_all(b"\n");
        self.line()
    }

    /// The next line of stderr must have all of `parts`.
    #[track_caller]
    pub(crate) fn expect(&mut self, parts: &[&str]) -> String {
        let line = self.notices.recv_timeout(PATIENCE).unwrap();
        assert!(parts.iter().all(|part| line.contains(part)), "expected {parts:?}, got: {line}");
        line
    }

    /// Some line of stderr must.
    #[track_caller]
    pub(crate) fn expect_later(&mut self, parts: &[&str]) -> String {
        let mut passed = Vec::new();
        loop {
            match self.notices.recv_timeout(PATIENCE) {
                Ok(line) if parts.iter().all(|part| line.contains(part)) => return line,
                Ok(line) => passed.push(line),
                Err(error) => panic!("expected {parts:?}, got {passed:#?} and then: {error}"),
            }
        }
    }

    /// Closes stdin. Every process that has stderr must then end, and say no more.
    #[track_caller]
    pub(crate) fn finish(mut self) -> ExitStatus {
        drop(self.process.0.stdin.take());
        assert_eq!(self.notices.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
        self.process.0.wait().unwrap()
    }
}

/// A command in the foreground of a terminal of its own.
pub(crate) struct Terminal {
    process: Running,
    keyboard: File,
    screen: Receiver<u8>,
}

impl Terminal {
    pub(crate) fn start(command: &mut Command) -> Self {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: `openpty` gives two new descriptors, and the child makes only system calls.
        let (keyboard, device) = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), null()), 0);
            for descriptor in [ours, theirs] {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY, 0);
                libc::signal(libc::SIGQUIT, libc::SIG_DFL);
                Ok(())
            });
            (File::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
        };
        let stream = || device.try_clone().unwrap();
        let process = Running(command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap());
        Self { process, screen: forward(BufReader::new(keyboard.try_clone().unwrap()).bytes()), keyboard }
    }

    pub(crate) fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Gives what is shown before `text`.
    #[track_caller]
    pub(crate) fn expect(&mut self, text: &str) -> String {
        let (mut shown, start) = (Vec::new(), std::time::Instant::now());
        while !shown.ends_with(text.as_bytes()) {
            let byte = PATIENCE.checked_sub(start.elapsed()).and_then(|left| self.screen.recv_timeout(left).ok());
            let Some(byte) = byte else { panic!("expected {text:?}, got {:?}", crate::tools::text(&shown)) };
            shown.push(byte);
        }
        crate::tools::text(&shown[..shown.len() - text.len()])
    }

    pub(crate) fn finish(mut self) -> ExitStatus {
        self.process.0.wait().unwrap()
    }
}
