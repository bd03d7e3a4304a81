//! Parallel regions, with each thread's time in four parts.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::Page;
use crate::names::Names;
use crate::profile::nanoseconds;

/// A trace that claims a larger team is damaged.
const MOST_THREADS: u32 = 1 << 16;

/// One region in one process.
#[derive(Default)]
struct Region {
    instances: u64,
    time: u64,
    /// Work, imbalance, synchronisation and idle.
    threads: Vec<[u64; 4]>,
}

/// A thread's part in one run of a region.
pub(crate) struct Member {
    pub index: u32,
    pub time: u64,
    pub at_barriers: u64,
    pub in_runtime: u64,
    /// The site of its first call, if that has a line.
    pub body: Option<u32>,
}

/// A run of a region, until its join and all its members are known.
#[derive(Default)]
struct Team {
    size: u32,
    members: Vec<Member>,
    /// The site and whether it has a line, the time from fork to join, and the serial time before.
    joined: Option<((u32, bool), u64, u64)>,
}

/// The regions of a trace whose counters hold none, as in an archive.
#[derive(Default)]
pub(crate) struct Teams {
    /// By process and team.
    open: FxHashMap<(u32, u64), Team>,
    /// When the last region of each process ended.
    serial_since: FxHashMap<u32, u64>,
    /// By site and process.
    regions: BTreeMap<(u32, u32), Region>,
}

impl Teams {
    pub fn leave(&mut self, process: u32, team: u64, size: u32, member: Member) {
        let open = self.open.entry((process, team)).or_default();
        open.size = size;
        open.members.push(member);
        self.settle(process, team);
    }

    pub fn join(&mut self, process: u32, team: u64, site: (u32, bool), Range { start, end }: Range<u64>) {
        let serial = start.saturating_sub(self.serial_since.insert(process, end).unwrap_or(start));
        self.open.entry((process, team)).or_default().joined = Some((site, end - start, serial));
        self.settle(process, team);
    }

    /// By the clocks, a worker may leave just after the join.
    fn settle(&mut self, process: u32, team: u64) {
        let is_whole = |it: &&Team| it.members.len() >= it.size.max(1) as usize;
        let joined = self.open.get(&(process, team)).filter(is_whole).and_then(|it| it.joined);
        let Some(((site, has_line), time, serial)) = joined else { return };
        let members = self.open.remove(&(process, team)).unwrap_or_default().members;
        // In Score-P's archives a fork has no place, and the region is the first call of each member.
        let body = members.iter().find(|it| it.index == 0).and_then(|it| it.body);
        let site = body.filter(|_| !has_line).unwrap_or(site);
        let region = self.regions.entry((site, process)).or_default();
        region.instances += 1;
        region.time += time;
        for member in members.into_iter().filter(|it| it.index < MOST_THREADS) {
            let index = member.index as usize;
            region.threads.resize(region.threads.len().max(index + 1), [0; 4]);
            let parts = [
                member.time.saturating_sub(member.at_barriers + member.in_runtime),
                member.at_barriers + time.saturating_sub(member.time),
                member.in_runtime,
                if index == 0 { 0 } else { serial },
            ];
            region.threads[index].iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
        }
    }
}

pub(crate) fn facts(page: &Page, traced: &Teams, names: &mut Names) -> Vec<Value> {
    let mut counted = BTreeMap::new();
    for (profile, process) in page.processes.iter().filter_map(|&it| page.profiles.get(it)).zip(0..) {
        for region in &profile.teams.regions {
            let threads = region.threads.iter();
            let threads =
                threads.map(|it| [it.work, it.imbalance, it.synchronisation, it.idle].map(nanoseconds));
            let (instances, time) = (region.instances, nanoseconds(region.seconds));
            counted.insert(
                (names.site(&region.site), process),
                Region { instances, time, threads: threads.collect() },
            );
        }
    }
    let describe = |(&(site, process), it): (&(u32, u32), &Region)| json!({ "site": site, "process": process, "instances": it.instances, "time": it.time, "threads": it.threads });
    counted.iter().chain(&traced.regions).map(describe).collect()
}
