//! Supplies, demands and limits on nodes, as arcs to and from helper nodes.
//!
//! One helper feeds the supplies, and one drains the demands. A node with a limit is split: arcs
//! enter the node itself, and leave from its outlet.

use std::borrow::Cow;
use std::ops::Range;

use common::input::quoted;
use common::{Result, ensure};
use rayon::prelude::*;

use super::{Network, Query, precision};
use crate::decimal::Decimal;

/// What the first two helpers are called.
const TERMINALS: [&str; 2] = ["supply", "demand"];

/// What a node sends, takes and lets through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    /// Which node.
    pub node: u32,
    /// The most that starts there.
    pub supply: Option<Decimal>,
    /// The most that ends there.
    pub demand: Option<Decimal>,
    /// The most that it handles, with its own supply and demand.
    pub capacity: Option<Decimal>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Helpers {
    /// The nodes that have outlets, in rising order.
    limited: Vec<u32>,
    supply_lanes: Range<usize>,
    demand_lanes: Range<usize>,
}

impl Helpers {
    pub fn count(&self) -> usize {
        TERMINALS.len() + self.limited.len()
    }
}

impl Network {
    /// The network with `roles`. If they have supplies and demands, its own query is from the
    /// node `supply` to the node `demand`.
    pub fn with_roles(mut self, roles: &[Role]) -> Result<Self> {
        ensure!(self.helpers.is_none(), "the nodes have their roles already");
        let (own, count) = (self.names.count() as u32, self.lanes.len());
        let mut is_listed = vec![false; own as usize];
        for &Role { node, .. } in roles {
            ensure!(node < own, "node {node} is not in the network");
            let is_repeated = std::mem::replace(&mut is_listed[node as usize], true);
            ensure!(!is_repeated, "the node {} is listed twice", quoted(&self.name(node)));
        }
        let with = |amount: fn(&Role) -> Option<Decimal>| -> Vec<_> {
            roles.iter().filter_map(|role| Some((role.node, amount(role)?))).collect()
        };
        let (supplies, demands, limits) =
            (with(|role| role.supply), with(|role| role.demand), with(|role| role.capacity));
        let mut limited: Vec<_> = limits.iter().map(|&(node, _)| node).collect();
        limited.sort_unstable();
        let middle = count + supplies.len();
        self.helpers = Some(Helpers {
            limited,
            supply_lanes: count..middle,
            demand_lanes: middle..middle + demands.len(),
        });

        let arcs = self.lanes.par_iter().enumerate().map(|(index, lane)| {
            // A loop stays one.
            let tail = if lane.tail == lane.head { lane.tail } else { self.outlet(lane.tail) };
            (tail, lane.head, self.capacity(index))
        });
        let mut arcs: Vec<_> = arcs.collect();
        arcs.extend(supplies.iter().map(|&(node, amount)| (own, node, amount)));
        arcs.extend(demands.iter().map(|&(node, amount)| (self.outlet(node), own + 1, amount)));
        arcs.extend(limits.iter().map(|&(node, amount)| (node, self.outlet(node), amount)));
        Self::check_size(self.nodes() as u64, arcs.len() as u64)?;
        (self.lanes, self.decimals, self.written) = precision::in_units(&arcs);
        self.terminals = match supplies.is_empty() || demands.is_empty() {
            true => self.terminals.map(|query| self.within_limits(query)),
            false => Some(Query { source: own, sink: own + 1 }),
        };
        Ok(self)
    }

    /// The node from which the arcs of `node` leave.
    pub(crate) fn outlet(&self, node: u32) -> u32 {
        let place =
            self.helpers.as_ref().and_then(|helpers| helpers.limited.binary_search(&node).ok());
        place.map_or(node, |place| (self.names.count() + TERMINALS.len() + place) as u32)
    }

    /// `query`, with its flow passing the sink's limit too.
    pub(super) fn within_limits(&self, query: Query) -> Query {
        Query { sink: self.outlet(query.sink), ..query }
    }

    /// Whether `node` is one of the file's, and no helper.
    pub fn is_own(&self, node: u32) -> bool {
        (node as usize) < self.names.count()
    }

    /// What the user calls `node`. An outlet has its node's name.
    pub fn name(&self, node: u32) -> Cow<'_, str> {
        match ((node as usize).checked_sub(self.names.count()), &self.helpers) {
            (Some(helper @ ..2), _) => TERMINALS[helper].into(),
            (Some(helper), Some(helpers)) => self.names.of(helpers.limited[helper - 2]),
            _ => self.names.of(node),
        }
    }

    /// The node of that name. Where no other has them, `supply` and `demand` name the helpers.
    pub fn find(&self, name: &str) -> Result<u32> {
        self.names.find(name).or_else(|unknown| {
            let helper = self.helpers.as_ref().and(TERMINALS.iter().position(|&own| own == name));
            helper.map(|helper| (self.names.count() + helper) as u32).ok_or(unknown)
        })
    }

    /// Whether the sink of `query` is the helper that drains the demands.
    pub fn ends_in_demands(&self, query: Query) -> bool {
        query.sink as usize == self.names.count() + 1
    }

    /// How many arcs are the file's.
    pub fn own_lanes(&self) -> usize {
        self.helpers.as_ref().map_or(self.lanes.len(), |helpers| helpers.supply_lanes.start)
    }

    /// The arcs that stand for supplies.
    pub fn supply_lanes(&self) -> Range<usize> {
        self.helpers.as_ref().map_or(0..0, |helpers| helpers.supply_lanes.clone())
    }

    /// Those that stand for demands.
    pub fn demand_lanes(&self) -> Range<usize> {
        self.helpers.as_ref().map_or(0..0, |helpers| helpers.demand_lanes.clone())
    }
}
