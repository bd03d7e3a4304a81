//! The histogram of message sizes.

use std::collections::BTreeMap;

use waylay_analysis::profile::size_range;

use super::Section;
use crate::table::Align::{Elastic, Left, Right};
use crate::table::Table;
use crate::units;

/// The characters in the bar of all messages.
const BAR: f64 = 25.0;

pub(super) fn table(section: &Section) -> Table {
    // On one screen, each row spans a factor of 16.
    let buckets_in_row = if section.view.all { 1 } else { 4 };
    let mut rows: BTreeMap<usize, BTreeMap<&str, u128>> = BTreeMap::new();
    for (function, row) in section.group.functions() {
        for (bucket, &messages) in row.totals.sizes.iter().enumerate().filter(|(_, messages)| **messages > 0)
        {
            let senders = rows.entry(bucket.div_ceil(buckets_in_row)).or_default();
            *senders.entry(&function.name).or_default() += u128::from(messages);
        }
    }
    let all: u128 = rows.values().flat_map(BTreeMap::values).sum();

    let mut table = Table::new(&[
        ("Message size", Left),
        ("messages", Right),
        ("share", Right),
        ("", Left),
        ("most from", Elastic),
    ]);
    for (row, senders) in rows {
        let last = row * buckets_in_row;
        let label = match (size_range(last.saturating_sub(buckets_in_row - 1)).0, size_range(last).1) {
            (least, Some(most)) if least == most => units::bytes(least),
            (least, Some(most)) if most < 1024 => format!("{least} to {}", units::bytes(most)),
            (least, Some(most)) => format!("{} to <{}", units::bytes(least), units::bytes(most + 1)),
            (least, None) => format!("{} or more", units::bytes(least)),
        };
        let messages: u128 = senders.values().sum();
        let most = senders.iter().max_by_key(|(_, messages)| **messages).map_or("", |(name, _)| name);
        table.row([
            label,
            units::count(messages as i128),
            units::share(messages as f64, all as f64),
            "#".repeat((BAR * messages as f64 / all as f64).round() as usize),
            most.to_owned(),
        ]);
    }
    table
}
