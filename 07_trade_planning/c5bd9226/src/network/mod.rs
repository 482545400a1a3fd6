//! A network as its file describes it.

mod precision;
mod roles;

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};
use common::input::quoted;
use common::{Result, ensure, invalid};
pub use precision::Arc;
use rayon::prelude::*;
pub use roles::Role;

use self::precision::Written;
use self::roles::Helpers;
use crate::decimal::Decimal;

/// The capacity of an arc without a limit. No flow may reach it.
pub const UNLIMITED: u64 = i64::MAX as u64;

/// Refuses a flow that has reached that.
pub(crate) fn check_bounded(value: u64) -> Result<u64> {
    ensure!(value < UNLIMITED, "the flow is unbounded, or too large to count in 63 bits");
    Ok(value)
}

/// A directed arc.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Lane {
    /// The node that it leaves.
    pub tail: u32,
    /// The node that it enters.
    pub head: u32,
    /// In units of the network's last decimal, up to [`UNLIMITED`].
    pub capacity: u64,
}

/// What a file calls its nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Names {
    /// So many consecutive numbers.
    Numbered {
        /// That of node 0.
        first: u32,
        /// How many there are.
        count: usize,
    },
    /// Rising numbers with gaps.
    Sparse(Vec<u64>),
    /// Words, in sorted order.
    Words(Vec<String>),
}

impl Names {
    /// How many nodes there are.
    pub fn count(&self) -> usize {
        match self {
            Self::Numbered { count, .. } => *count,
            Self::Sparse(ids) => ids.len(),
            Self::Words(words) => words.len(),
        }
    }

    /// The name of `node`.
    pub fn of(&self, node: u32) -> Cow<'_, str> {
        match self {
            Self::Numbered { first, .. } => (node + first).to_string().into(),
            Self::Sparse(ids) => ids[node as usize].to_string().into(),
            Self::Words(words) => words[node as usize].as_str().into(),
        }
    }

    /// Two names that [look alike](common::table::look_alikes), and may mean one node.
    pub fn look_alikes(&self) -> Option<[&str; 2]> {
        if let Self::Words(words) = self { common::table::look_alikes(words) } else { None }
    }

    /// The node of that name.
    pub fn find(&self, name: &str) -> Result<u32> {
        let number = name.parse::<u64>().ok();
        let node = match self {
            &Self::Numbered { first, count } => {
                let node = number.and_then(|number| number.checked_sub(first.into()));
                let last = count + first as usize - 1;
                return (node.filter(|&node| node < count as u64).map(|node| node as u32))
                    .ok_or_else(|| {
                        invalid!("no node {}: they are {first} to {last}", quoted(name))
                    });
            }
            Self::Sparse(ids) => number.and_then(|number| ids.binary_search(&number).ok()),
            Self::Words(words) => words.binary_search_by(|word| word.as_str().cmp(name)).ok(),
        };
        node.map(|node| node as u32)
            .ok_or_else(|| invalid!("no lane touches a node {}", quoted(name)))
    }
}

/// A pair of terminals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    /// Where the flow starts.
    pub source: u32,
    /// Where it ends.
    pub sink: u32,
}

impl Query {
    /// Refuses terminals that are the same, or not among so many `nodes`.
    pub fn check(self, nodes: usize) -> Result<Self> {
        ensure!((self.source.max(self.sink) as usize) < nodes, "a terminal is not in the network");
        ensure!(self.source != self.sink, "the source and the sink are the same node");
        Ok(self)
    }
}

/// Nodes and arcs. Parallel arcs, opposite arcs and loops are all allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    names: Names,
    lanes: Vec<Lane>,
    /// Kept where the lanes do not hold the capacities exactly.
    written: Option<Written>,
    helpers: Option<Helpers>,
    /// Capacities and flows count units of 10 to the minus this.
    pub decimals: u32,
    /// The query that the file itself asks.
    pub terminals: Option<Query>,
}

impl Network {
    /// The most nodes, and the most arcs. Twice that many edges are counted in 31 bits.
    pub const MAX_SIZE: usize = (1 << 30) - 1;

    /// Refuses sizes past the limit, and nodes that would fill the memory without being used.
    pub fn check_size(nodes: u64, lanes: u64) -> Result<()> {
        let limit = Self::MAX_SIZE as u64;
        ensure!(nodes > 0, "a network needs a node");
        ensure!(
            nodes.max(lanes) <= limit,
            "{nodes} nodes and {lanes} arcs: the limit for each is {limit}"
        );
        ensure!(nodes <= 16 * lanes + (1 << 24), "{nodes} nodes are too many for {lanes} arcs");
        Ok(())
    }

    /// A network with whole capacities.
    pub fn new(names: Names, lanes: Vec<Lane>) -> Result<Self> {
        let nodes = names.count();
        Self::check_size(nodes as u64, lanes.len() as u64)?;
        let is_stray =
            |lane: &Lane| lane.tail.max(lane.head) as usize >= nodes || lane.capacity > UNLIMITED;
        if let Some(index) = lanes.par_iter().position_first(is_stray) {
            return Err(invalid!("lane {index} has a node or a capacity out of range"));
        }
        Ok(Self { names, lanes, written: None, helpers: None, decimals: 0, terminals: None })
    }

    /// The same with nodes numbered from 0.
    pub fn numbered(count: usize, lanes: Vec<Lane>) -> Result<Self> {
        Self::new(Names::Numbered { first: 0, count }, lanes)
    }

    /// The network with the opposite of each arc added after it.
    pub fn mirrored(mut self) -> Result<Self> {
        ensure!(self.helpers.is_none(), "a network is mirrored before its nodes get roles");
        Self::check_size(self.nodes() as u64, 2 * self.lanes.len() as u64)?;
        let both_ways = |&lane: &Lane| [lane, Lane { tail: lane.head, head: lane.tail, ..lane }];
        self.lanes = self.lanes.par_iter().map(both_ways).collect::<Vec<_>>().into_flattened();
        self.written = self.written.map(|written| written.doubled(self.decimals));
        Ok(self)
    }

    /// How many nodes it has, with the helpers that [roles](Self::with_roles) add.
    pub fn nodes(&self) -> usize {
        self.names.count() + self.helpers.as_ref().map_or(0, Helpers::count)
    }

    /// What they are called.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Its arcs, in the order of the file, and then those that roles add.
    pub fn lanes(&self) -> &[Lane] {
        &self.lanes
    }

    /// The query between the nodes of those names.
    pub fn query(&self, source: &str, sink: &str) -> Result<Query> {
        let query = Query { source: self.find(source)?, sink: self.find(sink)? };
        query.check(self.nodes()).map(|query| self.within_limits(query))
    }

    /// A capacity or a flow as the file would write it.
    pub fn amount(&self, units: u64) -> String {
        Decimal::of_units(units, self.decimals).to_string()
    }
}
