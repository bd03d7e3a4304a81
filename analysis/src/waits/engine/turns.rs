//! Whose turn it is. A turn is twice a time, plus 1 for an exit, so that entries come first.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// Why a location stopped running.
pub(super) enum Pause {
    /// Until the others have caught up with this turn.
    Until(u64),
    /// At this exit, for something that must still come.
    Blocked(u64),
    Ended,
}

pub(super) struct Turns {
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    /// The exits of the blocked locations. Trying them again at intervals would add up those intervals
    /// along a chain of ranks, until the last gave up on a message that is in the trace.
    blocked: BTreeSet<(u64, u32)>,
    /// By location: its entry in `blocked`.
    exits: Vec<Option<u64>>,
    /// How long after its exit a blocked location gives up.
    patience: u64,
}

impl Turns {
    pub fn new(running: &[usize], locations: usize, slack: u64) -> Self {
        let queue = running.iter().map(|&location| Reverse((0, location as u32))).collect();
        Self { queue, blocked: BTreeSet::new(), exits: vec![None; locations], patience: 2 * slack }
    }

    /// The next turn, its location, and whether that has been blocked for too long.
    #[inline]
    pub fn next(&mut self) -> Option<(u64, usize, bool)> {
        let horizon = self.queue.peek().map_or(u64::MAX, |next| next.0.0);
        if let Some(&(exit, location)) = self.blocked.first().filter(|it| it.0 + self.patience < horizon) {
            self.blocked.pop_first();
            self.exits[location as usize] = None;
            return Some((exit, location as usize, true));
        }
        self.queue.pop().map(|Reverse((turn, location))| (turn, location as usize, false))
    }

    /// The turn up to which all other locations have run, as far as they can.
    #[inline]
    pub fn horizon(&self) -> u64 {
        let given_up = self.blocked.first().map_or(u64::MAX, |it| it.0 + self.patience);
        self.queue.peek().map_or(u64::MAX, |next| next.0.0).min(given_up)
    }

    #[inline]
    pub fn pause(&mut self, location: usize, pause: Pause) {
        match pause {
            Pause::Until(turn) => self.queue.push(Reverse((turn, location as u32))),
            Pause::Blocked(exit) => {
                self.exits[location] = Some(exit);
                self.blocked.insert((exit, location as u32));
            }
            Pause::Ended => {}
        }
    }

    /// Lets those of some locations that are blocked look again.
    #[inline]
    pub fn wake(&mut self, locations: impl Iterator<Item = u32>) {
        if self.blocked.is_empty() {
            return;
        }
        for location in locations {
            if let Some(exit) = self.exits[location as usize].take() {
                self.blocked.remove(&(exit, location));
                self.queue.push(Reverse((exit, location)));
            }
        }
    }
}
