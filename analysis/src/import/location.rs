//! The calls of one imported location: their nesting, their counters and their trace.

use std::collections::VecDeque;

use bytemuck::{Zeroable, bytes_of, cast_slice};
use rustc_hash::FxHashMap;
use waylay_format::definitions::{FunctionKind, Warning};
use waylay_format::layout::{Counter, OpenCall, Stack, kind, location_kind, size_bucket};
use waylay_format::trace::{Encoder, Loss};
use waylay_format::wire::Record;

use super::catalogue::{Location, Region};
use super::file::ProcessFile;

const CHUNK: usize = 64 << 10;
/// How many steps are held back until a non-blocking collective's end says what it was.
const MOST_HELD: usize = 1 << 20;

pub(super) struct Frame<'a> {
    pub id: u32,
    pub region: &'a Region,
    counter: u32,
    /// The context of the calls inside it.
    context: u32,
    pub start: u64,
    children: u64,
    pub events: Vec<u8>,
    /// The non-blocking collectives that it started.
    pub requests: Vec<u64>,
}

enum Step {
    Enter { counter: u32, time: u64 },
    Leave { time: u64, events: Vec<u8> },
}

pub(super) struct LocationWriter<'a, 'b> {
    pub file: &'b mut ProcessFile<'a>,
    pub location: &'a Location,
    number: u32,
    pub frames: Vec<Frame<'a>>,
    pub now: u64,
    counters: Vec<Counter>,
    /// By the enclosing counter, the region and the source: the counter and the context inside it.
    known: FxHashMap<(u32, u32, Option<u32>), (u32, u32)>,
    held: VecDeque<Step>,
    written: u64,
    /// By request: the step that ends the call which started a non-blocking collective.
    pub unexplained: FxHashMap<u64, u64>,
    encoder: Encoder,
    chunk: Vec<u8>,
    open: Vec<(u32, u64)>,
    pub teams: super::records::Teams,
    pub unbalanced: bool,
    pub paused: bool,
}

impl<'a, 'b> LocationWriter<'a, 'b> {
    pub fn new(file: &'b mut ProcessFile<'a>, location: &'a Location, number: u32) -> Self {
        let (frames, now, counters, known, held, written, unexplained, encoder) = Default::default();
        let (chunk, open, teams, unbalanced, paused) = Default::default();
        Self {
            file,
            location,
            number,
            frames,
            now,
            counters,
            known,
            held,
            written,
            unexplained,
            encoder,
            chunk,
            open,
            teams,
            unbalanced,
            paused,
        }
    }

    pub fn enter(&mut self, id: u32, region: &'a Region, source: Option<u32>, start: u64) {
        let (outer, context) =
            self.frames.last().map_or((u32::MAX, 0), |frame| (frame.counter, frame.context));
        let (counter, inner) = *self.known.entry((outer, id, source)).or_insert_with(|| {
            let function = self.file.function(region, self.location.is_stream);
            let caller = self.frames.iter().rfind(|frame| frame.region.kind == FunctionKind::Region);
            let source =
                source.and_then(|it| self.file.catalogue.sources.get(&it)).or(region.source.as_ref());
            let site = self.file.place(caller.map_or("", |frame| &frame.region.name), source);
            self.counters.push(Counter { context, function, site, min: u64::MAX, ..Counter::zeroed() });
            let recurs =
                self.frames.iter().any(|frame| self.counters[frame.counter as usize].function == function);
            (
                self.counters.len() as u32 - 1,
                if recurs { context } else { self.file.context(context, function) },
            )
        });
        let (children, events, requests) = Default::default();
        self.frames.push(Frame { id, region, counter, context: inner, start, children, events, requests });
        self.push(Step::Enter { counter, time: start });
    }

