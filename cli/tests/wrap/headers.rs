//! Which functions are taken from which headers, and what is said when none can be.

use std::fs;

use test_support::{Execute, Scratch};

use crate::{generated, wrap};

/// The functions that the generated crate declares.
fn declared(scratch: &Scratch) -> Vec<String> {
    let mut names = Vec::new();
    for file in fs::read_dir(scratch.join("tool/src")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        names.extend(source.split("pub fn ").skip(1).map(|rest| rest.split('(').next().unwrap().to_owned()));
    }
    names.sort();
    names
}

#[test]
fn functions_come_from_the_librarys_own_headers_only() {
    let scratch = Scratch::new();
    let top = "#include <stdio.h>\n#include <zlib.h>\n#include \"mpi.h\"\n#include <solver/detail/part.h>\n\
               int puts(const char *);\nint solve(MPI_Comm comm, MPI_Comm *copy);";
    scratch.write("include/solver/solver.h", top);
    scratch.write("include/solver/detail/part.h", "void part(void);");
    scratch.write(
        "include/mpi.h",
        "#include \"mpi_proto.h\"\ntypedef int MPI_Comm;\nint MPI_Barrier(MPI_Comm);",
    );
    scratch.write("include/mpi_proto.h", "int MPI_Finalize(void);");
    let arguments = ["include/solver/solver.h", "--lib", "solver"];
    let said = wrap(&scratch, &arguments).succeeds();
    assert_eq!(said.says("wrapped 2 functions").stdout, "");
    assert_eq!(declared(&scratch), ["part", "solve"]);

    // The same crate must serve an MPI whose handles are pointers.
    assert!(generated(&scratch, "src/solver.rs").contains("solve(comm: MPI_Comm, copy: *mut c_void)"));
    assert!(generated(&scratch, "src/types.rs").contains("pub type MPI_Comm = usize;"));

    wrap(&scratch, &arguments).args(["--match", "crc32"]).fails().says("crc32 is declared in").says("zlib.h");
}

#[test]
fn libc_is_wrapped_when_it_is_named() {
    let scratch = Scratch::new();
    wrap(&scratch, &["math.h", "--lib", "libm", "--match", "cos,cosl"])
        .succeeds()
        .says("cosl: unsupported type");
    assert_eq!(declared(&scratch), ["cos", "cosl"]);
}

#[test]
fn match_narrows_and_explains_itself() {
    let scratch = Scratch::new();
    let narrowed = |patterns: &[&str]| {
        let patterns = patterns.iter().flat_map(|pattern| ["--match", pattern]);
        wrap(&scratch, &["zlib.h", "--lib", "z"]).args(patterns).outcome()
    };
    narrowed(&["crc32*", "!*combine*", "adler32,adler33"]).success().says("no function matches \"adler33\"");
    assert_eq!(declared(&scratch), ["adler32", "crc32", "crc32_z"]);

    let none = narrowed(&["CRC32"]);
    assert!(!none.status.success());
    none.says("matches \"CRC32\"").says("Change or drop --match").says("zlibVersion");
    narrowed(&["deflateInit"]).says("left out: macro");
    assert_eq!(declared(&scratch).len(), 3);
}

#[test]
fn what_is_left_out_is_listed_with_its_reason() {
    let scratch = Scratch::new();
    let header = "int kept(int);\nstatic inline int small(void) { return 1; }\n#define SHORT(x) kept(x)\n\
                  int later();\ninline int later() { return 2; }\ntemplate <class T> T generic(T);\n\
                  __attribute__((visibility(\"hidden\"))) int secret();\n\
                  __attribute__((preserve_most)) void unusual();\nint odd() asm(\"odd\\\"name\");";
    scratch.write("mixed.h", header);
    let list = "2 left out: inline or static (compiled into the caller)\n    small\n    later\n\
                1 left out: macro (expanded in the caller)\n    SHORT\n\
                1 left out: template (compiled into the caller)\n    generic\n\
                1 left out: hidden (the library does not export it)\n    secret\n\
                1 left out: unsupported calling convention\n    unusual\n\
                1 left out: unsupported characters in the symbol\n    odd\n";
    wrap(&scratch, &["mixed.h", "--lib", "mixed"]).succeeds().says("read the headers as C++").says(list);
    assert_eq!(generated(&scratch, "left-out.txt"), list);
    assert_eq!(declared(&scratch), ["kept"]);
}

