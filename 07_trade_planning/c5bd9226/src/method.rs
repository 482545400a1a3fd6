//! What the solvers on both devices do.

use std::sync::Arc;

use common::Result;

use crate::direction::Direction;
use crate::graph::Graph;
use crate::network::Query;

/// A residual network. After a reversed [`Direction`], each edge stands for its twin.
pub(crate) trait Method: Send {
    fn direction(&self, query: Query) -> Direction;

    /// The value of a maximum flow, found from an empty network. Excess may be left stranded.
    fn solve(&mut self, direction: Direction) -> Result<u64>;

    /// Puts `amount` on `from` as the only excess, and gives how much of it reaches `to`.
    fn send(&mut self, from: u32, to: u32, amount: u64) -> Result<u64>;

    /// Moves the `stranded` excess, which did not reach `missed`, to `home`.
    fn send_back(&mut self, missed: u32, home: u32, stranded: u64) -> Result<()>;

    /// For each node, whether it has a residual path to `node` or, if `is_forward`, from it. No
    /// other of those nodes may have excess.
    fn reach(&mut self, node: u32, is_forward: bool) -> Result<Vec<bool>>;

    fn graph(&mut self) -> Result<Arc<Graph>>;

    fn residual(&self, edge: usize) -> Result<u64>;

    fn residuals(&self) -> Result<Vec<u64>>;

    /// The most that an edge and its twin can hold together.
    fn largest_total(&self) -> u64;

    /// Gives `edge` a capacity, and `slot`, which is the edge or its twin, a residual.
    fn set_edge(&mut self, edge: usize, capacity: u64, slot: usize, residual: u64) -> Result<()>;
}
