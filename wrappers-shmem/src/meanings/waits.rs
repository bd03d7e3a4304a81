//! Waits and tests on this PE's own variables.

use std::ffi::c_int;
use std::ops::Range;

use waylay::{Call, Meaning, events};

use crate::state::{groups, heap};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    Wait,
    Test,
}

/// An array of variables.
#[derive(Clone, Copy)]
pub(crate) struct Variables {
    address: usize,
    size: usize,
    count: usize,
}

impl Variables {
    #[inline(always)]
    pub fn new<T>(first: *mut T, count: usize) -> Self {
        Self { address: first.addr(), size: size_of::<T>(), count }
    }

    /// Records the variables that ended the call, one event for each run of neighbours.
    fn trace(self, call: &mut Call, patience: Patience, indices: impl Iterator<Item = usize>) {
        if !call.is_tracing() {
            return;
        }
        let mut indices = indices.filter(|&index| index < self.count).peekable();
        while let Some(first) = indices.next() {
            let mut end = first + 1;
            while indices.next_if_eq(&end).is_some() {
                end += 1;
            }
            self.trace_run(call, patience, first..end);
        }
    }

    #[inline(never)]
    fn trace_run(self, call: &mut Call, patience: Patience, run: Range<usize>) {
        call.event(events::Awaited {
            window: groups::window(),
            displacement: heap::displacement(self.address + run.start * self.size),
            extent: (run.len() * self.size) as u64,
            polled: patience == Patience::Test,
            ..Default::default()
        });
    }

    /// Records the variables that `status` does not leave out.
    unsafe fn trace_included(self, call: &mut Call, patience: Patience, status: *const c_int) {
        // SAFETY: a status that is not null has an element for each variable.
        let is_included = |&index: &usize| status.is_null() || unsafe { *status.add(index) } == 0;
        self.trace(call, patience, (0..self.count).filter(is_included));
    }
}

#[inline(always)]
fn announce(call: &mut Call, patience: Patience) {
    if patience == Patience::Wait {
        call.peer(events::ANY, events::ANY, 0);
    }
}

#[inline(never)]
pub(crate) fn wait(call: &mut Call, address: usize, size: usize) {
    announce(call, Patience::Wait);
    Variables { address, size, count: 1 }.trace(call, Patience::Wait, 0..1);
}

#[inline(never)]
pub(crate) unsafe fn wait_all(call: &mut Call, variables: Variables, status: *const c_int) {
    announce(call, Patience::Wait);
    // SAFETY: the caller's promise.
    unsafe { variables.trace_included(call, Patience::Wait, status) };
}

#[inline(always)]
pub(crate) unsafe fn test_all(variables: Variables, status: *const c_int) -> impl Meaning<c_int> {
    TestedAll(variables, status)
}

#[inline(always)]
pub(crate) fn any(call: &mut Call, patience: Patience, variables: Variables) -> impl Meaning<usize> + use<> {
    announce(call, patience);
    Found(patience, variables, None)
}

#[inline(always)]
pub(crate) unsafe fn some(
    call: &mut Call,
    patience: Patience,
    variables: Variables,
    indices: *const usize,
) -> impl Meaning<usize> + use<> {
    announce(call, patience);
    Found(patience, variables, Some(indices))
}

struct TestedAll(Variables, *const c_int);

impl Meaning<c_int> for TestedAll {
    #[inline(never)]
    fn finish(self, call: &mut Call, result: &c_int) {
        if *result == 0 {
            return call.idle();
        }
        // SAFETY: the promise made to `test_all`.
        unsafe { self.0.trace_included(call, Patience::Test, self.1) };
    }
}

/// The result is how many indices the call wrote to the array or, with no array, itself an index.
struct Found(Patience, Variables, Option<*const usize>);

impl Meaning<usize> for Found {
    #[inline(never)]
    fn finish(self, call: &mut Call, result: &usize) {
        let Self(patience, variables, indices) = self;
        let found = match indices {
            None if *result < variables.count => std::slice::from_ref(result),
            // SAFETY: the library has just written that many.
            Some(indices) if (1..=variables.count).contains(result) => unsafe {
                std::slice::from_raw_parts(indices, *result)
            },
            _ => return call.idle(),
        };
        variables.trace(call, patience, found.iter().copied());
    }
}
