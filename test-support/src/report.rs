//! Finds things in the output of `waylay report --format json`.

use std::ops::Deref;

use serde_json::Value;

/// A report. It dereferences to its JSON.
#[derive(Clone, Debug)]
pub struct Report(Value);

/// An entry of `processes`. It dereferences to its JSON.
#[derive(Clone, Copy, Debug)]
pub struct Process<'a>(&'a Value);

impl Report {
    /// Parses the text.
    #[track_caller]
    pub fn parse(json: &str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_else(|error| panic!("{error} in the report:\n{json}")))
    }

    /// Its warnings.
    pub fn warnings(&self) -> Vec<&str> {
        items(&self.0["warnings"]).iter().filter_map(Value::as_str).collect()
    }

    /// Requires a warning that holds `text`.
    #[track_caller]
    pub fn warns(&self, text: &str) -> &Self {
        let warnings = self.warnings();
        assert!(warnings.iter().any(|it| it.contains(text)), "no warning says {text:?}: {warnings:#?}");
        self
    }

    /// Its processes, by world, rank and start.
    pub fn processes(&self) -> Vec<Process<'_>> {
        items(&self.0["processes"]).iter().map(Process).collect()
    }

    /// Its process, of which there must be just one.
    #[track_caller]
    pub fn only_process(&self) -> Process<'_> {
        self.only("in all", |_| true)
    }

    /// The one process that has this rank.
    #[track_caller]
    pub fn rank(&self, rank: u32) -> Process<'_> {
        self.only(&format!("of rank {rank}"), |process| process["rank"] == rank)
    }

    #[track_caller]
    fn only(&self, which: &str, wanted: impl Fn(&Process) -> bool) -> Process<'_> {
        let found: Vec<_> = self.processes().into_iter().filter(wanted).collect();
        assert!(found.len() == 1, "expected one process {which}, found {}:\n{:#}", found.len(), self.0);
        found[0]
    }
}

impl<'a> Process<'a> {
    /// The entry of `functions` with this name, which must exist.
    #[track_caller]
    pub fn function(self, name: &str) -> &'a Value {
        let Some(function) = self.find("functions", name) else { panic!("no {name} in {:?}", self.counts()) };
        function
    }

    /// The entry of `regions` with this name, which must exist.
    #[track_caller]
    pub fn region(self, name: &str) -> &'a Value {
        let Some(region) = self.find("regions", name) else { panic!("no {name} in {:#}", self.0["regions"]) };
        region
    }

    /// The `sites` of a function, which must exist.
    #[track_caller]
    pub fn sites(self, name: &str) -> &'a [Value] {
        items(&self.function(name)["sites"])
    }

    /// How often a function was called; 0 if it is not listed.
    pub fn calls(self, name: &str) -> u64 {
        self.number(name, "calls")
    }

    /// A function's `bytes_sent` and `bytes_received`; 0 if it is not listed.
    pub fn bytes(self, name: &str) -> (u64, u64) {
        (self.number(name, "bytes_sent"), self.number(name, "bytes_received"))
    }

    /// The name and calls of every function, sorted by name.
    pub fn counts(self) -> Vec<(&'a str, u64)> {
        let count = |it: &'a Value| (it["name"].as_str().unwrap(), it["calls"].as_u64().unwrap());
        let mut counts: Vec<_> = items(&self.0["functions"]).iter().map(count).collect();
        counts.sort_unstable();
        counts
    }

    /// The names of the calls that had not returned.
    pub fn in_call(self) -> Vec<&'a str> {
        items(&self.0["in_call"]).iter().filter_map(Value::as_str).collect()
    }

    /// The `values` of the metric with this name, which must exist.
    #[track_caller]
    pub fn metric(self, name: &str) -> &'a [Value] {
        let Some(metric) = self.find("metrics", name) else { panic!("no {name} in {:#}", self.0["metrics"]) };
        items(&metric["values"])
    }

    fn find(self, list: &str, name: &str) -> Option<&'a Value> {
        items(&self.0[list]).iter().find(|item| item["name"] == name)
    }

    fn number(self, name: &str, field: &str) -> u64 {
        self.find("functions", name).map_or(0, |function| function[field].as_u64().unwrap())
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("expected a list, found {list}"))
}

impl Deref for Report {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Deref for Process<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0
    }
}
