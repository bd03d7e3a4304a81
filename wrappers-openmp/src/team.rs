//! Parallel regions, their barriers, and the work that their threads share.

use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use waylay::events::{Fork, TeamBarrier, TeamMember};
use waylay::record::teams;
use waylay::{Metric, Site, Span};

use crate::thread::{self, Activity, Member};
use crate::{Code, gomp, spans};

static INSTANCES: Metric<(Site, u32)> = Metric::sum(teams::OWNER, teams::INSTANCES);
static RUNNING: Metric<(Site, u32)> = Metric::sum(teams::OWNER, teams::RUNNING).unit("ticks");
static JOINING: Metric<(Site, u32)> = Metric::sum(teams::OWNER, teams::JOINING).unit("ticks");
static SERIAL: Metric<(Site, u32)> = Metric::sum(teams::OWNER, teams::SERIAL).unit("ticks");
static NESTED: Metric<(Site, u32)> = Metric::sum(teams::OWNER, teams::NESTED).unit("ticks");

/// A wait of fewer ticks, a few microseconds at most, is taken for the barrier's own cost. Only a
/// thread that waited longer reads the others' cache lines to see who came last.
const SHORT_WAIT: u64 = 4096;

/// More threads than any node runs. A larger request is one that the runtime will cut down.
const MOST_THREADS: usize = 1 << 14;

/// When a thread last ran out of work. It may reach the next barrier while another thread still asks
/// about this one, so odd and even barriers have a word each.
#[derive(Default)]
#[repr(align(128))]
pub struct Slot([AtomicU64; 2]);

impl Slot {
    #[inline]
    pub fn note(&self, barrier: u64, now: u64) {
        self.0[barrier as usize % 2].store(now, Relaxed);
    }
}

/// What a team's threads read. Only the forking thread writes it, before they start.
#[derive(Clone, Copy)]
#[repr(C)]
struct Shared {
    id: u64,
    forked: u64,
    region: Option<Site>,
    code: Code,
    slots: &'static [Slot],
}

/// One run of a parallel region. Its memory is reused and never freed, because a runtime does not
/// say when a worker has left.
#[repr(C, align(128))]
pub struct Team {
    pub gomp: Cell<gomp::Launch>,
    shared: Cell<Shared>,
    /// Touched only to move the cache line of `shared` before it is needed.
    line: AtomicU64,
    /// The forking thread's part in the team around this one.
    outer: Cell<Member>,
}

struct Spare(NonNull<Team>);

// SAFETY: nobody uses a spare team.
unsafe impl Send for Spare {}

/// The teams that a thread has finished with.
#[derive(Default)]
pub struct Spares(Vec<Spare>);

/// Those of ended threads. Nobody waits for the lock, which may be held for ever in a forked child.
static ORPHANS: Mutex<Vec<Spare>> = Mutex::new(Vec::new());

impl Drop for Spares {
    fn drop(&mut self) {
        if let Ok(mut orphans) = ORPHANS.try_lock() {
            orphans.append(&mut self.0);
        }
    }
}

#[cold]
fn another_team() -> Spare {
    ORPHANS.try_lock().ok().and_then(|mut orphans| orphans.pop()).unwrap_or_else(|| {
        let shared = Shared { id: 0, forked: 0, region: None, code: ptr::null(), slots: &[] };
        let team = Team {
            gomp: Cell::default(),
            shared: shared.into(),
            line: 0.into(),
            outer: Member::SERIAL.into(),
        };
        Spare(Box::leak(waylay::unobserved(|| Box::new(team))).into())
    })
}

/// Each thread takes its ids in blocks, which spares a fork the atomic operation.
#[inline]
fn next_id() -> u64 {
    const BLOCK: u64 = 1 << 12;
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    thread::with(|thread| {
        thread.forked += 1;
        if thread.forked % BLOCK == 1 {
            thread.forked = TAKEN.fetch_add(BLOCK, Relaxed) + 1;
        }
        thread.forked
    })
}

/// Starts to fetch the team that this thread last worked in, which is probably its next.
#[inline]
pub fn prefetch() {
    if let Some(team) = thread::with(|thread| thread.latest) {
        std::hint::black_box(team.line.load(Relaxed));
    }
}

