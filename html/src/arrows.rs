//! A bounded, even sample of the messages and remote accesses.

use crate::document::Numbers;

const MOST: usize = 120_000;
/// How many more may be kept for the worst instances of findings.
const MOST_KEPT: usize = 20_000;

/// A track and a moment.
pub(crate) type End = (u32, u64);

#[derive(Clone, Copy)]
pub(crate) struct Arrow {
    pub from: End,
    pub to: End,
    pub is_access: bool,
}

#[derive(Default)]
pub(crate) struct Arrows {
    /// Each with the greatest `halvings` that it survives.
    sample: Vec<(Arrow, u32)>,
    kept: Vec<Arrow>,
    seen: u64,
    pub halvings: u32,
}

impl Arrows {
    pub fn add(&mut self, arrow: Arrow, keep: bool) {
        if keep && self.kept.len() < MOST_KEPT {
            return self.kept.push(arrow);
        }
        self.seen += 1;
        // Steps of the golden ratio, so that the sample does not beat with the program's loops.
        let survives = self.seen.wrapping_mul(0x9e37_79b9_7f4a_7c15).leading_zeros();
        if survives >= self.halvings {
            self.sample.push((arrow, survives));
        }
        if self.sample.len() > MOST {
            self.halve();
        }
    }

    pub fn halve(&mut self) {
        self.halvings += u32::from(!self.sample.is_empty());
        self.sample.retain(|(_, survives)| *survives >= self.halvings);
    }

    /// Writes them by start, and returns how many there are.
    pub fn encode(&self, numbers: &mut Numbers) -> usize {
        let mut arrows: Vec<_> = self.sample.iter().map(|(arrow, _)| arrow).chain(&self.kept).collect();
        arrows.sort_by_key(|arrow| arrow.from.1);
        let mut previous = 0;
        for &&Arrow { from, to, is_access } in &arrows {
            let length = to.1.saturating_sub(from.1);
            numbers.put([from.1 - previous, length, from.0.into(), to.0.into(), is_access.into()]);
            previous = from.1;
        }
        arrows.len()
    }
}
