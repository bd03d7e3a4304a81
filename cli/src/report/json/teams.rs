//! The parallel regions and locks of a process.

use serde::Serialize;
use waylay_analysis::teams;

use super::Site;

#[derive(Serialize)]
pub(super) struct Teams<'a> {
    parallel_regions: Vec<Region<'a>>,
    serial_seconds: f64,
    locks: Vec<Lock<'a>>,
}

impl<'a> Teams<'a> {
    pub fn of(teams: &'a teams::Teams) -> Self {
        Self {
            parallel_regions: teams.regions.iter().map(Region::of).collect(),
            serial_seconds: teams.serial_seconds,
            locks: teams.locks.iter().map(Lock::of).collect(),
        }
    }
}

#[derive(Serialize)]
struct Region<'a> {
    site: Site<'a>,
    instances: u64,
    seconds: f64,
    nested_seconds: f64,
    serial_seconds_before: f64,
    #[serde(flatten)]
    sums: Split,
    threads: Vec<Split>,
}

impl<'a> Region<'a> {
    fn of(region: &'a teams::Region) -> Self {
        Self {
            site: Site::of(&region.site),
            instances: region.instances,
            seconds: region.seconds,
            nested_seconds: region.nested_seconds,
            serial_seconds_before: region.serial_seconds_before,
            sums: Split::of(&teams::Split::sum(&region.threads)),
            threads: region.threads.iter().map(Split::of).collect(),
        }
    }
}

#[derive(Serialize)]
struct Split {
    work_seconds: f64,
    imbalance_seconds: f64,
    synchronisation_seconds: f64,
    idle_seconds: f64,
}

impl Split {
    fn of(split: &teams::Split) -> Self {
        Self {
            work_seconds: split.work,
            imbalance_seconds: split.imbalance,
            synchronisation_seconds: split.synchronisation,
            idle_seconds: split.idle,
        }
    }
}

#[derive(Serialize)]
struct Lock<'a> {
    name: &'a str,
    site: Site<'a>,
    requests: u64,
    waiting_seconds: f64,
    holding_seconds: f64,
}

impl<'a> Lock<'a> {
    fn of(lock: &'a teams::Lock) -> Self {
        Self {
            name: &lock.name,
            site: Site::of(&lock.site),
            requests: lock.requests,
            waiting_seconds: lock.waiting,
            holding_seconds: lock.holding,
        }
    }
}
