//! Explicit tasks.

use waylay::Span;
use waylay::events::{TaskCreated, TaskRun, TaskWait};

use crate::thread::{self, Activity};
use crate::{Code, spans};

/// What tells a task from the others of its team.
#[derive(Clone, Copy)]
pub struct Identity {
    pub creator: u32,
    pub number: u32,
}

/// What a task has interrupted.
#[derive(Clone, Copy)]
pub struct Interrupted {
    activity: Activity,
    code: Code,
}

/// Gives a new task its identity, and the event that says so.
#[inline]
fn identify() -> (Identity, TaskCreated) {
    thread::with(|thread| {
        thread.tasks = thread.tasks.wrapping_add(1);
        let (team, creator, number) = (thread.member.team, thread.member.index, thread.tasks);
        (Identity { creator, number }, TaskCreated { team, creator, number })
    })
}

/// Measures `create`, which hands a task to the runtime.
#[inline]
pub fn create(site: Code, create: impl FnOnce(Identity)) {
    let (identity, event) = identify();
    spans::CREATE_TASK.enter(site, |call| call.event(event));
    create(identity);
    spans::CREATE_TASK.leave(|_| {});
}

/// Begins running a task. One that the runtime made unseen gets its identity here.
#[inline]
pub fn begin(code: Code, identity: Option<Identity>) -> (Identity, Interrupted) {
    let (identity, created) = identity.map_or_else(
        || {
            let (identity, event) = identify();
            (identity, Some(event))
        },
        |identity| (identity, None),
    );
    let now = spans::TASK.enter(code, |call| created.into_iter().for_each(|event| call.event(event)));
    thread::with(|thread| {
        let activity = thread.member.switch(Activity::Working, now);
        (identity, Interrupted { activity, code: std::mem::replace(&mut thread.member.code, code) })
    })
}

#[inline]
pub fn end(Identity { creator, number }: Identity, interrupted: Interrupted, suspended: bool) {
    let team = thread::with(|thread| thread.member.team);
    let now = thread::leave(&spans::TASK, |call| call.event(TaskRun { team, creator, number, suspended }));
    thread::with(|thread| {
        thread.member.code = interrupted.code;
        thread.member.switch(interrupted.activity, now);
        // Nothing may follow a task that ran in the region's last barrier.
        if interrupted.activity == Activity::Finished {
            thread.member.flush();
        }
    });
}

#[inline]
pub fn begin_wait(span: &Span, site: Code) {
    let team = thread::with(|thread| thread.member.team);
    thread::begin_wait(span, site, |call| call.event(TaskWait { team }));
}
