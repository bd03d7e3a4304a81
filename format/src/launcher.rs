//! What a parallel launcher tells its processes, which lets them agree with no message.

use std::{env, fs};

/// The variables for a rank and for the number of ranks. MPI launchers come before resource
/// managers, whose variables their daemons inherit.
const RANK_VARIABLES: [(&str, &str); 7] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("PALS_RANKID", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// This process's place in a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// Its rank.
    pub rank: u32,
    /// The number of ranks.
    pub size: Option<u32>,
    /// The same for all processes of this launch, and different for the next launch.
    pub world: Option<String>,
    /// The same for this world and the worlds that it spawns.
    pub job: Option<String>,
}

impl Launch {
    /// The launch that this process is part of, if any.
    pub fn detect() -> Option<Self> {
        let number = |name| env::var(name).ok()?.trim().parse::<u32>().ok();
        let (name, rank, size) =
            RANK_VARIABLES.iter().find_map(|&(rank, size)| Some((rank, number(rank)?, number(size))))?;
        // A batch script has `SLURM_PROCID` too, but is no step.
        if name == "SLURM_PROCID" && env::var_os("SLURM_STEP_ID").is_none() {
            return None;
        }
        let identity = (name == "PMI_RANK").then(hydra).flatten().or_else(pmix).or_else(resource_manager);
        let (job, world) = identity.unzip();
        Some(Self { rank, size, world, job })
    }
}

fn pmix() -> Option<(String, String)> {
    let world = env::var("PMIX_NAMESPACE").ok()?;
    // Open MPI 5 numbers the worlds of a job after an `@`. Open MPI 4 has the job in the upper 16
    // bits of a number, which are too few to tell jobs apart, but also gives each job a random key.
    let job = match world.parse::<u32>() {
        Ok(number) => format!(
            "{}-{}",
            number >> 16,
            env::var("OMPI_MCA_orte_precondition_transports").unwrap_or_default()
        ),
        Err(_) => world.split('@').next().unwrap_or_default().to_owned(),
    };
    Some((job.clone(), format!("{job}/{world}")))
}

/// MPICH's launcher exports no job id, but its proxy on each host names the launcher's port.
fn hydra() -> Option<(String, String)> {
    ancestors().skip(1).find_map(|process| {
        let command = fs::read(format!("/proc/{}/cmdline", process.pid)).ok()?;
        let command = String::from_utf8_lossy(&command);
        let after = |flag| command.split('\0').skip_while(|word| *word != flag).nth(1);
        let port = after("--control-port")?;
        Some((port.to_owned(), format!("{port}/{}", after("--pgid").unwrap_or("0"))))
    })
}

fn resource_manager() -> Option<(String, String)> {
    let slurm = || Some(format!("{}.{}", env::var("SLURM_JOB_ID").ok()?, env::var("SLURM_STEP_ID").ok()?));
    let id = ["PALS_APID", "FLUX_JOB_ID"].iter().find_map(|name| env::var(name).ok()).or_else(slurm)?;
    Some((id.clone(), id))
}

/// A process of this host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    /// Its id.
    pub pid: u32,
    /// Its parent's id.
    pub parent: u32,
    /// When the kernel started it, which tells it from an earlier process with its id.
    pub birth: u64,
}

impl Process {
    /// Parses the text of `/proc/PID/stat`.
    pub fn from_stat(stat: &[u8]) -> Option<Self> {
        // The second field is the program's name in parentheses, which may hold anything.
        let (name_start, name_end) =
            (stat.iter().position(|&b| b == b' ')?, stat.iter().rposition(|&b| b == b')')?);
        let mut fields = str::from_utf8(&stat[name_end + 1..]).ok()?.split_ascii_whitespace();
        Some(Self {
            pid: str::from_utf8(&stat[..name_start]).ok()?.parse().ok()?,
            parent: fields.nth(1)?.parse().ok()?,
            birth: fields.nth(17)?.parse().ok()?,
        })
    }

    /// The process that has this id now.
    pub fn find(pid: u32) -> Option<Self> {
        Self::from_stat(&fs::read(format!("/proc/{pid}/stat")).ok()?)
    }
}

/// This process, its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Process> {
    std::iter::successors(Process::find(std::process::id()), |process| Process::find(process.parent))
}
