//! Tells the parallel runtimes from the program. This is all that the analysis knows of names.

use crate::profile::Function;

/// Whose time a call is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// The program's, or that of a library which works for it.
    #[default]
    Program,
    /// That of a library which connects processes.
    Ranks,
    /// That of a runtime for threads.
    Threads,
    /// That of a device's runtime.
    Device,
    /// Nobody's: the time outside all calls. It is the program's, except on a worker or a stream.
    Outside,
}

impl Role {
    /// Its name in rules.
    pub fn runtime(self) -> &'static str {
        match self {
            Self::Ranks => "ranks",
            Self::Threads => "threads",
            Self::Device => "device",
            Self::Program | Self::Outside => "",
        }
    }
}

/// What a function's name says about its calls.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Traits {
    pub role: Role,
    /// It returns at once, whatever it finds.
    pub tests: bool,
    /// It only asks for the time or the like. Such calls stand in helpers, and so tell no code apart.
    pub asks: bool,
    pub initialises: bool,
    pub finalises: bool,
}

impl Traits {
    pub fn of(function: &Function) -> Self {
        let library = function.library.as_deref().unwrap_or("").to_lowercase();
        let library = library.strip_prefix("lib").unwrap_or(&library);
        let name = function.name.to_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let role = match library {
            "mpi" | "shmem" | "oshmem" | "openshmem" => Role::Ranks,
            "omp" | "gomp" | "openmp" => Role::Threads,
            "cuda" | "cudart" => Role::Device,
            _ => Role::Program,
        };
        Self {
            role,
            tests: role == Role::Ranks
                && has(&["_test", "_iprobe", "_improbe", "_get_status", "_parrived"])
                && !has(&["_topo_", "_test_inter", "_test_cancelled"]),
            asks: role == Role::Ranks
                && ["_wtime", "_wtick", "_comm_rank", "_comm_size", "_my_pe", "_n_pes"]
                    .iter()
                    .any(|it| name.ends_with(it)),
            initialises: role == Role::Ranks
                && ["mpi_init", "mpi_init_thread", "shmem_init", "shmem_init_thread"].contains(&&*name),
            finalises: role == Role::Ranks && ["mpi_finalize", "shmem_finalize"].contains(&&*name),
        }
    }
}
