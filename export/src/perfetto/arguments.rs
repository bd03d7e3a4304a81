//! The arguments of a slice: a group of values for each event.

use std::fmt::Debug;

use waylay_analysis::trace::{Job, Process};
use waylay_format::events::ANY;

use super::schema::Argument;

pub(crate) struct Arguments<'a> {
    pub job: &'a Job,
    pub process: &'a Process,
    groups: Vec<Argument>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(job: &'a Job, location: usize) -> Self {
        Self { job, process: job.process_of(location), groups: Vec::new() }
    }

    /// Begins the group that the next values go into. Several are numbered, as their names must differ.
    pub fn group(&mut self, name: &str) -> &mut Self {
        let name = match self.groups.len() {
            0 => name.to_owned(),
            earlier => format!("{name} {}", earlier + 1),
        };
        self.groups.push(Argument { name: Some(name), ..Argument::default() });
        self
    }

    pub fn number(&mut self, name: &str, value: impl Into<i128>) -> &mut Self {
        self.add(name, Argument { number: Some(value.into() as i64), ..Argument::default() })
    }

    pub fn text(&mut self, name: &str, value: &str) -> &mut Self {
        self.add(name, Argument { text: Some(value.to_owned()), ..Argument::default() })
    }

    /// The name of an enumeration's variant.
    pub fn kind(&mut self, name: &str, value: impl Debug) -> &mut Self {
        self.text(name, &format!("{value:?}"))
    }

    /// A rank of a communicator, shown as the world rank that names its track.
    pub fn rank(&mut self, name: &str, communicator: u32, rank: i32) -> &mut Self {
        match self.process.rank.and_then(|own| self.job.peer(communicator, own, rank)) {
            Some(rank) => self.number(name, rank),
            None if rank == ANY => self.text(name, "any"),
            None if rank < 0 => self.text(name, "none"),
            None => self.text(name, "of another job"),
        }
    }

    pub fn communicator(&mut self, id: u32) -> &mut Self {
        self.text("communicator", &format!("{} #{id}", self.job.communicators[id as usize].name))
    }

    /// The request that ties this call to another, if there is one.
    pub fn request(&mut self, request: u64) {
        if request != 0 {
            self.number("request", request);
        }
    }

    pub(super) fn finish(self) -> Vec<Argument> {
        self.groups
    }

    fn add(&mut self, name: &str, value: Argument) -> &mut Self {
        if let Some(group) = self.groups.last_mut() {
            group.entries.push(Argument { name: Some(name.to_owned()), ..value });
        }
        self
    }
}
