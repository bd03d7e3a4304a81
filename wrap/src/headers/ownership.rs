//! Which of the included files belong to the library, and which to libc, MPI or another dependency.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use clang::source::File;
use clang::{Entity, EntityKind};

use super::search;

/// Headers that are the library's only when the user names them, wherever they are installed.
const NEVER_OWN: &str = "mpi mpio mpi-ext shmem omp \
    alloca assert complex ctype dirent dlfcn errno fcntl fenv float getopt inttypes limits locale malloc math \
    memory netdb poll pthread sched semaphore setjmp signal stdarg stddef stdint stdio stdlib string strings \
    syslog termios threads time uchar unistd wchar wctype";

const NEVER_OWN_FOLDERS: [&str; 4] = ["sys/", "linux/", "netinet/", "arpa/"];

pub(super) struct OwnFiles<'tu>(HashSet<File<'tu>>);

struct Include<'tu> {
    directive: Entity<'tu>,
    file: File<'tu>,
}

/// Where the library of one named header keeps its other headers.
#[derive(PartialEq, Eq, Hash)]
enum Home {
    Private(PathBuf),
    /// A folder such as `/usr/include`, in which every library's headers lie side by side.
    Shared {
        folder: PathBuf,
        stem: String,
    },
}

impl<'tu> OwnFiles<'tu> {
    /// The named headers, and the files in their homes that they include, directly or through each other.
    pub(super) fn of(root: Entity<'tu>) -> Self {
        let mut pending = Vec::new();
        let mut includes: HashMap<File, Vec<Include>> = HashMap::new();
        for directive in
            root.get_children().into_iter().filter(|it| it.get_kind() == EntityKind::InclusionDirective)
        {
            let Some(file) = directive.get_file() else { continue };
            if directive.is_in_main_file() {
                pending.push(file);
            } else if let Some(includer) = file_of(directive) {
                includes.entry(includer).or_default().push(Include { directive, file });
            }
        }
        let homes: HashSet<Home> = pending.iter().map(|&named| Home::of(&real_path(named))).collect();
        let mut own: HashSet<File> = pending.iter().copied().collect();
        while let Some(file) = pending.pop() {
            for include in includes.remove(&file).unwrap_or_default() {
                let at_home = || include.is_fragment() || homes.iter().any(|home| home.holds(&include));
                if !own.contains(&include.file) && !include.is_never_own() && at_home() {
                    own.insert(include.file);
                    pending.push(include.file);
                }
            }
        }
        Self(own)
    }

    pub(super) fn declare(&self, entity: Entity<'tu>) -> bool {
        file_of(entity).is_some_and(|file| self.0.contains(&file))
    }
}

/// The file in which `entity` stands, or in which the macro that declares it is used.
pub(super) fn file_of(entity: Entity<'_>) -> Option<File<'_>> {
    entity.get_location()?.get_expansion_location().file
}

fn real_path(file: File) -> PathBuf {
    let path = file.get_path();
    path.canonicalize().unwrap_or(path)
}

impl Include<'_> {
    fn is_never_own(&self) -> bool {
        let written = self.directive.get_name().unwrap_or_default();
        written.strip_suffix(".h").is_some_and(|stem| NEVER_OWN.split(' ').any(|known| known == stem))
            || NEVER_OWN_FOLDERS.iter().any(|folder| written.starts_with(folder))
    }

    /// glibc keeps parts of a header, such as all the functions of `math.h`, in `bits/`.
    fn is_fragment(&self) -> bool {
        self.directive.get_name().is_some_and(|written| written.starts_with("bits/"))
    }

    fn is_quoted(&self) -> bool {
        let tokens = self.directive.get_range().map(|range| range.tokenize()).unwrap_or_default();
        tokens.get(2).is_some_and(|name| name.get_spelling().starts_with('"'))
    }
}

impl Home {
    fn of(header: &Path) -> Self {
        let parent = header.parent().unwrap_or(header);
        let outermost = search::include_folder(header).unwrap_or(parent);
        let private =
            parent.ancestors().take_while(|folder| folder.starts_with(outermost) && !is_shared(folder));
        match private.last() {
            Some(folder) => Self::Private(folder.to_owned()),
            None => {
                let stem = header.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
                Self::Shared { folder: parent.to_owned(), stem: stem.chars().take(4).collect() }
            }
        }
    }

    fn holds(&self, include: &Include) -> bool {
        let path = real_path(include.file);
        match self {
            Self::Private(folder) => path.starts_with(folder),
            Self::Shared { folder, stem } => path.strip_prefix(folder).is_ok_and(|rest| {
                include.is_quoted() || rest.to_string_lossy().to_lowercase().starts_with(stem)
            }),
        }
    }
}

fn is_shared(folder: &Path) -> bool {
    folder == Path::new("/usr/local/include")
        || ["stdio.h", "bits/types.h"].iter().any(|it| folder.join(it).exists())
}
