//! Output files and folders that appear whole or not at all, and in a program all together.

mod file;
mod folder;
pub(crate) mod ledger;
pub(crate) mod partial;
mod paths;

pub use file::OutputFile;
pub(crate) use file::streamed_writes;
pub use folder::OutputFolder;
pub use ledger::declare;
pub use paths::check_distinct;
pub(crate) use paths::is_named;
