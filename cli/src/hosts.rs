//! Starts a reader on each host of a job, with a program that the cluster already has.
//!
//! Only a process's own host sees its mapped pages as they are now, and only there may they be written.
//! A reader answers on its standard output, so nothing listens on a port.

mod lines;
pub mod reader;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{env, thread};

use anyhow::{Context, ensure};
use reader::{Answer, Request};
use waylay_analysis::Run;

use crate::terminal::quoted;

const HOST: &str = "{host}";
/// A question about a password or a host key would hang a view that owns the terminal.
const SSH: &str = "ssh -o BatchMode=yes {host}";

/// What to tell a user whose processes are out of sight.
pub const REMEDY: &str = "add `--via ssh`, or `--via` with another command that reaches the job's hosts";

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Several hosts")]
pub struct Reach {
    /// Start a reader on each host: `ssh`, a command with {host} in it, or a launcher that starts one on every host
    #[arg(long, value_name = "COMMAND", global = true)]
    via: Option<String>,
    /// The job's hosts [default: those that have files in the run directory]
    #[arg(long, value_name = "HOST,...", value_delimiter = ',', global = true)]
    hosts: Vec<String>,
    /// Where waylay is on those hosts [default: where it is here]
    #[arg(long, value_name = "PATH", global = true)]
    remote_waylay: Option<PathBuf>,
}

/// What comes from the readers.
pub enum News {
    /// From the command with this number.
    Answer(usize, Answer),
    /// That command has ended, and why if it failed.
    Ended(usize, Option<String>),
}

/// The commands that run readers. Dropping this stops them.
pub struct Readers {
    /// What each command reaches, for messages.
    pub names: Vec<String>,
    news: Receiver<News>,
    pub stopper: Stopper,
}

/// The ids of the commands that have not been waited for. Dropping any copy stops them.
#[derive(Clone, Default)]
pub struct Stopper(Arc<Mutex<BTreeSet<u32>>>);

impl Reach {
    pub fn is_given(&self) -> bool {
        self.via.is_some() || !self.hosts.is_empty()
    }

    /// Starts the readers; none if no way was given. This host needs none.
    pub fn start(&self, request: &Request) -> anyhow::Result<Readers> {
        let (sender, news) = mpsc::channel();
        let mut readers = Readers { names: Vec::new(), news, stopper: Stopper::default() };
        for (name, via) in self.commands(&request.directory)? {
            let program = self.remote_waylay.clone().map_or_else(env::current_exe, Ok)?;
            let program = program.to_string_lossy();
            let first = via.split_whitespace().next().and_then(|word| word.rsplit('/').next());
            // Unlike a launcher, these hand the words to a shell.
            let program =
                if matches!(first, Some("ssh" | "rsh")) { quoted(&program) } else { program.into() };
            let errors = tempfile::tempfile()?;
            let mut child = Command::new("sh")
                .args([
                    "-c",
                    &format!("exec env {via} \"$@\""),
                    "sh",
                    &program,
                    reader::NAME,
                    &request.word()?,
                ])
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(errors.try_clone()?)
                .spawn()
                .with_context(|| format!("cannot start `{via}`"))?;
            let output = BufReader::new(child.stdout.take().expect("it was piped"));
            let (number, sender, running) = (readers.names.len(), sender.clone(), readers.stopper.0.clone());
            readers.names.push(name);
            running.lock().unwrap().insert(child.id());
            thread::spawn(move || {
                let mut answered = false;
                for answer in lines::read(output).filter_map(|bytes| Answer::decode(&bytes)) {
                    answered = true;
                    let _ = sender.send(News::Answer(number, answer));
                }
                running.lock().unwrap().remove(&child.id());
                let failed = !child.wait().is_ok_and(|status| status.success()) || !answered;
                let why = failed.then(|| format!("`{via}` failed: {}", last_words(errors)));
                let _ = sender.send(News::Ended(number, why));
            });
        }
        Ok(readers)
    }

    fn commands(&self, directory: &Path) -> anyhow::Result<Vec<(String, String)>> {
        let via = match self.via.as_deref().map(str::trim) {
            None if self.hosts.is_empty() => return Ok(Vec::new()),
            None | Some("ssh") => SSH,
            Some(via) => via,
        };
        if !via.contains(HOST) {
            ensure!(self.hosts.is_empty(), "--hosts needs {HOST} in the command of --via");
            return Ok(vec![("the job's hosts".to_owned(), via.to_owned())]);
        }
        let mut hosts: BTreeSet<_> =
            self.hosts.iter().map(|host| host.trim().to_owned()).filter(|host| !host.is_empty()).collect();
        if hosts.is_empty() {
            hosts = Run::hosts_in(directory).unwrap_or_default();
            ensure!(!hosts.is_empty(), "{} names no host here; list them with --hosts", directory.display());
        }
        hosts.remove(&Run::this_host());
        let command = |host: String| {
            // A file's name must not become an option, or a command of the shell.
            let is_name = !host.starts_with('-')
                && host.chars().all(|it| it.is_ascii_alphanumeric() || "-._:@".contains(it));
            ensure!(is_name, "`{host}` is not the name of a host");
            Ok((host.clone(), via.replace(HOST, &host)))
        };
        hosts.into_iter().map(command).collect()
    }
}

impl Readers {
    /// The next news, unless the deadline comes first or all commands have ended.
    pub fn next(&self, deadline: Instant) -> Option<News> {
        self.news.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    }
}

impl Drop for Stopper {
    fn drop(&mut self) {
        for &id in self.0.lock().unwrap().iter() {
            // SAFETY: `kill` takes no pointers, and the child has not been waited for, so the id is its own.
            unsafe { libc::kill(id as i32, libc::SIGTERM) };
        }
    }
}

fn last_words(mut errors: File) -> String {
    let text = errors.rewind().and_then(|()| io::read_to_string(errors)).unwrap_or_default();
    let lines: Vec<_> =
        text.lines().map(str::trim).filter(|line| line.contains(char::is_alphabetic)).collect();
    if lines.is_empty() {
        "no reader answered".to_owned()
    } else {
        lines[lines.len().saturating_sub(3)..].join(" ")
    }
}
