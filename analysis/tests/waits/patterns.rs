//! Each pattern among ranks has its exact value.

use waylay_analysis::waits::Pattern::*;
use waylay_format::events::{self, Event, Operation, SyncKind};

use crate::{Script, received, send};

#[test]
fn kinds_of_late_sender() {
    let mut order = Script::new(2);
    order.call(1, "MPI_Send", 5, 6, [send(0, 1)]).call(1, "MPI_Send", 50, 51, [send(0, 0)]);
    order.call(0, "MPI_Recv", 10, 52, [received(1, 0)]).call(0, "MPI_Recv", 53, 54, [received(1, 1)]);
    assert_eq!(order.totals(), [(LateSender, 40), (WrongOrder, 40)]);

    let mut output = Script::new(3);
    output.call(0, "MPI_Send", 50, 51, [send(1, 0)]).call(0, "MPI_Send", 60, 61, [send(2, 0)]);
    output.call(1, "MPI_Recv", 10, 70, [received(0, 0)]).call(2, "MPI_Recv", 20, 62, [received(0, 0)]);
    assert_eq!(output.totals(), [(LateSender, 80), (MultipleOutput, 80)]);
}

#[test]
fn a_probe_waits_and_a_test_does_not() {
    let mut script = Script::new(2);
    let probed = Event::Probed(events::Probed { communicator: 1, peer: 1, ..Default::default() });
    script.call(1, "MPI_Send", 30, 31, [send(0, 0)]).call(1, "MPI_Send", 60, 61, [send(0, 0)]);
    script.call(0, "MPI_Probe", 10, 32, [probed]).call(0, "MPI_Recv", 33, 34, [received(1, 0)]);
    script.call(0, "MPI_Test", 50, 62, [received(1, 0)]);
    assert_eq!(script.totals(), [(LateSender, 20)]);
}

#[test]
fn a_cancelled_receive_takes_no_message() {
    let mut script = Script::new(2);
    let posted = events::ReceivePosted { communicator: 1, peer: 1, request: 9, ..Default::default() };
    script.call(0, "MPI_Irecv", 1, 2, [Event::ReceivePosted(posted)]);
    script.call(0, "MPI_Recv", 10, 32, [received(1, 0)]);
    script.call(0, "MPI_Wait", 40, 41, [Event::Cancelled(events::Cancelled { request: 9 })]);
    script.call(1, "MPI_Send", 30, 31, [send(0, 0)]);
    assert_eq!((script.totals(), script.analysis().messages.unmatched), (vec![(LateSender, 20)], 0));
}

#[test]
fn collectives() {
    let totals = |name, operation, enters: &[u64]| Script::new(3).all(name, operation, enters, 100).totals();
    assert_eq!(totals("MPI_Barrier", Operation::Barrier, &[10, 90, 40]), [(WaitAtBarrier, 130)]);
    assert_eq!(totals("MPI_Allgather", Operation::Allgather, &[10, 90, 40]), [(WaitAtNxn, 130)]);
    assert_eq!(totals("MPI_Bcast", Operation::Broadcast, &[50, 90, 40]), [(LateBroadcast, 10)]);
    assert_eq!(
        totals("MPI_Reduce", Operation::Reduce, &[10, 90, 40]),
        [(EarlyReduce, 30), (WaitAtOtherCollective, 50)]
    );
    assert_eq!(totals("MPI_Scan", Operation::Scan, &[10, 90, 40]), [(EarlyScan, 50)]);
    assert_eq!(totals("MPI_Finalize", Operation::Finalise, &[10, 90, 40]), [(WaitAtFinalize, 130)]);
}

#[test]
fn one_sided_access() {
    let sync = |kind| [Event::WindowSync(events::WindowSync { window: 1, kind, ..Default::default() })];
    let mut fence = Script::new(2);
    fence.call(0, "MPI_Win_fence", 10, 50, sync(SyncKind::Fence)).call(
        1,
        "MPI_Win_fence",
        45,
        50,
        sync(SyncKind::Fence),
    );
    assert_eq!(fence.totals(), [(WaitAtFence, 35)]);

    for (kind, expected) in
        [(SyncKind::LockExclusive, vec![(LockContention, 30)]), (SyncKind::LockShared, vec![])]
    {
        let mut lock = Script::new(2);
        lock.call(0, "MPI_Win_lock", 1, 2, sync(kind)).call(
            0,
            "MPI_Win_unlock",
            40,
            41,
            sync(SyncKind::Unlock),
        );
        lock.call(1, "MPI_Win_lock", 10, 42, sync(kind)).call(
            1,
            "MPI_Win_unlock",
            50,
            51,
            sync(SyncKind::Unlock),
        );
        assert_eq!(lock.totals(), expected);
    }

    let put = |displacement| {
        [Event::Access(events::Access { window: 1, displacement, extent: 8, ..Default::default() })]
    };
    let awaited = events::Awaited { window: 1, displacement: 16, extent: 8, polled: false };
    let mut late = Script::new(2);
    late.call(1, "shmem_p", 30, 31, put(16)).call(1, "shmem_p", 34, 35, put(24));
    late.call(0, "shmem_wait_until", 10, 40, [Event::Awaited(awaited)]);
    assert_eq!(late.totals(), [(LatePut, 20)]);
}
