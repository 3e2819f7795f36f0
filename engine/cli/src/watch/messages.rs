//! What the watcher and the program's process say to each other. Each request gets one reply.

use std::io::{ErrorKind, Read, Result, Write};
use std::os::unix::ffi::OsStrExt;

use crate::fields::{self, Fields};
use crate::inputs::{Contents, Module};

pub(super) enum Request {
    Reload(Edit),
    /// Makes the quit key send the signal for a restart to this process, or gives the key back.
    Offer(Option<libc::pid_t>),
    Restart,
}

#[derive(Default)]
pub(super) struct Edit {
    /// New modules, and new versions.
    pub(super) modules: Vec<Module>,
    pub(super) removed: Vec<String>,
}

pub(super) enum Reply {
    /// With what has changed.
    Done(String),
    /// The same, but some of the edit takes effect only in a new run.
    PartlyDone(String),
    /// The new code may be right, but cannot take the old code's place.
    Refused(String),
    Failed(String),
}

impl Request {
    pub(super) fn send(&self, output: &mut impl Write) -> Result<()> {
        match self {
            Self::Reload(edit) => fields::write(output, &edit.fields()),
            Self::Offer(Some(watcher)) => fields::write(output, &[&b"offer"[..], &(*watcher as u64).to_le_bytes()]),
            Self::Offer(None) => fields::write(output, &["offer"]),
            Self::Restart => fields::write(output, &["restart"]),
        }
    }

    pub(super) fn receive(input: &mut impl Read) -> Result<Self> {
        let mut fields = fields::read(input)?;
        match fields.text().as_deref() {
            Some("reload") => Edit::parse(fields).map(Self::Reload),
            Some("offer") => Some(Self::Offer(fields.number().map(|watcher| watcher as libc::pid_t))),
            Some("restart") => Some(Self::Restart),
            _ => None,
        }
        .ok_or(ErrorKind::InvalidData.into())
    }
}

impl Edit {
    fn fields(&self) -> Vec<&[u8]> {
        let mut fields = vec!["reload".as_bytes()];
        for Module { name, contents } in &self.modules {
            let (kind, payload) = match contents {
                Contents::Bytes(bytes) => ("bytes", &bytes[..]),
                Contents::File(path, _) => ("file", path.as_os_str().as_bytes()),
            };
            fields.extend([kind.as_bytes(), name.as_bytes(), payload]);
        }
        fields.extend(self.removed.iter().flat_map(|name| ["removed".as_bytes(), name.as_bytes()]));
        fields
    }

    fn parse(mut fields: Fields) -> Option<Self> {
        let mut edit = Self::default();
        while let (Some(kind), Some(name)) = (fields.text(), fields.text()) {
            match &kind[..] {
                "bytes" => edit.modules.push(Module::new(name, fields.bytes()?)),
                "file" => edit.modules.push(Module { name, contents: Contents::File(fields.path()?, 0) }),
                _ => edit.removed.push(name),
            }
        }
        Some(edit)
    }
}

impl Reply {
    pub(super) fn send(&self, output: &mut impl Write) -> Result<()> {
        match self {
            Self::Done(text) => fields::write(output, &["done", text]),
            Self::PartlyDone(text) => fields::write(output, &["partly", text]),
            Self::Refused(text) => fields::write(output, &["refused", text]),
            Self::Failed(text) => fields::write(output, &["failed", text]),
        }
    }

    pub(super) fn receive(input: &mut impl Read) -> Result<Self> {
        let mut fields = fields::read(input)?;
        match (fields.text().as_deref(), fields.text()) {
            (Some("done"), Some(text)) => Ok(Self::Done(text)),
            (Some("partly"), Some(text)) => Ok(Self::PartlyDone(text)),
            (Some("refused"), Some(text)) => Ok(Self::Refused(text)),
            (Some("failed"), Some(text)) => Ok(Self::Failed(text)),
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }
}
