//! The options of a tool, from `KEY=VALUE` text to typed fields.

use std::fmt::Display;
use std::str::FromStr;

pub use waylay_format::settings::Ranks;

/// The options of a tool. Derive it for a struct whose fields implement [`FromStr`].
///
/// A field's doc comment is its help. It is required unless it is an `Option` or has
/// `#[option(default = "TEXT")]`. In its name, `_` is written `-`.
///
/// ```
/// use waylay::tool::{Glob, Options};
///
/// /// For `--tool 'slow:match=MPI_*,above-ms=2.5'`.
/// #[derive(Options)]
/// struct Slow {
///     /// The functions to watch
///     #[option(default = "*")]
///     r#match: Glob,
///     /// Calls that take longer than this are slow
///     above_ms: f64,
/// }
/// ```
pub trait Options: Sized {
    #[doc(hidden)]
    const HELP: &[OptionHelp];

    #[doc(hidden)]
    fn parse(given: &Given) -> Result<Self, String>;
}

impl Options for () {
    const HELP: &[OptionHelp] = &[];

    fn parse(_: &Given) -> Result<Self, String> {
        Ok(())
    }
}

/// What `waylay tools` says about an option.
#[allow(missing_docs)]
pub struct OptionHelp {
    pub name: &'static str,
    pub help: &'static str,
    pub default: Option<&'static str>,
    pub required: bool,
}

/// The options that the user gave.
pub struct Given<'a>(pub(crate) &'a [(&'a str, &'a str)]);

impl Given<'_> {
    /// The value of an option that may be left out.
    pub fn optional<T: FromStr<Err: Display>>(
        &self,
        name: &str,
        default: Option<&str>,
    ) -> Result<Option<T>, String> {
        let mut values = self.0.iter().filter(|(key, _)| *key == name).map(|(_, value)| *value);
        let value = values.next().or(default);
        if values.next().is_some() {
            return Err(format!("option `{name}` is given twice"));
        }
        value
            .map(|value| value.parse().map_err(|why| format!("bad value {value:?} for `{name}`: {why}")))
            .transpose()
    }

    /// The value of an option that may not.
    pub fn required<T: FromStr<Err: Display>>(&self, name: &str, default: Option<&str>) -> Result<T, String> {
        self.optional(name, default)?.ok_or_else(|| format!("option `{name}` is required"))
    }
}

/// A choice of functions by name. `*` is any text and `?` any character; `|` separates patterns, and
/// one that starts with `!` excludes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob(String);

impl Glob {
    /// Whether it chooses `name`.
    pub fn matches(&self, name: &str) -> bool {
        waylay_format::glob::chooses(self.0.as_bytes(), name.as_bytes())
    }
}

impl FromStr for Glob {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() { Err("expected a pattern such as `MPI_*`") } else { Ok(Self(text.to_owned())) }
    }
}

impl AsRef<str> for Glob {
    fn as_ref(&self) -> &str {
        &self.0
    }
}
