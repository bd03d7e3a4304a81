//! Hosts whose clocks are wrong by known amounts.

use proptest::collection::vec;
use proptest::prelude::*;
use test_support::synthetic::SECOND;
use waylay_analysis::Symbols;
use waylay_analysis::trace::{Alignment, Step, Trace};
use waylay_format::events::{Collective, Event, Operation};

use crate::{Rank, WORLD, received, run_of, seeded, send};

const LATENCY: u64 = 5_000;
const ROUNDS: u64 = 30;

/// A rank on each host. Events are given their true times.
struct Cluster {
    ranks: Vec<Rank>,
    /// Each host's offset in seconds, and its drift.
    errors: Vec<(f64, f64)>,
    /// The true end of each rank's calls.
    truth: Vec<Vec<u64>>,
}

impl Cluster {
    fn new(errors: Vec<(f64, f64)>) -> Self {
        let size = errors.len() as u32;
        let ranks = (0..size).map(|rank| Rank::new(&format!("n{rank:02}"), rank, size)).collect();
        Self { ranks, truth: vec![Vec::new(); errors.len()], errors }
    }

    fn call(&mut self, rank: usize, start: u64, end: u64, event: Event) {
        let (offset, drift) = self.errors[rank];
        let shown = |time: u64| (time as f64 * (1.0 + drift) + (offset + 100.0) * 1e9) as u64;
        self.ranks[rank].call(shown(start), shown(end), event);
        self.truth[rank].push(end);
    }

    fn message(&mut self, from: usize, to: usize, time: u64, latency: u64) {
        self.call(from, time, time + 100, send(WORLD, to, 0));
        self.call(to, time + 200, time + latency, received(WORLD, from, 0));
    }

    /// Aligns them, and gives the most by which two ranks' errors differ in any round of `calls` calls.
    fn align(&self, calls: usize) -> (Alignment, f64, Vec<String>) {
        let (run, _files) = run_of(&self.ranks);
        let trace = Trace::of(&run, &Symbols::default());
        let errors = |(rank, truth): (usize, &Vec<u64>)| -> Vec<f64> {
            let ends = trace.steps(rank).filter(|step| matches!(step, Step::Leave { .. }));
            ends.zip(truth).map(|(step, &truth)| step.time() as f64 - truth as f64).step_by(calls).collect()
        };
        let errors: Vec<_> = self.truth.iter().enumerate().map(errors).collect();
        let apart = errors
            .windows(2)
            .flat_map(|pair| pair[0].iter().zip(&pair[1]).map(|(one, other)| (one - other).abs()));
        (trace.alignment.clone().unwrap(), apart.fold(0.0, f64::max) * 1e-9, trace.warnings())
    }
}

fn errors(hosts: std::ops::Range<usize>) -> impl Strategy<Value = Vec<(f64, f64)>> {
    vec((-60.0..60.0, -100e-6..100e-6), hosts)
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn messages_among_neighbours_give_offset_and_drift(errors in errors(2..12), delays in vec(0..20_000_u64, 97)) {
        let (mut cluster, hosts) = (Cluster::new(errors.clone()), errors.len());
        let mut delays = delays.into_iter().cycle();
        for round in 0..ROUNDS {
            for rank in 0..hosts {
                let (time, next) = (round * 10 * SECOND + rank as u64 * 100_000, (rank + 1) % hosts);
                cluster.message(rank, next, time, LATENCY + delays.next().unwrap());
                cluster.message(next, rank, time + 50_000, LATENCY + delays.next().unwrap());
            }
        }
        let (alignment, apart, warnings) = cluster.align(4);
        prop_assert_eq!((alignment.violations, warnings), (0, vec![]));
        let uncertainty = alignment.uncertainty().unwrap();
        prop_assert!(apart <= uncertainty && uncertainty < 100e-6, "{apart} {uncertainty}");
        for (host, (_, drift)) in alignment.hosts.iter().zip(&errors) {
            prop_assert!((host.drift - (drift - errors[0].1)).abs() < 1e-6, "{host:?}");
        }
    }

    #[test]
    fn a_ring_that_runs_one_way_is_enough(errors in errors(3..9)) {
        let (mut cluster, hosts) = (Cluster::new(errors.clone()), errors.len());
        for round in 0..ROUNDS {
            (0..hosts).for_each(|rank| cluster.message(rank, (rank + 1) % hosts, round * SECOND + rank as u64 * 10_000, LATENCY));
        }
        let (alignment, apart, _) = cluster.align(2);
        prop_assert!(alignment.violations == 0 && apart < 50e-6, "{apart} {alignment:?}");
    }

    #[test]
    fn collectives_alone_are_enough(errors in errors(2..24), delays in vec(0..20_000_u64, 97)) {
        let mut cluster = Cluster::new(errors.clone());
        let mut delays = delays.into_iter().cycle();
        for sequence in 1..=ROUNDS {
            let barrier = Collective { communicator: WORLD, operation: Operation::Barrier, sequence, ..Default::default() };
            for rank in 0..errors.len() {
                let (early, late) = (delays.next().unwrap(), LATENCY + delays.next().unwrap() / 4);
                cluster.call(rank, sequence * SECOND - early, sequence * SECOND + late, Event::Collective(barrier.clone()));
            }
        }
        let (alignment, apart, _) = cluster.align(1);
        prop_assert!(alignment.violations == 0 && apart < 20e-6, "{apart} {alignment:?}");
    }
}

#[test]
fn messages_one_way_leave_no_violation_and_an_unknown_uncertainty() {
    let mut cluster = Cluster::new(vec![(0.0, 0.0), (-5.0, -100e-6)]);
    (0..ROUNDS).for_each(|round| cluster.message(0, 1, round * SECOND, LATENCY));
    let (alignment, _, warnings) = cluster.align(1);
    assert_eq!((alignment.violations, alignment.uncertainty()), (0, None));
    assert!(warnings[0].contains("both to and from the host"), "{warnings:?}");
}

#[test]
fn a_clock_that_jumps_leaves_violations_that_are_reported() {
    let mut cluster = Cluster::new(vec![(0.0, 0.0); 2]);
    for round in 0..ROUNDS {
        cluster.errors[1].0 = if round == ROUNDS / 2 { 1e-3 } else { 0.0 };
        cluster.message(0, 1, round * SECOND, LATENCY);
        cluster.message(1, 0, round * SECOND + 50_000, LATENCY);
    }
    let (alignment, _, warnings) = cluster.align(2);
    assert!(alignment.violations > 0 && (0.4e-3..1e-3).contains(&alignment.worst_violation), "{alignment:?}");
    assert!(warnings[0].contains("still end before they begin"), "{warnings:?}");
}
