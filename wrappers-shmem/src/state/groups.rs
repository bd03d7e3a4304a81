//! The world, teams and active sets, each of which is recorded as a communicator.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use waylay::record::{self, RankRun};

use super::lock;
use crate::{Team, library};

/// Discriminators that keep the communicators with no parent apart from MPI's with the same members.
const WORLD_TAG: u64 = u64::from_be_bytes(*b"shmem:wo");
const SET_TAG: u64 = u64::from_be_bytes(*b"shmem:as");
const PREDEFINED_TAG: u64 = u64::from_be_bytes(*b"shmem:pr");

/// Some PEs that run collectives together.
#[derive(Clone, Copy)]
pub(crate) struct Group {
    /// 0 if the members are unknown.
    pub communicator: u32,
    /// The world's stands for all symmetric memory. The others only carry collectives.
    window: u32,
    /// This PE's number in it.
    pub rank: c_int,
    pub size: u64,
    /// Empty if they are unknown.
    pub members: &'static [RankRun],
    /// How many collectives it has had.
    pub sequence: u64,
}

/// An active set's first PE, the logarithm of its stride, and its size.
pub(crate) type ActiveSet = (c_int, c_int, c_int);

struct World {
    group: Group,
    team: Option<Team>,
}

static WORLD: OnceLock<World> = OnceLock::new();
static WORLD_SEQUENCE: AtomicU64 = AtomicU64::new(0);
static SETS: Mutex<BTreeMap<ActiveSet, Group>> = Mutex::new(BTreeMap::new());
static TEAMS: Mutex<BTreeMap<usize, Group>> = Mutex::new(BTreeMap::new());

pub(crate) fn define_world(pe: u32, size: u32) {
    WORLD.get_or_init(|| {
        let group = define("SHMEM_TEAM_WORLD", 0, WORLD_TAG, &Vec::from_iter(0..size as c_int), pe as c_int);
        World { group, team: library::world_team() }
    });
}

/// The id of the window that stands for all symmetric memory.
#[inline]
pub(crate) fn window() -> u32 {
    WORLD.get().map_or(0, |world| world.group.window)
}

/// 0 before the library has started.
pub(crate) fn world_size() -> u64 {
    WORLD.get().map_or(0, |world| world.group.size)
}

/// Counts a collective of all PEs.
pub(crate) fn next_in_world() -> Option<Group> {
    Some(Group { sequence: WORLD_SEQUENCE.fetch_add(1, Relaxed) + 1, ..WORLD.get()?.group })
}

/// Counts a collective of an active set. `None` if that is no set of the world's PEs.
pub(crate) fn next_in_set(set: ActiveSet) -> Option<Group> {
    let world = WORLD.get()?.group;
    waylay::unobserved(|| {
        let mut sets = lock(&SETS);
        if let Some(group) = sets.get_mut(&set) {
            return Some(group.advance());
        }
        let (start, log_stride, size) = set;
        let stride = 1_u64.checked_shl(log_stride.try_into().ok()?)?;
        let member = |index| {
            let pe = stride.checked_mul(index)?.checked_add(start.try_into().ok()?)?;
            (pe < world.size).then_some(pe as c_int)
        };
        let members: Vec<_> = (0..size.try_into().ok()?).map(member).collect::<Option<_>>()?;
        Some(sets.entry(set).or_insert(define("active set", 0, SET_TAG, &members, world.rank)).advance())
    })
}

/// Counts a collective of a team.
pub(crate) fn next_in_team(team: Team) -> Option<Group> {
    if is_world(team) { next_in_world() } else { with_team(team, Group::advance) }
}

/// A team's members in the world's numbers, unless it is the world.
pub(crate) fn members(team: Team) -> Option<&'static [RankRun]> {
    (!is_world(team)).then(|| with_team(team, |group| group.members).unwrap_or_default())
}

/// Records a team that a split has just made, unless this PE is not in it.
pub(crate) fn add_team(team: Team, name: &str, parent: u32, discriminator: u64) {
    waylay::unobserved(|| {
        if let Some(group) = define_team(team, name, parent, discriminator) {
            lock(&TEAMS).insert(team.0, group);
        }
    });
}

/// Counts the last collective of a team, and forgets it.
pub(crate) fn remove_team(team: Team) -> Option<Group> {
    waylay::unobserved(|| lock(&TEAMS).remove(&team.0)).map(|mut group| group.advance())
}

fn is_world(team: Team) -> bool {
    team.0 != 0 && WORLD.get().is_some_and(|world| world.team == Some(team))
}

fn with_team<R>(team: Team, work: impl FnOnce(&mut Group) -> R) -> Option<R> {
    if let Some(group) = lock(&TEAMS).get_mut(&team.0) {
        return Some(work(group));
    }
    add_team(team, "predefined team", 0, PREDEFINED_TAG);
    lock(&TEAMS).get_mut(&team.0).map(work)
}

fn define_team(team: Team, name: &str, parent: u32, discriminator: u64) -> Option<Group> {
    let world = WORLD.get()?;
    let size = library::team_size(team)?;
    if let Some(members) = world.team.and_then(|world| library::members(team, size, world)) {
        return Some(define(name, parent, discriminator, &members, world.group.rank));
    }
    record::warning(
        "this OpenSHMEM library does not export SHMEM_TEAM_WORLD, so the members of teams are unknown: the \
         trace lacks their collectives, and the traffic between PEs lacks the accesses on their contexts",
    );
    Some(Group {
        communicator: 0,
        window: 0,
        rank: library::team_rank(team)?,
        size: size as u64,
        members: &[],
        sequence: 0,
    })
}

fn define(name: &str, parent: u32, discriminator: u64, members: &[c_int], this_pe: c_int) -> Group {
    let runs = RankRun::compress(members.iter().copied());
    let kept = keep(&runs);
    let communicator = record::communicator(record::Communicator {
        parent,
        discriminator,
        members: runs,
        name: name.to_owned(),
        one_sided: true,
        ..Default::default()
    });
    Group {
        communicator,
        window: record::window(record::Window { communicator, ..Default::default() }),
        members: kept,
        rank: members.iter().position(|&pe| pe == this_pe).map_or(-1, |rank| rank as c_int),
        size: members.len() as u64,
        sequence: 0,
    }
}

/// A list that lives for ever, so that an access can read it with no lock. Equal lists are kept once.
fn keep(runs: &[RankRun]) -> &'static [RankRun] {
    static KEPT: Mutex<BTreeSet<&'static [RankRun]>> = Mutex::new(BTreeSet::new());
    let mut kept = lock(&KEPT);
    kept.get(runs).copied().unwrap_or_else(|| {
        let runs = &*runs.to_vec().leak();
        kept.insert(runs);
        runs
    })
}

impl Group {
    fn advance(&mut self) -> Self {
        self.sequence += 1;
        *self
    }
}
