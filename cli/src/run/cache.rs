//! The folder that the built-in libraries are unpacked into.
//!
//! Its subfolders are named after their contents and files appear in them whole, so any number of
//! ranks and releases can use it at once.

use std::ffi::CString;
use std::fs::{self, DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::{env, mem};

use anyhow::bail;
use tempfile::NamedTempFile;

use super::preload::{Library, is_nameable};
use super::settings::variable;
use crate::terminal;

const VARIABLE: &str = "WAYLAY_CACHE";

pub struct Cache(PathBuf);

/// Tries the user's cache, then the run directory, both of which a cluster's hosts usually share, and
/// last a folder of this host.
pub fn in_first_usable<T>(
    run: &Path,
    speaks: bool,
    fill: impl Fn(&Cache) -> io::Result<T>,
) -> anyhow::Result<T> {
    let users =
        variable(VARIABLE).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache/waylay")));
    let mut problems = Vec::new();
    for folder in users.into_iter().chain([run.join("libraries")]) {
        match path::absolute(&folder).and_then(|folder| fill(&Cache(folder))) {
            Ok(filled) => return Ok(filled),
            Err(error) => problems.push(format!("{}: {error}", folder.display())),
        }
    }
    let problems = problems.join("; ");
    let remedy = format!("set {VARIABLE} to a writable folder that all hosts share");
    let Ok(filled) = private_folder().and_then(|folder| fill(&Cache(folder))) else {
        bail!("there is no place for the libraries to preload ({problems}); {remedy}");
    };
    if speaks {
        terminal::warn(format_args!(
            "the libraries to preload are in this host's temporary folder, which other hosts cannot see \
             ({problems}); {remedy}"
        ));
    }
    Ok(filled)
}

/// Anyone can make a folder of this name, and must not get to choose the code that we preload.
fn private_folder() -> io::Result<PathBuf> {
    // SAFETY: it takes no argument and cannot fail.
    let user = unsafe { libc::geteuid() };
    let folder = path::absolute(env::temp_dir())?.join(format!("waylay-libraries-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let metadata = fs::symlink_metadata(&folder)?;
    let is_private = metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o022 == 0;
    if is_private { Ok(folder) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

impl Cache {
    pub fn unpack(&self, library: &Library) -> io::Result<PathBuf> {
        let folder = self.folder(env!("EMBEDDED_DIGEST"))?;
        if forbids_execution(&folder)? {
            return Err(io::Error::other("its file system is mounted noexec"));
        }
        let path = folder.join(library.file);
        let found = fs::metadata(&path).ok().map(|metadata| metadata.len());
        if found == Some(library.bytes.len() as u64) {
            return Ok(path);
        }
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(library.bytes)?;
        file.as_file().set_permissions(Permissions::from_mode(0o755))?;
        file.as_file().sync_all()?;
        // Over NFS, replacing a good file would pull it from under the other hosts that have it mapped.
        let placed = if found.is_some() { file.persist(&path) } else { file.persist_noclobber(&path) };
        allow_existing(placed.map(drop).map_err(|failure| failure.error))?;
        Ok(path)
    }

    /// Gives a library a second name that `LD_PRELOAD` can hold.
    pub fn link(&self, library: &Path) -> io::Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        library.hash(&mut hasher);
        let name = library.file_name().unwrap_or_default().to_string_lossy().replace([' ', ':', '$'], "_");
        let path = self.folder(&format!("link-{:016x}", hasher.finish()))?.join(name);
        allow_existing(symlink(library, &path))?;
        Ok(path)
    }

    fn folder(&self, name: &str) -> io::Result<PathBuf> {
        if !is_nameable(&self.0) {
            return Err(io::Error::other("LD_PRELOAD cannot hold a path with a space, a colon or a `$`"));
        }
        let folder = self.0.join(name);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}

/// Another rank was quicker.
fn allow_existing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

fn forbids_execution(folder: &Path) -> io::Result<bool> {
    let folder = CString::new(folder.as_os_str().as_bytes())?;
    // SAFETY: the structure is plain numbers, and both pointers are valid during the call.
    unsafe {
        let mut status: libc::statvfs = mem::zeroed();
        Ok(libc::statvfs(folder.as_ptr(), &mut status) == 0 && status.f_flag & libc::ST_NOEXEC != 0)
    }
}
