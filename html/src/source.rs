//! The lines around each site.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::names::SiteName;

/// The lines on each side of a site.
const AROUND: u32 = 25;
const LONGEST_LINE: usize = 400;
const LARGEST_FILE: u64 = 64 << 20;
const MOST_TEXT: usize = 8 << 20;

/// Numbered lines, for each file that can be read here.
pub(crate) fn excerpts(sites: &[SiteName]) -> Vec<(&str, Vec<(u32, String)>)> {
    let mut files: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for (file, line) in sites.iter().filter_map(|site| site.file.as_deref().zip(site.line)) {
        files.entry(file).or_default().insert(line);
    }
    let mut room = MOST_TEXT;
    let excerpts = files.into_iter().filter_map(|(file, wanted)| {
        fs::metadata(file).ok().filter(|it| it.is_file() && it.len() <= LARGEST_FILE && room > 0)?;
        let bytes = fs::read(file).ok()?;
        let is_near = |&(number, _): &(u32, &str)| {
            wanted.range(number.saturating_sub(AROUND)..=number + AROUND).next().is_some()
        };
        let text = String::from_utf8_lossy(&bytes);
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(is_near);
        let lines: Vec<(u32, String)> =
            lines.map(|(number, line)| (number, line.chars().take(LONGEST_LINE).collect())).collect();
        room = room.saturating_sub(lines.iter().map(|(_, line)| line.len()).sum());
        Some((file, lines))
    });
    excerpts.collect()
}
