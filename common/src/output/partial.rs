//! Unfinished output, which is removed however the program ends, short of being killed outright.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io, mem};

use crate::Result;

/// Starts the name of each.
pub const PREFIX: &str = ".partial-";

static ALL: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn all() -> MutexGuard<'static, Vec<PathBuf>> {
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file or folder under a hidden name. Whatever still has that name when this is dropped is removed.
#[derive(Debug)]
pub struct Partial(PathBuf);

impl Partial {
    /// Lets `make` create one in `folder`, with the usual permissions and not a temporary file's.
    pub fn make<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> Result<(T, Self)> {
        let mut all = all();
        let made =
            tempfile::Builder::new().prefix(PREFIX).disable_cleanup(true).make_in(folder, make)?;
        let path = made.path().to_owned();
        all.push(path.clone());
        Ok((made.into_file(), Self(path)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        remove(&self.0);
        all().retain(|path| *path != self.0);
    }
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Removes all of them, and lets no thread make another: the process is about to end.
pub fn remove_all() {
    let all = all();
    all.iter().for_each(|path| remove(path));
    mem::forget(all);
}

/// The same for a thread that may itself be making one.
pub fn try_remove_all() {
    if let Ok(all) = ALL.try_lock() {
        all.iter().for_each(|path| remove(path));
        mem::forget(all);
    }
}
