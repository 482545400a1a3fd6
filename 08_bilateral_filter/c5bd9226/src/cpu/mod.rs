//! The CPU path: tiles of planar floats, on all threads and the widest vectors at hand.

mod filter;
mod radii;
mod samples;
mod sums;
mod tile;

pub use filter::{filter, follow};
pub use radii::choose_radii;
