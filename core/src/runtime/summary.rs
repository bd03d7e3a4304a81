//! The table that a process prints at its exit, for users who have only the preloaded library.

use std::collections::BTreeMap;
use std::fmt::Write;

use waylay_format::definitions::FunctionKind;
use waylay_format::layout::Counter;

use super::process::{Function, Process};
use super::routes::Origin;
use super::section::{self, Plain, Section};

const MOST_ROWS: usize = 20;

struct Row {
    function: &'static Function,
    timed: u64,
    untimed: u64,
    ticks: u64,
    bytes: u64,
}

/// Prints the totals of the counters that end with `newest`.
pub(super) fn print(process: &Process, newest: *mut Counter, section: &Section) {
    let mut rows = BTreeMap::new();
    let mut next = newest;
    while !next.is_null() {
        // SAFETY: counters are never unmapped. Other threads may still be counting, so each is copied.
        let (counter, origin) = unsafe { (next.read_volatile(), Origin::of(next)) };
        next = origin.previous;
        let function = origin.function;
        let row =
            rows.entry(function.id).or_insert(Row { function, timed: 0, untimed: 0, ticks: 0, bytes: 0 });
        row.timed += counter.calls;
        row.untimed += counter.untimed;
        row.ticks += counter.total;
        row.bytes = row.bytes.wrapping_add(counter.sent).wrapping_add(counter.received);
    }
    let named = |row: &Row| row.function.kind != FunctionKind::Instrumented;
    let mut rows: Vec<Row> =
        rows.into_values().filter(|row| named(row) && row.timed + row.untimed > 0).collect();
    if rows.is_empty() {
        return;
    }
    rows.sort_by_key(|row| std::cmp::Reverse((row.ticks, row.untimed)));

    let now = process.settings.ticks();
    let seconds = |ticks: u64| process.nanoseconds(now.saturating_sub(ticks), now) as f64 / 1e9;
    let mut text = format!(
        "waylay: process {}\n{:>12} {:>12} {:>14}  function\n",
        std::process::id(),
        "calls",
        "seconds",
        "bytes"
    );
    for row in rows.iter().take(MOST_ROWS) {
        let time = if row.timed == 0 { "untimed".to_owned() } else { format!("{:.6}", seconds(row.ticks)) };
        let bytes = if row.bytes == 0 { "-".to_owned() } else { row.bytes.to_string() };
        let (name, library) = (Plain(row.function.name), Plain(row.function.library));
        let _ = writeln!(text, "{:>12} {time:>12} {bytes:>14}  {name} ({library})", row.timed + row.untimed);
    }
    if rows.len() > MOST_ROWS {
        let _ = writeln!(text, "{:40}  and {} more", "", rows.len() - MOST_ROWS);
    }
    let state = process.lock(section);
    if state.store.has_file {
        let _ = writeln!(
            text,
            "waylay: `waylay report` shows call sites and more from {}",
            Plain(state.store.directory.as_bytes())
        );
    }
    section::write_standard_error(text.as_bytes());
}
