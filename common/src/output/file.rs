//! Output files and folders that appear whole or not at all.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::{TempDir, TempPath};

use crate::{InFile, Result, ensure, invalid};

/// Marks unfinished output, which only a killed process leaves behind.
const PARTIAL_PREFIX: &str = ".partial-";

/// A file that takes its name on [`commit`](Self::commit). Dropped before that, it leaves nothing,
/// and an older file of that name is untouched. Pipes and devices are written directly.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    file: File,
    /// The temporary name and the final one.
    rename: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    /// Starts writing `path`; `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(spelled_out(path)).in_file(path)
    }

    fn open(path: &Path) -> Result<Self> {
        let existing = fs::metadata(path).ok();
        if names_descriptor(path) || existing.as_ref().is_some_and(|old| !old.is_file()) {
            let file = File::options().append(true).open(path)?;
            return Ok(Self { path: path.to_owned(), file, rename: None });
        }
        let target = resolve(path)?;
        // `create_new` gives the usual permissions, where a temporary file's would be private.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .make_in(parent(&target)?, |name| File::create_new(name))?
            .into_parts();
        if let Some(old) = existing {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { path: path.to_owned(), file, rename: Some((temporary, target)) })
    }

    /// Appends bytes, unbuffered.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).in_file(&self.path)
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

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        let Some((temporary, target)) = self.rename else { return Ok(()) };
        temporary.persist(target).map_err(|failure| failure.error).in_file(&self.path)
    }
}

/// A folder that takes its name on [`commit`](Self::commit).
#[derive(Debug)]
pub struct OutputFolder {
    target: PathBuf,
    temporary: TempDir,
}

impl OutputFolder {
    /// Starts a folder that will hold the files `names`. An existing folder is replaced only if it
    /// holds nothing else, so that a job can be run again but unrelated files are never lost.
    pub fn create(path: &Path, names: &[impl AsRef<OsStr>]) -> Result<Self> {
        Self::open(path, names).in_file(path)
    }

    fn open(path: &Path, names: &[impl AsRef<OsStr>]) -> Result<Self> {
        let target = resolve(spelled_out(path))?;
        check_replaceable(&target, |name| names.iter().any(|planned| planned.as_ref() == name))?;
        Ok(Self { temporary: temporary_beside(&target)?, target })
    }

    /// Where to write the files until the commit.
    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    /// Starts a file in it.
    pub fn file(&self, name: impl AsRef<Path>) -> Result<OutputFile> {
        OutputFile::create(&self.path().join(name))
    }

    /// Writes a whole file in it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.file(name)?.finish(content.as_ref())
    }

    /// Gives the folder its name.
    pub fn commit(self) -> Result<()> {
        self.swap_in().in_file(&self.target)
    }

    fn swap_in(&self) -> Result<()> {
        if !self.target.exists() {
            return Ok(fs::rename(self.path(), &self.target)?);
        }
        // Files may have arrived while the job ran.
        check_replaceable(&self.target, |name| self.path().join(name).exists())?;
        // A rename cannot replace a full folder, so the old one steps aside first.
        let discarded = temporary_beside(&self.target)?;
        let old = discarded.path().join("old");
        fs::rename(&self.target, &old)?;
        if let Err(error) = fs::rename(self.path(), &self.target) {
            fs::rename(&old, &self.target)?;
            return Err(error.into());
        }
        Ok(())
    }
}

/// Refuses to replace anything but a folder whose files are all `rewritten`.
fn check_replaceable(folder: &Path, rewritten: impl Fn(&OsStr) -> bool) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    ensure!(folder.is_dir(), "the output is a folder, but this is not one");
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        ensure!(
            rewritten(&name) && !entry.file_type()?.is_dir(),
            "the folder holds {name:?}, which replacing it would lose; name a new one"
        );
    }
    Ok(())
}

/// Refuses outputs that would replace one of `inputs`, a file in an input folder, or each other.
pub fn check_distinct(inputs: &[&Path], outputs: &[&Path]) -> Result<()> {
    for (index, &output) in outputs.iter().enumerate() {
        let is_stream = fs::metadata(output).is_ok_and(|old| !old.is_file() && !old.is_dir());
        if is_stream {
            continue;
        }
        let target = resolve(output).in_file(output)?;
        let is_old_file = output.is_file();
        let place = std::path::absolute(output).ok();
        let folder = place.and_then(|place| fs::canonicalize(place.parent()?).ok());
        let replaces = |other: &Path| {
            let Ok(other) = resolve(other) else { return false };
            other == target || is_old_file && Some(other) == folder
        };
        if let Some(other) = inputs.iter().chain(&outputs[..index]).find(|other| replaces(other)) {
            let clash = invalid!("this output would overwrite all or part of {}", other.display());
            return Err(clash).in_file(output);
        }
    }
    Ok(())
}

fn spelled_out(path: &Path) -> &Path {
    if path == Path::new("-") { Path::new("/dev/stdout") } else { path }
}

/// Such a path may lead to a regular file, but whoever opened it is waiting on that very file.
fn names_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name))
}

/// The absolute path with links followed, so that a link's target is replaced and not the link.
fn resolve(path: &Path) -> Result<PathBuf> {
    if let Ok(existing) = fs::canonicalize(path) {
        return Ok(existing);
    }
    let absolute = std::path::absolute(path)?;
    let name = absolute.file_name().ok_or_else(|| invalid!("not a file name"))?;
    Ok(fs::canonicalize(parent(&absolute)?)?.join(name))
}

fn parent(path: &Path) -> Result<&Path> {
    path.parent().ok_or_else(|| invalid!("cannot replace the root folder"))
}

fn temporary_beside(path: &Path) -> Result<TempDir> {
    Ok(tempfile::Builder::new().prefix(PARTIAL_PREFIX).tempdir_in(parent(path)?)?)
}
