//! Streams a location's trace, one chunk in memory at a time.

use std::collections::VecDeque;

use super::{CALL, CALL_WITH_EVENTS, ENTER, EVENTS, LEAVE, LOST, Loss, POLLS, PollTotals, TAG_BITS};
use crate::events::Event;
use crate::wire::{take_bytes, take_number};
use crate::{Error, Location, Source};

/// One step of a trace. Times are ticks and never decrease; each `Enter` gets its `Leave`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// A call began.
    Enter {
        /// When.
        time: u64,
        /// The number of its counter, which gives its function and site.
        counter: u32,
    },
    /// The innermost open call ended.
    Leave {
        /// When.
        time: u64,
        /// The number of its counter.
        counter: u32,
        /// When it began.
        start: u64,
        /// What it did.
        events: Vec<Event>,
        /// False if the trace ends inside the call; `time` is then the end of the trace.
        returned: bool,
    },
    /// A stretch of calls that found nothing to do, folded together.
    Polls {
        /// When the first began.
        start: u64,
        /// When the last ended.
        end: u64,
        /// The calls.
        polls: Vec<Poll>,
    },
    /// Tracing stopped here, although the location went on making calls.
    Lost {
        /// When.
        time: u64,
        /// Why.
        cause: Loss,
    },
}

/// The folded calls of one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Poll {
    /// The number of the counter.
    pub counter: u32,
    /// How many calls there were.
    pub calls: u64,
    /// The ticks spent inside them.
    pub ticks: u64,
}

struct Open {
    counter: u32,
    start: u64,
    events: Vec<Event>,
}

/// An iterator over the [`Step`]s of one location. It ends after the first error.
pub struct TraceReader<'a, S> {
    location: &'a Location,
    source: S,
    next_chunk: usize,
    chunk: Vec<u8>,
    position: usize,
    decoder: Decoder,
    close_at: u64,
    ended: bool,
}

#[derive(Default)]
struct Decoder {
    counters: usize,
    now: u64,
    open: Vec<Open>,
    ready: VecDeque<Step>,
    lost: bool,
}

impl<'a, S: Source> TraceReader<'a, S> {
    pub(crate) fn new(location: &'a Location, source: S) -> Self {
        Self {
            location,
            source,
            next_chunk: 0,
            chunk: Vec::new(),
            position: 0,
            decoder: Decoder { counters: location.counters.len(), ..Decoder::default() },
            close_at: 0,
            ended: false,
        }
    }

    /// Ends the calls that never returned at `tick`, for example the end of the job, instead of at
    /// the location's own last step.
    #[must_use]
    pub fn closing_at(mut self, tick: u64) -> Self {
        self.close_at = tick;
        self
    }

    fn decode_more(&mut self) -> Result<(), Error> {
        let mut input = &self.chunk[self.position..];
        if !input.is_empty() {
            self.decoder.record(&mut input)?;
        } else if let Some(range) = self.location.trace.get(self.next_chunk) {
            self.next_chunk += 1;
            self.chunk.resize((range.end - range.start) as usize, 0);
            self.source.fill(&mut self.chunk, range.start)?;
            input = &self.chunk;
            if !input.is_empty() {
                self.decoder.begin_chunk(&mut input)?;
            }
        } else {
            self.ended = true;
            if self.next_chunk > 0 {
                self.decoder.finish(self.location, self.close_at);
            }
        }
        self.position = self.chunk.len() - input.len();
        Ok(())
    }
}

impl<S: Source> Iterator for TraceReader<'_, S> {
    type Item = Result<Step, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.decoder.ready.is_empty() && !self.ended {
            if let Err(error) = self.decode_more() {
                self.ended = true;
                self.decoder.ready.clear();
                return Some(Err(error));
            }
        }
        self.decoder.ready.pop_front().map(Ok)
    }
}

impl Decoder {
    /// Brings the open calls in line with those that the chunk starts with. They differ only where
    /// chunks are missing or tracing was off for a while.
    fn begin_chunk(&mut self, input: &mut &[u8]) -> Result<(), Error> {
        let time = take_number(input)?;
        let depth = take_number(input)? as usize;
        for level in 0..depth {
            let counter = self.counter(take_number(input)?)?;
            let start = time.saturating_sub(take_number(input)?);
            if self.open.get(level).is_none_or(|open| open.counter != counter) {
                self.abandon_above(level);
                self.now = self.now.max(start);
                self.enter(counter);
            }
        }
        self.abandon_above(depth);
        self.now = self.now.max(time);
        Ok(())
    }