#[test]
fn flags_reach_the_compiler() {
    let scratch = Scratch::new();
    scratch.write("a.h", "#ifdef EXTRA\nint extra(FILE *file);\n#endif");
    wrap(&scratch, &["a.h", "--lib", "a"]).fails().says("declare no function");
    wrap(&scratch, &["a.h", "--lib", "a", "--", "-DEXTRA", "-include", "stdio.h", "-x", "c++"]).succeeds();
    assert_eq!(declared(&scratch), ["extra"]);
    assert!(generated(&scratch, "src/a.rs").contains("symbol = \"_Z5extraP8_IO_FILE\""));
    wrap(&scratch, &["a.h", "--lib", "a", "--", "-fno-such-flag"]).fails().says("-fno-such-flag");
}

#[test]
fn a_header_saved_on_windows_gives_the_same_crate() {
    let scratch = Scratch::new();
    let sources = [
        &b"int first(int a,\n int b);\n"[..],
        b"\xef\xbb\xbf/* caf\xe9 */\r\nint first(int a,\r\n int b);\r\n",
    ];
    let [clean, saved] = sources.map(|source| {
        scratch.write("my headers/self.h", source);
        wrap(&scratch, &["my headers/self.h", "--lib", "first"]).succeeds();
        generated(&scratch, "src/self_.rs")
    });
    assert_eq!(clean, saved);
}

#[test]
fn a_bad_header_gives_the_compilers_message_and_no_crate() {
    let scratch = Scratch::new();
    let refusal = |header: &str| wrap(&scratch, &[header, "--lib", "bad"]).fails();
    scratch.write("bad.h", "int fine(void);\nint broken(mystery_t value, int other);");
    refusal("bad.h").says("bad.h:2:12: error: unknown type name 'mystery_t'");
    scratch.write("needy.h", "#include <absent/thing.h>");
    refusal("needy.h").says("'absent/thing.h' file not found").says("-- -I FOLDER");
    refusal("absent.h").says("'absent.h' file not found");
    refusal(scratch.join("absent.h").to_str().unwrap()).says("does not exist");
    refusal(".").says("is a folder");
    scratch.write("binary.h", [0x7f, b'E', b'L', b'F', 0xff, 0, 0x1b]);
    refusal("binary.h").says("do not compile");
    wrap(&scratch, &["zlib.h", "--lib", "a\"b"]).fails().says("not a library's name");
    scratch.write("parallel.h", "#include <mpi.h>");
    wrap(&scratch, &["parallel.h", "--lib", "parallel"]).env("PATH", scratch.path()).fails().says("`mpicc`");
    assert!(!scratch.join("tool").exists());
}

#[test]
fn only_this_subcommand_needs_libclang() {
    let scratch = Scratch::new();
    wrap(&scratch, &["zlib.h", "--lib", "z"])
        .env("LIBCLANG_PATH", scratch.path())
        .fails()
        .says("cannot load libclang")
        .says("apt install libclang-dev");
    let needed = scratch.command("readelf").args(["-d", env!("CARGO_BIN_EXE_waylay")]).succeeds();
    assert!(!needed.prints("NEEDED").stdout.contains("clang"), "{needed}");
}

#[test]
fn without_cargo_the_crate_is_still_written() {
    let scratch = Scratch::new();
    let mut command = wrap(&scratch, &["zlib.h", "--lib", "z", "--match", "crc32", "--build"]);
    command.env_remove("CARGO").env("PATH", scratch.path()).fails().says("put cargo on PATH");
    assert_eq!(declared(&scratch), ["crc32"]);
}
