//! Rust names for C and C++ things.

use std::collections::{HashMap, HashSet};

/// Keywords, and the names that the generated code uses for itself.
const RESERVED: &str = "_ abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self Self \
    static struct super trait true try type typeof unsafe unsized use virtual where while yield \
    Option Some None Ok Err bool str f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";

/// The types of `std::ffi` that declarations use.
pub(crate) const FFI_TYPES: [&str; 14] = [
    "c_char",
    "c_double",
    "c_float",
    "c_int",
    "c_long",
    "c_longlong",
    "c_schar",
    "c_short",
    "c_uchar",
    "c_uint",
    "c_ulong",
    "c_ulonglong",
    "c_ushort",
    "c_void",
];

const OPERATORS: [(char, &str); 16] = [
    ('+', "plus"),
    ('-', "minus"),
    ('*', "star"),
    ('/', "slash"),
    ('%', "percent"),
    ('^', "xor"),
    ('&', "and"),
    ('|', "or"),
    ('~', "complement"),
    ('!', "not"),
    ('=', "eq"),
    ('<', "lt"),
    ('>', "gt"),
    (',', "comma"),
    ('(', "call"),
    ('[', "index"),
];

/// One scope, in which no name is given out twice.
#[derive(Default)]
pub(crate) struct Names {
    taken: HashSet<String>,
    last_suffix: HashMap<String, u32>,
}

impl Names {
    pub(crate) fn without(taken: &[&str]) -> Self {
        Self { taken: taken.iter().map(|&name| name.to_owned()).collect(), ..Self::default() }
    }

    pub(crate) fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// The free identifier nearest to `wish`: `type` gives `type_`, and a second `f` gives `f_2`.
    pub(crate) fn claim(&mut self, wish: &str) -> String {
        let base = identifier(wish);
        let mut name = base.clone();
        while !self.taken.insert(name.clone()) {
            let suffix = self.last_suffix.entry(base.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{base}_{suffix}");
        }
        name
    }
}

fn identifier(text: &str) -> String {
    let mut name = words(text).collect::<Vec<_>>().join("_");
    if !name.starts_with(|first: char| !first.is_ascii_digit()) {
        name.insert(0, 'n');
    }
    if RESERVED.split(' ').chain(FFI_TYPES).any(|word| word == name) {
        name.push('_');
    }
    name
}

/// The runs of letters, digits and underscores in `text`.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// `operator+=` in words. Any other name comes back as it is.
pub(crate) fn spell_operator(name: &str) -> String {
    let Some(signs) = name.strip_prefix("operator") else { return name.to_owned() };
    let mut spelled = "operator".to_owned();
    for sign in signs.chars() {
        match OPERATORS.iter().find(|(known, _)| *known == sign) {
            Some((_, word)) => spelled.extend([" ", word]),
            None => spelled.push(sign),
        }
    }
    spelled
}

/// Text from a header or a path, made safe for one line of a terminal or of a comment.
pub(crate) fn printable(text: &str) -> String {
    let mut line = String::new();
    for c in text.chars() {
        match c {
            '"' | '\'' | '\\' => line.push(c),
            _ => line.extend(c.escape_debug()),
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_and_unique() {
        let mut names = Names::default();
        let wishes = ["a::f", "a_f", "a_f_2", "a::f", "type", "c_int", "3d", "", "é", "__x"];
        let claimed = wishes.map(|wish| names.claim(wish));
        assert_eq!(
            claimed,
            ["a_f", "a_f_2", "a_f_2_2", "a_f_3", "type_", "c_int_", "n3d", "n", "n_2", "__x"]
        );
    }

    #[test]
    fn operators_become_words() {
        let spelled = ["operator+=", "operator()", "operator new[]", "operator bool", "operators"]
            .map(|name| identifier(&spell_operator(name)));
        assert_eq!(
            spelled,
            ["operator_plus_eq", "operator_call", "operator_new_index", "operator_bool", "operators"]
        );
    }

    #[test]
    fn text_cannot_leave_its_line() {
        assert_eq!(printable("é \"a\"\n\u{1b}[0m\u{202e}"), r#"é "a"\n\u{1b}[0m\u{202e}"#);
    }
}