impl Team {
    /// A team that nobody else uses, until it is [joined](Self::join).
    #[inline]
    pub fn vacant() -> &'static Self {
        let spare = thread::belongings(|own| own.teams.0.pop()).flatten().unwrap_or_else(another_team);
        // SAFETY: teams are never freed.
        unsafe { spare.0.as_ref() }
    }

    /// Begins a region of at most `requested` threads.
    #[inline]
    pub fn fork(&self, code: Code, requested: u32) {
        let id = next_id();
        // Until its own part begins, the thread is as its workers are between regions.
        let parent = thread::with(|thread| {
            self.outer.set(thread.member);
            thread.member.activity = Activity::Finished;
            thread.member.team
        });

        let (mut slots, needed) = (self.shared.get().slots, MOST_THREADS.min(requested as usize));
        if slots.len() < needed {
            let more = (0..needed.next_power_of_two()).map(|_| Slot::default());
            slots = waylay::unobserved(|| Vec::leak(more.collect()));
        }
        let mut region = None;
        let forked = spans::PARALLEL.enter(code, |call| {
            region = call.is_counted().then(|| call.site());
            call.event(Fork { team: id, parent, requested });
        });
        self.shared.set(Shared { id, forked, region, code, slots });
    }

    /// Begins this thread's part.
    #[inline]
    pub fn begin_part(&'static self, index: u32, size: u32) {
        let Shared { id, forked, region, code, slots } = self.shared.get();
        let now = spans::THREAD.enter(code, |call| call.event(TeamMember { team: id, index, size }));
        let since = now.max(forked);
        let joined = thread::with(|thread| {
            let slots = &slots[..slots.len().min(size as usize)];
            let synchronisation = since - forked;
            thread.member = Member {
                team: id,
                index,
                size,
                region,
                code,
                slots,
                since,
                synchronisation,
                phase: forked,
                ..Member::SERIAL
            };
            thread.latest = Some(self);
            thread.joined
        });
        if let (0, Some(region)) = (index, region) {
            INSTANCES.record(&(region, size), 1);
            if joined != 0 && !self.is_nested() {
                SERIAL.record(&(region, size), forked.saturating_sub(joined) as i64);
            }
        }
    }

    #[inline]
    fn is_nested(&self) -> bool {
        self.outer.get().team != 0
    }

    /// Ends the region, on the thread that forked it.
    #[inline]
    pub fn join(&'static self) {
        self.line.store(0, Relaxed);
        let now = thread::leave(&spans::PARALLEL, |_| {});
        let member = thread::with(|thread| {
            if !self.is_nested() {
                thread.joined = now;
            }
            std::mem::replace(&mut thread.member, self.outer.get())
        });
        if let Some(region) = member.region {
            let key = (region, member.size);
            let last = last_arrival(&member, now.saturating_sub(member.since), now);
            RUNNING.record(&key, last.saturating_sub(member.phase) as i64);
            JOINING.record(&key, now.saturating_sub(last) as i64);
        }
        if let (true, Some(region)) = (self.is_nested(), member.region) {
            NESTED.record(&(region, member.size), now.saturating_sub(self.shared.get().forked) as i64);
        }
        thread::belongings(|own| own.teams.0.push(Spare(self.into())));
    }
}

/// When the last thread ran out of work, for one that has waited `waited` ticks by `now`.
#[inline]
fn last_arrival(member: &Member, waited: u64, now: u64) -> u64 {
    let own = now - waited;
    if waited < SHORT_WAIT {
        return own;
    }
    let arrivals = member.slots.iter().map(|slot| slot.0[member.barriers as usize % 2].load(Relaxed));
    arrivals.fold(own, u64::max).min(now)
}

/// Ends this thread's part: it has reached the barrier that ends the region.
#[inline]
pub fn end_part() {
    let now = thread::leave(&spans::THREAD, |_| {});
    thread::with(|thread| {
        thread.member.sharing = None;
        thread.member.switch(Activity::Finished, now);
        thread.member.flush();
    });
}

#[inline]
pub fn begin_barrier(site: Code) {
    end_sharing();
    let (team, sequence) = thread::with(|thread| (thread.member.team, thread.member.barriers + 1));
    let now = spans::BARRIER.enter(site, |call| {
        if team != 0 {
            call.event(TeamBarrier { team, sequence });
        }
    });
    thread::with(|thread| thread.member.switch(Activity::InBarrier, now));
}

#[inline]
pub fn end_barrier() {
    let now = thread::leave(&spans::BARRIER, |_| {});
    thread::with(|thread| {
        let member = &mut thread.member;
        let now = now.max(member.since);
        let passing = now - last_arrival(member, now - member.since, now);
        member.switch(Activity::Working, now);
        member.imbalance -= passing;
        member.synchronisation += passing;
        member.barriers += 1;
        // A program may spend its whole life in one region, and be killed there.
        member.flush();
        if let (0, Some(region)) = (member.index, member.region) {
            RUNNING.record(&(region, member.size), now.saturating_sub(member.phase) as i64);
        }
        member.phase = now;
    });
}

/// Begins this thread's share of a loop, of sections or of a single construct.
#[inline]
pub fn begin_sharing(span: &'static Span<'static>, site: Code) {
    end_sharing();
    span.enter(site, |_| {});
    thread::with(|thread| thread.member.sharing = Some(span));
}

#[inline]
pub fn end_sharing() {
    if let Some(span) = thread::with(|thread| thread.member.sharing.take()) {
        span.leave(|_| {});
    }
}
