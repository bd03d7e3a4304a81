//! Making and destroying teams and contexts.

use std::ffi::c_int;

use waylay::events::Operation::{Create, Destroy};
use waylay::{Call, Meaning};

use super::collectives::{Data, Pattern, take_part};
use super::ordering::complete;
use crate::state::{contexts, groups};
use crate::{Context, Team};

/// `made` is where the call writes its teams; the second may be null.
pub(crate) unsafe fn split(parent: Team, made: [*mut Team; 2]) -> impl Meaning<c_int> {
    move |call: &mut Call, result: &c_int| {
        let Some(parent) = (*result == 0).then(|| groups::next_in_team(parent)).flatten() else { return };
        take_part(call, Some(parent), Pattern::Manage(Create), Data::NONE);
        for (axis, team) in (0..).zip(made) {
            // SAFETY: the library has just written the handle.
            if let Some(&team) = unsafe { team.as_ref() } {
                groups::add_team(team, call.name(), parent.communicator, parent.sequence * 2 + axis);
            }
        }
    }
}

pub(crate) fn destroy_team(call: &mut Call, team: Team) {
    contexts::remove_all(Some(team), |context| complete(call, context));
    take_part(call, groups::remove_team(team), Pattern::Manage(Destroy), Data::NONE);
}

pub(crate) unsafe fn create_context(team: Option<Team>, made: *mut Context) -> impl Meaning<c_int> {
    move |_: &mut Call, result: &c_int| {
        if *result == 0 {
            // SAFETY: the library has just written the handle.
            contexts::add(unsafe { *made }, team.and_then(|team| Some((team, groups::members(team)?))));
        }
    }
}

pub(crate) fn destroy_context(call: &mut Call, context: Context) {
    if let Some(context) = contexts::remove(context) {
        complete(call, context);
    }
}
