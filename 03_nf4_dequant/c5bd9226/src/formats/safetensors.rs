//! One safetensors file. The code is shared with other topics.

pub use common::tensors::safetensors::{Annotations, Shard, header};
pub use common::tensors::{Dtype, Entry, Stored, dtype_of};
