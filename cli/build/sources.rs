//! Lists, in `$OUT_DIR/sources.rs`, the sources of the crates that a tool from `waylay wrap` is built with.
//!
//! Those crates are on no registry and an installed binary has no checkout, so it carries them. Their
//! manifests are rewritten to stand alone, side by side.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

/// Their folders, here and in a generated crate.
const PACKAGES: [&str; 3] = ["core", "format", "macros"];

pub fn embed() {
    let mut files = BTreeMap::new();
    let mut manifests = Vec::new();
    for folder in PACKAGES {
        let source = crate::workspace().join(folder);
        println!("cargo::rerun-if-changed={}", source.join("src").display());
        gather(&source.join("src"), format!("{folder}/src"), &mut files);
        manifests.push((folder, standalone_manifest(&source)));
    }

    // Cargo tells two builds of a package apart by their versions, and the files' dates are fixed.
    let mut hasher = DefaultHasher::new();
    files.hash(&mut hasher);
    let version = format!("{}+{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    for (folder, mut manifest) in manifests {
        manifest["package"]["version"] = version.as_str().into();
        files.insert(format!("{folder}/Cargo.toml"), manifest.to_string());
    }

    let lock = read(&crate::workspace().join("Cargo.lock"));
    let files = Vec::from_iter(files);
    let list = format!("Sources {{ files: &{files:?}, lock: {lock:?} }}");
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("sources.rs"), list).unwrap();
}

fn gather(path: &Path, name: String, files: &mut BTreeMap<String, String>) {
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap().map(Result::unwrap) {
            gather(&entry.path(), format!("{name}/{}", entry.file_name().display()), files);
        }
    } else if path.extension().is_some_and(|extension| extension == "rs" || extension == "md") {
        files.insert(name, read(path));
    }
}

fn read(path: &Path) -> String {
    println!("cargo::rerun-if-changed={}", path.display());
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn standalone_manifest(source: &Path) -> Table {
    let parse = |path: PathBuf| read(&path).parse::<Table>().unwrap();
    let mut manifest = parse(source.join("Cargo.toml"));
    let root = parse(crate::workspace().join("Cargo.toml"));
    let inherit = |section: &str, key: &str, value: &mut Value| {
        let Some(own) = value.as_table_mut() else { return };
        if own.remove("workspace").is_none() {
            return;
        }
        let inherited = root["workspace"][section][key].clone();
        if own.is_empty() {
            *value = inherited;
            return;
        }
        for (key, inherited) in
            inherited.as_table().cloned().unwrap_or(Table::from_iter([("version".into(), inherited)]))
        {
            match (own.get_mut(&key), inherited) {
                (Some(Value::Array(features)), Value::Array(more)) => features.extend(more),
                (_, inherited) => drop(own.insert(key, inherited)),
            }
        }
    };
    manifest
        .retain(|section, _| !["dev-dependencies", "test", "bench", "example", "lints"].contains(&section));
    for section in ["package", "dependencies"] {
        for (key, value) in manifest[section].as_table_mut().unwrap() {
            inherit(section, key, value);
            if let Some(path) = value.get_mut("path") {
                *path = format!("../{}", path.as_str().unwrap()).into();
            }
        }
    }
    manifest
}
