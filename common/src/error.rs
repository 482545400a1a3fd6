//! The one error type of the workspace.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

/// A result whose error is fit to show to the user.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Another error, with the file that it concerns.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// Input or arguments that break a rule.
    #[error("{0}")]
    Invalid(String),
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Malformed JSON, with its position.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// No usable GPU; the text says what is missing and how to get it.
    #[error("{0}")]
    NoGpu(String),
    /// A CUDA call failed.
    #[error("CUDA: {0}")]
    Cuda(#[from] DriverError),
    /// NVRTC rejected a kernel.
    #[error("cannot compile {file}:\n{log}")]
    Compile {
        /// The kernel's file name.
        file: &'static str,
        /// The compiler's messages.
        log: String,
    },
    /// An allocation does not fit on the card.
    #[error("cannot allocate {needed} bytes on the GPU, where {free} are free")]
    DeviceMemory {
        /// Bytes asked for.
        needed: usize,
        /// Bytes free on the card.
        free: usize,
    },
    /// A result differs from its reference.
    #[error("verification failed: {0}")]
    Mismatch(String),
}

impl Error {
    /// The error itself, without the files that it concerns.
    fn root(&self) -> &Self {
        if let Self::File { cause, .. } = self { cause.root() } else { self }
    }

    /// Whether the card's memory was too small.
    pub fn is_out_of_device_memory(&self) -> bool {
        matches!(
            self.root(),
            Self::DeviceMemory { .. } | Self::Cuda(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY))
        )
    }

    /// Whether the card's memory or the host's was too small, rather than anything being wrong.
    pub fn is_out_of_memory(&self) -> bool {
        let on_host =
            matches!(self.root(), Self::Io(error) if error.kind() == io::ErrorKind::OutOfMemory);
        on_host || self.is_out_of_device_memory()
    }

    /// Whether a display's watchdog stopped a kernel.
    pub fn is_timeout(&self) -> bool {
        matches!(self.root(), Self::Cuda(DriverError(CUresult::CUDA_ERROR_LAUNCH_TIMEOUT)))
    }

    /// Whether the reader of our output went away, which is not a failure of ours.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self.root(), Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// Makes an [`Error::Invalid`] from a format string.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Error::Invalid(format!($($message)+)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::invalid!($($message)+));
        }
    };
}

/// Adds a file's name to an error.
pub trait InFile<T> {
    /// Names `path` as the place of the error, unless it names a file already.
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| match error.into() {
            named @ Error::File { .. } => named,
            cause => Error::File { path: path.to_owned(), cause: Box::new(cause) },
        })
    }
}

/// Adds a line's number to an error.
pub trait AtLine<T> {
    /// Names `line`, counted from 1, as the place of the error.
    fn at_line(self, line: usize) -> Result<T>;
}

impl<T, E: Display> AtLine<T> for Result<T, E> {
    fn at_line(self, line: usize) -> Result<T> {
        self.map_err(|cause| invalid!("line {line}: {cause}"))
    }
}

/// A vector of zeros whose length comes from the user: too large is an error, not an abort.
pub fn zeroed_vec<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    crate::shutdown::fallibly(|| bytemuck::allocation::try_zeroed_vec(len)).map_err(|()| {
        let cause = format!("not enough memory for {len} values of {} bytes each", size_of::<T>());
        io::Error::new(io::ErrorKind::OutOfMemory, cause).into()
    })
}
