//! The tools' counters.

use std::cmp::Reverse;

use waylay_analysis::profile::{Key, Metric};

use super::{Section, note_rest, sites};
use crate::table::Align::{Elastic, Right};
use crate::table::Table;
use crate::units;

pub(super) fn table(section: &Section) -> Table {
    let view = section.view;
    let mut table = Table::new(&[("Counter", Elastic), ("value", Right), ("for", Elastic)]);
    for metric in Metric::merge(section.group.profiles().flat_map(|profile| &profile.metrics)) {
        if metric.owner == super::symmetric::OWNER {
            continue;
        }
        let mut values: Vec<_> = metric.values.iter().collect();
        values.sort_by_key(|(_, value)| Reverse(value.unsigned_abs()));
        let mut name = format!("{}: {}", metric.owner, metric.name);
        let most = view.rows(5);
        for &(key, &value) in values.iter().take(most) {
            let value = match metric.unit.as_str() {
                "bytes" => units::bytes(value),
                "nanoseconds" => units::seconds(value as f64 * 1e-9),
                unit => format!("{} {unit}", units::count(value)).trim_end().to_owned(),
            };
            let (key, callers) = match key {
                Key::None => Default::default(),
                Key::Number(number) => (number.to_string(), Vec::new()),
                Key::Text(text) => (text.clone(), Vec::new()),
                Key::Site(site) => (sites::place(site, view), sites::callers(site, view)),
                Key::Rank(rank) => (format!("rank {rank}"), Vec::new()),
            };
            table.row([std::mem::take(&mut name), value, key]);
            callers.into_iter().for_each(|caller| table.row([String::new(), String::new(), caller]));
        }
        note_rest(&mut table, values.len().saturating_sub(most), "value");
    }
    table
}
