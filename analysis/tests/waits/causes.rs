//! Root causes, the critical path, gains and efficiency.

use waylay_analysis::waits::Pattern::*;
use waylay_format::events::Operation;

use crate::{Script, micros, received, send};

#[test]
fn a_chain_is_blamed_on_its_root_and_gains_its_delay_once() {
    let mut script = Script::new(4);
    script.call(0, "MPI_Send", 1010, 1010, [send(1, 0)]);
    for rank in 1..4 {
        script.call(rank, "MPI_Recv", 10, 1010, [received(rank as i32 - 1, 0)]);
        script.call(rank, "MPI_Send", 1010, 1010, (rank < 3).then(|| send(rank as i32 + 1, 0)));
    }
    script.all("MPI_Finalize", Operation::Finalise, &[1010, 1010, 1010, 1020], 1030);
    assert_eq!(script.totals(), [(LateSender, 3000), (BlockedSender, 2000), (WaitAtFinalize, 30)]);
    let analysis = script.analysis();
    let group = &analysis.waits[0];
    assert_eq!(
        (group.pattern, &group.waiting.ranks[..], &group.causing.ranks[..]),
        (BlockedSender, &[2, 3][..], &[0][..])
    );
    assert_eq!((&*group.cause.to_string(), group.mutual), ("the code between MPI_Init and MPI_Send", 0.0));
    assert_eq!(script.gains()[..2], [1000, 1000]);
    let path = analysis.critical_path.shares.iter().map(|it| (it.rank.unwrap(), micros(it.seconds)));
    assert_eq!(Vec::from_iter(path), [(0, 1010), (3, 10)]);
}

/// Rounds of work and a barrier, each with a name of its own if `named`.
fn rounds(work: impl Iterator<Item = [u64; 4]>, named: bool) -> Script {
    let (mut script, mut now) = (Script::new(4), 0);
    for (round, work) in work.enumerate() {
        let name = if named { format!("MPI_Barrier {round}") } else { "MPI_Barrier".to_owned() };
        let enters = work.map(|work| now + work);
        now = enters.into_iter().max().unwrap();
        script.all(&name, Operation::Barrier, &enters, now);
    }
    script
}

#[test]
fn a_delay_that_moves_among_ranks_is_one_cause() {
    let script = rounds(
        (0..5000).map(|round| std::array::from_fn(|rank| if round % 4 == rank { 30 } else { 10 })),
        false,
    );
    let analysis = script.analysis();
    assert_eq!((analysis.waits.len(), &analysis.waits[0].causing.ranks[..]), (1, &[0, 1, 2, 3][..]));
    assert_eq!(micros(analysis.waits[0].mutual), 1_000_000);
    assert!((99_600..=100_000).contains(&script.gains()[0]), "{:?}", script.gains());
    let on_path: f64 = analysis.critical_path.shares.iter().map(|it| it.seconds).sum();
    assert_eq!((micros(on_path), micros(analysis.critical_path.seconds)), (150_000, 150_000));
    let efficiency = analysis.efficiency.unwrap().overall;
    assert_eq!((efficiency.parallel, efficiency.load_balance, efficiency.communication), (0.5, 1.0, 0.5));
}

#[test]
fn equally_slow_ranks_are_fixed_together() {
    assert_eq!(rounds([[10, 100, 99, 10]].into_iter(), false).gains(), [90]);
}

#[test]
fn many_causes_take_a_second_pass() {
    let script = rounds((1..=12).map(|round| [10, 10, 10, 10 + 100 * round]), true);
    assert_eq!(script.gains(), Vec::from_iter((1..=12).rev().map(|round| 100 * round)));
}

#[test]
fn a_delay_off_the_critical_path_gains_nothing() {
    let mut script = Script::new(3);
    script.call(0, "MPI_Send", 500, 500, [send(1, 0)]).call(1, "MPI_Recv", 0, 500, [received(0, 0)]);
    script.call(2, "work", 0, 600, []);
    assert_eq!((script.totals(), script.gains()), (vec![(LateSender, 500)], vec![0]));
}

#[test]
fn work_that_both_sides_do_is_no_cause_whichever_call_ends_it() {
    let mut script = Script::new(2);
    script.call(1, "MPI_Bsend", 400, 400, []).call(1, "MPI_Send", 600, 600, [send(0, 0)]);
    script.call(0, "MPI_Recv", 400, 600, [received(1, 0)]);
    let causes = script.analysis().waits.into_iter().map(|group| group.cause.to_string());
    assert_eq!(Vec::from_iter(causes), ["the code between MPI_Bsend and MPI_Send"]);
}

#[test]
fn a_loop_is_one_cause_however_it_is_entered_or_timed() {
    let mut script = Script::new(2);
    for start in [0, 100, 200] {
        script.call(1, "MPI_Wtime", start + 1, start + 1, []).call(
            1,
            "MPI_Wtime",
            start + 99,
            start + 99,
            [],
        );
        script.all("MPI_Barrier", Operation::Barrier, &[start + 20, start + 100], start + 100);
    }
    let causes = script.analysis().waits.into_iter().map(|group| group.cause.to_string());
    assert_eq!(Vec::from_iter(causes), ["the code from one MPI_Barrier to the next"]);
    assert_eq!(script.gains(), [240]);
}

#[test]
fn a_chain_goes_through_a_loop_that_only_polls() {
    for (step, cause) in [(10, 0), (200, 1)] {
        let mut script = Script::new(3);
        script.call(0, "MPI_Send", 1000, 1000, [send(1, 0)]);
        (0..1000).step_by(step).for_each(|time| _ = script.call(1, "MPI_Test", time, time + 5, []));
        script.call(1, "MPI_Test", 1000, 1000, [received(0, 0)]).call(
            1,
            "MPI_Send",
            1000,
            1000,
            [send(2, 0)],
        );
        script.call(2, "MPI_Recv", 0, 1000, [received(1, 0)]);
        assert_eq!(script.totals(), [(LateSender, 1000)]);
        assert_eq!(script.analysis().waits[0].causing.ranks, [cause]);
        assert_eq!(script.gains(), [if cause == 0 { 1000 } else { 0 }]);
    }
}

#[test]
fn a_barrier_is_beside_a_collective_only_with_no_work_between() {
    for (work, beside) in [(1, true), (500, false)] {
        let mut script = Script::new(2);
        script.all("MPI_Barrier", Operation::Barrier, &[10, 100], 100);
        script.all("MPI_Allreduce", Operation::Allreduce, &[100 + work; 2], 700);
        assert_eq!(script.analysis().waits[0].beside_collective, beside);
    }
}