    fn record(&mut self, input: &mut &[u8]) -> Result<(), Error> {
        let (tag, argument) = take_head(input)?;
        match tag {
            CALL | CALL_WITH_EVENTS | ENTER => {
                let counter = self.counter(argument)?;
                self.advance(input)?;
                self.enter(counter);
                if tag != ENTER {
                    self.advance(input)?;
                    let length = if tag == CALL { 0 } else { take_number(input)? };
                    self.events(input, length)?;
                    self.leave(true);
                }
            }
            LEAVE => {
                self.advance(input)?;
                self.events(input, argument)?;
                self.leave(true);
            }
            EVENTS => self.events(input, argument)?,
            POLLS => self.polls(input, argument)?,
            LOST => {
                self.advance(input)?;
                self.lost = true;
                self.abandon_above(0);
                self.ready.push_back(Step::Lost { time: self.now, cause: Loss::from_number(argument) });
            }
            _ => drop(take_bytes(input, argument)?),
        }
        Ok(())
    }

    fn polls(&mut self, input: &mut &[u8], mut counter: u64) -> Result<(), Error> {
        let earliest = self.now;
        let mut start = u64::MAX;
        let mut polls = Vec::new();
        loop {
            let totals: PollTotals =
                bytemuck::pod_read_unaligned(take_bytes(input, size_of::<PollTotals>() as u64)?);
            polls.push(Poll { counter: self.counter(counter)?, calls: totals.calls, ticks: totals.ticks });
            start = start.min(totals.start);
            self.now = self.now.max(totals.end);
            let mut ahead = *input;
            match take_head(&mut ahead) {
                Ok((POLLS, next)) => (*input, counter) = (ahead, next),
                _ => break,
            }
        }
        self.ready.push_back(Step::Polls { start: start.clamp(earliest, self.now), end: self.now, polls });
        Ok(())
    }

    /// The writer records an entry only once something inside the call ends, so the innermost
    /// calls of a killed process are on its stack and not yet in its trace.
    fn finish(&mut self, location: &Location, close_at: u64) {
        if self.lost {
            return;
        }
        let traced_until = self.now;
        for call in &location.open_calls {
            let entered =
                self.open.iter().any(|open| (open.counter, open.start) == (call.counter, call.start));
            if call.start >= traced_until && call.start != 0 && !entered {
                self.now = self.now.max(call.start);
                self.enter(call.counter);
            }
        }
        self.now = self.now.max(close_at);
        self.abandon_above(0);
    }

    fn counter(&self, number: u64) -> Result<u32, Error> {
        if number < self.counters as u64 {
            Ok(number as u32)
        } else {
            Err(Error::Damaged("the trace names a counter that does not exist"))
        }
    }

    fn advance(&mut self, input: &mut &[u8]) -> Result<(), Error> {
        self.now = self.now.saturating_add(take_number(input)?);
        Ok(())
    }

    fn events(&mut self, input: &mut &[u8], length: u64) -> Result<(), Error> {
        let open =
            self.open.last_mut().ok_or(Error::Damaged("the trace ends a call that it did not begin"))?;
        let mut bytes = take_bytes(input, length)?;
        while !bytes.is_empty() {
            open.events.extend(Event::take(&mut bytes)?);
        }
        Ok(())
    }

    fn enter(&mut self, counter: u32) {
        self.open.push(Open { counter, start: self.now, events: Vec::new() });
        self.ready.push_back(Step::Enter { time: self.now, counter });
    }

    fn leave(&mut self, returned: bool) {
        if let Some(Open { counter, start, events }) = self.open.pop() {
            self.ready.push_back(Step::Leave { time: self.now, counter, start, events, returned });
        }
    }

    fn abandon_above(&mut self, depth: usize) {
        while self.open.len() > depth {
            self.leave(false);
        }
    }
}

fn take_head(input: &mut &[u8]) -> Result<(u64, u64), Error> {
    let head = take_number(input)?;
    Ok((head & ((1 << TAG_BITS) - 1), head >> TAG_BITS))
}
