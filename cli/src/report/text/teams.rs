//! Parallel regions and locks.

use std::collections::BTreeMap;

use waylay_analysis::Site;
use waylay_analysis::teams::{Lock, Region, Split};

use super::{Section, note_rest, sites};
use crate::table::Align::{Elastic, Left, Right};
use crate::table::Table;
use crate::units;

pub(super) fn regions(section: &Section) -> Table {
    let mut table = Table::new(&[
        ("Parallel region", Elastic),
        ("instances", Right),
        ("threads", Right),
        ("share", Right),
        (section.mean_heading(), Right),
        ("imbalance", Right),
        ("sync", Right),
        ("serial before", Right),
    ]);
    let mut by_site: BTreeMap<&Site, Vec<&Region>> = BTreeMap::new();
    for region in section.group.profiles().flat_map(|profile| &profile.teams.regions) {
        by_site.entry(&region.site).or_default().push(region);
    }
    let seconds = |regions: &[&Region]| regions.iter().map(|region| region.seconds).sum::<f64>();
    let mut rows: Vec<_> = by_site.into_iter().collect();
    rows.sort_by(|one, other| seconds(&other.1).total_cmp(&seconds(&one.1)));

    let mean = |seconds: f64| units::seconds(seconds / section.group.members.len() as f64);
    let most = section.view.rows(6);
    for (site, regions) in rows.iter().take(most) {
        let split = Split::sum(regions.iter().flat_map(|region| &region.threads));
        let nested = regions.iter().any(|region| region.nested_seconds > 0.0);
        table.row([
            format!("{}{}", if nested { "(nested) " } else { "" }, sites::place(site, section.view)),
            units::count(regions.iter().map(|region| i128::from(region.instances)).sum::<i128>()),
            regions.iter().map(|region| region.threads.len()).max().unwrap_or(0).to_string(),
            units::share(seconds(regions), section.seconds),
            mean(seconds(regions)),
            mean(split.imbalance),
            mean(split.synchronisation),
            mean(regions.iter().map(|region| region.serial_seconds_before).sum()),
        ]);
    }
    note_rest(&mut table, rows.len().saturating_sub(most), "region");
    if !rows.is_empty() {
        let teams = || section.group.profiles().map(|profile| &profile.teams);
        let serial: f64 = teams().map(|teams| teams.serial_seconds).sum();
        table.note(&format!(
            "(imbalance and sync add up the threads; {} of the run, {}, is outside all regions)",
            units::share(serial, section.seconds),
            mean(serial),
        ));
    }
    table
}

pub(super) fn locks(section: &Section) -> Table {
    let mut table = Table::new(&[
        ("Lock", Left),
        ("requests", Right),
        ("waiting", Right),
        ("holding", Right),
        ("taken at", Elastic),
    ]);
    let mut by_site: BTreeMap<_, Lock> = BTreeMap::new();
    for lock in section.group.profiles().flat_map(|profile| &profile.teams.locks) {
        let add = |sum: &mut Lock| {
            sum.requests = sum.requests.saturating_add(lock.requests);
            sum.waiting += lock.waiting;
            sum.holding += lock.holding;
        };
        by_site.entry((&lock.name, &lock.site)).and_modify(add).or_insert_with(|| lock.clone());
    }
    let mut rows: Vec<_> = by_site.into_values().collect();
    rows.sort_by(|one, other| other.waiting.total_cmp(&one.waiting));

    let mean = |seconds: f64| units::seconds(seconds / section.group.members.len() as f64);
    let most = section.view.rows(3);
    for lock in rows.iter().take(most) {
        let place = sites::place(&lock.site, section.view);
        table.row([
            lock.name.to_string(),
            units::count(lock.requests),
            mean(lock.waiting),
            mean(lock.holding),
            place,
        ]);
    }
    note_rest(&mut table, rows.len().saturating_sub(most), "lock");
    table
}
