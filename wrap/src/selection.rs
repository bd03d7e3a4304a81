//! Which functions `--match` chooses.

use waylay_format::glob;

pub(crate) struct Selection {
    wanted: Vec<String>,
    excluded: Vec<String>,
}

impl Selection {
    /// Each of `lists` holds patterns as the tools take them: separated by `,` or `|`, with `!` to exclude.
    pub(crate) fn new(lists: &[String]) -> Self {
        let (mut wanted, mut excluded) = (Vec::new(), Vec::new());
        for pattern in lists.iter().flat_map(|list| list.split([',', '|'])).map(str::trim) {
            match pattern.strip_prefix('!') {
                Some(pattern) => excluded.push(pattern.to_owned()),
                None if pattern.is_empty() => {}
                None => wanted.push(pattern.to_owned()),
            }
        }
        Self { wanted, excluded }
    }

    /// Whether a function that goes by any of `names` is chosen.
    pub(crate) fn chooses(&self, names: &[&str]) -> bool {
        let hits =
            |pattern: &String| names.iter().any(|name| glob::matches(pattern.as_bytes(), name.as_bytes()));
        (self.wanted.is_empty() || self.wanted.iter().any(hits)) && !self.excluded.iter().any(hits)
    }

    /// The patterns that match none of `names`.
    pub(crate) fn idle_patterns(&self, names: &[&str]) -> impl Iterator<Item = &String> {
        self.wanted
            .iter()
            .filter(|pattern| !names.iter().any(|name| glob::matches(pattern.as_bytes(), name.as_bytes())))
    }
}
