//! Messages are paired as a simple MPI would have paired them.

use proptest::collection::vec;
use proptest::prelude::*;
use waylay_analysis::Symbols;
use waylay_analysis::trace::Trace;
use waylay_analysis::trace::matching::Matcher;
use waylay_format::events::{ANY, Cancelled, Completed, Event, ReceivePosted, Received, Send};

use crate::{Rank, WORLD, run_of, seeded, send};

/// Rank 0 receives. A receive with no `tag` or `peer` takes any.
#[derive(Clone, Debug)]
struct Receive {
    peer: Option<i32>,
    tag: Option<i32>,
    /// Orders the completions.
    completes: u8,
}

fn receive() -> impl Strategy<Value = Receive> {
    let either = || proptest::option::of(1..3);
    (either(), either(), any::<u8>()).prop_map(|(peer, tag, completes)| Receive { peer, tag, completes })
}

proptest! {
    #![proptest_config(seeded(200))]

    /// A send is its sender, its tag, and whether it is cancelled. A receive that finds no message is cancelled.
    #[test]
    fn in_whatever_order_requests_complete(
        sends in vec((1..3, 1..3, proptest::bool::weighted(0.2)), 0..20),
        receives in vec(receive(), 0..20),
        turns in vec(0..3_usize, 120),
    ) {
        // Each event, with the number of its send or receive.
        let mut events: [Vec<(Event, u64)>; 3] = Default::default();
        let mut waiting = Vec::new();
        for (request, &(peer, tag, cancelled)) in (1..).zip(&sends) {
            events[peer as usize].push((Event::Send(Send { communicator: WORLD, tag, request, ..Default::default() }), request));
            waiting.extend((!cancelled).then_some((peer, tag, request)));
        }
        for (index, &(peer, _, cancelled)) in sends.iter().enumerate().rev() {
            let request = index as u64 + 1;
            let end = if cancelled { Event::Cancelled(Cancelled { request }) } else { Event::Completed(Completed { request, released: false }) };
            events[peer as usize].push((end, request));
        }
        let (mut expected, mut completions) = (Vec::new(), Vec::new());
        for (request, receive) in (1..).zip(&receives) {
            let (peer, tag) = (receive.peer.unwrap_or(ANY), receive.tag.unwrap_or(ANY));
            events[0].push((Event::ReceivePosted(ReceivePosted { communicator: WORLD, peer, tag, request, buffer: 0 }), request));
            let found = waiting.iter().position(|it| [ANY, it.0].contains(&peer) && [ANY, it.1].contains(&tag));
            let end = found.map_or(Event::Cancelled(Cancelled { request }), |found| {
                let (peer, tag, send) = waiting.remove(found);
                expected.push((request, send));
                Event::Received(Received { communicator: WORLD, peer, tag, request, ..Default::default() })
            });
            completions.push((receive.completes, (end, request)));
        }
        completions.sort_by_key(|completion| completion.0);
        events[0].extend(completions.into_iter().map(|completion| completion.1));

        let mut ranks = [0, 1, 2].map(|rank| Rank::new("n1", rank, 3));
        ranks.iter_mut().for_each(|rank| rank.call(0, 0, send(WORLD, 0, 0)));
        let (run, _files) = run_of(&ranks);
        let trace = Trace::of(&run, &Symbols::default());
        let mut matcher = Matcher::new(&trace.job);
        let (mut events, mut found) = (events.map(Vec::into_iter), Vec::new());
        for rank in turns.into_iter().chain((0..150).map(|turn| turn % 3)) {
            match events[rank].next() {
                Some((event, number)) => matcher.event(rank, &event, || number),
                None => matcher.end(rank),
            }
        }
        while let Some(message) = matcher.take() {
            prop_assert_eq!((message.posted, message.send_completed), (Some(message.received), Some(message.sent)));
            found.push((message.received, message.sent));
        }
        found.sort_unstable();
        prop_assert_eq!((found, matcher.unmatched()), (expected, waiting.len() as u64));
    }
}
