//! One line for each call.

use std::fmt::{self, Write as _};
use std::fs::OpenOptions;
use std::io::{self, Write as _};
use std::path::{self, PathBuf};

use waylay::tool::{Error, Glob, Hooks, Options, Ranks, Tool};

use crate::choice::Choice;

#[derive(Options)]
pub struct LogOptions {
    /// The functions to log
    #[option(default = "*")]
    r#match: Glob,
    /// Append to this file instead of standard error
    file: Option<PathBuf>,
    /// Only these ranks, such as 0+4-7
    ranks: Option<Ranks>,
    /// Write the line when the call begins, without its result; this shows a call that hangs
    #[option(default = "false")]
    entry: bool,
    /// A word for the start of each line
    label: Option<String>,
}

pub struct Log {
    choice: Choice,
    file: Option<PathBuf>,
    entry: bool,
    label: Option<String>,
}

impl Tool for Log {
    const NAME: &str = "log";
    const DESCRIPTION: &str = "Writes a line for each call, with its arguments and result";
    type Options = LogOptions;

    fn new(options: LogOptions) -> Result<Self, Error> {
        // The program may change its directory.
        let file = options.file.map(path::absolute).transpose()?;
        if let Some(folder) = file.as_deref().and_then(|file| file.parent()).filter(|folder| !folder.is_dir())
        {
            return Err(format!("there is no folder {} for `file`", folder.display()).into());
        }
        Ok(Self {
            choice: Choice::new(options.r#match, options.ranks),
            file,
            entry: options.entry,
            label: options.label,
        })
    }

    fn attach(&'static self, hooks: &mut Hooks) {
        if self.entry {
            hooks.before_any(&self.choice.functions, |call| self.write(format_args!("{call}")));
        } else {
            hooks.after_any(&self.choice.functions, |call, outcome| match outcome.result.value() {
                Some(result) => self.write(format_args!("{call} = {result}")),
                None => self.write(format_args!("{call}")),
            });
        }
    }

    fn finish(&self) {
        self.choice.warn_if_unused(Self::NAME);
    }
}

impl Log {
    fn write(&self, call: fmt::Arguments) {
        if !self.choice.takes_call() {
            return;
        }
        let mut line = self.label.as_ref().map(|label| format!("{label} ")).unwrap_or_default();
        let _ = match waylay::rank() {
            Some(rank) => writeln!(line, "[rank {rank}] {call}"),
            None => writeln!(line, "[pid {}] {call}", std::process::id()),
        };
        // One write keeps the lines of threads and ranks apart. The file is opened each time, because
        // a program may close our descriptor and reuse its number.
        match &self.file {
            None => drop(io::stderr().write_all(line.as_bytes())),
            Some(path) => {
                let file = OpenOptions::new().create(true).append(true).open(path);
                if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
                    waylay::record::warning(&format!(
                        "tool `log` lost lines: cannot write {}: {error}",
                        path.display()
                    ));
                }
            }
        }
    }
}
