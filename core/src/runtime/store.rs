//! The process file: its creation, its mapped chunks, and what happens when either fails.

use std::ffi::c_int;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::mem::offset_of;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use waylay_format::directory::{self, Claim};
use waylay_format::launcher;
use waylay_format::layout::{self, Chunk, Header, kind};
use waylay_format::wire::{Length, Record};

use super::mapped::{self, Mapped};
use super::memory;
use super::section::{self, Buffer, Cause, Plain};
use super::settings::Settings;
use crate::cursor::Cursor;

const PATH_MAX: usize = libc::PATH_MAX as usize;

pub(super) type PathBuffer = Buffer<PATH_MAX>;

/// Disk space that a trace leaves reserved, so that counting goes on when the trace fills the disk.
const KEPT_FOR_COUNTERS: u64 = 256 << 10;

/// All zeros is a store that has yet to be opened, which lets it be built in place: its buffers
/// are too large for a small thread stack.
pub(super) struct Store {
    pub header: *mut Header,
    /// The run directory that was claimed.
    pub directory: PathBuffer,
    /// Where the file is mapped.
    path: PathBuffer,
    /// Where a spooled file belongs; else empty.
    home: PathBuffer,
    pub scratch: PathBuffer,
    identity: (u64, u64),
    /// The file takes new chunks. Once it has refused one that is no trace, all others stay in memory.
    pub growing: bool,
    pub has_file: bool,
    definitions: Mapped,
}

impl Store {
    /// Creates the process file, or says why not and keeps the data in memory.
    pub fn open(&mut self, settings: &Settings) -> Option<()> {
        match self.claim_directory(settings).and_then(|()| self.create(settings)) {
            Ok(()) => (self.has_file, self.growing) = (true, true),
            Err(error) => {
                take_back_signal(&error);
                let (directory, cause) = (Plain(self.directory.as_bytes()), cause(&error));
                section::say(format_args!(
                    "cannot record in {directory}: {cause}; the program goes on, and leaves no data. \
                     Choose another folder with -o or WAYLAY_OUTPUT"
                ));
                self.header = memory::pages(size_of::<Header>())?.as_ptr().cast();
                self.note_loss(settings, Buffer::<128>::of(format_args!("{cause}\n")).as_bytes());
            }
        }
        let pid = std::process::id();
        let first = if pid == settings.pid { settings.started } else { settings.clocks() };
        // SAFETY: the header is mapped and zeroed, and no other thread knows of it yet.
        let header = unsafe { &mut *self.header };
        header.version = waylay_format::VERSION;
        header.pid = pid;
        header.first_chunk = memory::page_size() as u64;
        header.end = header.first_chunk;
        header.clock =
            if settings.counts_cycles { layout::clock::CYCLES } else { layout::clock::NANOSECONDS };
        header.birth = birth();
        header.first = first;
        header.latest[0] = settings.clocks();
        fence(Release);
        header.magic = layout::MAGIC;
        Some(())
    }

    /// A directory that holds another run is left alone for `NAME.2`, `NAME.3` and so on.
    fn claim_directory(&mut self, settings: &Settings) -> io::Result<()> {
        let output = settings.output.as_os_str().as_bytes();
        for attempt in 1_u32.. {
            self.directory.truncate(0).push(output);
            if attempt > 1 {
                self.directory.push_text(format_args!(".{attempt}"));
            }
            let marker = self
                .scratch
                .truncate(0)
                .push(self.directory.as_bytes())
                .push(b"/")
                .push(directory::MARKER.as_bytes());
            match directory::claim(marker.as_path(), &settings.run)? {
                Claim::Taken => continue,
                Claim::Made if attempt > 1 && settings.output_was_given => section::say(format_args!(
                    "{} holds an earlier run, so this one goes to {}",
                    Plain(output),
                    Plain(self.directory.as_bytes())
                )),
                Claim::Made | Claim::Joined => {}
            }
            break;
        }
        Ok(())
    }

    fn name_file(&mut self, settings: &Settings, folder: Option<&Path>, sequence: u32, extension: &str) {
        let folder = folder.map_or(self.directory.as_bytes(), |folder| folder.as_os_str().as_bytes());
        file_name(self.path.truncate(0).push(folder), settings, sequence, extension);
    }

