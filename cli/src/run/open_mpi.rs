//! Makes Open MPI pass our variables to ranks on other hosts.
//!
//! Other launchers pass the whole environment. Open MPI passes what `-x` or the parameter
//! `mca_base_env_list` names, and refuses to start if it is given both.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};

use super::command_line::CommandLine;
use super::settings::{Variables, variable};

const LIST: &str = "mca_base_env_list";
const LIST_VARIABLE: &str = "OMPI_MCA_mca_base_env_list";
const DELIMITER: &str = "mca_base_env_list_delimiter";

pub fn forward(line: &mut CommandLine, variables: &mut Variables) {
    let inherited =
        env::vars_os().map(|(name, _)| name).filter(|it| it.as_encoded_bytes().starts_with(b"WAYLAY_"));
    let names: BTreeSet<OsString> = inherited.chain(variables.keys().cloned()).collect();
    let value_of =
        |parameter: &str| line.words.windows(2).position(|pair| pair[0] == parameter).map(|at| at + 1);
    let delimiter = value_of(DELIMITER).map(|index| line.words[index].clone());
    let delimiter = delimiter.or_else(|| variable(&format!("OMPI_MCA_{DELIMITER}"))).unwrap_or(";".into());
    let extended = |list: &OsString| Vec::from_iter(names.iter().chain([list]).cloned()).join(&delimiter);

    if let Some(index) = value_of(LIST) {
        line.words[index] = extended(&line.words[index]);
    } else if let Some(list) = variable(LIST_VARIABLE) {
        variables.insert(LIST_VARIABLE.into(), extended(&list));
    } else if let Some(launcher) = line.launcher().filter(|&index| is_open_mpi(&line.words[index])) {
        // Each of several programs, which `:` separates, has options of its own.
        let starts =
            (launcher..line.words.len()).filter(|&index| index == launcher || line.words[index] == ":");
        for start in starts.rev().collect::<Vec<_>>() {
            let options = names.iter().flat_map(|name| ["-x".into(), name.clone()]);
            line.words.splice(start + 1..start + 1, options);
        }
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
