//! Locks, critical sections and the like: the wait for each, and the time for which it is held.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use waylay::events::{LockAcquired, LockReleased};
use waylay::record::teams;
use waylay::{Call, Metric, Site};

use crate::spans::Exclusion;
use crate::{Code, thread};

static HELD: Metric<Site> = Metric::sum(teams::OWNER, teams::HELD).unit("ticks");

/// A thread that holds more locks than this at once forgets the oldest.
const MOST_HELD: usize = 64;

pub struct Held {
    lock: u64,
    order: u64,
    since: u64,
    site: Option<Site>,
    /// How often the holder has acquired it again.
    repeats: u32,
}

/// Numbers the acquisitions of a lock. Locks that share a counter only get gaps.
fn next_order(lock: u64) -> u64 {
    #[repr(align(128))]
    struct Counter(AtomicU64);

    static COUNTERS: [Counter; 61] = [const { Counter(AtomicU64::new(1)) }; _];
    COUNTERS[lock as usize % COUNTERS.len()].0.fetch_add(1, Relaxed)
}

#[inline]
pub fn request(kind: &Exclusion, site: Code) {
    thread::begin_wait(&kind.acquire, site, |_| {});
}

/// Ends a [`request`] that came away with nothing.
pub fn refused(kind: &Exclusion) {
    thread::end_wait(&kind.acquire, Call::idle);
}

#[inline]
pub fn acquired(kind: &Exclusion, lock: u64) {
    thread::end_wait(&kind.acquire, |call| {
        thread::belongings(|own| {
            if kind.nests
                && let Some(held) = own.locks.iter_mut().rfind(|held| held.lock == lock)
            {
                held.repeats += 1;
                return;
            }
            if own.locks.len() == MOST_HELD {
                own.locks.remove(0);
            }
            let order = if call.is_tracing() { next_order(lock) } else { 0 };
            let site = call.is_counted().then(|| call.site());
            own.locks.push(Held { lock, order, since: call.ended(), site, repeats: 0 });
            call.event(LockAcquired { lock, order });
        });
    });
}

/// Measures `release`, which gives up the lock.
#[inline]
pub fn release(kind: &Exclusion, lock: u64, site: Code, release: impl FnOnce()) {
    let now = kind.release.enter(site, |_| {});
    release();
    kind.release.leave(|call| {
        thread::belongings(|own| {
            let Some(position) = own.locks.iter().rposition(|held| held.lock == lock) else {
                return call.event(LockReleased { lock, order: 0 });
            };
            if let Some(repeats) = own.locks[position].repeats.checked_sub(1) {
                own.locks[position].repeats = repeats;
                return;
            }
            let Held { order, since, site, .. } = own.locks.remove(position);
            call.event(LockReleased { lock, order });
            if let Some(site) = site {
                HELD.record(&site, now.saturating_sub(since) as i64);
            }
        });
    });
}
