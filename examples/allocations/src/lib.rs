//! An allocation tracker for FFTW's allocator: live bytes, their peak, and leaks by site.
//!
//! ```text
//! cargo build --release -p waylay-example-allocations
//! waylay run --preload target/release/libwaylay_example_allocations.so --tool allocations -- ./app
//! ```
//!
//! It shows a tool that declares its own functions and keeps state. For another allocator, change
//! the declarations.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Mutex;

use waylay::tool::{Error, Hooks, Tool};
use waylay::{Metric, Site, intercept};

// Each declaration yields a wrapper, and a type of the same name for hooks to attach to. With
// `internals`, FFTW's own use of `fftw_malloc` inside `fftw_alloc_real` is not the program's.
#[intercept(lib = "libfftw3", internals = "libfftw3*")]
unsafe extern "C" {
    pub fn fftw_malloc(bytes: usize) -> *mut c_void;
    pub fn fftw_alloc_real(count: usize) -> *mut f64;
    pub fn fftw_alloc_complex(count: usize) -> *mut [f64; 2];
    pub fn fftw_free(block: *mut c_void);
}

static LIVE: Metric = Metric::sum("allocations", "live").unit("bytes");
static PEAK: Metric = Metric::max("allocations", "peak").unit("bytes");
// Adding at each allocation and subtracting at each free leaves the leaks, with no work at exit.
// The report hides the sites that come to 0, and turns the others into source lines.
static LEAKED: Metric<Site> = Metric::sum("allocations", "not freed").unit("bytes");

// Hooks run on any thread, so the compiler insists on the lock.
struct Allocations(Mutex<Heap>);

#[derive(Default)]
struct Heap {
    blocks: HashMap<usize, (Site, i64)>,
    live: i64,
}

impl Tool for Allocations {
    const NAME: &str = "allocations";
    const DESCRIPTION: &str = "Tracks FFTW's allocator: live bytes, their peak, and leaks by site";
    type Options = ();

    fn new((): ()) -> Result<Self, Error> {
        Ok(Self(Mutex::default()))
    }

    fn attach(&'static self, hooks: &mut Hooks) {
        hooks.after::<fftw_malloc>(|args, outcome| {
            self.allocated(outcome.result.addr(), args.bytes, args.site())
        });
        hooks.after::<fftw_alloc_real>(|args, outcome| {
            self.allocated(outcome.result.addr(), args.count * 8, args.site())
        });
        hooks.after::<fftw_alloc_complex>(|args, outcome| {
            self.allocated(outcome.result.addr(), args.count * 16, args.site())
        });
        // Before the call, not after it: once the block is free, another thread may be given its address.
        hooks.before::<fftw_free>(|args| self.freed(args.block.addr()));
    }

    // A forked child starts again, and its counters are at zero, so its state should be too.
    fn start(&self) {
        *self.0.lock().unwrap() = Heap::default();
    }
}

impl Allocations {
    fn allocated(&self, block: usize, bytes: usize, site: Site) {
        if block == 0 {
            return;
        }
        let bytes = bytes as i64;
        // A panic in a hook only switches the tool off, so `unwrap` cannot harm the program.
        let mut heap = self.0.lock().unwrap();
        heap.blocks.insert(block, (site, bytes));
        heap.live += bytes;
        LIVE.record(&(), bytes);
        PEAK.record(&(), heap.live);
        LEAKED.record(&site, bytes);
    }

    fn freed(&self, block: usize) {
        let mut heap = self.0.lock().unwrap();
        if let Some((site, bytes)) = heap.blocks.remove(&block) {
            heap.live -= bytes;
            LIVE.record(&(), -bytes);
            LEAKED.record(&site, -bytes);
        }
    }
}

waylay::register_tool!(Allocations);
