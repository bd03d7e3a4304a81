//! The names of kernels, and the counts of their launches.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use waylay::record::{self, devices};
use waylay::{Call, Metric, unobserved};

use super::{lock, on_success, status};
use crate::library;
use crate::types::Handle;

static LAUNCHES: Metric<u64> = Metric::sum(devices::OWNER, devices::LAUNCHES);
static BLOCKS: Metric<u64> = Metric::max(devices::OWNER, devices::BLOCKS);
static THREADS: Metric<u64> = Metric::max(devices::OWNER, devices::THREADS);

const UNKNOWN: &str = "unknown kernel";

struct Names {
    /// The symbol of each handle, and the epoch in which that was so.
    symbols: BTreeMap<Handle, (String, u32)>,
    /// The id of each symbol's text.
    texts: BTreeMap<String, u32>,
}

static NAMES: Mutex<Names> = Mutex::new(Names { symbols: BTreeMap::new(), texts: BTreeMap::new() });

/// Grows when a handle may have come to stand for another kernel.
static EPOCH: AtomicU32 = AtomicU32::new(1);

/// A kernel that this thread launched lately, and the greatest sizes that it has recorded for it.
#[derive(Clone, Copy)]
struct Recent {
    function: Handle,
    epoch: u32,
    text: u32,
    blocks: u64,
    threads: u32,
}

const UNUSED: Recent = Recent { function: 0, epoch: 0, text: 0, blocks: 0, threads: 0 };
const RECENT_BITS: u32 = 8;

thread_local! {
    /// On the heap, because thread-local storage comes out of the stack of every thread of every program.
    static RECENT: Box<[Cell<Recent>; 1 << RECENT_BITS]> = unobserved(|| Box::new([const { Cell::new(UNUSED) }; _]));
}

/// Counts a launch, and gives the id of the text with the kernel's symbol.
#[inline]
pub(super) fn count_launch(call: &mut Call, function: Handle, blocks: u64, threads: u32) -> u32 {
    let count = |slot: &Cell<Recent>| {
        let (mut recent, epoch) = (slot.get(), EPOCH.load(Relaxed));
        if (recent.function, recent.epoch) != (function, epoch) {
            recent = Recent { function, epoch, text: text(function, epoch), ..UNUSED };
        }
        if blocks > recent.blocks || threads > recent.threads {
            BLOCKS.record(&recent.text.into(), blocks as i64);
            THREADS.record(&recent.text.into(), threads.into());
            slot.set(Recent {
                blocks: blocks.max(recent.blocks),
                threads: threads.max(recent.threads),
                ..recent
            });
        }
        recent.text
    };
    let index = function.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - RECENT_BITS);
    // A destructor may launch a kernel after the thread's storage has gone.
    let text = RECENT.try_with(|all| count(&all[index])).unwrap_or_else(|_| count(&Cell::new(UNUSED)));
    call.record(&LAUNCHES, &text.into(), 1);
    text
}

#[cold]
fn text(function: Handle, epoch: u32) -> u32 {
    unobserved(|| {
        let symbol = match lock(&NAMES).symbols.get(&function).cloned() {
            Some((symbol, noted)) if noted == epoch => Ok(symbol),
            doubtful => Err(doubtful.map(|(symbol, _)| symbol)),
        };
        let symbol = symbol.unwrap_or_else(|doubtful| {
            let asked = (function != 0).then(|| library::kernel_name(function)).flatten();
            asked.or(doubtful).unwrap_or_else(|| UNKNOWN.to_owned())
        });
        let mut names = lock(&NAMES);
        names.symbols.insert(function, (symbol.clone(), epoch));
        *names.texts.entry(symbol).or_insert_with_key(|symbol| record::text(symbol))
    })
}

fn note(function: Handle, symbol: String) {
    let mut names = lock(&NAMES);
    if names.symbols.get(&function).is_some_and(|(known, _)| *known != symbol) {
        EPOCH.fetch_add(1, Relaxed);
    }
    names.symbols.insert(function, (symbol, EPOCH.load(Relaxed)));
}

/// A call that looks a kernel up by its symbol.
///
/// # Safety
/// These are the call's arguments.
pub(crate) unsafe fn named(function: *mut Handle, name: *const c_char) -> impl FnOnce(&mut Call, &c_int) {
    on_success(move || {
        // SAFETY: the call succeeded with them.
        unobserved(|| unsafe { note(*function, CStr::from_ptr(name).to_string_lossy().into()) })
    })
}

/// A call that gives another handle for a kernel.
///
/// # Safety
/// These are the call's arguments.
pub(crate) unsafe fn named_like(function: *mut Handle, kernel: Handle) -> impl FnOnce(&mut Call, &c_int) {
    on_success(move || {
        unobserved(|| {
            let known = lock(&NAMES).symbols.get(&kernel).cloned();
            if let Some((symbol, _)) = known {
                // SAFETY: the call succeeded with it.
                note(unsafe { *function }, symbol);
            }
        });
    })
}

pub(crate) fn unloaded(call: &mut Call, result: &c_int) {
    EPOCH.fetch_add(1, Relaxed);
    status(call, result);
}
