//! Generated networks, each with ten queries. All come from one hash, so they are the same anywhere.

use common::{Result, ensure, zeroed_vec};
use rayon::prelude::*;

use crate::network::{Lane, Network, Query};

const INNER: u32 = 1 << 20;
const FULL: u64 = 10_000;

/// A kind of network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Sample {
    /// The course's acceptance size: 100,000 nodes and 1,000,000 random arcs
    Course,
    /// 2^20 nodes and 10 million random arcs, with a planted cut
    Uniform,
    /// The same with the hubs of an R-MAT graph
    Rmat,
    /// The segmentation of a noisy volume of 100^3 voxels
    Grid,
    /// 256 frames of 64 x 64 nodes, as from genrmf: long paths
    Rmf,
}

/// Number `index` of `stream`, below `bound`: SplitMix64's mixing function.
pub fn random(stream: u64, index: u64, bound: u64) -> u64 {
    let mut z =
        ((1u64 << 56) + (stream << 48)).wrapping_add(index).wrapping_add(0x9e37_79b9_7f4a_7c15);
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (z ^ z >> 31) % bound
}

fn lane(tail: u32, head: u32, capacity: u64) -> Lane {
    Lane { tail, head, capacity }
}

/// Random pairs of nodes below `nodes`.
fn uniform_pairs(count: u64, nodes: u32) -> impl ParallelIterator<Item = [u32; 2]> {
    (0..count)
        .into_par_iter()
        .map(move |arc| [1, 2].map(|end| random(end, arc, nodes.into()) as u32))
}

fn rmat_pairs() -> impl ParallelIterator<Item = [u32; 2]> {
    (0..10_000_000).into_par_iter().map(|arc| {
        (0..20).fold([0, 0], |[tail, head], bit| {
            let quadrant = random(32 + bit, arc, 100);
            let in_head = (57..76).contains(&quadrant) || quadrant >= 95;
            [tail | u32::from(quadrant >= 76) << bit, head | u32::from(in_head) << bit]
        })
    })
}

/// Two random halves with arcs of up to `thin` between them, and a terminal on each.
fn planted(pairs: impl ParallelIterator<Item = [u32; 2]>, thin: u64) -> Vec<Lane> {
    let side = |node: u32| random(3, node.into(), 2);
    let inner = pairs.map(|[tail, head]| {
        let most = if side(tail) == side(head) { FULL } else { thin };
        lane(tail, head, 1 + random(4, u64::from(tail) << 20 | u64::from(head), most))
    });
    let tied = (0..INNER).into_par_iter().filter(|&node| random(5, node.into(), 8) == 0);
    let ties = tied.map(|node| {
        if side(node) == 0 { lane(INNER, node, FULL) } else { lane(node, INNER + 1, FULL) }
    });
    inner.chain(ties).collect()
}

fn grid() -> Vec<Lane> {
    const VOXELS: u32 = 1_000_000;
    let grey = |voxel: u32| {
        let off = |index: u32, period: u32| (index % 100 % period).abs_diff(period / 2);
        let is_inside = off(voxel, 50) + off(voxel / 100, 40) + off(voxel / 10_000, 60) < 38;
        random(1, voxel.into(), 201) as i64 - if is_inside { 92 } else { 108 }
    };
    let lanes = (0..VOXELS).into_par_iter().flat_map_iter(|voxel| {
        let neighbours = [1, 100, 10_000].into_iter().filter(move |step| voxel / step % 100 < 99);
        let faces = neighbours.flat_map(move |step| {
            let capacity = 1 + 250_000 / (2500 + grey(voxel).abs_diff(grey(voxel + step)).pow(2));
            [lane(voxel, voxel + step, capacity), lane(voxel + step, voxel, capacity)]
        });
        let [tail, head] = if grey(voxel) > 0 { [VOXELS, voxel] } else { [voxel, VOXELS + 1] };
        faces.chain((grey(voxel) != 0).then(|| lane(tail, head, grey(voxel).unsigned_abs())))
    });
    lanes.collect()
}

