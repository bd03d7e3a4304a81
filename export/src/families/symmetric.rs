//! Symmetric memory, for which OTF2's generic RMA records take the place of MPI's.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use waylay_analysis::trace::Job;
use waylay_format::events::{
    Access, AccessKind, Collective, Event, Operation, Progress, SyncKind, WindowSync,
};
use waylay_otf2::constants::lock_type::EXCLUSIVE;
use waylay_otf2::constants::rma_sync_level::{MEMORY, NONE, PROCESS};
use waylay_otf2::constants::{UNDEFINED, region_role, rma_atomic_type, rma_sync_type};

use super::{Records, collectives};
use crate::perfetto::Arguments;

#[derive(Default)]
pub(super) struct State {
    /// The ids of the current call's accesses, between its entry and its exit.
    begun: VecDeque<u64>,
    /// For each context, the accesses that its next quiet completes. Like ones in a row share an entry.
    open: BTreeMap<u32, Vec<(Range<u64>, Lacking)>>,
    /// Whether the current call's last event was a quiet, which makes a barrier of a sync.
    has_flushed: bool,
}

/// The completions that an access has yet to have.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Lacking {
    local: bool,
    remote: bool,
}

/// Whether the event belongs here, and to no other family.
pub(super) fn claims(job: &Job, event: &Event) -> bool {
    let communicator = match event {
        Event::Collective(it) => it.communicator,
        Event::Access(Access { window, .. }) | Event::WindowSync(WindowSync { window, .. }) => {
            job.windows[*window as usize].communicator
        }
        Event::Awaited(it) => job.windows[it.window as usize].communicator,
        _ => return false,
    };
    job.communicators[communicator as usize].symmetric_window != 0
}

pub(super) fn begin(records: &mut Records, event: &Event) {
    records.process.symmetric.has_flushed = false;
    match event {
        Event::Collective(it) => {
            // A barrier's quiet comes first, but the barrier is what the function is.
            *records.role = Some(collectives::region_role(it.operation));
            records.writer.rma_collective_begin();
        }
        Event::Access(it @ Access { target: 0.., .. }) => begin_access(records, it),
        Event::WindowSync(it @ WindowSync { kind: SyncKind::LockExclusive, .. }) => {
            records.writer.rma_request_lock(it.window - 1, UNDEFINED, it.displacement, EXCLUSIVE);
        }
        _ => {}
    }
    records.has_role(region_role::RMA);
}

fn begin_access(records: &mut Records, it: &Access) {
    let (window, target, id) = (it.window - 1, it.target as u32, records.new_id());
    records.process.symmetric.begun.push_back(id);
    let kind = match it.kind {
        AccessKind::Put => return records.writer.rma_put(window, target, it.sent, id),
        AccessKind::Get => return records.writer.rma_get(window, target, it.received, id),
        // OTF2 has no plain fetch or set. The bytes tell them from these.
        AccessKind::Fetch | AccessKind::FetchAndAccumulate => rma_atomic_type::FETCH_AND_ACCUMULATE,
        AccessKind::Set | AccessKind::Swap => rma_atomic_type::SWAP,
        AccessKind::CompareAndSwap => rma_atomic_type::COMPARE_AND_SWAP,
        _ => rma_atomic_type::ACCUMULATE,
    };
    records.writer.rma_atomic(window, target, kind, it.sent, it.received, id);
}

pub(super) fn end(records: &mut Records, event: &Event) {
    match event {
        Event::Collective(it) => end_collective(records, it),
        Event::Access(it @ Access { target: 0.., .. }) => end_access(records, it),
        Event::Awaited(it) if !it.polled => records.writer.rma_wait_change(it.window - 1),
        Event::WindowSync(it) => synchronise(records, it),
        _ => {}
    }
}

fn end_access(records: &mut Records, it: &Access) {
    let state = &mut records.process.symmetric;
    let Some(id) = state.begun.pop_front() else { return };
    let lacking = Lacking { local: it.progress == Progress::Started, remote: it.kind.writes() };
    if !lacking.local {
        records.writer.rma_op_complete_blocking(it.window - 1, id);
    }
    if it.progress == Progress::Complete {
        if lacking.remote {
            records.writer.rma_op_complete_remote(it.window - 1, id);
        }
        return;
    }
    let open = state.open.entry(it.context).or_default();
    match open.last_mut() {
        Some((ids, earlier)) if ids.end == id && *earlier == lacking => ids.end += 1,
        _ => open.push((id..id + 1, lacking)),
    }
}

fn synchronise(records: &mut Records, it: &WindowSync) {
    let (window, writer, state) = (it.window - 1, &mut *records.writer, &mut records.process.symmetric);
    if matches!(it.kind, SyncKind::Flush | SyncKind::Unlock) {
        state.has_flushed = true;
        for (ids, lacking) in state.open.remove(&it.context).unwrap_or_default() {
            for id in ids {
                if lacking.local {
                    writer.rma_op_complete_non_blocking(window, id);
                }
                if lacking.remote {
                    writer.rma_op_complete_remote(window, id);
                }
            }
        }
    }
    match it.kind {
        SyncKind::Flush => writer.rma_sync(window, UNDEFINED, rma_sync_type::MEMORY),
        SyncKind::LockExclusive => writer.rma_acquire_lock(window, UNDEFINED, it.displacement, EXCLUSIVE),
        SyncKind::LockRefused => writer.rma_try_lock(window, UNDEFINED, it.displacement, EXCLUSIVE),
        SyncKind::Unlock => writer.rma_release_lock(window, UNDEFINED, it.displacement),
        _ => {}
    }
}

fn end_collective(records: &mut Records, it: &Collective) {
    let window = records.job.communicators[it.communicator as usize].symmetric_window - 1;
    let level = match it.operation {
        Operation::Barrier | Operation::Finalise if records.process.symmetric.has_flushed => PROCESS | MEMORY,
        Operation::Broadcast => NONE,
        _ => PROCESS,
    };
    let (operation, root) = (collectives::operation(it).unwrap_or_default(), collectives::root(records, it));
    records.writer.rma_collective_end(operation, level, window, root, it.sent, it.received);
}

/// Adds to what the other families say about the event.
pub(super) fn describe(arguments: &mut Arguments, event: &Event) {
    if !claims(arguments.job, event) {
        return;
    }
    match event {
        Event::Access(it) => {
            arguments.number("displacement", it.displacement).number("extent", it.extent);
            arguments.kind("progress", it.progress).number("context", it.context)
        }
        Event::WindowSync(it) if matches!(it.kind, SyncKind::Flush | SyncKind::Order) => {
            arguments.number("context", it.context)
        }
        Event::WindowSync(it) => arguments.number("lock", it.displacement),
        Event::Awaited(it) => {
            arguments.group("awaited").number("displacement", it.displacement).number("extent", it.extent)
        }
        _ => return,
    };
}
