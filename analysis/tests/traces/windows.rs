//! Two ranks that each switch their tracing at moments of their own.

use proptest::prelude::*;
use waylay_analysis::Symbols;
use waylay_analysis::trace::matching::Matcher;
use waylay_analysis::trace::{Step, Trace};
use waylay_format::definitions::TraceSwitch;

use crate::{Rank, WORLD, received, run_of, seeded, send};

const MESSAGES: u64 = 40;
/// Message `n` is sent and received between `n` and `n + 1` times this.
const PERIOD: u64 = 1_000_000;

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn just_the_messages_with_both_ends_traced_are_paired(
        plans in prop::array::uniform2((any::<bool>(), prop::collection::btree_set(2..MESSAGES, 1..4))),
    ) {
        let mut ranks = [0, 1].map(|rank| Rank::new("host", rank, 2));
        let mut traced = [Vec::new(), Vec::new()];
        for (index, (rank, (mut on, switches))) in ranks.iter_mut().zip(plans).enumerate() {
            for message in 1..=MESSAGES {
                let tick = message * PERIOD;
                if switches.contains(&message) {
                    on = !on;
                    rank.file.define(TraceSwitch { on, tick });
                }
                if on {
                    let event = if index == 0 { send(WORLD, 1, 0) } else { received(WORLD, 0, 0) };
                    rank.call(tick + 2000 - 1000 * index as u64, tick + 3000 + 1000 * index as u64, event);
                    traced[index].push(message);
                }
            }
        }

        let (run, _folder) = run_of(&ranks);
        let trace = Trace::of(&run, &Symbols::of(&run));
        let mut matcher = Matcher::new(&trace.job);
        for (location, step) in trace.merged() {
            let Step::Leave { time, events, .. } = step else { continue };
            events.iter().for_each(|event| matcher.event(location, event, || time / PERIOD));
        }
        (0..2).for_each(|location| matcher.end(location));
        let pairs: Vec<_> = std::iter::from_fn(|| matcher.take()).map(|it| (it.sent, it.received)).collect();
        let whole = traced[0].iter().filter(|it| traced[1].contains(it)).map(|&it| (it, it));
        prop_assert_eq!(pairs, whole.collect::<Vec<_>>());
        prop_assert_eq!(matcher.unmatched(), 0);
    }
}