    fn create(&mut self, settings: &Settings) -> io::Result<()> {
        if let Some(spool) = &settings.spool {
            match self.create_spooled(settings, spool) {
                Ok(()) => return Ok(()),
                Err(error) => section::say(format_args!(
                    "cannot spool in {}: {}; recording straight into the run directory",
                    Plain(spool.as_os_str().as_bytes()),
                    cause(&error)
                )),
            }
        }
        match self.create_in(settings, None) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                section::say(format_args!(
                    "files in {} cannot be mapped, so they stay in {} until each process exits; \
                     --spool or WAYLAY_SPOOL chooses another place",
                    Plain(self.directory.as_bytes()),
                    Plain(settings.temporary.as_os_str().as_bytes())
                ));
                self.create_spooled(settings, &settings.temporary)
            }
            result => result,
        }
    }

    fn create_spooled(&mut self, settings: &Settings, spool: &Path) -> io::Result<()> {
        fs::create_dir_all(spool)?;
        self.create_in(settings, Some(spool))?;
        for sequence in 0.. {
            file_name(
                self.home.truncate(0).push(self.directory.as_bytes()),
                settings,
                sequence,
                directory::PROCESS_EXTENSION,
            );
            if self.home.as_path().exists() {
                continue;
            }
            file_name(
                self.scratch.truncate(0).push(self.directory.as_bytes()),
                settings,
                sequence,
                directory::SPOOLED_EXTENSION,
            );
            match write_small(self.scratch.as_path(), self.path.as_bytes()) {
                Ok(()) => break,
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => {
                    self.home.truncate(0);
                    let _ = fs::remove_file(self.path.as_path());
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Creates the file and maps its header. `Unsupported` means that it could not be mapped.
    fn create_in(&mut self, settings: &Settings, folder: Option<&Path>) -> io::Result<()> {
        let mut sequence = 0;
        let file = loop {
            self.name_file(settings, folder, sequence, directory::PROCESS_EXTENSION);
            // Whoever can write the file can steer the process, so only its owner can, whatever the umask.
            match OpenOptions::new()
                .read(true)
                .write(true)
                .create_new(true)
                .mode(0o644)
                .open(self.path.as_path())
            {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => sequence += 1,
                result => break result?,
            }
        };
        self.identity = section::identity(file.as_raw_fd()).unwrap_or_default();
        let page = memory::page_size();
        let mapped = reserve(&file, 0, page as u64).and_then(|()| {
            memory::map(page, libc::MAP_SHARED, file.as_raw_fd(), 0).ok_or(io::ErrorKind::Unsupported.into())
        });
        self.header = mapped.inspect_err(|_| drop(fs::remove_file(self.path.as_path())))?.as_ptr().cast();
        Ok(())
    }

    /// The file is opened anew each time, because a program may close descriptors that it does not
    /// know, or count on their numbers.
    fn reopen(&self) -> io::Result<File> {
        let file = OpenOptions::new().read(true).write(true).open(self.path.as_path())?;
        if section::identity(file.as_raw_fd()) != Some(self.identity) {
            return Err(io::Error::from_raw_os_error(libc::ESTALE));
        }
        Ok(file)
    }

    /// Makes room at the file's end, lets `begin` write the chunk's start at that offset, and then
    /// shows the chunk to readers.
    fn append<T>(
        &mut self,
        file: &File,
        chunk: &Chunk,
        begin: impl FnOnce(u64) -> io::Result<T>,
    ) -> io::Result<T> {
        // SAFETY: the header is mapped, and only the holder of the lock writes its `end`.
        let offset = unsafe { (*self.header).end };
        let spare = if matches!(chunk.kind, kind::TRACE | kind::DRAFT) { KEPT_FOR_COUNTERS } else { 0 };
        reserve(file, offset, chunk.length + spare)?;
        let begun = begin(offset)?;
        fence(Release);
        // SAFETY: as above.
        unsafe { (&raw mut (*self.header).end).write_volatile(offset + chunk.length) };
        Ok(begun)
    }

    /// Appends a chunk to the file.
    pub fn filed_chunk(&mut self, chunk_kind: u32, location: u32, bytes: usize) -> io::Result<Mapped> {
        let (file, chunk) = (self.reopen()?, mapped::empty_chunk(chunk_kind, location, bytes));
        self.append(&file, &chunk, |offset| {
            let start = memory::map(chunk.length as usize, libc::MAP_SHARED, file.as_raw_fd(), offset);
            // SAFETY: that many bytes were just mapped.
            Ok(unsafe { Mapped::begin(start.ok_or_else(io::Error::last_os_error)?, chunk, true) })
        })
    }

    /// Copies what a draft holds to its home. With `again`, it then starts anew, for a fresh home.
    pub fn file_draft(&mut self, draft: Mapped, again: bool) -> io::Result<()> {
        let file = self.reopen()?;
        let write = |bytes: &[u8], offset| file.write_all_at(bytes, offset).inspect_err(take_back_signal);
        let home = mapped::empty_chunk(kind::TRACE, draft.location(), draft.length());
        if draft.home() != 0 {
            write(draft.finished(), draft.home() + size_of::<Chunk>() as u64)?;
            write(&(draft.used() as u64).to_le_bytes(), draft.home() + offset_of!(Chunk, used) as u64)?;
        }
        if again {
            draft.begin_for(
                self.append(&file, &home, |offset| write(home.as_bytes(), offset).map(|()| offset))?,
            );
        }
        Ok(())
    }

    /// A chunk in the file or, failing that, in memory.
    pub fn chunk(&mut self, chunk_kind: u32, location: u32, bytes: usize) -> Option<Mapped> {
        if self.growing {
            match self.filed_chunk(chunk_kind, location, bytes) {
                Ok(mapped) => return Some(mapped),
                Err(error) => section::say(format_args!(
                    "cannot extend {}: {}; calls from new threads and new sites will be missing from \
                     the report, which says how many",
                    Plain(self.path.as_bytes()),
                    cause(&error)
                )),
            }
            self.growing = false;
        }
        let chunk = mapped::empty_chunk(chunk_kind, location, bytes);
        // SAFETY: that many bytes are mapped just now.
        Some(unsafe { Mapped::begin(memory::pages(chunk.length as usize)?, chunk, false) })
    }

    pub fn define(&mut self, record: &impl Record) {
        let mut length = Length::default();
        record.put(&mut length);
        self.define_with(length.0, |cursor| record.put(cursor));
    }

    pub fn define_encoded(&mut self, record: &[u8]) {
        self.define_with(record.len(), |cursor| cursor.append(record));
    }

    fn define_with(&mut self, length: usize, write: impl FnOnce(&mut Cursor)) {
        let room = |chunk: Mapped| chunk.filed.then(|| chunk.room(length + Cursor::OVERRUN)).flatten();
        if self.growing && room(self.definitions).is_none() {
            let bytes = (length + Cursor::OVERRUN + size_of::<Chunk>()).max(16 << 10);
            let Some(chunk) = self.chunk(kind::DEFINITIONS, 0, bytes) else { return };
            let full = std::mem::replace(&mut self.definitions, chunk);
            if full.filed {
                // SAFETY: nothing points into a chunk of definitions.
                unsafe { full.unmap() };
            }
        }
        if let Some(start) = room(self.definitions) {
            // SAFETY: there is room for the record.
            let mut cursor = unsafe { Cursor::new(start) };
            write(&mut cursor);
            self.definitions.publish(cursor.position());
        }
    }

    /// Records another reading of the clocks, which makes the length of a tick more exact.
    pub fn read_clocks(&mut self, settings: &Settings) {
        // SAFETY: the header is mapped, and only the holder of the lock writes these fields.
        unsafe {
            let count = (*self.header).latest_count + 1;
            (*self.header).latest[count as usize % 2] = settings.clocks();
            fence(Release);
            (&raw mut (*self.header).latest_count).write_volatile(count);
        }
    }

    /// Marks the image as complete, and moves a spooled file into the run directory.
    pub fn close(&mut self, settings: &Settings) {
        // SAFETY: the header is mapped.
        unsafe { (&raw mut (*self.header).state).write_volatile(layout::state::EXITED) };
        if self.has_file && self.is_gone() {
            self.has_file = false;
            section::say(format_args!(
                "{} was removed or replaced during the run, so this process's data is not there",
                Plain(self.path.as_bytes())
            ));
            let directory = self.directory.as_path();
            let claim = || directory::claim(&directory.join(directory::MARKER), &settings.run);
            if directory.is_dir() && claim().is_ok_and(|claim| claim != Claim::Taken) {
                self.note_loss(settings, b"its file was removed or replaced during the run\n");
            }
        } else if !self.home.as_bytes().is_empty() {
            move_home(self.path.as_path(), self.home.as_path());
            self.path.truncate(0).push(self.home.as_bytes());
        }
    }

    fn is_gone(&self) -> bool {
        match fs::metadata(self.path.as_path()) {
            Ok(file) => (file.dev(), file.ino()) != self.identity,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    /// Leaves a file that tells readers why this process is missing.
    fn note_loss(&mut self, settings: &Settings, reason: &[u8]) {
        self.name_file(settings, None, 0, directory::LOST_EXTENSION);
        if write_small(self.path.as_path(), reason).is_err() {
            let path = self.scratch.truncate(0).push(self.path.as_bytes()).truncate(PATH_MAX - 1).push(b"\0");
            // SAFETY: the path ends with a zero byte. Making an empty file this way takes no descriptor.
            unsafe { libc::mknod(path.as_bytes().as_ptr().cast(), libc::S_IFREG | 0o644, 0) };
        }
    }
}

/// Moves a spooled file into the run directory, in place of its stand-in.
pub(super) fn move_home(spooled: &Path, home: &Path) {
    // Until the copy is whole, readers go by the stand-in.
    let partial = home.with_extension("partial");
    let moved = fs::rename(spooled, home)
        .or_else(|_| fs::copy(spooled, &partial).and_then(|_| fs::rename(&partial, home)))
        .and_then(|()| fs::remove_file(home.with_extension(directory::SPOOLED_EXTENSION)));
    match moved {
        Ok(()) => drop(fs::remove_file(spooled)),
        Err(error) => {
            take_back_signal(&error);
            let _ = fs::remove_file(partial);
            section::say(format_args!(
                "cannot move {spooled:?} to {home:?}: {}; copy it there yourself",
                cause(&error)
            ));
        }
    }
}

/// Appends `/HOST.PID.SEQUENCE.EXTENSION`.
pub(super) fn file_name(path: &mut PathBuffer, settings: &Settings, sequence: u32, extension: &str) {
    path.push(b"/");
    for byte in settings.host.bytes() {
        path.push(&[if byte == b'/' { b'_' } else { byte }]);
    }
    path.push_text(format_args!(".{}.{sequence}.{extension}", std::process::id()));
}

/// When the kernel started this process.
pub(super) fn birth() -> u64 {
    let mut stat = [0; 512];
    let length = File::open("/proc/self/stat").and_then(|mut file| file.read(&mut stat)).unwrap_or(0);
    launcher::Process::from_stat(&stat[..length]).map_or(0, |process| process.birth)
}

pub(super) fn cause(error: &io::Error) -> Cause {
    Cause(error.raw_os_error().unwrap_or(libc::EOPNOTSUPP as c_int))
}

fn write_small(path: &Path, bytes: &[u8]) -> io::Result<()> {
    File::create_new(path)?.write_all(bytes).inspect_err(take_back_signal)
}

/// Touching a mapped page that has no block behind it, on a full disk, would kill the program.
fn reserve(file: &File, offset: u64, length: u64) -> io::Result<()> {
    // SAFETY: the descriptor is open.
    match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as i64, length as i64) } {
        0 => Ok(()),
        errno => Err(io::Error::from_raw_os_error(errno)).inspect_err(take_back_signal),
    }
}

fn take_back_signal(error: &io::Error) {
    if error.raw_os_error() == Some(libc::EFBIG) {
        section::discard_signal(libc::SIGXFSZ);
    }
}
