//! OpenSHMEM's traffic between PEs, and its symmetric memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use waylay_analysis::profile::{Key, Metric};

use super::{Section, note_rest, sites};
use crate::table::Align::{Elastic, Left, Right};
use crate::table::Table;
use crate::units;

/// The owner of the metrics that this module shows.
pub(super) const OWNER: &str = "libshmem";

/// The most PEs whose matrix fits the screen. More are shown as a list of pairs.
const WIDEST_MATRIX: usize = 8;

/// The bytes sent and received, by the PE that made the calls and the PE whose memory they touched.
type Pairs = BTreeMap<(u64, u64), [i64; 2]>;

pub(super) fn tables(section: &Section) -> Vec<Table> {
    let mut pairs = Pairs::new();
    for profile in section.group.profiles() {
        let Some(origin) = profile.process.rank else { continue };
        for (direction, name) in ["sent to", "received from"].into_iter().enumerate() {
            for (key, bytes) in values(&profile.metrics, name) {
                if let Key::Rank(target) = *key {
                    let sum = &mut pairs.entry((origin.into(), target)).or_default()[direction];
                    *sum = sum.saturating_add(bytes);
                }
            }
        }
    }
    let pes: BTreeSet<_> = pairs.keys().flat_map(|&(origin, target)| [origin, target]).collect();
    if pes.len() > WIDEST_MATRIX {
        return vec![heaviest(section, &pairs), memory(section)];
    }
    vec![matrix(&pairs, &pes, 0, "Sent by"), matrix(&pairs, &pes, 1, "Received by"), memory(section)]
}

fn values<'a>(metrics: &'a [Metric], name: &'a str) -> impl Iterator<Item = (&'a Key, i64)> {
    let metrics = metrics.iter().filter(move |metric| metric.owner == OWNER && metric.name == name);
    metrics.flat_map(|metric| &metric.values).map(|(key, &value)| (key, value))
}

fn cell(bytes: i64) -> String {
    if bytes == 0 { "-".to_owned() } else { units::bytes(bytes) }
}

fn matrix(pairs: &Pairs, pes: &BTreeSet<u64>, direction: usize, title: &str) -> Table {
    let targets: Vec<_> = pes.iter().map(|pe| format!("{} {pe}", ["to", "from"][direction])).collect();
    let columns = [(title, Left)].into_iter().chain(targets.iter().map(|target| (target.as_str(), Right)));
    let mut table = Table::new(&Vec::from_iter(columns));
    for &origin in pes {
        let row = pes.iter().map(|&target| pairs.get(&(origin, target)).map_or(0, |bytes| bytes[direction]));
        if row.clone().any(|bytes| bytes != 0) {
            table.row([format!("PE {origin}")].into_iter().chain(row.map(cell)));
        }
    }
    table
}

fn heaviest(section: &Section, pairs: &Pairs) -> Table {
    let mut table = Table::new(&[("Traffic of", Left), ("with", Left), ("sent", Right), ("received", Right)]);
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_by_key(|(_, [sent, received])| Reverse(sent.saturating_add(*received)));
    let most = section.view.rows(6);
    for ((origin, target), [sent, received]) in pairs.iter().take(most) {
        table.row([format!("PE {origin}"), format!("PE {target}"), cell(*sent), cell(*received)]);
    }
    note_rest(&mut table, pairs.len().saturating_sub(most), "pair");
    table
}

fn memory(section: &Section) -> Table {
    let all = section.group.profiles().flat_map(|profile| &profile.metrics);
    let metrics = Metric::merge(all.filter(|metric| metric.owner == OWNER));
    let mut rows: BTreeMap<&Key, [i64; 3]> = BTreeMap::new();
    for (column, name) in [
        (0, "allocated"),
        (1, "sent to allocation"),
        (1, "sent to static data"),
        (2, "received from allocation"),
        (2, "received from static data"),
    ] {
        values(&metrics, name).for_each(|(key, bytes)| rows.entry(key).or_default()[column] = bytes);
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|&(_, [allocated, sent, received])| Reverse((sent.saturating_add(received), allocated)));

    let mut table = Table::new(&[
        ("Symmetric memory, all PEs", Elastic),
        ("allocated", Right),
        ("sent to it", Right),
        ("received from it", Right),
    ]);
    let most = section.view.rows(5);
    for (key, bytes) in rows.iter().take(most) {
        let (place, callers) = match key {
            Key::Site(site) => (sites::place(site, section.view), sites::callers(site, section.view)),
            _ => ("static data".to_owned(), Vec::new()),
        };
        table.row([place].into_iter().chain(bytes.map(cell)));
        callers.into_iter().for_each(|caller| table.row([caller]));
    }
    note_rest(&mut table, rows.len().saturating_sub(most), "site");
    if let Some((_, peak)) = values(&metrics, "heap peak").next() {
        table.note(&format!("The heap's peak was {} on each PE.", units::bytes(peak)));
    }
    table
}
