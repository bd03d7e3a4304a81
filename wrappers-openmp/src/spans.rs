//! The constructs, by their names in the report.

use waylay::Span;

pub const LIBRARY: &str = "openmp";

/// From fork to join, on the thread that forks.
pub static PARALLEL: Span = Span::new(LIBRARY, "omp parallel");
/// One thread's part of a parallel region.
pub static THREAD: Span = Span::work(LIBRARY, "omp thread");
pub static LOOP: Span = Span::work(LIBRARY, "omp loop");
pub static SECTIONS: Span = Span::work(LIBRARY, "omp sections");
pub static SINGLE: Span = Span::work(LIBRARY, "omp single");
pub static BARRIER: Span = Span::new(LIBRARY, "omp barrier");
pub static COPYPRIVATE: Span = Span::new(LIBRARY, "omp copyprivate");

pub static CREATE_TASK: Span = Span::new(LIBRARY, "omp create task");
pub static TASKLOOP: Span = Span::new(LIBRARY, "omp taskloop");
pub static TASK: Span = Span::work(LIBRARY, "omp task");
pub static TASKWAIT: Span = Span::new(LIBRARY, "omp taskwait");
pub static TASKGROUP: Span = Span::new(LIBRARY, "omp end taskgroup");

/// A way to exclude other threads.
pub struct Exclusion {
    pub acquire: Span<'static>,
    pub release: Span<'static>,
    /// Whether its holder may acquire it again.
    pub nests: bool,
}

const fn exclusion(acquire: &'static str, release: &'static str, nests: bool) -> Exclusion {
    Exclusion { acquire: Span::new(LIBRARY, acquire), release: Span::new(LIBRARY, release), nests }
}

pub static CRITICAL: Exclusion = exclusion("omp critical", "omp end critical", false);
pub static ATOMIC: Exclusion = exclusion("omp atomic", "omp end atomic", false);
pub static ORDERED: Exclusion = exclusion("omp ordered", "omp end ordered", false);
pub static LOCK: Exclusion = exclusion("omp_set_lock", "omp_unset_lock", false);
pub static TEST_LOCK: Exclusion = exclusion("omp_test_lock", "omp_unset_lock", false);
pub static NEST_LOCK: Exclusion = exclusion("omp_set_nest_lock", "omp_unset_nest_lock", true);
pub static TEST_NEST_LOCK: Exclusion = exclusion("omp_test_nest_lock", "omp_unset_nest_lock", true);
