//! What a job waited for, who caused that, and what removing a cause would gain.
//!
//! One pass replays the job in the order of time. Other threads decode the trace into flat calls
//! (`feed`), and the `engine` pairs them up. Whatever is usually computed backwards is carried forwards
//! here, so that memory follows what is in flight: each wait remembers its root causes (`history`),
//! each thread the longest path that leads to it (`path`), and how much earlier it would be without
//! each of a few causes (`gains`).

mod calls;
mod efficiency;
mod engine;
mod feed;
mod flatten;
mod gains;
mod history;
mod path;
mod pattern;
mod results;
mod roles;
mod tallies;
mod untraced;

use std::sync::atomic::AtomicU64;

pub use efficiency::{Efficiency, Factors};
pub use gains::Fix;
pub use pattern::Pattern;
pub use results::{
    Analysis, Code, CriticalPath, Instance, Messages, PathShare, Place, SiteFacts, Stretch, Total, Traffic,
    Wait, WaitGroup, Who,
};

use crate::trace::Trace;

/// How to analyse a trace.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// The launch to analyse, where there are several; else the one that took the most time.
    pub world: Option<usize>,
    /// Whether the times come from another tool's clocks, which may disagree by any amount.
    pub foreign_clocks: bool,
    /// Is set to the thousandths of the trace that have been read.
    pub progress: Option<&'a AtomicU64>,
}

impl Analysis {
    /// Analyses a trace, and shows each wait to `visit`, roughly in the order of time.
    pub fn of(trace: &Trace, options: Options, visit: &mut dyn FnMut(&Wait)) -> Self {
        engine::replay(trace, options, gains::Lanes::adaptive, visit)
    }

    /// The seconds by which the run would be shorter with each fix. The first pass follows the first
    /// few causes that it meets; any others take a second one.
    pub fn gains(&self, trace: &Trace, options: Options, fixes: &[Fix]) -> Vec<f64> {
        let mut known = self.gains.clone();
        let mut missing: Vec<Fix> = Vec::new();
        for fix in fixes.iter().filter(|_| self.gains.len() == gains::LANES) {
            if !missing.contains(fix) && !known.iter().any(|(it, _)| it == fix) {
                missing.push(*fix);
            }
        }
        for fixes in missing.chunks(gains::LANES) {
            known.extend(engine::replay(trace, options, |_| gains::Lanes::fixed(fixes), &mut |_| ()).gains);
        }
        fixes.iter().map(|fix| known.iter().find(|(it, _)| it == fix).map_or(0.0, |it| it.1)).collect()
    }
}
