//! Finds the ranks that nothing can release.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Waiter;

/// One cycle of waiters for each deadlock. The `free` processes have a thread that is not waiting.
pub(super) fn find(waiters: &[Waiter], free: &BTreeSet<usize>) -> Vec<Vec<usize>> {
    let mut stuck: BTreeMap<(usize, u32), usize> = BTreeMap::new();
    for (index, waiter) in waiters.iter().enumerate().filter(|(_, it)| !free.contains(&it.process)) {
        stuck.entry((waiter.world, waiter.rank)).or_insert(index);
    }
    // A chain of waits unravels in one sweep if the sweep runs its way, so they alternate.
    let mut order: Vec<&Waiter> = waiters.iter().collect();
    loop {
        let before = stuck.len();
        for waiter in &order {
            let mut held = waiter.awaited.iter().map(|&rank| stuck.contains_key(&(waiter.world, rank)));
            let held = if waiter.any { held.len() > 0 && held.all(|it| it) } else { held.any(|it| it) };
            if !held {
                stuck.remove(&(waiter.world, waiter.rank));
            }
        }
        if stuck.len() == before {
            break;
        }
        order.reverse();
    }

    let next = |index: usize| {
        let waiter = &waiters[index];
        waiter.awaited.iter().find_map(|&rank| stuck.get(&(waiter.world, rank)).copied())
    };
    let mut walk_of = HashMap::new();
    let mut cycles = Vec::new();
    for &start in stuck.values() {
        let mut walk = Vec::new();
        let mut at = Some(start);
        while let Some(index) = at.filter(|index| !walk_of.contains_key(index)) {
            walk_of.insert(index, start);
            walk.push(index);
            at = next(index);
        }
        if let Some(first) = walk.iter().position(|&index| Some(index) == at) {
            cycles.push(walk.split_off(first));
        }
    }
    cycles
}
