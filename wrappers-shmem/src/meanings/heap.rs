//! Allocating and freeing symmetric memory. Each such call is also a barrier, unless it has nothing to do.

use std::ffi::c_void;

use waylay::{Call, Meaning, Metric, Site};

use super::collectives::{Pattern, over_all};
use crate::library::NAME;
use crate::state::heap;

static ALLOCATED: Metric<Site> = Metric::sum(NAME, "allocated").unit("bytes");
static PEAK: Metric = Metric::max(NAME, "heap peak").unit("bytes");

pub(crate) fn allocate(size: usize) -> impl Meaning<*mut c_void> {
    reallocate(0, size)
}

pub(crate) fn reallocate(old: usize, size: usize) -> impl Meaning<*mut c_void> {
    move |call: &mut Call, new: &*mut c_void| replace(call, old, new.addr(), size)
}

pub(crate) fn free(call: &mut Call, address: usize) {
    replace(call, address, 0, 0);
}

#[inline(never)]
fn replace(call: &mut Call, old: usize, new: usize, size: usize) {
    if old != 0 || size != 0 {
        over_all(call, Pattern::Barrier);
    }
    let has_failed = new == 0 && size != 0;
    if old != 0 && !has_failed {
        heap::remove(old);
    }
    if new != 0 && size != 0 {
        // What is allocated during a pause is still there afterwards, so these ignore it.
        let site = call.site();
        ALLOCATED.record(&site, size as i64);
        PEAK.record(&(), heap::add(new, size, site) as i64);
    }
}
