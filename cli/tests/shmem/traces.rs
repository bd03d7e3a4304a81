//! Traffic, symmetric memory, and what the trace says about who waited for whom.

use std::collections::BTreeMap;

use test_support::{Execute, Mpi, Report};
use waylay_format::events::{Event, Operation, SyncKind};

use crate::job::{Job, records, source};

/// A metric's values by PE, by line, or under 0.
fn metric(report: &Report, pe: u32, name: &str) -> Vec<(u64, u64)> {
    let values = report.rank(pe).metric(name).iter();
    let key = |it: &serde_json::Value| it["rank"].as_u64().or(it["site"]["line"].as_u64()).unwrap_or(0);
    let values = values.map(|it| (key(it), it["value"].as_u64().unwrap()));
    BTreeMap::from_iter(values).into_iter().collect()
}

/// Each collective's members and operation, having checked that just its members took part.
fn collectives(job: &waylay_analysis::trace::Job, pes: &[Vec<Event>]) -> Vec<(Vec<i32>, Operation)> {
    let mut parts = BTreeMap::<_, Vec<i32>>::new();
    for (pe, events) in (0..).zip(pes) {
        for event in events {
            if let Event::Collective(it) = event {
                parts.entry((it.communicator, it.sequence, it.operation)).or_default().push(pe);
            }
        }
    }
    let check = |((communicator, _, operation), pes): ((u32, u64, Operation), Vec<i32>)| {
        assert_eq!(job.groups[job.communicators[communicator as usize].group as usize].members(), pes);
        (pes, operation)
    };
    parts.into_iter().map(check).collect()
}

fn awaited(events: &[Event]) -> Vec<(u64, u64)> {
    let range = |event: &Event| {
        if let Event::Awaited(it) = event { Some((it.displacement, it.extent)) } else { None }
    };
    events.iter().filter_map(range).collect()
}