    /// Ends the calls from a depth on.
    pub fn leave_to(&mut self, depth: usize) {
        while self.frames.len() > depth
            && let Some(frame) = self.frames.pop()
        {
            let (counter, length) = (&mut self.counters[frame.counter as usize], self.now - frame.start);
            counter.calls += 1;
            counter.updating = counter.calls;
            counter.total = counter.total.saturating_add(length);
            counter.children = counter.children.saturating_add(frame.children);
            (counter.min, counter.max) = (counter.min.min(length), counter.max.max(length));
            if let Some(outer) = self.frames.last_mut() {
                outer.children += length;
            }
            let step = self.written + self.held.len() as u64;
            self.unexplained.extend(frame.requests.into_iter().map(|request| (request, step)));
            self.push(Step::Leave { time: self.now, events: frame.events });
        }
    }

    /// Where the innermost call's own time so far began, if it has called nothing.
    pub fn undivided_start(&self) -> u64 {
        self.frames.last().filter(|frame| frame.children == 0).map_or(self.now, |frame| frame.start)
    }

    /// Gives the innermost call an event. One outside all calls is dropped.
    pub fn event(&mut self, event: impl Record) {
        match self.frames.last_mut() {
            Some(frame) => event.put(&mut frame.events),
            None => self.unbalanced = true,
        }
    }

    /// Gives the event to the call that started a request.
    pub fn explain(&mut self, request: u64, event: impl Record) {
        let step = self.unexplained.remove(&request).and_then(|step| step.checked_sub(self.written));
        match step.and_then(|step| self.held.get_mut(step as usize)) {
            Some(Step::Leave { events, .. }) => event.put(events),
            _ => self.event(event),
        }
    }

    pub fn moved(&mut self, sent: u64, received: u64, started: Option<u64>) {
        let Some(frame) = self.frames.last() else { return };
        let counter = &mut self.counters[frame.counter as usize];
        (counter.sent, counter.received) =
            (counter.sent.saturating_add(sent), counter.received.saturating_add(received));
        started.into_iter().for_each(|bytes| counter.sizes[size_bucket(bytes)] += 1);
    }

    fn push(&mut self, step: Step) {
        self.held.push_back(step);
        self.write(if self.unexplained.is_empty() { 0 } else { MOST_HELD });
    }

    fn write(&mut self, keep: usize) {
        while self.held.len() > keep
            && let Some(step) = self.held.pop_front()
        {
            self.written += 1;
            if self.chunk.len() >= CHUNK {
                self.file.chunk(kind::TRACE, self.number, &self.chunk);
                self.chunk.clear();
            }
            if self.chunk.is_empty() {
                self.encoder.begin_chunk(&mut self.chunk, self.open.iter().copied());
            }
            match step {
                Step::Enter { counter, time } => {
                    self.open.push((counter, time));
                    self.encoder.enter(&mut self.chunk, counter, time);
                }
                Step::Leave { time, events } => {
                    self.open.pop();
                    self.encoder.leave(&mut self.chunk, time, events.len());
                    self.chunk.extend(events);
                }
            }
        }
    }

    pub fn finish(mut self, is_cut: bool) {
        self.unbalanced |= !self.frames.is_empty() && !is_cut;
        self.leave_to(0);
        self.write(0);
        if self.written == 0 {
            return;
        }
        if is_cut {
            self.encoder.lost(&mut self.chunk, Loss::NoSpace, self.now);
        }
        let kind = if self.location.is_stream { location_kind::DEVICE_STREAM } else { location_kind::THREAD };
        let (name, thread) = (self.file.text(&self.location.name), self.location.id);
        let stack = Stack { last_tick: self.now, thread, kind, name, owners: 1, ..Stack::zeroed() };
        self.file.chunk(kind::TRACE, self.number, &self.chunk);
        self.file.chunk(
            kind::STACK,
            self.number,
            &[bytes_of(&stack), bytes_of(&OpenCall::zeroed())].concat(),
        );
        self.file.chunk(kind::COUNTERS, self.number, cast_slice(&self.counters));
        let problems = [
            (self.paused, "measurement was off for a while, which counts as the program's own time"),
            (
                self.unbalanced,
                "its enters and leaves do not pair up; calls left open end with the one around them",
            ),
        ];
        problems
            .into_iter()
            .filter(|it| it.0)
            .for_each(|it| self.file.define(Warning { text: it.1.to_owned() }));
    }
}
