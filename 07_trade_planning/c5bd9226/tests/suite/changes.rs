//! A network that changes between queries answers as a fresh one does.

use rand::prelude::*;
use trade_planning::decimal::Decimal;
use trade_planning::engine::Backend;
use trade_planning::network::UNLIMITED;
use trade_planning::{Network, Planner, Query, Solver};

use crate::fixtures::{network, proved, tangle};

on_every_backend!(changed_networks_match_fresh_ones);

fn follow_changes(network: Network, backend: Backend, most: u64, random: &mut StdRng) {
    let last = network.nodes() as u32 - 1;
    let mut query = Query { source: last - 1, sink: last };
    let solver = Solver::new(&network, backend).unwrap();
    let mut planner = Planner::new(network, solver, backend);
    for _ in 0..10 {
        for _ in 0..*[0, 1, 1, 1, 3, 30].choose(random).unwrap() {
            let lane = *planner.network().lanes().choose(random).unwrap();
            let capacity = match random.random_range(0..40) {
                0 => UNLIMITED,
                1 => 1 << 32,
                2..10 => 0,
                _ => random.random_range(0..most),
            };
            planner.set_capacity(lane.tail, lane.head, Decimal::from(capacity)).unwrap();
        }
        if random.random_ratio(1, 10) {
            query = Query { source: query.sink, sink: query.source };
        }
        let mut fresh = Solver::new(planner.network(), Backend::default()).unwrap();
        if fresh.solve(query).is_err() {
            assert!(planner.solve(query).is_err());
            continue;
        }
        let expected = proved(planner.network(), &mut fresh, query.source, query.sink);
        let (network, mut answer) = planner.solve(query).unwrap();
        assert_eq!(answer.value, expected.value);
        // Each of these changes what the next repair starts from.
        if random.random() {
            assert_eq!(answer.source_side().unwrap(), expected.source_side());
        }
        if random.random() {
            answer.flow().unwrap().prove(network).unwrap();
        }
    }
}

fn changed_networks_match_fresh_ones(backend: Backend) {
    let random = &mut StdRng::seed_from_u64(1);
    for _ in 0..if backend.gpu.is_some() { 25 } else { 1500 } {
        let (nodes, most) =
            (random.random_range(2..10), *[4, 100, 1 << 40].choose(random).unwrap());
        let lanes = (0..4 * nodes).map(|_| {
            (
                random.random_range(0..nodes),
                random.random_range(0..nodes),
                random.random_range(0..most),
            )
        });
        follow_changes(network(nodes, lanes), backend, most, random);
    }
    follow_changes(tangle(500, 2000, 1), backend, 1000, random);
}
