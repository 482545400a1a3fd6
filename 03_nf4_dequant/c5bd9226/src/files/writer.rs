//! Writing a checkpoint of the same kind as another.

pub use common::checkpoint::CheckpointWriter;
