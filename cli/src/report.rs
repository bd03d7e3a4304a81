//! `waylay report`: the profile of a run.

use std::path::PathBuf;
use std::process::ExitCode;

use waylay_analysis::Run;

/// Prints the profile of a run
#[derive(clap::Args)]
pub struct Arguments {
    /// The run directory
    path: PathBuf,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let run = Run::open(&arguments.path)?;
    run.warnings.iter().for_each(crate::terminal::warn);
    println!("{}", crate::terminal::printable(&run.describe(&run.processes)));
    Ok(ExitCode::SUCCESS)
}
