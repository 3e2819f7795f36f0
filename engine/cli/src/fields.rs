//! Lists of byte strings, as the command's own processes pass them to each other and keep them in files.

use std::ffi::OsString;
use std::io::{Error, ErrorKind, Read, Result, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// It tells a list from a foreign file, and from one of another version.
const MARK: &[u8] = concat!("hotlink ", env!("CARGO_PKG_VERSION")).as_bytes();

pub(crate) fn write(output: &mut impl Write, fields: &[impl AsRef<[u8]>]) -> Result<()> {
    output.write_all(MARK)?;
    output.write_all(&(fields.len() as u64).to_le_bytes())?;
    for field in fields {
        output.write_all(&(field.as_ref().len() as u64).to_le_bytes())?;
        output.write_all(field.as_ref())?;
    }
    output.flush()
}

pub(crate) fn read(input: &mut impl Read) -> Result<Fields> {
    if read_bytes(input, MARK.len() as u64)? != MARK {
        return Err(Error::new(ErrorKind::InvalidData, "this version of Hotlink did not write it"));
    }
    let count = read_number(input)?;
    let fields = (0..count).map(|_| read_number(input).and_then(|length| read_bytes(input, length)));
    Ok(Fields(fields.collect::<Result<Vec<_>>>()?.into_iter()))
}

fn read_number(input: &mut impl Read) -> Result<u64> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

fn read_bytes(input: &mut impl Read, length: u64) -> Result<Vec<u8>> {
    // A damaged length must not decide how much is allocated.
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    input.take(length).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == length { Ok(bytes) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

/// A list that has been read. Each method takes its next field.
pub(crate) struct Fields(std::vec::IntoIter<Vec<u8>>);

impl Fields {
    pub(crate) fn bytes(&mut self) -> Option<Vec<u8>> {
        self.0.next()
    }

    pub(crate) fn text(&mut self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(crate) fn path(&mut self) -> Option<PathBuf> {
        self.bytes().map(|bytes| OsString::from_vec(bytes).into())
    }

    pub(crate) fn number(&mut self) -> Option<u64> {
        self.bytes()?.try_into().ok().map(u64::from_le_bytes)
    }
}
