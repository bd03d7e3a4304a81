//! What unfinished processes were doing.

use std::collections::BTreeMap;

use waylay_analysis::profile::Peer;

use super::{Section, note_rest, sites};
use crate::table::Align::{Elastic, Left, Right};
use crate::table::Table;
use crate::units;

pub(super) fn table(section: &Section) -> Table {
    let mut alike: BTreeMap<_, (usize, Vec<_>, f64)> = BTreeMap::new();
    for profile in section.group.profiles() {
        for call in profile.open_calls.iter().filter(|call| !call.function.is_region()) {
            let first_seen = alike.len();
            let key = (&call.function.name, &call.site, call.peer, call.tag);
            let (_, processes, least) = alike.entry(key).or_insert((first_seen, Vec::new(), f64::MAX));
            processes.push(profile.process);
            *least = least.min(call.seconds);
        }
    }
    let mut alike: Vec<_> = alike.into_iter().collect();
    alike.sort_by_key(|(_, (first_seen, ..))| *first_seen);

    let mut table = Table::new(&[
        ("Had not returned", Elastic),
        ("on", Elastic),
        ("with", Left),
        ("for at least", Right),
        ("called from", Elastic),
    ]);
    let most = section.view.rows(6);
    for ((name, site, peer, tag), (_, processes, least)) in alike.iter().take(most) {
        let peer = match peer {
            Some(Peer::Rank(rank)) => format!("rank {rank}"),
            Some(Peer::Any) => "any rank".to_owned(),
            None => String::new(),
        };
        table.row([
            name.to_string(),
            section.run.describe(processes.iter().copied()),
            peer + &tag.map(|tag| format!(", tag {tag}")).unwrap_or_default(),
            if *least > 0.0 { units::seconds(*least) } else { String::new() },
            sites::place(site, section.view),
        ]);
    }
    note_rest(&mut table, alike.len().saturating_sub(most), "call");
    table
}
