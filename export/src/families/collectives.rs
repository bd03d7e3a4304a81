//! Collective operations.

use waylay_format::events::{Collective, Event, Operation, THIS_PROCESS};
use waylay_otf2::constants::{UNDEFINED, collective_op as op, region_role as role};

use super::{Pending, Records};
use crate::perfetto::Arguments;

pub(super) fn begin(records: &mut Records, event: &Event) {
    let Event::Collective(it) = event else { return };
    records.has_role(region_role(it.operation));
    if it.communicator == 0 || operation(it).is_none() {
        return;
    }
    if it.request == 0 {
        records.writer.mpi_collective_begin();
    } else {
        let id = records.new_id();
        records.process.pending.insert(it.request, Pending::Collective(id, it.clone()));
        records.writer.non_blocking_collective_request(id);
    }
}

pub(super) fn end(records: &mut Records, event: &Event) {
    if let Event::Collective(it @ Collective { request: 0, communicator: 1.., .. }) = event
        && let Some(operation) = operation(it)
    {
        let root = root(records, it);
        records.writer.mpi_collective_end(operation, it.communicator - 1, root, it.sent, it.received);
    }
}

pub(super) fn complete(records: &mut Records, id: u64, it: &Collective) {
    if let Some(operation) = operation(it) {
        let root = root(records, it);
        records.writer.non_blocking_collective_complete(
            operation,
            it.communicator - 1,
            root,
            it.sent,
            it.received,
            id,
        );
    }
}

pub(super) fn describe(arguments: &mut Arguments, event: &Event) {
    let Event::Collective(it) = event else { return };
    arguments.group("collective").communicator(it.communicator).kind("operation", it.operation);
    if it.root >= 0 {
        arguments.rank("root", it.communicator, it.root);
    }
    arguments.number("sent", it.sent).number("received", it.received).request(it.request);
}

/// OTF2 has no neighbourhood collectives. To call one an all-to-all would make its readers find
/// waits for processes that are no neighbours, so they get no record.
pub(super) fn operation(it: &Collective) -> Option<u8> {
    let either = |plain, varying| if it.varying { varying } else { plain };
    Some(match it.operation {
        Operation::Barrier => op::BARRIER,
        Operation::Broadcast => op::BCAST,
        Operation::Scatter => either(op::SCATTER, op::SCATTERV),
        Operation::Gather => either(op::GATHER, op::GATHERV),
        Operation::Reduce => op::REDUCE,
        Operation::Allgather => either(op::ALLGATHER, op::ALLGATHERV),
        Operation::Allreduce => op::ALLREDUCE,
        Operation::Alltoall => either(op::ALLTOALL, op::ALLTOALLV),
        Operation::ReduceScatter => either(op::REDUCE_SCATTER_BLOCK, op::REDUCE_SCATTER),
        Operation::Scan => op::SCAN,
        Operation::ExclusiveScan => op::EXSCAN,
        Operation::Create | Operation::Initialise => op::CREATE_HANDLE,
        Operation::Destroy | Operation::Finalise => op::DESTROY_HANDLE,
        _ => return None,
    })
}

pub(super) fn region_role(operation: Operation) -> u8 {
    match operation {
        Operation::Barrier => role::BARRIER,
        Operation::Broadcast | Operation::Scatter => role::COLL_ONE2ALL,
        Operation::Gather | Operation::Reduce => role::COLL_ALL2ONE,
        Operation::Allgather | Operation::Allreduce | Operation::Alltoall | Operation::ReduceScatter => {
            role::COLL_ALL2ALL
        }
        Operation::Initialise | Operation::Finalise => role::FUNCTION,
        _ => role::COLL_OTHER,
    }
}

pub(super) fn root(records: &Records, it: &Collective) -> u32 {
    let (job, communicator) = (records.job, &records.job.communicators[it.communicator as usize]);
    let groups = [Some(communicator.group), communicator.other_group].into_iter().flatten();
    let mut members = groups.flat_map(|group| job.groups[group as usize].members());
    let mut own = || members.position(|&member| Some(member as u32) == records.rank);
    match it.root {
        root @ 0.. => records.peer(it.communicator, root),
        THIS_PROCESS => own().map_or(UNDEFINED, |position| position as u32),
        _ => UNDEFINED,
    }
}
