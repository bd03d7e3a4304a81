//! Messages on standard error.

use std::fmt::Display;
use std::io::{self, Write};

/// Escapes control characters, so that a symbol or a path cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

/// A word as a shell would need it.
pub fn quoted(word: &str) -> String {
    let plain = !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "%+,-./:=@_".contains(it));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// Says why the command failed. The message may have several lines, such as a compiler's.
pub fn error(message: impl Display) {
    let lines: Vec<String> = message.to_string().lines().map(printable).collect();
    say(&format!("error: {}", lines.join("\n")));
}

/// Says what is missing or doubtful.
pub fn warn(message: impl Display) {
    say(&format!("warning: {}", printable(&message.to_string())));
}

/// Says what is good to know.
pub fn note(message: impl Display) {
    say(&printable(&message.to_string()));
}

/// One write, so that the lines of several ranks do not mix. A closed standard error is no failure.
fn say(text: &str) {
    let _ = io::stderr().write_all(format!("waylay: {text}\n").as_bytes());
}
