//! The run directory that a reading subcommand is given.

use std::path::{Path, PathBuf};

use anyhow::Context;
use waylay_analysis::Run;

/// Opens the run at `path`, or else the newest in the current folder.
pub fn open(path: Option<PathBuf>) -> anyhow::Result<Run> {
    let here = Path::new(".");
    let path = path.or_else(|| Run::newest_in(here)).context(
        "there is no run directory in the current folder; name one, or make one with `waylay run -- COMMAND`",
    )?;
    Ok(Run::open(&path)?)
}
