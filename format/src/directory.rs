//! A run directory: a marker that says which run owns it, and a file for each process image.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The name of the marker. Its two lines are `format VERSION` and `run ID`.
pub const MARKER: &str = "waylay-run";

/// The extension of a process file, whose name is `HOST.PID.SEQUENCE.waylay`.
pub const PROCESS_EXTENSION: &str = "waylay";

/// The extension of a file that stands in for a process file kept on local storage, and holds its
/// path. The process replaces it with the real file when it exits.
pub const SPOOLED_EXTENSION: &str = "spooled";

/// The extension of a file that stands in for a process that could record nothing, and says why.
pub const LOST_EXTENSION: &str = "lost";

/// Run ids are cut to this many bytes.
const MAX_RUN_ID: usize = 200;

/// Who a directory belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// The caller's run, from now on.
    Made,
    /// The caller's run, through another of its processes.
    Joined,
    /// Another run.
    Taken,
}

/// Makes the directory that holds `marker`, a path that ends in [`MARKER`], and claims it for the
/// run `id`. Any number of processes on any number of hosts may do so at once.
///
/// With a path of usual length this allocates nothing, so a wrapped call may use it.
pub fn claim(marker: &Path, id: &str) -> io::Result<Claim> {
    if let Some(directory) = marker.parent() {
        fs::create_dir_all(directory)?;
    }
    let id = &id.as_bytes()[..id.len().min(MAX_RUN_ID)];
    let mut ours = io::Cursor::new([0; MAX_RUN_ID + 32]);
    write!(ours, "format {}\nrun ", crate::VERSION)?;
    ours.write_all(id)?;
    ours.write_all(b"\n")?;
    let ours = &ours.get_ref()[..ours.position() as usize];

    match File::create_new(marker) {
        Ok(mut file) => {
            // An empty marker would make every other process of the run wait for its text.
            file.write_all(ours).inspect_err(|_| drop(fs::remove_file(marker)))?;
            return Ok(Claim::Made);
        }
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        Err(error) => return Err(error),
    }
    // The maker writes the text just after making the file.
    for _ in 0..200 {
        let mut theirs = [0; MAX_RUN_ID + 32];
        match File::open(marker)?.read(&mut theirs)? {
            0 => std::thread::sleep(Duration::from_millis(10)),
            length if &theirs[..length] == ours => return Ok(Claim::Joined),
            _ => break,
        }
    }
    Ok(Claim::Taken)
}

/// The files of a run directory that have an extension, sorted by name.
pub fn files(directory: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.extension().is_some_and(|found| found == extension) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}
