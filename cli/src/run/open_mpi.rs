//! Makes Open MPI pass our variables to ranks on other hosts.
//!
//! Other launchers pass the whole environment. Open MPI passes what `-x` or the parameter
//! `mca_base_env_list` names, and refuses to start if it is given both.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use waylay_format::settings::TOOLS;

use super::command_line::CommandLine;
use super::settings::{Variables, variable};

const LIST: &str = "mca_base_env_list";
const LIST_VARIABLE: &str = "OMPI_MCA_mca_base_env_list";
const DELIMITER: &str = "mca_base_env_list_delimiter";
/// Globs of what Open MPI 5 passes on by itself, which also reaches an `mpirun` inside a script.
const HARVEST: &str = "PMIX_MCA_pmdl_ompi_include_envars";

pub fn forward(line: &mut CommandLine, variables: &mut Variables) {
    let inherited = env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"WAYLAY_"));
    let ours: Variables = inherited.chain(variables.clone()).collect();
    let value_of =
        |parameter: &str| line.words.windows(2).position(|pair| pair[0] == parameter).map(|at| at + 1);
    let delimiter = value_of(DELIMITER).map(|index| line.words[index].clone());
    let delimiter = delimiter.or_else(|| variable(&format!("OMPI_MCA_{DELIMITER}"))).unwrap_or(";".into());
    let extended =
        |list: &OsString| Vec::from_iter(ours.iter().map(list_item).chain([list.clone()])).join(&delimiter);

    let mut harvest = variable(HARVEST).unwrap_or("OMPI_*,OPAL_*".into());
    harvest.push(",WAYLAY_*,LD_PRELOAD");
    variables.insert(HARVEST.into(), harvest);

    if let Some(index) = value_of(LIST) {
        line.words[index] = extended(&line.words[index]);
    } else if let Some(list) = variable(LIST_VARIABLE) {
        variables.insert(LIST_VARIABLE.into(), extended(&list));
    } else if let Some(launcher) = line.launcher().filter(|&index| is_open_mpi(&line.words[index])) {
        // Each of several programs, which `:` separates, has options of its own.
        let starts =
            (launcher..line.words.len()).filter(|&index| index == launcher || line.words[index] == ":");
        for start in starts.rev().collect::<Vec<_>>() {
            let options = ours.keys().flat_map(|name| ["-x".into(), name.clone()]);
            line.words.splice(start + 1..start + 1, options);
        }
    }
}

/// Given just its name, Open MPI 4 drops a variable whose value holds `=`.
fn list_item((name, value): (&OsString, &OsString)) -> OsString {
    match value.to_str() {
        Some(tools) if name == TOOLS => format!("{TOOLS}={}", tools.replace(';', "\n")).into(),
        _ if value.as_bytes().contains(&b'=') => [name.as_os_str(), value].join(OsStr::new("=")),
        _ => name.clone(),
    }
}

/// Every MPI calls its launcher `mpirun` or `mpiexec`, so only asking tells whose it is.
fn is_open_mpi(launcher: &OsStr) -> bool {
    let name = Path::new(launcher).file_prefix().unwrap_or_default();
    if !["mpirun", "mpiexec", "orterun", "prterun", "oshrun", "shmemrun"].iter().any(|known| name == *known) {
        return false;
    }
    let Ok(answer) = Command::new(launcher).arg("--version").stdin(Stdio::null()).output() else {
        return false;
    };
    let answer = String::from_utf8_lossy(&[answer.stdout, answer.stderr].concat()).into_owned();
    ["Open MPI", "OpenRTE", "PRRTE", "Spectrum MPI"].iter().any(|name| answer.contains(name))
}
