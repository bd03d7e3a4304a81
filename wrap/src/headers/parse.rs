//! Compiles the headers, choosing the language and finding include folders where the user gave none.

use std::path::{Path, PathBuf};

use clang::diagnostic::Severity;
use clang::{Index, TranslationUnit, Unsaved};

use super::{Request, search};
use crate::Error;
use crate::names::printable;

/// The file that includes the headers. It exists only in memory.
const MAIN_FILE: &str = "/command line";

const CXX_EXTENSIONS: [&str; 5] = ["hpp", "hh", "hxx", "h++", "H"];

#[derive(Clone, Copy, PartialEq)]
enum Language {
    C,
    Cxx,
}

struct Input<'a> {
    /// The named headers that were given by path.
    paths: Vec<PathBuf>,
    source: String,
    flags: &'a [String],
}

struct Attempt<'i> {
    unit: TranslationUnit<'i>,
    errors: Vec<String>,
    /// The header whose absence stopped the compiler.
    missing: Option<String>,
    notes: Vec<String>,
}

pub(super) fn parse<'i>(
    index: &'i Index,
    request: &Request,
    notes: &mut Vec<String>,
) -> Result<TranslationUnit<'i>, Error> {
    let input = Input::new(request)?;
    let stated = stated_language(request);
    let mut attempt = input.compile(index, stated.unwrap_or(Language::C))?;
    if stated.is_none() && !attempt.errors.is_empty() {
        let mut as_cxx = input.compile(index, Language::Cxx)?;
        let lacks_cxx_header = attempt.missing.as_ref().is_some_and(|name| !name.ends_with(".h"));
        if lacks_cxx_header || as_cxx.errors.len() < attempt.errors.len() {
            as_cxx.notes.push(format!("read the headers as C++, because as C: {}", attempt.errors[0]));
            attempt = as_cxx;
        }
    }
    if !attempt.errors.is_empty() {
        return Err(Error::Compiler { messages: attempt.errors, missing: attempt.missing });
    }
    notes.append(&mut attempt.notes);
    Ok(attempt.unit)
}

fn stated_language(request: &Request) -> Option<Language> {
    let by_flag = request.flags.iter().enumerate().rev().find_map(|(at, flag)| match flag.as_str() {
        "-x" => request.flags.get(at + 1).map(String::as_str),
        _ => flag.strip_prefix("-x").or(flag.strip_prefix("-std=")),
    });
    let by_name =
        |path: &PathBuf| CXX_EXTENSIONS.iter().any(|known| path.extension().is_some_and(|it| it == *known));
    match by_flag {
        Some(value) if value.contains("++") => Some(Language::Cxx),
        Some(_) => Some(Language::C),
        None => request.headers.iter().any(by_name).then_some(Language::Cxx),
    }
}

impl<'a> Input<'a> {
    fn new(request: &'a Request) -> Result<Self, Error> {
        let mut input = Self { paths: Vec::new(), source: String::new(), flags: &request.flags };
        for header in &request.headers {
            if header.is_dir() {
                return Err(Error::Header {
                    path: header.clone(),
                    problem: "is a folder. Name the headers in it",
                });
            } else if header.exists() {
                let path = std::path::absolute(header).map_err(Error::at(header))?;
                input.source += &format!("#include \"{}\"\n", includable(&path, '"')?);
                input.paths.push(path);
            } else if header.is_absolute() {
                return Err(Error::Header { path: header.clone(), problem: "does not exist" });
            } else {
                input.source += &format!("#include <{}>\n", includable(header, '>')?);
            }
        }
        Ok(input)
    }

    /// Compiles again for each missing header that can be found.
    fn compile<'i>(&self, index: &'i Index, language: Language) -> Result<Attempt<'i>, Error> {
        let defaults: &[&str] = match language {
            Language::C => &["-xc", "-w"],
            Language::Cxx => &["-xc++", "-std=gnu++17", "-w"],
        };
        let mut flags: Vec<String> = defaults.iter().map(|&flag| flag.to_owned()).collect();
        flags.extend_from_slice(self.flags);
        let prefixes = self.paths.iter().filter_map(|path| search::include_folder(path));
        flags.extend(prefixes.map(|folder| format!("-I{}", folder.display())));
        let mut notes = Vec::new();
        loop {
            let unit = index
                .parser(MAIN_FILE)
                .arguments(&flags)
                .unsaved(&[Unsaved::new(MAIN_FILE, &self.source)])
                .detailed_preprocessing_record(true)
                .parse()
                .map_err(|cause| Error::Parser(cause.to_string()))?;
            let (errors, missing) = errors(&unit);
            let folder = missing.as_ref().and_then(|name| search::folder_of(name, &self.paths));
            match folder.map(|folder| format!("-I{}", folder.display())).filter(|flag| !flags.contains(flag))
            {
                Some(flag) => {
                    notes.push(format!("added {flag} for {}", missing.unwrap_or_default()));
                    flags.push(flag);
                }
                None => return Ok(Attempt { unit, errors, missing, notes }),
            }
        }
    }
}

/// The text of `path`, if it can stand in an `#include` line that ends with `closer`.
fn includable(path: &Path, closer: char) -> Result<&str, Error> {
    path.to_str().filter(|text| !text.contains([closer, '\n', '\r'])).ok_or_else(|| Error::Header {
        path: path.to_owned(),
        problem: "cannot be written in an #include line. Give the header a plainer path",
    })
}

fn errors(unit: &TranslationUnit) -> (Vec<String>, Option<String>) {
    let mut errors = unit.get_diagnostics();
    errors.retain(|diagnostic| diagnostic.get_severity() >= Severity::Error);
    let missing = errors.iter().find_map(|error| {
        let text = error.get_text();
        Some(text.strip_prefix('\'')?.split_once("' file not found")?.0.to_owned())
    });
    let messages = errors.iter().map(|error| {
        let located = !error.get_location().is_in_main_file();
        printable(&error.formatter().source_location(located).column(true).format())
    });
    (messages.collect(), missing)
}
