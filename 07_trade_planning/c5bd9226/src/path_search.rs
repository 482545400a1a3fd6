//! Augmenting paths by breadth-first search from both ends. It looks only at the nodes near them,
//! so a small change to a network costs far less than a global relabelling.

use crate::graph::Graph;

/// How a search ended.
pub(crate) enum Outcome {
    /// The edges of a residual path, in order.
    Path(Vec<usize>),
    NoPath,
    OverBudget,
}

/// Which search reached a node from which end, and by which edge.
#[derive(Clone, Copy, Default)]
struct Visit {
    mark: u64,
    edge: u32,
}

/// The memory of the searches, which needs no clearing between them.
#[derive(Default)]
pub(crate) struct PathSearch {
    visits: Vec<Visit>,
    searches: u64,
}

impl PathSearch {
    /// Looks for a path between two different `ends`, and takes the edges that it scans off
    /// `budget`. `is_open` says whether an edge, or if not forward its twin, has a residual.
    pub fn find(
        &mut self,
        graph: &Graph,
        ends: [u32; 2],
        budget: &mut usize,
        is_open: impl Fn(usize, bool) -> bool,
    ) -> Outcome {
        self.visits.resize(graph.nodes(), Visit::default());
        self.searches += 1;
        let marks = [0, 1].map(|side| 2 * self.searches + side);
        let (mut queues, mut done, mut work) = (ends.map(|end| vec![end]), [0; 2], [0; 2]);
        for side in 0..2 {
            self.visits[ends[side] as usize].mark = marks[side];
        }
        while done[0] < queues[0].len() && done[1] < queues[1].len() {
            let rows = [0, 1].map(|side| graph.row(queues[side][done[side]]));
            let side = usize::from(work[1] + rows[1].len() < work[0] + rows[0].len());
            let Some(left) = budget.checked_sub(rows[side].len()) else {
                return Outcome::OverBudget;
            };
            *budget = left;
            work[side] += rows[side].len();
            done[side] += 1;
            for edge in rows[side].clone().filter(|&edge| is_open(edge, side == 0)) {
                let visit = &mut self.visits[graph.heads[edge] as usize];
                if visit.mark == marks[1 - side] {
                    let bridge = if side == 0 { edge } else { graph.twins[edge] as usize };
                    return Outcome::Path(self.path_through(graph, ends, bridge));
                }
                if visit.mark != marks[side] {
                    *visit = Visit { mark: marks[side], edge: edge as u32 };
                    queues[side].push(graph.heads[edge]);
                }
            }
        }
        Outcome::NoPath
    }

    fn path_through(&self, graph: &Graph, ends: [u32; 2], bridge: usize) -> Vec<usize> {
        let way_back = |mut node: u32, end: u32| {
            std::iter::from_fn(move || {
                let edge = (node != end).then(|| self.visits[node as usize].edge as usize)?;
                node = graph.tail(edge);
                Some(edge)
            })
        };
        let mut path: Vec<_> = way_back(graph.tail(bridge), ends[0]).collect();
        path.reverse();
        path.push(bridge);
        path.extend(way_back(graph.heads[bridge], ends[1]).map(|edge| graph.twins[edge] as usize));
        path
    }
}
