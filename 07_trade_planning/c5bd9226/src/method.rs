//! What the solvers on both devices do.

use std::sync::Arc;

use common::Result;

use crate::direction::Direction;
use crate::graph::Graph;
use crate::network::Query;

/// What each solver does.
pub(crate) trait Method: Send {
    fn direction(&self, query: Query) -> Direction;

    /// The value of a maximum flow.
    fn solve(&mut self, direction: Direction) -> Result<u64>;

    /// After `solve` gave `value`, returns the stranded excess to the start. Gives the graph and
    /// the residual of each of its edges.
    fn finish(&mut self, direction: Direction, value: u64) -> Result<(Arc<Graph>, Vec<u64>)>;
}
