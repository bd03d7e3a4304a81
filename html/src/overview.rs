//! The verdict and the findings.

use std::ops::Range;

use serde_json::{Value, json};
use waylay_analysis::Site;
use waylay_analysis::waits::{Factors, Instance};

use crate::names::Names;
use crate::{Page, Shown};

/// A trigger can open millions of windows.
const MOST_STRETCHES: usize = 100_000;

/// Something to fix.
pub struct Finding {
    /// The name of its pattern.
    pub pattern: String,
    /// The time lost, summed over threads.
    pub seconds: f64,
    /// That time's part of the run.
    pub share: f64,
    /// By how much the run would be shorter without it, if that is known.
    pub gain: Option<f64>,
    /// What to change.
    pub hint: String,
    /// Where the time is lost.
    pub waiting: Option<Side>,
    /// Where the cause is.
    pub cause: Option<Side>,
    /// Its longest wait.
    pub worst: Option<Instance>,
}

/// One side of a [`Finding`].
pub struct Side {
    /// Who and where, in words.
    pub text: String,
    /// The place in the source.
    pub site: Site,
}

pub(crate) fn processes(page: &Page) -> Vec<Value> {
    let job = &page.trace.job;
    let describe = |&index: &usize| {
        let process = &job.processes[index];
        json!({
            "name": job.process_name(index), "host": job.hosts[process.host], "rank": process.rank,
            "start": process.start, "end": process.end,
            "traced": process.windows.as_deref().map(|it| stretches(it, MOST_STRETCHES / page.processes.len())),
        })
    };
    page.processes.iter().map(describe).collect()
}

/// Windows of tracing in about `most` stretches, each with its start, its end and the time traced in it.
fn stretches(windows: &[Range<u64>], most: usize) -> Vec<[u64; 3]> {
    let stretch = |some: &[Range<u64>]| {
        [some[0].start, some[some.len() - 1].end, some.iter().map(|it| it.end.saturating_sub(it.start)).sum()]
    };
    windows.chunks(windows.len() / most.max(1) + 1).map(stretch).collect()
}

pub(crate) fn facts(page: &Page, shown: &Shown, names: &mut Names) -> Value {
    let mut side = |side: &Side| json!({ "text": side.text, "site": names.site(&side.site) });
    let findings = page.findings.iter().map(|finding| {
        let is_shown = |it: &Instance| page.window.as_ref().is_none_or(|w| it.end > w.start && it.start < w.end);
        let worst = finding.worst.filter(is_shown).and_then(|it| {
            let (waiting, causing) = (shown.track(it.waiting)?, shown.track(it.causing));
            Some(json!({ "start": it.start, "end": it.end, "waiting": waiting, "causing": causing }))
        });
        json!({
            "pattern": finding.pattern, "share": finding.share,
            "seconds": finding.seconds, "gain": finding.gain, "hint": finding.hint,
            "waiting": finding.waiting.as_ref().map(&mut side), "cause": finding.cause.as_ref().map(&mut side),
            "worst": worst,
        })
    });
    let factors = |of: &str, it: Factors| json!({ "of": of, "parallel": it.parallel, "balance": it.load_balance, "communication": it.communication });
    let efficiency = page.analysis.efficiency.iter().flat_map(|it| {
        let parts = it.hybrid.map(|(ranks, threads)| [factors("ranks", ranks), factors("threads", threads)]);
        [factors("all", it.overall)].into_iter().chain(parts.into_iter().flatten())
    });
    json!({
        "title": page.title, "command": page.command, "verdict": page.verdict, "warnings": page.warnings,
        "stalls": page.stalls,
        "efficiency": efficiency.collect::<Vec<_>>(), "findings": findings.collect::<Vec<_>>(),
    })
}