/// `frames` square grids of that `side` with ample arcs, and a random matching to each next frame.
pub fn rmf(side: u32, frames: u32) -> Vec<Lane> {
    let area = side * side;
    let lanes = (0..frames).into_par_iter().flat_map_iter(|frame| {
        let nodes = frame * area..(frame + 1) * area;
        let within = nodes.clone().flat_map(move |node| {
            let steps = [1, side].into_iter().filter(move |step| node / step % side < side - 1);
            let capacity = FULL * u64::from(area);
            steps.flat_map(move |step| {
                [lane(node, node + step, capacity), lane(node + step, node, capacity)]
            })
        });
        let mut order: Vec<_> = nodes.clone().filter(|_| frame + 1 < frames).collect();
        order.sort_by_key(|&node| random(1, node.into(), 1 << 62));
        let onwards = nodes
            .zip(order)
            .map(move |(tail, place)| lane(tail, place + area, 1 + random(2, tail.into(), FULL)));
        within.chain(onwards)
    });
    lanes.collect()
}

/// A network of the course's kind at any size, with its arcs sorted, and ten queries.
pub fn sized(nodes: u64, arcs: u64, seed: u64) -> Result<(Network, Vec<Query>)> {
    ensure!(nodes >= 2 && arcs >= 1, "a network needs two nodes and an arc");
    Network::check_size(nodes, arcs)?;
    let start = random(8, seed, u64::MAX);
    let draw = |stream, index: u64, bound| random(stream, start.wrapping_add(index), bound);
    let mut lanes = zeroed_vec::<Lane>(arcs as usize)?;
    lanes.par_iter_mut().zip(0..arcs as u32).for_each(|(own, arc)| {
        let (arc, tail) = (arc.into(), draw(1, arc.into(), nodes));
        let head = (tail + 1 + draw(2, arc, nodes - 1)) % nodes;
        *own = lane(tail as u32, head as u32, 1 + draw(4, arc, FULL));
    });
    lanes.par_sort_unstable_by_key(|lane| (lane.tail, lane.head, lane.capacity));
    let drawn = |stream, index| lanes[draw(stream, index, arcs) as usize];
    let pairs =
        (0..).map(|index| Query { source: drawn(6, index).tail, sink: drawn(7, index).head });
    let queries: Vec<_> = pairs.filter(|query| query.source != query.sink).take(10).collect();
    let mut network = Network::numbered(nodes as usize, lanes)?;
    network.terminals = Some(queries[0]);
    Ok((network, queries))
}

impl Sample {
    /// The network, with its arcs sorted, and the queries. But for the course's, the first is between
    /// its terminals, and hard; the others are between random nodes.
    pub fn generate(self) -> Result<(Network, Vec<Query>)> {
        let (nodes, mut lanes) = match self {
            Self::Course => {
                // A few more than are kept, as some are loops or come twice.
                let pairs = uniform_pairs(1_000_200, 100_000);
                let capacity = |tail: u32, head: u32| {
                    1 + random(4, u64::from(tail) << 20 | u64::from(head), FULL)
                };
                (
                    100_000,
                    pairs.map(|[tail, head]| lane(tail, head, capacity(tail, head))).collect(),
                )
            }
            Self::Uniform => (INNER + 2, planted(uniform_pairs(9_800_000, INNER), 100)),
            Self::Rmat => (INNER + 2, planted(rmat_pairs(), 40)),
            Self::Grid => (1_000_002, grid()),
            Self::Rmf => (INNER, rmf(64, 256)),
        };
        lanes.retain(|lane| lane.tail != lane.head);
        lanes.par_sort_unstable_by_key(|lane| (lane.tail, lane.head));
        lanes.dedup();
        if self == Self::Course {
            lanes.truncate(1_000_000);
        }
        let terminals = match self {
            Self::Course => None,
            Self::Rmf => Some(Query { source: 0, sink: nodes - 1 }),
            _ => Some(Query { source: nodes - 2, sink: nodes - 1 }),
        };
        let drawn = |stream, index| lanes[random(stream, index, lanes.len() as u64) as usize];
        let pairs =
            (0..).map(|index| Query { source: drawn(6, index).tail, sink: drawn(7, index).head });
        let queries: Vec<_> = terminals.into_iter().chain(pairs).take(10).collect();
        let mut network = Network::numbered(nodes as usize, lanes)?;
        network.terminals = Some(queries[0]);
        Ok((network, queries))
    }
}
