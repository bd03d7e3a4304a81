//! `waylay tools`, and the check of `--tool` before a program starts.
//!
//! A tool's name and options exist only in its library. So this binary starts itself under the
//! preload, and each library writes down its tools, and what is wrong with the uses asked for.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, bail, ensure};
use waylay_format::settings::{DESCRIBE_TOOLS, TOOLS, parse_tools};

use crate::run::preload::{self, Choice};
use crate::terminal::printable;

/// Lists the tools that `run --tool` can switch on, with their options
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waylay tools
  waylay tools --preload target/release/libmytool.so
  waylay run --tool 'delay:match=MPI_Send,ms=5' --tool log -- mpirun -n 2 ./app")]
pub struct Arguments {
    /// Also list the tools of this library; may be repeated
    #[arg(long, value_name = "LIB.so")]
    preload: Vec<PathBuf>,
}

struct Tool {
    name: String,
    description: String,
    /// Each option's name, help, and default.
    options: Vec<[String; 3]>,
    /// Why uses of it could not run.
    errors: Vec<String>,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let mut out = io::stdout().lock();
    for tool in describe(&Choice::everything(&arguments.preload)?, "")? {
        writeln!(out, "{}: {}", tool.name, tool.description)?;
        let width = tool.options.iter().map(|[name, ..]| name.len()).max().unwrap_or(0);
        for [name, help, default] in tool.options {
            let default = if default.is_empty() { default } else { format!(" [{default}]") };
            writeln!(out, "  {name:width$}  {help}{default}")?;
        }
        writeln!(out)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Refuses a list of tools that would not run as written.
pub fn check(libraries: &Choice, wanted: &str) -> anyhow::Result<()> {
    let tools = describe(libraries, wanted)?;
    for wanted in parse_tools(wanted) {
        let name = wanted.name;
        let Some(tool) = tools.iter().find(|tool| tool.name == name) else {
            let advice = advice(name, tools.iter().map(|tool| &*tool.name));
            bail!(
                "there is no tool `{name}`; {advice}\nA tool of your own also needs --preload with its library."
            );
        };
        let known = || tool.options.iter().map(|[name, ..]| name.as_str());
        if let Some((key, _)) = wanted.options.iter().find(|(key, _)| !known().any(|name| name == *key)) {
            let list = "Commas separate options, so inside a value write `|` between patterns and `+` between ranks.";
            bail!("tool `{name}` has no option `{key}`; {}\n{list}", advice(key, known()));
        }
    }
    match tools.iter().find_map(|tool| Some((&tool.name, tool.errors.first()?))) {
        Some((name, why)) => bail!("tool `{name}` cannot run: {why}"),
        None => Ok(()),
    }
}

fn advice<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.collect();
    let likeness = |name: &str| strsim::jaro_winkler(&typed.to_lowercase(), name);
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "there are none".to_owned(),
        Some(nearest) if likeness(nearest) > 0.0 => {
            format!("did you mean `{nearest}`? There are: {}", known.join(", "))
        }
        Some(_) => format!("there are: {}", known.join(", ")),
    }
}

fn describe(libraries: &Choice, wanted: &str) -> anyhow::Result<Vec<Tool>> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let answers = folder.path().join("tools");
    fs::write(&answers, "")?;
    let preloaded = preload::before(
        &libraries.install(folder.path(), false)?,
        &env::var_os(preload::VARIABLE).unwrap_or_default(),
    );
    let status = Command::new(env::current_exe()?)
        .arg("--version")
        .env(preload::VARIABLE, preloaded)
        .env(TOOLS, wanted)
        .env(DESCRIBE_TOOLS, &answers)
        .env(waylay_format::settings::OUTPUT, folder.path().join("run"))
        .env(waylay_format::settings::SUMMARY, "off")
        .stdout(Stdio::null())
        .status()?;
    ensure!(status.success(), "a preloaded library stops programs from starting ({status})");

    let mut tools: Vec<Tool> = Vec::new();
    for line in fs::read_to_string(answers)?.lines() {
        let fields: Vec<String> = line.split('\t').map(printable).collect();
        match (&*fields[0], &fields[1..], tools.last_mut()) {
            ("tool", [name, description, ..], _) => {
                tools.push(Tool {
                    name: name.clone(),
                    description: description.clone(),
                    options: Vec::new(),
                    errors: Vec::new(),
                });
            }
            ("option", [name, help, default, ..], Some(tool)) => {
                tool.options.push([name, help, default].map(String::clone))
            }
            ("error", [why, ..], Some(tool)) => tool.errors.push(why.clone()),
            _ => {}
        }
    }
    // A crate's tools are also in every library that depends on it. The first to register runs.
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    tools.dedup_by(|later, first| later.name == first.name);
    Ok(tools)
}
