//! A communication matrix: how many bytes and messages each rank sends to each other rank.
//!
//! ```text
//! cargo build --release -p waylay-example-matrix
//! waylay run --preload target/release/libwaylay_example_matrix.so --tool matrix -- mpirun -n 4 ./app
//! ```
//!
//! It shows how to hook MPI. Depending on `waylay-mpi` gives a type for each MPI function, and
//! handles that work under every MPI, so this one library needs no `mpicc` and no rebuild.

use std::ffi::c_int;

use waylay::tool::{Error, Hooks, Options, Tool};
use waylay::{Metric, Rank};
use waylay_mpi::{
    Comm, Datatype, MPI_Bsend, MPI_Isend, MPI_Issend, MPI_Rsend, MPI_Send, MPI_Sendrecv, MPI_Ssend,
};

// A metric is a counter that the report shows. Each process has its own, so one keyed by the
// destination is that process's row of the matrix. Like all counters it survives a killed job.
static BYTES: Metric<Rank> = Metric::sum("matrix", "bytes sent to").unit("bytes");
static MESSAGES: Metric<Rank> = Metric::sum("matrix", "messages sent to");

// Each field is an option: `--tool matrix:min-bytes=1024`. `waylay tools` shows its doc comment.
#[derive(Options)]
struct Matrix {
    /// Leave out messages smaller than this
    #[option(default = "0")]
    min_bytes: u64,
}

impl Tool for Matrix {
    const NAME: &str = "matrix";
    const DESCRIPTION: &str = "Counts the bytes and messages between each pair of ranks";
    // This tool has no state beyond its options, so one struct serves as both.
    type Options = Self;

    fn new(options: Self) -> Result<Self, Error> {
        Ok(options)
    }

    fn attach(&'static self, hooks: &mut Hooks) {
        // `args` has the standard's argument names, with checked types. The hook runs after the call
        // so that it sees only messages that MPI accepted, whose handles are therefore valid.
        hooks.after::<MPI_Sendrecv>(|args, outcome| {
            self.note(outcome.result, args.comm, args.dest, args.sendcount, args.sendtype);
        });

        // The other sends name their arguments alike, so a macro states the hook once.
        macro_rules! sends {
            ($($function:ty),*) => {$(
                hooks.after::<$function>(|args, outcome| {
                    self.note(outcome.result, args.comm, args.dest, args.count, args.datatype);
                });
            )*};
        }
        sends!(MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend, MPI_Isend, MPI_Issend);
    }
}

impl Matrix {
    fn note(&self, result: c_int, comm: Comm, dest: c_int, count: c_int, datatype: Datatype) {
        // `dest` is a rank of `comm`; the matrix is in world ranks. `MPI_PROC_NULL` has none.
        // These accessors call MPI, and a hook's own calls are never counted.
        if result == 0
            && let Some(peer) = comm.world_rank_of(dest)
            && let Some(bytes) = datatype.size().map(|size| size * count as u64)
            && bytes >= self.min_bytes
        {
            BYTES.record(&Rank(peer), bytes as i64);
            MESSAGES.record(&Rank(peer), 1);
        }
    }
}

waylay::register_tool!(Matrix);
