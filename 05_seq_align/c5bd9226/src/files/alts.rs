//! `REFERENCE.alt`, which names the contigs that are other forms of parts of the primary assembly.

use std::path::{Path, PathBuf};

use common::input::read_text;
use common::{InFile, Result, ensure};

use crate::reference::Reference;

const MAX_BYTES: u64 = 100_000_000;

/// The list that goes with the reference or index prefix at `path`, if there is one.
pub fn beside(path: &Path) -> Option<PathBuf> {
    let mut name = path.as_os_str().to_owned();
    name.push(".alt");
    Some(PathBuf::from(name)).filter(|list| list.is_file())
}

/// Marks the contigs that the list names, and counts them. It is SAM, of which only the names matter.
pub fn read(path: &Path, reference: &mut Reference) -> Result<usize> {
    let text = read_text(path, MAX_BYTES)?;
    let names = text
        .lines()
        .filter(|line| !line.starts_with('@'))
        .filter_map(|line| line.split_whitespace().next());
    let count = reference.mark_alts(&names.collect());
    let check = || {
        ensure!(count < reference.contigs().len(), "it names every contig, so none is primary");
        Ok(count)
    };
    check().in_file(path)
}
