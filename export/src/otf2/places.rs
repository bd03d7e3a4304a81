//! OTF2's processes and locations.
//!
//! An archive has one list of ranks, so the worlds follow each other in it. Each rank needs a
//! location, and gets an empty one if it has no trace.

use std::collections::HashMap;

use anyhow::ensure;
use waylay_analysis::trace::{Job, LocationKind};
use waylay_otf2::constants::{UNDEFINED, location_group_type, location_type};

/// The list of ranks is one definition, which must fit into a chunk.
const MOST_RANKS: u64 = 1_600_000;

pub(super) struct Places {
    pub groups: Vec<LocationGroup>,
    /// The job's locations, then the empty ones.
    pub locations: Vec<Location>,
    /// The location of each rank. One more may follow, which stands for all processes of other jobs.
    pub ranks: Vec<u64>,
    /// Where each world's ranks begin.
    starts: Vec<u64>,
}

pub(super) struct LocationGroup {
    pub name: String,
    pub kind: u8,
    pub host: Option<usize>,
    pub creator: u32,
}

pub(super) struct Location {
    pub name: String,
    pub kind: u8,
    pub group: u32,
    /// Their number, once they are written.
    pub events: Option<u64>,
}

impl Places {
    pub fn of(job: &Job) -> anyhow::Result<Self> {
        let mut starts = vec![0];
        job.world_sizes.iter().for_each(|&size| starts.push(starts[starts.len() - 1] + u64::from(size)));
        let total = starts[starts.len() - 1];
        ensure!(total <= MOST_RANKS, "the run has {total} ranks, and OTF2 can list {MOST_RANKS}");
        let mut places = Self { groups: Vec::new(), locations: Vec::new(), ranks: Vec::new(), starts };

        // Where processes share a rank, the one with the longest trace stands for it.
        let mut owners: HashMap<(usize, u32), (u64, usize)> = HashMap::new();
        let mut traces = vec![(0, None); job.processes.len()];
        for (index, location) in job.locations.iter().enumerate() {
            let (bytes, first_thread) = &mut traces[location.process];
            *bytes += location.bytes;
            *first_thread = first_thread.or((location.kind == LocationKind::Thread).then_some(index as u64));
        }
        for (index, process) in job.processes.iter().enumerate() {
            if let Some(rank) = process.rank {
                let owner = owners.entry((process.world, rank)).or_insert((0, index));
                *owner = (traces[index].0, index).max(*owner);
            }
        }

        // Readers take the nth process for rank n.
        let mut group_of = vec![None; job.processes.len()];
        let mut first_threads = Vec::new();
        for (world, &size) in job.world_sizes.iter().enumerate() {
            for rank in 0..size {
                let owner = owners.get(&(world, rank)).map(|&(_, process)| process);
                match owner {
                    Some(process) => group_of[process] = Some(places.add_process(job, process)),
                    None => drop(places.add_group(format!("rank {rank} (no data)"), None)),
                }
                first_threads.push(owner.and_then(|process| traces[process].1));
            }
        }
        if job
            .groups
            .iter()
            .any(|group| group.members().iter().any(|&rank| places.position(group.world, rank) == total))
        {
            places.add_group("other jobs".to_owned(), None);
            first_threads.push(None);
        }

        let mut devices = HashMap::new();
        for location in &job.locations {
            let process = location.process;
            let mut group = *group_of[process].get_or_insert_with(|| places.add_process(job, process));
            let mut kind = location_type::CPU_THREAD;
            if location.kind == LocationKind::DeviceStream {
                kind = location_type::ACCELERATOR_STREAM;
                group = *devices.entry(process).or_insert_with(|| places.add_device(group));
            }
            places.locations.push(Location { name: location.name.clone(), kind, group, events: None });
        }
        for (group, thread) in (0..).zip(first_threads) {
            places.ranks.push(thread.unwrap_or(places.locations.len() as u64));
            if thread.is_none() {
                let name = "not traced".to_owned();
                places.locations.push(Location {
                    name,
                    kind: location_type::CPU_THREAD,
                    group,
                    events: None,
                });
            }
        }
        Ok(places)
    }

    /// Where a world rank is in `ranks`.
    pub fn position(&self, world: usize, rank: i32) -> u64 {
        let position = u64::try_from(rank).ok().map(|rank| self.starts[world] + rank);
        position.filter(|&it| it < self.starts[world + 1]).unwrap_or(self.starts[self.starts.len() - 1])
    }

    fn add_process(&mut self, job: &Job, process: usize) -> u32 {
        self.add_group(job.process_name(process), Some(job.processes[process].host))
    }

    fn add_group(&mut self, name: String, host: Option<usize>) -> u32 {
        self.groups.push(LocationGroup {
            name,
            kind: location_group_type::PROCESS,
            host,
            creator: UNDEFINED,
        });
        self.groups.len() as u32 - 1
    }

    fn add_device(&mut self, creator: u32) -> u32 {
        let process = &self.groups[creator as usize];
        let (name, host) = (format!("device of {}", process.name), process.host);
        self.groups.push(LocationGroup { name, kind: location_group_type::ACCELERATOR, host, creator });
        self.groups.len() as u32 - 1
    }
}
