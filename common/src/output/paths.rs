//! Where an output would land, and whether it may.

use std::fs::{self, File};
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

use libc::{STDIN_FILENO, STDOUT_FILENO};

use crate::{InFile, Result, descriptor, ensure, invalid};

/// Refuses outputs that would replace one of `inputs`, a file in an input folder, or each other.
/// `-` is standard input or output, and counts as the file that it leads to.
pub fn check_distinct(inputs: &[&Path], outputs: &[&Path]) -> Result<()> {
    for (index, &output) in outputs.iter().enumerate() {
        let spelled = spelled_out(output, STDOUT_FILENO);
        let is_stream = fs::metadata(&spelled).is_ok_and(|old| !old.is_file() && !old.is_dir());
        if is_stream {
            continue;
        }
        let target = resolve_among(&spelled, outputs).in_file(output)?;
        let place = std::path::absolute(output).ok().filter(|_| output.is_file());
        let folder = place.and_then(|place| fs::canonicalize(place.parent()?).ok());
        let is_read = |input: &&&Path| {
            let input = resolve(&spelled_out(input, STDIN_FILENO));
            input.is_ok_and(|input| input == target || Some(input) == folder)
        };
        // Descriptors that share a file take turns in it.
        let is_written = |other: &&&Path| {
            (is_named(output) || is_named(other))
                && resolve(&spelled_out(other, STDOUT_FILENO)).is_ok_and(|other| other == target)
        };
        if let Some(other) =
            inputs.iter().find(is_read).or(outputs[..index].iter().find(is_written))
        {
            return Err(clash_with(other)).in_file(output);
        }
    }
    Ok(())
}

pub(super) fn clash_with(other: &Path) -> crate::Error {
    let name = if other == Path::new("-") { "a redirected file".as_ref() } else { other };
    invalid!("this output would overwrite all or part of {}", name.display())
}

fn spelled_out(path: &Path, dash: RawFd) -> PathBuf {
    descriptor::named_by(path, dash)
        .map_or(path.into(), |number| format!("/dev/fd/{number}").into())
}

/// Whether the output `path` is written under another name and then renamed. Descriptors, pipes
/// and devices are not: whoever opened them is waiting on that very file.
pub fn is_named(path: &Path) -> bool {
    descriptor::named_by(path, STDOUT_FILENO).is_none()
        && !path.starts_with("/proc")
        && fs::metadata(path).ok().is_none_or(|old| old.is_file() || old.is_dir())
}

/// Refuses a file that the user could not write to, though a rename would replace it.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    if let Ok(old) = fs::metadata(path) {
        ensure!(!old.permissions().readonly(), "the file is read-only");
        File::options().append(true).open(path)?;
    }
    Ok(())
}

/// The absolute path with links followed, so that a link's target is replaced and not the link.
pub(super) fn resolve(path: &Path) -> Result<PathBuf> {
    resolve_among(path, &[] as &[&Path])
}

/// The same for a path whose folder may be one of the job's `outputs`, and still to be made.
pub(super) fn resolve_among(path: &Path, outputs: &[impl AsRef<Path>]) -> Result<PathBuf> {
    if let Ok(existing) = fs::canonicalize(path) {
        return Ok(existing);
    }
    let absolute = std::path::absolute(path)?;
    let (name, folder) =
        (absolute.file_name().ok_or_else(|| invalid!("not a file name"))?, parent(&absolute)?);
    let is_output = |folder: &PathBuf| {
        outputs.iter().any(|output| resolve(output.as_ref()).is_ok_and(|own| own == *folder))
    };
    let folder = fs::canonicalize(folder).or_else(|missing| match outputs {
        [] => Err(missing),
        _ => resolve(folder).ok().filter(is_output).ok_or(missing),
    });
    Ok(folder?.join(name))
}

pub(super) fn parent(path: &Path) -> Result<&Path> {
    path.parent().ok_or_else(|| invalid!("cannot replace the root folder"))
}
