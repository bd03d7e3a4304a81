//! Lists, in `$OUT_DIR/sources.rs`, the sources of the crates that a tool from `waylay wrap` is built with.
//!
//! Those crates are on no registry and an installed binary has no checkout, so it carries them. Their
//! manifests are rewritten to stand alone, side by side.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

/// The folder in a generated crate, and the package. Each is a dependency in `Cargo.toml`, for its metadata.
const PACKAGES: [(&str, &str); 3] =
    [("core", "waylay"), ("format", "waylay-format"), ("macros", "waylay-macros")];

pub fn embed() {
    let mut files = BTreeMap::new();
    let mut manifests = Vec::new();
    for (folder, package) in PACKAGES {
        let variable = format!("DEP_{}_SOURCE", package.to_uppercase().replace('-', "_"));
        let source = PathBuf::from(env::var_os(&variable).unwrap_or_else(|| panic!("{variable} is not set")));
        for name in ["build.rs", "src"] {
            println!("cargo::rerun-if-changed={}", source.join(name).display());
            gather(&source.join(name), format!("{folder}/{name}"), &mut files);
        }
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

    // A packaged crate has its lock file beside it, and a checkout one folder up.
    let locks = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().take(2).map(|it| it.join("Cargo.lock"));
    let lock = locks.into_iter().find(|lock| lock.exists()).map(|lock| read(&lock)).unwrap_or_default();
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
    // A packaged crate has no workspace, and inherits nothing.
    let root = Some(source.with_file_name("Cargo.toml")).filter(|root| root.exists()).map(parse);
    let inherit = |section: &str, key: &str, value: &mut Value| {
        let Some(own) = value.as_table_mut() else { return };
        if own.remove("workspace").is_none() {
            return;
        }
        let inherited = root.as_ref().unwrap()["workspace"][section][key].clone();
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
            if let Some((folder, _)) = PACKAGES.iter().find(|(_, package)| package == key) {
                value.as_table_mut().unwrap().insert("path".into(), format!("../{folder}").into());
            }
        }
    }
    manifest
}
