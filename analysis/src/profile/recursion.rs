//! Keeps the time of recursive calls from counting twice.

use std::collections::{HashMap, HashSet};

use super::{Entry, Function};

/// Lowers each [`Entry::seconds_once`] that holds time which an outer call holds too.
///
/// A path folds back to where a function first stood. So in `a`, `b`, `a`, `b` the inner `a` is known
/// as recursive, but both `b`s lie directly in `a` and share their counters. Self times never overlap,
/// and give the time of such a function instead.
pub(super) fn discount(entries: &mut [Entry]) {
    let mut in_cycle: HashSet<Vec<Function>> = HashSet::new();
    for entry in entries.iter_mut() {
        if let Some(first) = entry.path.iter().position(|outer| *outer == entry.function) {
            entry.seconds_once = 0.0;
            in_cycle.extend((first + 1..entry.path.len()).map(|last| entry.path[..=last].to_vec()));
        }
    }
    if in_cycle.is_empty() {
        return;
    }
    let node = |entry: &Entry| [&entry.path[..], std::slice::from_ref(&entry.function)].concat();
    let mut sums: HashMap<_, _> = in_cycle.into_iter().map(|node| (node, (0.0, 0.0))).collect();
    for entry in entries.iter() {
        let node = node(entry);
        for length in 1..=node.len() {
            if let Some((within, counted)) = sums.get_mut(&node[..length]) {
                *within += entry.totals.self_seconds;
                *counted += if length == node.len() { entry.seconds_once } else { 0.0 };
            }
        }
    }
    for entry in entries {
        if let Some((within, counted)) = sums.get(&node(entry)).filter(|(within, counted)| within < counted) {
            entry.seconds_once *= within / counted;
        }
    }
}
