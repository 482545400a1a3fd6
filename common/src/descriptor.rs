//! Paths that stand for the process's own descriptors.
//!
//! Opening such a path anew would lose the descriptor's place in a file, and fails for a socket.

use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::path::Path;

/// The descriptor that `path` names, where `-` is `dash`.
pub fn named_by(path: &Path, dash: RawFd) -> Option<RawFd> {
    match path.to_str()? {
        "-" => Some(dash),
        "/dev/stdin" => Some(libc::STDIN_FILENO),
        "/dev/stdout" => Some(libc::STDOUT_FILENO),
        "/dev/stderr" => Some(libc::STDERR_FILENO),
        other => {
            other.strip_prefix("/dev/fd/").or(other.strip_prefix("/proc/self/fd/"))?.parse().ok()
        }
    }
}

/// A file that shares its place with `descriptor`.
pub fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: the call touches no memory, and fails for a descriptor that is not open.
    match unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) } {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: the copy is open, and nothing else owns it.
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}
