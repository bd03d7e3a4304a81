//! Barriers and the collectives that move data.

use std::ffi::c_int;

use waylay::events::{self, Operation, SyncKind};
use waylay::{Call, Meaning};

use super::ordering::order;
use crate::state::groups::{self, ActiveSet, Group};
use crate::{Context, Team};

/// What a collective does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// Waits for all, and completes no access.
    Sync,
    /// Completes the default context's accesses, then waits for all.
    Barrier,
    /// With its root.
    Broadcast(c_int),
    /// Each PE gives its own amount.
    Collect,
    FixedCollect,
    Alltoall,
    Reduce,
    /// Starts or ends the library or a team.
    Manage(Operation),
}

/// A collective's buffers, and the bytes of one PE's share.
#[derive(Clone, Copy)]
pub(crate) struct Data {
    dest: usize,
    source: usize,
    bytes: u64,
}

impl Data {
    pub const NONE: Self = Self { dest: 0, source: 0, bytes: 0 };

    #[inline(always)]
    pub fn new(dest: usize, source: usize, count: usize, size: usize) -> Self {
        Self { dest, source, bytes: count.wrapping_mul(size) as u64 }
    }
}

#[inline(never)]
pub(crate) fn over_all(call: &mut Call, pattern: Pattern) {
    take_part(call, groups::next_in_world(), pattern, Data::NONE);
}

#[inline(never)]
pub(crate) fn over_set(call: &mut Call, pattern: Pattern, data: Data, set: ActiveSet) {
    take_part(call, groups::next_in_set(set), pattern, data);
}

/// Open MPI's `shmem_team_sync` returns nothing, so the result cannot be trusted.
pub(crate) fn sync_team(call: &mut Call, team: Team) {
    take_part(call, groups::next_in_team(team), Pattern::Sync, Data::NONE);
}

#[inline(always)]
pub(crate) fn over_team(team: Team, pattern: Pattern, data: Data) -> impl Meaning<c_int> {
    OverTeam { team, pattern, data }
}

struct OverTeam {
    team: Team,
    pattern: Pattern,
    data: Data,
}

impl Meaning<c_int> for OverTeam {
    #[inline(never)]
    fn finish(self, call: &mut Call, result: &c_int) {
        if *result == 0 {
            take_part(call, groups::next_in_team(self.team), self.pattern, self.data);
        }
    }
}

/// Open MPI's non-blocking all-to-all. No call completes it, so it has bytes and no event.
pub(crate) fn start_alltoall(call: &mut Call, bytes_each: usize) {
    let bytes = (bytes_each as u64).wrapping_mul(groups::world_size());
    call.sent(bytes);
    call.received(bytes);
}

pub(super) fn take_part(call: &mut Call, group: Option<Group>, pattern: Pattern, data: Data) {
    let Some(group) = group else { return };
    let (share, all) = (data.bytes, data.bytes.wrapping_mul(group.size));
    let (operation, sent, received) = match pattern {
        Pattern::Sync | Pattern::Barrier => (Operation::Barrier, 0, 0),
        Pattern::Broadcast(root) if root == group.rank => (Operation::Broadcast, share, 0),
        Pattern::Broadcast(_) => (Operation::Broadcast, 0, share),
        // Only a message could tell us how much the others gave.
        Pattern::Collect => (Operation::Allgather, share, 0),
        Pattern::FixedCollect => (Operation::Allgather, share, all),
        Pattern::Alltoall => (Operation::Alltoall, all, all),
        Pattern::Reduce => (Operation::Allreduce, share, share),
        Pattern::Manage(operation) => (operation, 0, 0),
    };
    call.sent(sent);
    call.received(received);
    if pattern == Pattern::Barrier {
        order(call, Context::IMPLIED, SyncKind::Flush);
    }
    if group.communicator != 0 {
        call.event(events::Collective {
            communicator: group.communicator,
            operation,
            root: if let Pattern::Broadcast(root) = pattern { root } else { events::NONE },
            sent,
            received,
            send_buffer: if sent > 0 { data.source as u64 } else { 0 },
            receive_buffer: if received > 0 || pattern == Pattern::Collect { data.dest as u64 } else { 0 },
            sequence: group.sequence,
            varying: pattern == Pattern::Collect,
            ..Default::default()
        });
    }
}
