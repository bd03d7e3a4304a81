//! Moves the files that killed processes left on local storage into the run directory.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;
use waylay_analysis::{Process, State};
use waylay_format::directory::{self, PROCESS_EXTENSION, SPOOLED_EXTENSION};

/// What stays behind, because it is on another host or cannot be moved, the report tells of.
pub fn bring_home(run: &Path) {
    for stand_in in directory::files(run, SPOOLED_EXTENSION).unwrap_or_default() {
        let Some(process) = Process::spooled(&stand_in) else { continue };
        if process.state == State::Killed || process.state == State::Complete {
            let _ = move_home(&process.path, &stand_in, run);
        }
    }
}

/// Several ranks of a host may do this at once, and any of them may be killed meanwhile.
fn move_home(local: &Path, stand_in: &Path, run: &Path) -> io::Result<()> {
    let mut original = File::open(local)?;
    let mut copy = NamedTempFile::new_in(run)?;
    io::copy(&mut original, copy.as_file_mut())?;
    copy.as_file().set_permissions(original.metadata()?.permissions())?;
    copy.as_file().sync_all()?;
    copy.persist(stand_in.with_extension(PROCESS_EXTENSION))?;
    fs::remove_file(stand_in)?;
    fs::remove_file(local)
}