#[test]
fn traffic_is_booked_to_pes_and_allocations_and_traced() {
    let job = Job::new(Mpi::OpenMpi4);
    let report = job.run("traffic.c", 3);
    let text = std::fs::read_to_string(source("traffic.c")).unwrap();
    let line =
        |mark| text.lines().position(|line| line.ends_with(&format!("/* {mark} */"))).unwrap() as u64 + 1;
    let [grid, spare, halo] = ["grid", "spare", "halo"].map(line);

    assert_eq!(metric(&report, 0, "sent to"), [(1, 1024), (2, 8)]);
    assert_eq!(metric(&report, 2, "sent to"), [(0, 3016)]);
    assert_eq!(metric(&report, 2, "received from"), [(0, 40)]);
    assert_eq!(metric(&report, 0, "sent to allocation"), [(grid, 1000), (halo, 24)]);
    assert_eq!(metric(&report, 0, "sent to static data"), [(0, 8)]);
    assert_eq!(metric(&report, 1, "received from allocation"), [(halo, 40)]);
    assert_eq!(metric(&report, 1, "allocated"), [(grid, 4096), (spare, 10_000), (halo, 800)]);
    assert_eq!(metric(&report, 1, "heap peak"), [(0, 14_096)]);

    let shown = job.waylay().command().args(["report", "out"]).succeeds().stdout;
    let rows = Vec::from_iter(shown.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")));
    for row in [
        "Sent by to 0 to 1 to 2".to_owned(),
        "PE 0 - 1 KiB 8 B".to_owned(),
        "PE 2 40 B - -".to_owned(),
        format!("traffic.c:{halo} in main 2.34 KiB 56 B 120 B"),
        "static data - 8 B -".to_owned(),
        "The heap's peak was 13.8 KiB on each PE.".to_owned(),
    ] {
        assert!(rows.contains(&row), "no {row:?} in\n{shown}");
    }

    // Static data has another address on each PE, yet each wait names the variable that PE 0 wrote.
    let (definitions, pes) = job.trace();
    for waiter in [1, 2] {
        let last_write = pes[0].iter().rev().find_map(|event| match event {
            Event::Access(it) if it.target == waiter as i32 => Some((it.displacement, it.extent)),
            _ => None,
        });
        assert_eq!(awaited(&pes[waiter]), [last_write.unwrap()]);
    }
    assert!(
        pes[1]
            .iter()
            .any(|event| matches!(event, Event::Access(it) if (it.received, it.extent) == (40, 328)))
    );
    let locks = Vec::from_iter(pes.iter().flatten().filter_map(|event| match event {
        Event::WindowSync(it) if it.kind != SyncKind::Flush => Some((it.kind, it.displacement)),
        _ => None,
    }));
    let kinds = [SyncKind::LockExclusive, SyncKind::Unlock, SyncKind::LockRefused];
    assert_eq!(locks, kinds.map(|kind| (kind, locks[0].1)));
    let collectives = collectives(&definitions, &pes);
    assert_eq!((collectives.len(), &collectives[9]), (10, &(vec![0, 2], Operation::Barrier)));

    let text = job.otf2();
    for (kind, count) in [
        ("RMA_PUT", 7),
        ("RMA_GET", 3),
        ("RMA_ATOMIC", 1),
        ("RMA_OP_COMPLETE_BLOCKING", 8),
        ("RMA_OP_COMPLETE_NON_BLOCKING", 3),
        ("RMA_OP_COMPLETE_REMOTE", 8),
        ("RMA_WAIT_CHANGE", 2),
        ("RMA_REQUEST_LOCK", 1),
        ("RMA_ACQUIRE_LOCK", 1),
        ("RMA_TRY_LOCK", 1),
        ("RMA_RELEASE_LOCK", 1),
        ("RMA_COLLECTIVE_END", 29),
    ] {
        assert_eq!(records(&text, kind), count, "{kind}");
    }
    job.waylay().command().args(["export", "out", "--format", "perfetto", "-o", "slices"]).succeeds();
    let slices = String::from_utf8_lossy(&std::fs::read(job.scratch.join("slices")).unwrap()).into_owned();
    assert!(["awaited", "displacement", "LockRefused"].iter().all(|word| slices.contains(word)));
}

#[test]
fn teams_signals_and_waits_on_arrays_over_a_stand_in() {
    let job = Job::new(Mpi::OpenMpi5);
    job.compile("stand_in.c", "libstand_in.so", &["-shared", "-fPIC"]);
    let report = job.compile("teams.c", "program", &["-L.", "-lstand_in"]).launch(4);
    job.check_expected(&report);
    // The odd team's PE 1 is the world's PE 3, and the put during the pause is left out.
    assert_eq!(metric(&report, 1, "sent to"), [(2, 76), (3, 800)]);

    let (definitions, pes) = job.trace();
    let collectives = collectives(&definitions, &pes);
    for expected in [
        (vec![0, 1, 2, 3], Operation::Alltoall),
        (vec![1, 3], Operation::Broadcast),
        (vec![1, 3], Operation::Destroy),
        (vec![2, 3], Operation::Barrier),
        (vec![0, 2], Operation::Allgather),
    ] {
        assert!(collectives.contains(&expected), "no {expected:?} in {collectives:?}");
    }
    let [signal, ref flags @ ..] = awaited(&pes[1])[..] else { panic!("no waits") };
    assert!(
        pes[0]
            .iter()
            .any(|event| matches!(event, Event::Access(it) if (it.displacement, it.extent) == signal))
    );
    let flags = Vec::from_iter(flags.iter().map(|(start, bytes)| (start - flags[0].0, *bytes)));
    assert_eq!(flags, [(0, 4), (8, 8), (8, 4), (4, 8)]);
    assert_eq!(records(&job.otf2(), "RMA_OP_COMPLETE_NON_BLOCKING"), 4 * 5);
}
