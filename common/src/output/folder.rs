//! A folder of results.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::OutputFile;
use super::ledger::{self, Finished};
use super::partial::{self, Partial};
use super::paths::{check_writable, clash_with, is_named, parent, resolve};
use crate::{InFile, Result, ensure};

/// A folder whose files take their names on [`commit`](Self::commit).
#[derive(Debug)]
pub struct OutputFolder {
    target: PathBuf,
    /// The files that it may replace.
    planned: Vec<OsString>,
    temporary: Partial,
}

impl OutputFolder {
    /// Starts a folder that will hold the files `names`. An existing one may hold nothing else, so
    /// that a job can be run again but results of different jobs never mix. Only the working folder
    /// may: there the files join the others.
    pub fn create(path: &Path, names: &[impl AsRef<OsStr>]) -> Result<Self> {
        Self::open(path, names.iter().map(|name| name.as_ref().into()).collect()).in_file(path)
    }

    fn open(path: &Path, mut planned: Vec<OsString>) -> Result<Self> {
        ensure!(is_named(path) && !path.is_file(), "the output is a folder, but this is not one");
        let target = resolve(path)?;
        planned.sort();
        check_room(&target, &planned, &planned)?;
        let beside = if target.exists() { &target } else { parent(&target)? };
        let ((), temporary) = Partial::make(beside, |name| fs::create_dir(name))?;
        Ok(Self { target, planned, temporary })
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

    /// Gives the folder its name, or moves its files into the one that has that name.
    pub fn commit(self) -> Result<()> {
        let renames = self.renames().in_file(&self.target)?;
        let finished = Finished { renames, _holder: self.temporary };
        ledger::lock().commit(&self.target, finished).in_file(&self.target)
    }

    fn renames(&self) -> Result<Vec<[PathBuf; 2]>> {
        let written = names_in(self.path())?;
        // Files may have arrived while the job ran.
        check_room(&self.target, &written, &self.planned)?;
        Ok(match self.target.exists() {
            true => written
                .iter()
                .map(|name| [self.path(), &self.target].map(|folder| folder.join(name)))
                .collect(),
            false => vec![[self.path().into(), self.target.clone()]],
        })
    }
}

/// In sorted order.
fn names_in(folder: &Path) -> Result<Vec<OsString>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// Refuses a `folder` that holds anything but files that are `written` again and were `planned`.
fn check_room(folder: &Path, written: &[OsString], planned: &[OsString]) -> Result<()> {
    let ledger = ledger::lock();
    for path in written.iter().map(|name| folder.join(name)) {
        if ledger.awaits(&path) {
            return Err(clash_with(&path));
        }
        ledger.check_unread(&path)?;
    }
    if !folder.exists() {
        return Ok(());
    }
    let is_working_folder = env::current_dir().is_ok_and(|here| here == folder);
    for name in names_in(folder)? {
        let (path, is_written) = (folder.join(&name), written.binary_search(&name).is_ok());
        let is_ours =
            ledger.awaits(&path) || name.as_encoded_bytes().starts_with(partial::PREFIX.as_bytes());
        if is_written && planned.binary_search(&name).is_ok() && !path.is_dir() {
            check_writable(&path).in_file(&path)?;
        } else {
            ensure!(
                is_ours || is_working_folder && !is_written,
                "the folder holds {name:?}, which replacing it would lose; name a new one"
            );
        }
    }
    Ok(())
}
