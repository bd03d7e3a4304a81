//! Picks the events that may tie one host to another out of a trace, on all cores.

use std::collections::VecDeque;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use waylay_format::events::{self, Event};

use crate::trace::{Job, Merged, Step, Trace};

/// The records that all processes hold together, and the bounds for each.
const ALL_RECORDS: usize = 1 << 16;
const RECORDS: (usize, usize) = (32, 512);

/// An event with its call's times, or without one the end of a location.
pub(super) struct Record {
    pub location: usize,
    pub start: u64,
    pub end: u64,
    pub event: Option<Event>,
}

/// The host of each traced rank, by world and rank.
type Hosts = FxHashMap<(usize, u32), usize>;

struct Reader<'a> {
    steps: Merged<'a>,
    records: VecDeque<Record>,
    /// How far it has read, if there is more.
    until: Option<u64>,
    /// The open requests whose start was passed on.
    requests: FxHashSet<u64>,
}

/// Gives `visit` the collectives, and the messages between hosts. Each process's come in the order of
/// time, and none runs far ahead of the others.
pub(super) fn read(trace: &Trace, mut visit: impl FnMut(Record)) {
    let job = &trace.job;
    let traced = (0..job.locations.len()).map(|location| job.process_of(location));
    let hosts: Hosts = traced.filter_map(|it| Some(((it.world, it.rank?), it.host))).collect();
    let locations = Vec::from_iter(0..job.locations.len());
    let by_process =
        locations.par_chunk_by(|&one, &other| job.locations[one].process == job.locations[other].process);
    let open = |locations: &[usize]| Reader {
        steps: trace.merged_from(locations.iter().copied()),
        records: VecDeque::new(),
        until: Some(0),
        requests: FxHashSet::default(),
    };
    let mut readers: Vec<Reader> = by_process.map(open).collect();
    let most = (ALL_RECORDS / readers.len().max(1)).clamp(RECORDS.0, RECORDS.1);
    while !readers.is_empty() {
        readers
            .par_iter_mut()
            .filter(|it| it.records.len() < most / 2)
            .for_each(|it| it.fill(job, &hosts, most));
        let horizon = readers.iter().filter_map(|reader| reader.until).min().unwrap_or(u64::MAX);
        for reader in &mut readers {
            while let Some(record) = reader.records.pop_front_if(|record| record.end <= horizon) {
                visit(record);
            }
        }
        readers.retain(|reader| reader.until.is_some() || !reader.records.is_empty());
    }
}

impl Reader<'_> {
    fn fill(&mut self, job: &Job, hosts: &Hosts, most: usize) {
        while self.records.len() < most {
            let Some((location, step)) = self.steps.next() else { return self.until = None };
            let (end, process) = (step.time(), job.process_of(location));
            self.until = Some(end);
            if let Step::Leave { start, mut events, .. } = step {
                let is_far = |communicator, peer| {
                    let peer = process.rank.and_then(|own| job.peer(communicator, own, peer));
                    peer.and_then(|peer| hosts.get(&(process.world, peer)))
                        .is_some_and(|&it| it != process.host)
                };
                for event in events.drain(..) {
                    if let event @ Some(_) = self.pick(event, is_far) {
                        self.records.push_back(Record { location, start, end, event });
                    }
                }
                self.steps.recycle(events);
            }
            if self.steps.ended_location() {
                self.records.push_back(Record { location, start: end, end, event: None });
            }
        }
    }

    #[inline]
    fn pick(&mut self, event: Event, is_far: impl Fn(u32, i32) -> bool) -> Option<Event> {
        let started = match event {
            Event::Send(ref it) if is_far(it.communicator, it.peer) => it.request,
            Event::Probed(ref it) if is_far(it.communicator, it.peer) => it.request,
            Event::ReceivePosted(ref it) if it.peer == events::ANY || is_far(it.communicator, it.peer) => {
                it.request
            }
            Event::Collective(ref it) => it.request,
            Event::Received(events::Received { communicator, peer, request, .. }) => {
                let was_posted = self.requests.remove(&request);
                // A wildcard that got a message of its own host holds up no other receive.
                let withdrawn = was_posted.then_some(Event::Cancelled(events::Cancelled { request }));
                return if is_far(communicator, peer) { Some(event) } else { withdrawn };
            }
            Event::Completed(events::Completed { request, .. })
            | Event::Cancelled(events::Cancelled { request }) => {
                return self.requests.remove(&request).then_some(event);
            }
            _ => return None,
        };
        if started != 0 {
            self.requests.insert(started);
        }
        Some(event)
    }
}
