//! Why a process file could not be read.

use std::{fmt, io};

/// Why a process file could not be read.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The file system refused.
    Io(io::Error),
    /// The file does not start with waylay's magic bytes.
    NotAProcessFile,
    /// The process ended, or still is, between creating the file and writing its header.
    Unstarted,
    /// A later release wrote the file, in this version of the format.
    TooNew(u32),
    /// The bytes break the format, in the way described.
    Damaged(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotAProcessFile => f.write_str("not a waylay process file"),
            Self::Unstarted => f.write_str("the process had not written anything yet"),
            Self::TooNew(version) => write!(
                f,
                "written in format {version}, and this waylay reads up to format {}; upgrade waylay",
                crate::VERSION
            ),
            Self::Damaged(what) => write!(f, "damaged: {what}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
