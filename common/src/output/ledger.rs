//! A program's account of its files, by which all its outputs take their names together.
//!
//! Only [`program::main`](crate::program::main) opens it. In a library's use each commit acts at once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, mem};

use super::partial::Partial;
use super::paths::{check_distinct, clash_with, is_named, parent, resolve_among};
use crate::{InFile, Result};

/// Finished output, and the renames that put it in place.
#[derive(Debug)]
pub struct Finished {
    pub renames: Vec<[PathBuf; 2]>,
    pub _holder: Partial,
}

pub struct Ledger {
    is_open: bool,
    /// Every file that has been read.
    inputs: BTreeSet<PathBuf>,
    /// The outputs that have yet to take their names: as the user gave them, and resolved.
    awaited: Vec<(PathBuf, PathBuf)>,
    finished: Vec<Finished>,
}

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    is_open: false,
    inputs: BTreeSet::new(),
    awaited: Vec::new(),
    finished: Vec::new(),
});

/// While this is held, no output takes its name.
pub fn lock() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names a job's files before it starts, and refuses them as [`check_distinct`] does. In a program,
/// these outputs then take their names together, when the job is finished.
pub fn declare(inputs: &[&Path], outputs: &[&Path]) -> Result<()> {
    check_distinct(inputs, outputs)?;
    inputs.iter().for_each(|input| protect(input));
    let mut ledger = lock();
    if ledger.is_open {
        for &output in outputs.iter().filter(|output| is_named(output)) {
            ledger.awaited.push((output.into(), resolve_among(output, outputs).in_file(output)?));
        }
    }
    Ok(())
}

/// Keeps outputs from replacing `input`, however the job came to read it.
pub fn protect(input: &Path) {
    let mut ledger = lock();
    if ledger.is_open {
        let spelled = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
        ledger.inputs.extend(fs::canonicalize(spelled));
    }
}

impl Ledger {
    pub fn open(&mut self) {
        self.is_open = true;
    }

    /// Where the output `path` will land.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        resolve_among(path, &Vec::from_iter(self.awaited.iter().map(|(_, target)| target)))
    }

    /// Whether `target` is a declared output.
    pub fn awaits(&self, target: &Path) -> bool {
        self.awaited.iter().any(|(_, own)| own == target)
    }

    /// Refuses a `target` that has been read.
    pub fn check_unread(&self, target: &Path) -> Result<()> {
        if self.inputs.contains(target) { Err(clash_with(target)) } else { Ok(()) }
    }

    /// Keeps a declared output for later, and gives any other its name now.
    pub fn commit(&mut self, target: &Path, output: Finished) -> Result<()> {
        if !self.awaits(target) {
            return rename_all(&[output]);
        }
        output.renames.iter().try_for_each(|[_, target]| self.check_unread(target))?;
        self.finished.push(output);
        Ok(())
    }

    /// Gives all finished outputs their names, or none.
    pub fn publish(&mut self) -> Result<()> {
        rename_all(&mem::take(&mut self.finished)).map(|()| self.awaited.clear())
    }

    /// Drops what has not taken its name, and lists it.
    pub fn abandon(&mut self) -> Vec<PathBuf> {
        self.finished.clear();
        self.awaited.drain(..).map(|(path, _)| path).collect()
    }
}

/// Old files step aside until all new ones are in place, so that a failure can bring them back.
fn rename_all(outputs: &[Finished]) -> Result<()> {
    let (mut done, mut old_files) = (Vec::<[PathBuf; 2]>::new(), Vec::new());
    let mut rename =
        |from: &Path, to: &Path| fs::rename(from, to).map(|()| done.push([from.into(), to.into()]));
    let mut renames = outputs.iter().flat_map(|output| &output.renames).peekable();
    let mut all = || {
        while let Some([from, to]) = renames.next() {
            if to.is_file() && renames.peek().is_some() {
                let ((), aside) =
                    Partial::make(parent(to)?, |aside| rename(to, aside)).in_file(to)?;
                old_files.push(aside);
            }
            rename(from, to).in_file(to)?;
        }
        Ok(())
    };
    all().inspect_err(|_| done.iter().rev().for_each(|[from, to]| _ = fs::rename(to, from)))
}
