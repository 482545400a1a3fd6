//! The solver on the GPU. The arcs are arranged once, and a query sends and fetches a few words.

mod arguments;
mod build;
mod chains;
mod config;
mod operator;
mod solver;

pub use arguments::Workspace;
pub use build::build_source;
pub use chains::chains_source;
pub use config::{Kernel, Variant};
pub use operator::MaxFlowOp;
pub(crate) use solver::Solver;
