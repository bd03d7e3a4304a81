//! Where to look for a header that the compiler did not find.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The `include` folder that `header` was installed under.
pub(super) fn include_folder(header: &Path) -> Option<&Path> {
    header.ancestors().skip(1).find(|folder| folder.ends_with("include"))
}

/// The folder that holds `missing`: one above a named header, or else one that `mpicc` knows.
pub(super) fn folder_of(missing: &str, named: &[PathBuf]) -> Option<PathBuf> {
    let holds_it = |folder: &PathBuf| folder.join(missing).is_file();
    let above = named.iter().flat_map(|header| header.ancestors().skip(1)).map(Path::to_owned).find(holds_it);
    above.or_else(|| (missing == "mpi.h").then(mpi_folders)?.into_iter().find(holds_it))
}

/// Open MPI's and MPICH's compiler wrappers both print their command line for `-show`.
fn mpi_folders() -> Vec<PathBuf> {
    let Ok(output) = Command::new("mpicc").arg("-show").output() else { return Vec::new() };
    let command = String::from_utf8_lossy(&output.stdout);
    let folders = command.split_whitespace().filter_map(|flag| flag.strip_prefix("-I"));
    folders.map(|folder| folder.trim_matches('"').into()).collect()
}
