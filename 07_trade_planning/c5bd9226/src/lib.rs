//! Exact maximum flow, on the GPU or the CPU.
//!
//! A [`Network`] is read from [`files`] or built in code. It goes to a [`Solver`] once,
//! which then answers any number of queries. [`flow`] has the arcs' loads, the cut and the routes.
//! A [`Planner`] also changes capacities between queries, and [`engine::cut_grid`] cuts images.
//!
//! ```
//! use trade_planning::{Lane, Network, Query, Solver};
//!
//! let lanes = [(0, 1, 5), (1, 2, 3)].map(|(tail, head, capacity)| Lane { tail, head, capacity });
//! let network = Network::numbered(3, lanes.into())?;
//! let mut solver = Solver::new(&network, Default::default())?;
//! let answer = solver.solve(Query { source: 0, sink: 2 })?;
//! assert_eq!(answer.value, 3);
//! assert_eq!(answer.flow()?.source_side(), [true, true, false]);
//! # Ok::<(), common::Error>(())
//! ```

mod changes;
pub mod commands;
mod cpu;
pub mod decimal;
mod direction;
pub mod engine;
pub mod files;
pub mod flow;
pub mod gpu;
mod graph;
pub mod grid;
mod method;
pub mod network;
mod path_search;
mod planner;
#[cfg(feature = "python")]
mod python;
mod routes;
pub mod samples;
mod search_trees;

pub use engine::Solver;
pub use network::{Lane, Network, Query};
pub use planner::Planner;
