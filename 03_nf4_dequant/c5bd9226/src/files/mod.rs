//! The files: the course's own, and bitsandbytes checkpoints in safetensors.

pub mod bitsandbytes;
pub mod checkpoint;
pub mod config;
pub mod course;
pub mod model_table;
pub mod params;
pub mod writer;
