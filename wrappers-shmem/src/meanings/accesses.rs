//! Puts, gets and atomics. Each takes the remote address before the local one, which is 0 for a
//! value that is passed or returned directly.

use std::ffi::c_int;

use waylay::events::AccessKind::{self, Accumulate, CompareAndSwap, Fetch, Get, Put, Set};
use waylay::events::Progress::{self, Complete, Local, Started};
use waylay::{Call, Metric, Rank, Site, events};

use crate::Context;
use crate::library::NAME;
use crate::state::{contexts, groups, heap};

/// The metrics for the bytes that go one way.
struct Traffic {
    by_pe: Metric<Rank>,
    by_allocation: Metric<Site>,
    static_data: Metric,
}

static SENT: Traffic = Traffic {
    by_pe: Metric::sum(NAME, "sent to").unit("bytes"),
    by_allocation: Metric::sum(NAME, "sent to allocation").unit("bytes"),
    static_data: Metric::sum(NAME, "sent to static data").unit("bytes"),
};

static RECEIVED: Traffic = Traffic {
    by_pe: Metric::sum(NAME, "received from").unit("bytes"),
    by_allocation: Metric::sum(NAME, "received from allocation").unit("bytes"),
    static_data: Metric::sum(NAME, "received from static data").unit("bytes"),
};

impl Traffic {
    #[inline(always)]
    fn record(&'static self, call: &mut Call, pe: c_int, allocation: Option<Site>, bytes: usize) {
        if bytes == 0 {
            return;
        }
        if let Ok(pe) = pe.try_into() {
            call.record(&self.by_pe, &Rank(pe), bytes as i64);
        }
        match allocation {
            Some(site) => call.record(&self.by_allocation, &site, bytes as i64),
            None => call.record(&self.static_data, &(), bytes as i64),
        }
    }
}

#[derive(Clone, Copy)]
struct Access {
    kind: AccessKind,
    progress: Progress,
    remote: usize,
    local: usize,
    sent: usize,
    received: usize,
    extent: usize,
}

impl Access {
    #[inline(always)]
    fn new(kind: AccessKind, progress: Progress, remote: usize, local: usize, bytes: usize) -> Self {
        let (sent, received) = match kind {
            Put | Set | Accumulate => (bytes, 0),
            Get | Fetch => (0, bytes),
            CompareAndSwap => (2 * bytes, bytes),
            _ => (bytes, bytes),
        };
        Self { kind, progress, remote, local, sent, received, extent: bytes }
    }

    /// Spreads `count` elements over the remote memory. The standard allows no stride below 1.
    #[inline(always)]
    fn strided(self, stride: isize, count: usize, size: usize) -> Self {
        let before_last = count.saturating_sub(1).saturating_mul(stride.max(1) as usize);
        Self { extent: before_last.saturating_add(count.min(1)).saturating_mul(size), ..self }
    }

    #[inline(always)]
    fn book(self, call: &mut Call, context: Context, pe: c_int) {
        let (context, pe) = contexts::resolve(context, pe);
        call.peer(pe, events::ANY, 0);
        call.sent(self.sent as u64);
        call.received(self.received as u64);
        call.message(if self.received == 0 { self.sent } else { self.received } as u64);
        let allocation = heap::site(self.remote);
        SENT.record(call, pe, allocation, self.sent);
        RECEIVED.record(call, pe, allocation, self.received);
        if call.is_tracing() {
            // A copy made only here keeps the fields in registers on the usual path.
            Self { ..self }.trace(call, context, pe);
        }
    }

    #[inline(never)]
    fn trace(&self, call: &mut Call, context: u32, pe: c_int) {
        call.event(events::Access {
            window: groups::window(),
            target: pe,
            kind: self.kind,
            sent: self.sent as u64,
            received: self.received as u64,
            buffer: self.local as u64,
            displacement: heap::displacement(self.remote),
            extent: self.extent as u64,
            progress: self.progress,
            context,
            ..Default::default()
        });
    }
}

macro_rules! contiguous {
    ($($name:ident: $kind:ident, $progress:ident;)*) => {$(
        #[inline(never)]
        pub(crate) fn $name(call: &mut Call, context: Context, remote: usize, local: usize, bytes: usize, pe: c_int) {
            Access::new($kind, $progress, remote, local, bytes).book(call, context, pe);
        }
    )*};
}

contiguous! {
    put: Put, Local;
    put_nbi: Put, Started;
    get: Get, Complete;
    get_nbi: Get, Started;
}

macro_rules! strided {
    ($($name:ident: $kind:ident, $progress:ident;)*) => {$(
        #[inline(never)]
        #[allow(clippy::too_many_arguments, reason = "they are the standard's")]
        pub(crate) fn $name(call: &mut Call, context: Context, remote: usize, local: usize,
            stride: isize, count: usize, size: usize, pe: c_int)
        {
            let access = Access::new($kind, $progress, remote, local, count.wrapping_mul(size));
            access.strided(stride, count, size).book(call, context, pe);
        }
    )*};
}

strided! {
    put_strided: Put, Local;
    get_strided: Get, Complete;
}

// Libraries number the signal's two operations differently, so each counts as a combination.
macro_rules! signalling {
    ($($name:ident: $put:ident, $progress:ident;)*) => {$(
        #[inline(never)]
        pub(crate) fn $name(call: &mut Call, context: Context, remote: usize, local: usize, bytes: usize,
            pe: c_int, signal: usize)
        {
            $put(call, context, remote, local, bytes, pe);
            Access::new(Accumulate, $progress, signal, 0, size_of::<u64>()).book(call, context, pe);
        }
    )*};
}

signalling! {
    put_signal: put, Local;
    put_signal_nbi: put_nbi, Started;
}

#[inline(never)]
pub(crate) fn atomic(
    call: &mut Call,
    context: Context,
    kind: AccessKind,
    remote: usize,
    size: usize,
    pe: c_int,
) {
    let progress = if matches!(kind, Set | Accumulate) { Local } else { Complete };
    Access::new(kind, progress, remote, 0, size).book(call, context, pe);
}

#[inline(never)]
pub(crate) fn atomic_nbi(
    call: &mut Call,
    context: Context,
    kind: AccessKind,
    remote: usize,
    size: usize,
    pe: c_int,
    fetch: usize,
) {
    Access::new(kind, Started, remote, fetch, size).book(call, context, pe);
}
