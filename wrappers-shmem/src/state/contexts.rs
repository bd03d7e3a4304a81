//! The contexts that the program made. Any other is the default one.

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use waylay::events::NONE;
use waylay::record::RankRun;

use super::ranges::Ranges;
use crate::{Context, Team};

#[derive(Clone, Copy)]
struct Known {
    id: u32,
    /// The team whose numbers its calls use, and that team's members; `None` for the world's numbers.
    team: Option<(Team, &'static [RankRun])>,
}

static CONTEXTS: Ranges<Known> = Ranges::new();

pub(crate) fn add(context: Context, team: Option<(Team, &'static [RankRun])>) {
    static NEXT_ID: AtomicU32 = AtomicU32::new(1);
    let known = Known { id: NEXT_ID.fetch_add(1, Relaxed), team };
    waylay::unobserved(|| CONTEXTS.insert(context.0..context.0.saturating_add(1), known));
}

/// Forgets a context, and gives its id.
pub(crate) fn remove(context: Context) -> Option<u32> {
    CONTEXTS.remove(context.0).map(|entry| entry.value.id)
}

/// Forgets the contexts of one team, or with `None` all, and passes on their ids.
pub(crate) fn remove_all(of: Option<Team>, ended: impl FnMut(u32)) {
    waylay::unobserved(|| {
        let chosen = |known: Known| of.is_none() || known.team.map(|(team, _)| team) == of;
        let entries = CONTEXTS.all().into_iter().filter(|entry| chosen(entry.value));
        entries.filter_map(|entry| remove(Context(entry.start))).for_each(ended);
    });
}

/// A context's id, and the world's number for the PE that a call on it names.
#[inline(always)]
pub(crate) fn resolve(context: Context, pe: c_int) -> (u32, c_int) {
    if context == Context::IMPLIED { (0, pe) } else { look_up(context, pe) }
}

#[inline(never)]
fn look_up(context: Context, pe: c_int) -> (u32, c_int) {
    match CONTEXTS.find(context.0).map(|entry| entry.value) {
        None => (0, pe),
        Some(Known { id, team: None }) => (id, pe),
        Some(Known { id, team: Some((_, members)) }) => {
            (id, RankRun::nth(members, pe as u32).unwrap_or(NONE))
        }
    }
}
