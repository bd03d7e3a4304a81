//! The waits of an analysis, kept until the trace is read for the timeline.

use std::collections::VecDeque;

use waylay_analysis::waits::{Pattern, Wait};

#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub start: u64,
    pub end: u64,
    /// The location that was waited for.
    pub late: u32,
    pub pattern: Pattern,
}

/// The waits of a job, by location.
#[derive(Default)]
pub struct Waits(Vec<Vec<Interval>>);

impl Waits {
    /// Notes a wait.
    pub fn add(&mut self, wait: &Wait) {
        // A worker with no team shows as idle, which is what it is.
        if wait.pattern == Pattern::IdleThreads || wait.end <= wait.start {
            return;
        }
        if wait.location >= self.0.len() {
            self.0.resize_with(wait.location + 1, Vec::new);
        }
        let &Wait { start, end, pattern, .. } = wait;
        self.0[wait.location].push(Interval { start, end, late: wait.late_location as u32, pattern });
    }

    /// Those of a location, by start.
    pub(crate) fn take(&mut self, location: usize) -> VecDeque<Interval> {
        let mut waits = self.0.get_mut(location).map(std::mem::take).unwrap_or_default();
        waits.sort_by_key(|it| it.start);
        waits.into()
    }
}
