//! The generated crate belongs to the user.

use std::fs;

use test_support::{Execute, Scratch, workspace};

use crate::{builds_cleanly, generated, profile, target_folder, wrap};

const ZLIB: [&str; 5] = ["zlib.h", "--lib", "libz", "--match", "crc32"];

#[test]
fn an_unedited_crate_is_replaced() {
    let scratch = Scratch::new();
    wrap(&scratch, &ZLIB).succeeds();
    scratch.write("tool/src/zlib.rs", generated(&scratch, "src/zlib.rs").replace('\n', "\r\n"));
    scratch.write("tool/notes.txt", "mine");
    wrap(&scratch, &["sqlite3.h", "--lib", "sqlite3"]).succeeds();
    assert!(generated(&scratch, "src/lib.rs").contains("mod sqlite3;"));
    assert!(!scratch.join("tool/src/zlib.rs").exists());
    assert_eq!(generated(&scratch, "notes.txt"), "mine");
}

#[test]
fn an_edited_crate_is_left_alone() {
    for path in ["src/zlib.rs", "Cargo.toml", "src/sqlite3.rs", "waylay/core/src/lib.rs"] {
        let scratch = Scratch::new();
        wrap(&scratch, &ZLIB).succeeds();
        let root = generated(&scratch, "src/lib.rs");
        scratch.write(format!("tool/{path}"), "mine");
        wrap(&scratch, &["sqlite3.h", "--lib", "sqlite3"]).fails().says(path).says("was edited").says("-o");
        assert_eq!((generated(&scratch, path), generated(&scratch, "src/lib.rs")), ("mine".to_owned(), root));
    }
}

#[test]
fn a_folder_of_other_files_is_left_alone() {
    let scratch = Scratch::new();
    scratch.write("tool/Cargo.toml", "mine");
    wrap(&scratch, &ZLIB).fails().says("did not write");
    assert_eq!(fs::read_dir(scratch.join("tool")).unwrap().count(), 1);
}

#[test]
fn a_crate_can_be_edited_moved_and_built_without_a_checkout() {
    let scratch = Scratch::new();
    wrap(&scratch, &["zlib.h", "--lib", "libz.so.1", "--match", "compress2"]).succeeds();
    for place in [workspace(), scratch.path()] {
        let search = scratch.command("grep").arg("-rlF").arg(place.join("")).arg("tool").outcome();
        assert_eq!(search.status.code(), Some(1), "{search}");
    }
    let edited =
        generated(&scratch, "src/zlib.rs").replace("pub fn", "#[intercept(sent = sourceLen)] pub fn");
    scratch.write("tool/src/zlib.rs", edited);
    scratch.write("tool/Cargo.toml", generated(&scratch, "Cargo.toml").replace("wrap-z", "moved"));

    // The new place is inside somebody else's workspace.
    scratch.write("project/Cargo.toml", "[workspace]");
    fs::rename(scratch.join("tool"), scratch.join("project/moved")).unwrap();
    let mut cargo = scratch.command(env!("CARGO"));
    cargo.args(["build", "--release"]).current_dir(scratch.join("project/moved"));
    builds_cleanly(cargo.env("CARGO_TARGET_DIR", target_folder()));

    let ours = fs::read_to_string(workspace().join("Cargo.lock")).unwrap();
    let theirs = fs::read_to_string(scratch.join("project/moved/Cargo.lock")).unwrap();
    let unpinned: Vec<_> =
        theirs.lines().filter(|line| line.starts_with("checksum") && !ours.contains(line)).collect();
    assert!(theirs.contains("checksum") && unpinned.is_empty(), "{unpinned:?}");

    let program = scratch.compile("cc", "tests/wrap/zlib.c", &["-lz"]);
    let report = profile(&scratch, &target_folder().join("release/libmoved.so"), &program);
    assert_eq!(report.only_process().counts(), [("compress2", 5)]);
    assert_eq!(report.only_process().bytes("compress2"), (5000, 0));
}
