//! Ranks, tags, and the way from a communicator's ranks to the world's.

use std::ffi::c_int;
use std::sync::Mutex;

use waylay::events;

use crate::abi::{self, Abi};
use crate::handles::{Comm, Group, Session};
use crate::library;
use crate::state::lock;

/// What a source, destination or root argument stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Peer {
    /// A rank of the communicator, or of the other group of an intercommunicator.
    Rank(u32),
    /// `MPI_ANY_SOURCE`.
    Any,
    /// `MPI_PROC_NULL`.
    Null,
    /// `MPI_ROOT`.
    Root,
    /// Another negative number, or any negative number under an unknown MPI.
    Invalid,
}

impl Peer {
    /// Interprets an argument.
    pub fn new(rank: c_int) -> Self {
        match (u32::try_from(rank), abi::loaded()) {
            (Ok(rank), _) => Self::Rank(rank),
            (_, Some(abi)) if rank == abi.any_source => Self::Any,
            (_, Some(abi)) if rank == abi.proc_null => Self::Null,
            (_, Some(abi)) if rank == abi.root => Self::Root,
            _ => Self::Invalid,
        }
    }
}

/// Whether a tag is `MPI_ANY_TAG`.
pub fn is_any_tag(tag: c_int) -> bool {
    abi::loaded().is_some_and(|abi| tag == abi.any_tag)
}

impl Abi {
    /// A source or destination in the terms of the trace.
    #[inline(always)]
    pub(crate) fn peer(&self, rank: c_int) -> i32 {
        match rank {
            0.. => rank,
            _ if rank == self.any_source => events::ANY,
            _ => events::NONE,
        }
    }
}

impl Comm {
    /// `MPI_COMM_WORLD`, between the program's `MPI_Init` and `MPI_Finalize`.
    pub fn world() -> Option<Self> {
        abi::loaded().filter(|_| library::has_world()).map(|abi| Self(abi.handles.comm_world))
    }

    /// This process's rank in it.
    pub fn rank(self) -> Option<u32> {
        library::comm_rank(self.usable()?)?.try_into().ok()
    }

    /// The number of its processes; for an intercommunicator, of those in this one's group.
    pub fn size(self) -> Option<u32> {
        library::comm_size(self.usable()?)?.try_into().ok()
    }

    /// The world rank of a source or destination. `None` also for a peer that is no rank, and for a
    /// process of another world.
    pub fn world_rank_of(self, peer: c_int) -> Option<u32> {
        let abi = abi::loaded().filter(|_| peer >= 0)?;
        let comm = self.usable()?;
        if comm.key(abi) == abi.handles.comm_world {
            return Some(peer as u32).filter(|&peer| Some(peer) < comm.size());
        }
        let group = if comm.is_inter() { OwnGroup::remote(comm) } else { OwnGroup::local(comm) }?;
        if peer >= library::group_size(group.0)? {
            return None;
        }
        let mut rank = [0];
        translate(group.0, &[peer], &mut rank)?;
        rank[0].try_into().ok()
    }

    pub(crate) fn is_inter(self) -> bool {
        library::comm_test_inter(self).is_some_and(|flag| flag != 0)
    }

    fn usable(self) -> Option<Self> {
        abi::loaded().filter(|_| !self.is_null()).map(|_| self)
    }
}

/// The open sessions, any of which can name the world where `MPI_COMM_WORLD` does not exist.
pub(crate) static SESSIONS: Mutex<Vec<Session>> = Mutex::new(Vec::new());

/// A group that we asked for. It is freed at once, so that the library never finds it left over.
pub(crate) struct OwnGroup(pub Group);

impl OwnGroup {
    pub fn local(comm: Comm) -> Option<Self> {
        library::comm_group(comm).and_then(Self::new)
    }

    pub fn remote(comm: Comm) -> Option<Self> {
        library::comm_remote_group(comm).and_then(Self::new)
    }

    pub fn world() -> Option<Self> {
        match Comm::world() {
            Some(world) => Self::local(world),
            None => library::group_from_pset(*lock(&SESSIONS).last()?, c"mpi://WORLD".as_ptr())
                .and_then(Self::new),
        }
    }

    fn new(written: Group) -> Option<Self> {
        // SAFETY: the library wrote a handle there.
        unsafe { Group::read(&written) }.map(Self)
    }
}

impl Drop for OwnGroup {
    fn drop(&mut self) {
        library::group_free(&mut self.0);
    }
}

fn translate(group: Group, ranks: &[c_int], world_ranks: &mut [c_int]) -> Option<()> {
    let world = OwnGroup::world()?;
    library::group_translate(group, ranks.len() as c_int, ranks.as_ptr(), world.0, world_ranks.as_mut_ptr())
}

/// The world ranks of a group's members, with -1 for those of another world.
pub(crate) fn world_ranks(group: Group) -> Vec<i32> {
    let ranks: Vec<c_int> = (0..library::group_size(group).unwrap_or(0)).collect();
    let mut translated = vec![-1; ranks.len()];
    if !ranks.is_empty() {
        translate(group, &ranks, &mut translated);
    }
    translated.into_iter().map(|rank| rank.max(-1)).collect()
}
