//! Finds the moments on different hosts of which one must come before the other.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use waylay_format::events::{Collective, Event, Operation};

use super::crossing::{self, Record};
use crate::trace::matching::Matcher;
use crate::trace::{Job, Trace};

/// A collective among more hosts gives bounds only to and from a few of them, not for every pair.
const ALL_PAIRS: usize = 16;
/// With more collectives open on a communicator, a member's trace has a gap, and the oldest is
/// taken as it is.
const MOST_OPEN: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub host: usize,
    pub time: u64,
}

/// Gives `found` each cause with its effect.
pub(super) fn find(trace: &Trace, mut found: impl FnMut(Moment, Moment)) {
    let job = &trace.job;
    let mut across = |cause: Moment, effect: Moment| {
        if cause.host != effect.host {
            found(cause, effect);
        }
    };
    // A filter can hide some sends or receives, which pairs the others wrongly.
    let mut matcher = job.processes.iter().all(|process| !process.filtered).then(|| Matcher::new(job));
    let mut collectives = Collectives { job, started: FxHashMap::default(), open: FxHashMap::default() };
    crossing::read(trace, |Record { location, start, end, event }| {
        if let Some(event) = &event {
            collectives.event(job.locations[location].process, event, (start, end), &mut across);
        }
        let Some(matcher) = &mut matcher else { return };
        match &event {
            Some(event) => matcher.event(location, event, || (job.process_of(location).host, start, end)),
            None => matcher.end(location),
        }
        while let Some(message) = matcher.take() {
            let ((sender, start, _), (receiver, _, end)) = (message.sent, message.received);
            across(Moment { host: sender, time: start }, Moment { host: receiver, time: end });
        }
    });
    let unfinished = collectives.open.into_values().flat_map(|open| open.instances.into_values());
    unfinished.for_each(|instance| instance.report(&mut across));
}

struct Collectives<'a> {
    job: &'a Job,
    /// By process and request, with the time of the start.
    started: FxHashMap<(usize, u64), (Collective, u64)>,
    /// By communicator.
    open: FxHashMap<u32, Open>,
}

struct Open {
    members: usize,
    /// By sequence and repetition.
    instances: BTreeMap<(u64, u64), Instance>,
}

#[derive(Default)]
struct Instance {
    arrived: usize,
    /// For each host, the last entry of a member that gave data.
    entries: BTreeMap<usize, u64>,
    /// For each host, the first exit of a member that got data.
    exits: BTreeMap<usize, u64>,
}

impl Collectives<'_> {
    fn event(
        &mut self,
        process: usize,
        event: &Event,
        call: (u64, u64),
        found: &mut impl FnMut(Moment, Moment),
    ) {
        match event {
            Event::Collective(it) if !self.orders_members(it) => {}
            Event::Collective(it) if it.request == 0 => self.add(process, it, call, found),
            Event::Collective(it) => drop(self.started.insert((process, it.request), (it.clone(), call.0))),
            Event::Completed(it) if !self.started.is_empty() => {
                if let Some((collective, start)) =
                    self.started.remove(&(process, it.request)).filter(|_| !it.released)
                {
                    self.add(process, &collective, (start, call.1), found);
                }
            }
            _ => {}
        }
    }

    /// Whether everyone who gets data gets it from everyone who gives some.
    fn orders_members(&self, it: &Collective) -> bool {
        use Operation::*;
        let depends = match it.operation {
            Barrier | Broadcast | Scatter | Gather | Reduce | Allgather | Allreduce | ReduceScatter => true,
            Alltoall => !it.varying,
            _ => false,
        };
        let is_inter = self.job.communicators[it.communicator as usize].other_group.is_some();
        depends && it.sequence != 0 && it.communicator != 0 && !is_inter
    }

    fn add(
        &mut self,
        process: usize,
        it: &Collective,
        (start, end): (u64, u64),
        found: &mut impl FnMut(Moment, Moment),
    ) {
        let new = || Open { members: self.job.members(it.communicator).count(), instances: BTreeMap::new() };
        let open = self.open.entry(it.communicator).or_insert_with(new);
        let (key, host) = ((it.sequence, it.repetition), self.job.processes[process].host);
        let instance = open.instances.entry(key).or_default();
        let is_barrier = it.operation == Operation::Barrier;
        if is_barrier || it.sent > 0 {
            instance.entries.entry(host).and_modify(|last| *last = start.max(*last)).or_insert(start);
        }
        if is_barrier || it.received > 0 {
            instance.exits.entry(host).and_modify(|first| *first = end.min(*first)).or_insert(end);
        }
        instance.arrived += 1;
        let done = match instance.arrived >= open.members {
            true => open.instances.remove(&key),
            false if open.instances.len() > MOST_OPEN => open.instances.pop_first().map(|(_, oldest)| oldest),
            false => None,
        };
        if let Some(done) = done {
            done.report(found);
        }
    }
}

impl Instance {
    fn report(&self, found: &mut impl FnMut(Moment, Moment)) {
        let moment = |(&host, &time): (&usize, &u64)| Moment { host, time };
        let (entries, exits) = (self.entries.iter().map(moment), self.exits.iter().map(moment));
        if self.entries.len().min(self.exits.len()) <= ALL_PAIRS {
            return entries.for_each(|entry| exits.clone().for_each(|exit| found(entry, exit)));
        }
        for entry in entries.clone().take(1).chain(entries.clone().max_by_key(|it| it.time)) {
            exits.clone().for_each(|exit| found(entry, exit));
        }
        for exit in exits.clone().take(1).chain(exits.clone().min_by_key(|it| it.time)) {
            entries.clone().for_each(|entry| found(entry, exit));
        }
    }
}
