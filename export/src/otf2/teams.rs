//! The records of forks, teams and tasks.
//!
//! A trace gives a call's events at its end, but these records stand before the calls inside it, and
//! name a team's members before all are known. So a first pass over each process plans them.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use waylay_format::events::Event;
use waylay_otf2::EventWriter;
use waylay_otf2::constants::paradigm;

use crate::Export;
use crate::families::openmp_role;
use crate::walk::{Call, Sink};

/// The lists of locations that have formed a team, each of which is a communicator.
pub(super) struct Communicators {
    pub first_id: u32,
    ids: FxHashMap<Vec<u64>, u32>,
}

impl Communicators {
    pub fn new(first_id: u32) -> Self {
        Self { first_id, ids: FxHashMap::default() }
    }

    /// The members of each, by id.
    pub fn members(&self) -> Vec<&[u64]> {
        let mut lists: Vec<_> = self.ids.iter().collect();
        lists.sort_unstable_by_key(|(_, id)| **id);
        lists.into_iter().map(|(members, _)| members.as_slice()).collect()
    }

    fn id(&mut self, members: Vec<u64>) -> u32 {
        let next = self.first_id + self.ids.len() as u32;
        *self.ids.entry(members).or_insert(next)
    }
}

/// A thread's number in its team, and the task's own number, which is 0 for the thread's implicit task.
type Task = (u32, u32);

/// At one step, records are written in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Record {
    Fork { requested: u32 },
    BeginTeam { index: u32 },
    CreateTask(Task),
    BeginTask(Task),
    EndTask { finished: bool },
    EndTeam,
    Join,
}

/// A record, with the number of the location's entry or exit that it goes with, and its team.
type Planned = (u64, Record, u64);

#[derive(Default)]
struct Thread {
    steps: u64,
    /// The steps at which the open calls began.
    open: Vec<u64>,
    records: VecDeque<Planned>,
    /// The tasks that it is in, each with its team's communicator.
    tasks: Vec<(u32, Task)>,
}

struct Member {
    index: u32,
    size: u32,
    location: usize,
    /// The step that ends its part, or the last task that it ran after that.
    last_step: u64,
}

/// The records of one process.
#[derive(Default)]
pub(super) struct Plan {
    first: usize,
    threads: Vec<Thread>,
    members: FxHashMap<u64, Vec<Member>>,
    /// Only for the teams of which the trace has every member.
    communicators: FxHashMap<u64, u32>,
}

impl Plan {
    pub fn of(
        export: &Export,
        locations: Range<usize>,
        progress: f64,
        communicators: &mut Communicators,
    ) -> anyhow::Result<Self> {
        if !export.trace.job.functions.iter().any(|function| openmp_role(function).is_some()) {
            return Ok(Self::default());
        }
        let threads = locations.clone().map(|_| Thread::default()).collect();
        let mut plan = Self { first: locations.start, threads, ..Self::default() };
        export.walk(locations, &FxHashSet::default(), progress..progress, &mut plan)?;

        let mut teams: Vec<_> = std::mem::take(&mut plan.members).into_iter().collect();
        teams.sort_unstable_by_key(|(team, _)| *team);
        for (team, mut members) in teams {
            members.sort_unstable_by_key(|member| member.index);
            if (0..).zip(&members).all(|(index, it)| it.index == index && it.size as usize == members.len()) {
                let locations = members.iter().map(|member| member.location as u64).collect();
                plan.communicators.insert(team, communicators.id(locations));
                for Member { location, last_step, .. } in members {
                    plan.threads[location - plan.first].records.push_back((last_step, Record::EndTeam, team));
                }
            }
        }
        for thread in &mut plan.threads {
            thread.steps = 0;
            thread.records.make_contiguous().sort_unstable();
        }
        Ok(plan)
    }

    /// Writes the records of a location's next step: before an entry, or after an exit.
    pub fn write_step(&mut self, location: usize, writer: &mut EventWriter) {
        let Some(thread) = self.threads.get_mut(location - self.first) else { return };
        thread.steps += 1;
        while let Some((_, record, team)) = thread.records.pop_front_if(|(step, ..)| *step == thread.steps) {
            match (record, self.communicators.get(&team).copied()) {
                (Record::Fork { requested }, _) => writer.thread_fork(paradigm::OPENMP, requested),
                (Record::Join, _) => writer.thread_join(paradigm::OPENMP),
                (_, None) => {}
                (Record::BeginTeam { index }, Some(team)) => {
                    thread.tasks.push((team, (index, 0)));
                    writer.thread_team_begin(team);
                }
                (Record::EndTeam, Some(team)) => {
                    thread.tasks.pop();
                    writer.thread_team_end(team);
                }
                (Record::CreateTask((creator, number)), Some(team)) => {
                    writer.thread_task_create(team, creator, number)
                }
                (Record::BeginTask(task @ (creator, number)), Some(team)) => {
                    thread.tasks.push((team, task));
                    writer.thread_task_switch(team, creator, number);
                }
                (Record::EndTask { finished }, Some(_)) => {
                    if let Some((team, (creator, number))) = thread.tasks.pop().filter(|_| finished) {
                        writer.thread_task_complete(team, creator, number);
                    }
                    if let Some(&(team, (creator, number))) = thread.tasks.last() {
                        writer.thread_task_switch(team, creator, number);
                    }
                }
            }
        }
    }
}

impl Sink for Plan {
    fn enter(&mut self, location: usize, _: u64, _: u32) {
        let thread = &mut self.threads[location - self.first];
        thread.steps += 1;
        thread.open.push(thread.steps);
    }

    fn leave(&mut self, location: usize, call: &Call) {
        let thread = &mut self.threads[location - self.first];
        thread.steps += 1;
        let (entry, exit) = (thread.open.pop().unwrap_or(thread.steps), thread.steps);
        for event in call.events {
            match event {
                Event::Fork(it) => thread.records.extend([
                    (entry, Record::Fork { requested: it.requested }, it.team),
                    (exit, Record::Join, it.team),
                ]),
                Event::TeamMember(it) => {
                    thread.records.push_back((entry, Record::BeginTeam { index: it.index }, it.team));
                    let member = Member { index: it.index, size: it.size, location, last_step: exit };
                    self.members.entry(it.team).or_default().push(member);
                }
                Event::TaskCreated(it) => {
                    thread.records.push_back((entry, Record::CreateTask((it.creator, it.number)), it.team));
                }
                Event::TaskRun(it) => {
                    thread.records.push_back((entry, Record::BeginTask((it.creator, it.number)), it.team));
                    thread.records.push_back((exit, Record::EndTask { finished: !it.suspended }, it.team));
                    let mut finished = self.members.get_mut(&it.team).into_iter().flatten();
                    if let Some(member) = finished.find(|member| member.location == location) {
                        member.last_step = exit;
                    }
                }
                _ => {}
            }
        }
    }

    fn lost(&mut self, _: usize, _: u64) {}

    fn check(&mut self) -> anyhow::Result<()> {
        Ok(())
    }
}
