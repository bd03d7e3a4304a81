//! Who was waiting for whom when a job was stopped or looked at.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use waylay_analysis::stalls::{Stalls, Waiter};
use waylay_analysis::waits::Place;
use waylay_analysis::{Run, State, words};

use crate::report::json::Site;

/// The most lines that one list takes.
const MOST_LINES: usize = 12;

fn place(waiter: &Waiter) -> Place {
    Place { call: waiter.function.as_str().into(), site: waiter.site.clone() }
}

/// The verdict's last line, where a job that is stuck matters more than any gain.
pub fn verdict(stalls: &Stalls) -> Option<String> {
    let Some(deadlock) = stalls.deadlocks.first() else {
        let world = stalls.holdups.first()?.world;
        let waiting = stalls.waiters.iter().filter(|it| it.world == world && !it.awaited.is_empty());
        let awaited = stalls.holdups.iter().filter(|it| it.world == world).map(|it| it.rank);
        let (waiting, awaited) = (words::ranks(waiting.map(|it| it.rank)), words::ranks(awaited));
        return Some(format!(
            "The job has not finished: the data ends with {waiting} waiting for {awaited}."
        ));
    };
    let ranks = words::ranks(deadlock.cycle.iter().map(|&index| stalls.waiters[index].rank));
    Some(match deadlock.certain {
        true => format!("The job is in a deadlock of {ranks}."),
        false => format!("If the job hung, that was a deadlock of {ranks}."),
    })
}

pub fn lines(run: &Run, stalls: &Stalls) -> Vec<String> {
    let mut lines = Vec::new();
    let mut section = |heading: &str, mut items: Vec<String>| {
        if items.len() > MOST_LINES {
            let rest = items.split_off(MOST_LINES - 1).len();
            items.push(format!("and {rest} more, which --format json lists"));
        }
        if !items.is_empty() {
            lines.extend([String::new(), heading.to_owned()]);
            lines.extend(items.into_iter().map(|item| format!("  {item}")));
        }
    };
    for deadlock in &stalls.deadlocks {
        let cycle = || deadlock.cycle.iter().map(|&index| &stalls.waiters[index]);
        let links = cycle().zip(cycle().cycle().skip(1)).map(|(waiter, next)| {
            let tag = waiter.tag.map(|tag| format!(" (tag {tag})")).unwrap_or_default();
            let world = run.of_world(waiter.world);
            format!("rank {}{world} in {} waits for rank {}{tag}", waiter.rank, place(waiter), next.rank)
        });
        let heading = if deadlock.certain { "Deadlock" } else { "Deadlock, unless a message was on its way" };
        section(heading, links.collect());
    }
    let mut alike: BTreeMap<_, Vec<u32>> = BTreeMap::new();
    for (index, waiter) in stalls.waiters.iter().enumerate().filter(|(_, it)| !it.awaited.is_empty()) {
        if !stalls.deadlocks.iter().any(|deadlock| deadlock.cycle.contains(&index)) {
            alike
                .entry((waiter.world, place(waiter), &waiter.awaited, waiter.any))
                .or_default()
                .push(waiter.rank);
        }
    }
    let waits = alike.into_iter().map(|((world, place, awaited, any), ranks)| {
        let any = if any && awaited.len() > 1 { "any of " } else { "" };
        let awaited = words::ranks(awaited.iter().copied());
        format!("{}{} in {place}: for {any}{awaited}", words::ranks(ranks), run.of_world(world))
    });
    section("Waiting when the data ends", waits.collect());
    let mut holdups: BTreeMap<_, Vec<u32>> = BTreeMap::new();
    stalls
        .holdups
        .iter()
        .for_each(|it| holdups.entry((it.world, doing(it.state))).or_default().push(it.rank));
    let holdups = holdups.into_iter();
    let holdups = holdups
        .map(|((world, doing), ranks)| format!("{}{}: {doing}", words::ranks(ranks), run.of_world(world)));
    section("Waited for", holdups.collect());
    lines
}

fn doing(state: Option<State>) -> &'static str {
    match state {
        None => "no data",
        Some(State::Complete) => "ended",
        Some(_) => "in the program's own code, or in a call that names no peer",
    }
}

pub fn json(stalls: &Stalls) -> Value {
    let waiter = |it: &Waiter| {
        json!({"world": it.world, "rank": it.rank, "call": it.function, "site": Site::of(&it.site),
            "seconds": it.seconds, "tag": it.tag, "waits_for": *it.awaited, "any": it.any})
    };
    let deadlocks = stalls.deadlocks.iter().map(|deadlock| {
        let cycle = deadlock.cycle.iter().map(|&index| waiter(&stalls.waiters[index]));
        json!({"certain": deadlock.certain, "cycle": Vec::from_iter(cycle)})
    });
    json!({"waiting": Vec::from_iter(stalls.waiters.iter().map(waiter)), "deadlocks": Vec::from_iter(deadlocks)})
}
