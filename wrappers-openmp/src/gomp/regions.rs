//! Parallel regions. The runtime gets a body of ours, which runs the program's.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use waylay::{Forward, Span, intercept, record};

use super::{Body, Word, in_program, in_runtime, site_of};
use crate::team::{self, Team};
use crate::{Code, spans};

type Query = unsafe extern "C" fn() -> c_int;

/// What the threads of a team need to run the program's body. It is the start of a [`Team`].
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Launch {
    /// `GOMP_parallel_reductions` finds its reductions in the first word of a body's data.
    first_word: Word,
    body: Option<Body>,
    data: *mut c_void,
    /// The loop or sections that the region consists of.
    sharing: Option<&'static Span<'static>>,
    runtime: Option<Runtime>,
}

/// One copy of the runtime. Python's packages each bring their own.
#[derive(Clone, Copy)]
struct Runtime {
    /// The function that it was found by.
    known_by: Code,
    thread_number: Query,
    team_size: Query,
    most_threads: Query,
}

impl Runtime {
    /// Remembers a few answers, because each kind of region has a function of its own.
    #[inline]
    fn of(function: Code) -> Option<Self> {
        thread_local! {
            static KNOWN: [std::cell::Cell<Option<Runtime>>; 16] = const { [const { std::cell::Cell::new(None) }; 16] };
        }
        KNOWN.with(|known| {
            let suits = |runtime: Option<Self>| runtime.is_none_or(|runtime| runtime.known_by == function);
            let place = known.iter().find(|place| suits(place.get())).unwrap_or(&known[0]);
            if place.get().is_none_or(|runtime| runtime.known_by != function) {
                place.set(Self::find(function));
            }
            place.get()
        })
    }

    #[cold]
    fn find(function: Code) -> Option<Self> {
        let query = |name| {
            // SAFETY: the standard gives these functions that type.
            waylay::symbol_beside(function, name).map(|it| unsafe { std::mem::transmute::<_, Query>(it) })
        };
        Some(Self {
            known_by: function,
            thread_number: query(c"omp_get_thread_num")?,
            team_size: query(c"omp_get_num_threads")?,
            most_threads: query(c"omp_get_max_threads")?,
        })
    }
}

unsafe extern "C-unwind" fn run_part(team: *mut c_void) {
    // SAFETY: `parallel` passed the team, and leaves it alone until all threads are done.
    let team = unsafe { &*team.cast::<Team>() };
    let Launch { body: Some(body), runtime: Some(runtime), data, sharing, .. } = team.gomp.get() else {
        return;
    };
    // SAFETY: the queries have no preconditions, and the body gets the data that the program gave it.
    unsafe {
        team.begin_part((runtime.thread_number)() as u32, (runtime.team_size)() as u32);
        if let Some(span) = sharing {
            team::begin_sharing(span, site_of(body));
        }
        in_program(|| body(data));
    }
    team::end_part();
}

/// A region, as the program describes it.
struct Region {
    body: Body,
    data: *mut c_void,
    /// 0 leaves the choice to the runtime.
    threads: c_uint,
    first_word: Word,
    sharing: Option<&'static Span<'static>>,
}

#[inline(always)]
fn parallel<F: Copy, T>(
    call: Forward<F>,
    region: Region,
    forward: impl FnOnce(F, Body, *mut c_void) -> T,
) -> T {
    let Region { body, data, threads, first_word, sharing } = region;
    let real = call.made_from(site_of(body)).real();
    // SAFETY: `F` is a function pointer.
    let Some(runtime) = Runtime::of(unsafe { std::mem::transmute_copy(&real) }) else {
        record::warning(
            "OpenMP regions are not measured: the library that defines GOMP_parallel is no OpenMP runtime; \
             if it is another tool, run without it",
        );
        return forward(real, body, data);
    };
    let team = Team::vacant();
    team.gomp.set(Launch { first_word, body: Some(body), data, sharing, runtime: Some(runtime) });
    // SAFETY: the query has no preconditions.
    let most = || unsafe { (runtime.most_threads)() } as u32;
    team.fork(site_of(body), if threads == 0 { in_runtime(most) } else { threads });
    let result = in_runtime(|| forward(real, run_part, ptr::from_ref(team).cast_mut().cast()));
    team.join();
    result
}

macro_rules! regions {
    ($($name:ident($($argument:ident),*) $sharing:expr;)*) => {$(
        #[intercept(lib = "openmp")]
        unsafe extern "C" {
            #[intercept(instead = parallel(
                call,
                Region { body, data, threads, first_word: 0, sharing: $sharing },
                |real, body, data| real(body, data, threads, $($argument),*),
            ))]
            fn $name(body: Body, data: *mut c_void, threads: c_uint, $($argument: Word),*);
        }
    )*};
}

regions! {
    GOMP_parallel(flags) None;
    GOMP_parallel_sections(count, flags) Some(&spans::SECTIONS);
    GOMP_parallel_loop_static(start, end, step, chunk, flags) None;
    GOMP_parallel_loop_dynamic(start, end, step, chunk, flags) Some(&spans::LOOP);
    GOMP_parallel_loop_guided(start, end, step, chunk, flags) Some(&spans::LOOP);
    GOMP_parallel_loop_nonmonotonic_dynamic(start, end, step, chunk, flags) Some(&spans::LOOP);
    GOMP_parallel_loop_nonmonotonic_guided(start, end, step, chunk, flags) Some(&spans::LOOP);
    GOMP_parallel_loop_runtime(start, end, step, flags) Some(&spans::LOOP);
    GOMP_parallel_loop_nonmonotonic_runtime(start, end, step, flags) Some(&spans::LOOP);
    GOMP_parallel_loop_maybe_nonmonotonic_runtime(start, end, step, flags) Some(&spans::LOOP);
}

#[intercept(lib = "openmp")]
unsafe extern "C" {
    #[intercept(instead = parallel(
        call,
        Region { body, data, threads, first_word: *data.cast(), sharing: None },
        |real, body, data| real(body, data, threads, flags),
    ))]
    fn GOMP_parallel_reductions(body: Body, data: *mut c_void, threads: c_uint, flags: Word) -> c_uint;

    #[intercept(instead = {
        warn_of_old_code();
        call.real()()
    })]
    fn GOMP_parallel_end();
}

fn warn_of_old_code() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    // A runtime may end its own `GOMP_parallel` with this call.
    if !crate::thread::FORWARDING.get() {
        ONCE.call_once(|| {
            record::warning(
                "some OpenMP regions may be missing: they were compiled by a GCC before 4.9; rebuild with a later one",
            );
        });
    }
}
