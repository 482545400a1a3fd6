//! One file of results.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

use super::ledger::{self, Finished};
use super::partial::Partial;
use super::paths::{check_writable, is_named, parent};
use crate::{InFile, Result, descriptor, invalid};

static STREAMED_WRITES: AtomicUsize = AtomicUsize::new(0);

/// How many writes have gone to pipes and devices, from where they cannot be taken back.
pub fn streamed_writes() -> usize {
    STREAMED_WRITES.load(Relaxed)
}

/// A file that takes its name on [`commit`](Self::commit). Dropped before that, it leaves nothing,
/// and an older file of that name is untouched. Pipes and devices are written directly.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    file: File,
    /// The temporary name and the final one.
    rename: Option<(Partial, PathBuf)>,
}

impl OutputFile {
    /// Starts writing `path`; `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).in_file(path)
    }

    fn open(path: &Path) -> Result<Self> {
        if !is_named(path) {
            let own = descriptor::named_by(path, libc::STDOUT_FILENO).map(descriptor::duplicate);
            let file = own.unwrap_or_else(|| File::options().append(true).open(path))?;
            let name = if path == Path::new("-") { "standard output".as_ref() } else { path };
            return Ok(Self { path: name.to_owned(), file, rename: None });
        }
        let target = ledger::lock().resolve(path)?;
        check_writable(&target)?;
        // Its folder may be another output of the job, and not there yet.
        let folder = parent(&target)?;
        let beside = if folder.exists() { folder } else { parent(folder)? };
        let (file, temporary) = Partial::make(beside, |name| File::create_new(name))?;
        if let Ok(old) = fs::metadata(&target) {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { path: path.to_owned(), file, rename: Some((temporary, target)) })
    }

    /// Appends bytes, unbuffered.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        STREAMED_WRITES.fetch_add(usize::from(self.rename.is_none()), Relaxed);
        self.file.write_all(bytes).in_file(&self.path)
    }

    /// Sets room aside for a file of `len` bytes, where the file system can. Writing is then
    /// faster, and a disk that is too small is found before the work.
    pub fn reserve(&self, len: u64) -> Result<()> {
        match self.can_seek().then(|| fallocate(&self.file, FallocateFlags::KEEP_SIZE, 0, len)) {
            Some(Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG))) => {
                Err(std::io::Error::from(full)).in_file(&self.path)
            }
            _ => Ok(()),
        }
    }

    /// Whether [`seek`](Self::seek) works, which it does not on a pipe or a device.
    pub fn can_seek(&self) -> bool {
        self.rename.is_some()
    }

    /// Makes the next write start at byte `offset`.
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        if !self.can_seek() {
            return Err(invalid!("can only be written in order")).in_file(&self.path);
        }
        self.file.seek(SeekFrom::Start(offset)).map(drop).in_file(&self.path)
    }

    /// Appends the last bytes and commits.
    pub fn finish(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        self.commit()
    }

    /// Gives the file its name: now, or if it was [declared](super::declare), with the job's others.
    pub fn commit(self) -> Result<()> {
        let Some((temporary, target)) = self.rename else { return Ok(()) };
        let renames = vec![[temporary.path().into(), target.clone()]];
        ledger::lock().commit(&target, Finished { renames, _holder: temporary }).in_file(&self.path)
    }
}
