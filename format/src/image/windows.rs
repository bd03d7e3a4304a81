//! The parts of a process's life that its trace covers.

use std::ops::Range;

use super::Image;

impl Image {
    /// The ticks during which the calls that began are all in the trace, ascending. `None` if tracing was
    /// never switched and nothing was overwritten. A window that was not closed ends at `u64::MAX`.
    pub fn trace_windows(&self) -> Option<Vec<Range<u64>>> {
        let switches = &self.definitions.trace_switches;
        let kept_since = self.locations.iter().map(|location| location.kept_since).max().unwrap_or(0);
        if switches.is_empty() && kept_since == 0 {
            return None;
        }
        let mut windows = Vec::new();
        let mut start = switches.first().is_none_or(|first| !first.on).then_some(0);
        let mut now = 0;
        for (on, tick) in switches.iter().map(|it| (it.on, it.tick)).chain([(false, u64::MAX)]) {
            now = tick.max(now);
            if on {
                start.get_or_insert(now);
            } else {
                windows.extend(start.take().map(|start| start.max(kept_since)..now));
            }
        }
        windows.retain(|window| !window.is_empty());
        Some(windows)
    }
}
