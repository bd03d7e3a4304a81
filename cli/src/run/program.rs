//! Whether a program can be run, and observed.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, io};

use object::elf::PT_INTERP;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, ReadCache};

/// Why a command cannot be started.
#[derive(Debug)]
pub enum Unrunnable {
    Missing(OsString),
    NotExecutable(PathBuf),
    Refused(OsString, io::Error),
}

impl Unrunnable {
    /// The status that a shell would give.
    pub fn status(&self) -> u8 {
        match self {
            Self::Missing(_) => 127,
            Self::Refused(_, error) if error.kind() == io::ErrorKind::NotFound => 127,
            _ => 126,
        }
    }
}

impl fmt::Display for Unrunnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(name) => {
                let shown = name.display();
                write!(f, "cannot run `{shown}`: ")?;
                if name.as_encoded_bytes().contains(&b'/') {
                    write!(f, "there is no such file; check the path")
                } else if Path::new(name).is_file() {
                    write!(f, "it is not in PATH; write `./{shown}` for the one in this folder")
                } else {
                    write!(f, "it is not in PATH; check its spelling, load its module, or give its path")
                }
            }
            Self::NotExecutable(path) => {
                write!(f, "cannot run `{}`: it is not an executable file; try `chmod +x`", path.display())
            }
            Self::Refused(name, error) => write!(
                f,
                "cannot run `{}`: {error}; check that it is built for this machine, and a script's `#!` line",
                name.display()
            ),
        }
    }
}

impl std::error::Error for Unrunnable {}

/// The file that the system would run for this name.
pub fn find(name: &OsStr) -> Result<PathBuf, Unrunnable> {
    let candidates: Vec<PathBuf> = if name.as_encoded_bytes().contains(&b'/') {
        vec![name.into()]
    } else {
        let search = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
        env::split_paths(&search).map(|folder| folder.join(name)).collect()
    };
    let is_executable =
        |path: &&PathBuf| fs::metadata(path).is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
    match (candidates.iter().find(is_executable), candidates.iter().find(|path| path.exists())) {
        (Some(path), _) => Ok(path.clone()),
        (None, Some(path)) => Err(Unrunnable::NotExecutable(path.clone())),
        (None, None) => Err(Unrunnable::Missing(name.to_owned())),
    }
}

/// Why no library can be preloaded into a program. It still runs, as it may start others that take one.
pub fn obstacle(name: &OsStr) -> Option<String> {
    let file = File::open(find(name).ok()?).ok()?;
    let metadata = file.metadata().ok()?;
    let cache = ReadCache::new(file);
    let elf = ElfFile64::<Endianness, _>::parse(&cache).ok()?;
    let name = name.display();

    // SAFETY: neither call takes an argument or can fail.
    let (user, group) = unsafe { (libc::getuid(), libc::getgid()) };
    let changes_user = metadata.mode() & libc::S_ISUID != 0 && metadata.uid() != user;
    let changes_group = metadata.mode() & libc::S_ISGID != 0 && metadata.gid() != group;
    if !elf.elf_program_headers().iter().any(|header| header.p_type(elf.endian()) == PT_INTERP) {
        Some(format!(
            "`{name}` is statically linked, so its calls cannot be intercepted; \
             link it dynamically (without -static)"
        ))
    } else if changes_user || changes_group {
        Some(format!(
            "`{name}` is setuid or setgid, so the loader ignores LD_PRELOAD for it; run a copy of your own"
        ))
    } else {
        None
    }
}
