//! Answers on every backend: known pitfalls, and random networks against a plain solver.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use trade_planning::engine::Backend;
use trade_planning::flow::check_certificate;
use trade_planning::network::UNLIMITED;
use trade_planning::{Network, Query, Solver, samples};

use crate::fixtures::{network, proved, tangle};
use crate::support::{assert_contains, message, seeded};

on_every_backend!(
    pitfalls_have_their_values,
    what_cannot_be_answered_is_an_error,
    the_cut_is_the_one_nearest_the_source,
    hubs_share_out_their_excess,
    the_order_of_queries_does_not_matter,
    random_networks_match_augmenting_paths,
    long_chains_need_no_recursion,
    roads_with_bends_have_the_cpu_path_s_flows_and_sides,
);

const BIG: u64 = 2_000_000_000;

fn pitfalls_have_their_values(backend: Backend) {
    // From node 0 to node 3.
    for (name, lanes, value) in [
        (
            "a total past 32 bits",
            &[(0, 1, BIG), (1, 3, BIG), (0, 2, BIG), (2, 3, BIG), (0, 3, BIG)][..],
            3 * BIG,
        ),
        (
            "parallel lanes add up",
            &[(0, 1, BIG), (0, 1, BIG), (0, 1, BIG), (1, 3, 4 * BIG)],
            3 * BIG,
        ),
        ("a pair of exactly 32 bits", &[(0, 3, 1 << 31), (3, 0, (1 << 31) - 1)], 1 << 31),
        ("a pair just past 32 bits", &[(0, 1, 1 << 31), (1, 0, 1 << 31), (1, 3, 5)], 5),
        ("opposite lanes are independent", &[(0, 1, 9), (1, 2, 4), (2, 1, 7), (2, 3, 9)], 4),
        ("loops carry nothing", &[(0, 0, 9), (0, 1, 3), (1, 1, 9), (1, 3, 2), (3, 3, 9)], 2),
        ("no lanes", &[], 0),
        ("no capacity", &[(0, 1, 0), (1, 3, 5)], 0),
        ("the sink is out of reach", &[(0, 1, 5), (1, 0, 5), (2, 3, 5), (3, 1, 5)], 0),
        ("excess is stranded", &[(0, 1, 100), (1, 2, 1), (2, 3, 100)], 1),
        (
            "unlimited terminals",
            &[(0, 1, UNLIMITED), (0, 1, UNLIMITED), (1, 2, 7), (2, 3, UNLIMITED)],
            7,
        ),
        (
            "nearly 63 bits",
            &[(0, 1, UNLIMITED), (1, 0, UNLIMITED), (1, 2, UNLIMITED - 1), (2, 3, UNLIMITED)],
            UNLIMITED - 1,
        ),
    ] {
        let network = network(4, lanes.iter().copied());
        assert_eq!(
            proved(&network, &mut Solver::new(&network, backend).unwrap(), 0, 3).value,
            value,
            "{name}"
        );
    }
}

fn what_cannot_be_answered_is_an_error(backend: Backend) {
    let half = 1 << 62;
    let network =
        network(5, [(0, 1, UNLIMITED), (1, 2, UNLIMITED), (2, 3, half), (2, 3, half), (3, 4, 6)]);
    let mut solver = Solver::new(&network, backend).unwrap();
    for (source, sink, cause) in [
        (0, 2, "unbounded"),
        (2, 3, "63 bits"),
        (1, 1, "the same node"),
        (0, 5, "not in the network"),
    ] {
        assert_contains(&message(solver.solve(Query { source, sink })), cause);
    }
    assert_eq!(proved(&network, &mut solver, 0, 4).value, 6);
}

fn the_cut_is_the_one_nearest_the_source(backend: Backend) {
    // Both 2 -> 3 and 4 -> 5 are minimum cuts.
    let network = network(7, [(0, 1, 9), (1, 2, 9), (2, 3, 2), (3, 4, 9), (4, 5, 2), (5, 6, 5)]);
    let flow = proved(&network, &mut Solver::new(&network, backend).unwrap(), 0, 6);
    assert_eq!(flow.source_side(), [true, true, true, false, false, false, false]);
    assert_eq!(flow.sink_side(), [false, false, false, false, false, true, true]);
}

fn hubs_share_out_their_excess(backend: Backend) {
    // Around the sizes at which a row is held whole, and cut into segments.
    for (spokes, unit) in [(7, 1), (31, 1), (32, 1), (127, 1), (128, 1), (1000, 1), (1000, 1 << 50)]
    {
        let rim = (3..3 + spokes).flat_map(|spoke| {
            [(1, spoke, UNLIMITED.min(unit << 12)), (spoke, 2, unit * u64::from(spoke % 3))]
        });
        let offered = unit * u64::from(spokes) / 2;
        let network = network(3 + spokes, rim.chain([(0, 1, offered)]));
        let mut solver = Solver::new(&network, backend).unwrap();
        assert_eq!(proved(&network, &mut solver, 0, 2).value, offered);
        assert_eq!(
            proved(&network, &mut solver, 1, 2).value,
            unit * (3..3 + u64::from(spokes)).map(|spoke| spoke % 3).sum::<u64>()
        );
    }
}

fn the_order_of_queries_does_not_matter(backend: Backend) {
    let frames = Network::numbered(1500, samples::rmf(10, 15)).unwrap();
    for network in [tangle(1500, 12_000, 1), tangle(1500, 12_000, 1 << 36), frames] {
        let mut solver = Solver::new(&network, backend).unwrap();
        let pairs = [(1498, 1499), (0, 1499), (1, 0), (700, 2), (1499, 1498)];
        let forwards =
            pairs.map(|(source, sink)| proved(&network, &mut solver, source, sink).value);
        for ((source, sink), value) in pairs.into_iter().zip(forwards).rev() {
            assert_eq!(solver.solve(Query { source, sink }).unwrap().value, value);
        }
    }
}

fn long_chains_need_no_recursion(backend: Backend) {
    const NODES: u32 = 100_000;
    let network =
        network(NODES, (1..NODES).map(|node| (node - 1, node, if node == 70_000 { 1 } else { 5 })));
    let flow = proved(&network, &mut Solver::new(&network, backend).unwrap(), 0, NODES - 1);
    let mut routes = Vec::new();
    let note = |amount, nodes: &[u32]| {
        routes.push((amount, nodes.len()));
        Ok(())
    };
    flow.routes(note).unwrap();
    assert_eq!(routes, [(1, NODES as usize)]);
}

/// Ford and Fulkerson on a matrix, with shortest paths.
fn by_augmenting_paths(network: &Network, source: usize, sink: usize) -> u128 {
    let nodes = network.nodes();
    let mut room = vec![vec![0u128; nodes]; nodes];
    for lane in network.lanes() {
        room[lane.tail as usize][lane.head as usize] += u128::from(lane.capacity);
    }
    let mut value = 0;
    loop {
        let mut paths = std::collections::VecDeque::from([vec![source]]);
        let mut seen = vec![false; nodes];
        let path = loop {
            let Some(path) = paths.pop_front() else { return value };
            let last = path[path.len() - 1];
            if last == sink {
                break path;
            }
            if !std::mem::replace(&mut seen[last], true) {
                paths.extend(
                    (0..nodes)
                        .filter(|&next| room[last][next] > 0)
                        .map(|next| [&path[..], &[next]].concat()),
                );
            }
        };
        let amount = path.windows(2).map(|step| room[step[0]][step[1]]).min().unwrap();
        for step in path.windows(2) {
            room[step[0]][step[1]] -= amount;
            room[step[1]][step[0]] += amount;
        }
        value += amount;
    }
}

fn random_networks_match_augmenting_paths(backend: Backend) {
    let capacities = prop::sample::select(&[3, 1000, 1 << 32, u64::MAX][..]);
    let networks = (2u32..16, capacities).prop_flat_map(|(nodes, most)| {
        let capacity =
            (0..most).prop_map(|drawn| if drawn > 1 << 63 { UNLIMITED } else { drawn % (1 << 55) });
        prop::collection::vec((0..nodes, 0..nodes, capacity), 0..5 * nodes as usize)
            .prop_map(move |lanes| network(nodes, lanes))
    });
    let check = |network: Network| {
        let last = network.nodes() as u32 - 1;
        let mut solver = Solver::new(&network, backend).unwrap();
        for (source, sink) in [(0, last), (last, 0)] {
            let expected = by_augmenting_paths(&network, source as usize, sink as usize);
            if expected >= UNLIMITED.into() {
                assert!(solver.solve(Query { source, sink }).is_err());
                continue;
            }
            let flow = proved(&network, &mut solver, source, sink);
            prop_assert_eq!(u128::from(flow.value), expected);
            assert_routes_add_up(&network, flow, source == 0);
        }
        Ok(())
    };
    TestRunner::new(seeded(2500)).run(&networks, check).unwrap();
}

/// The routes are simple paths within the flow. Once its cycles are cancelled, they are all of it.
fn assert_routes_add_up(network: &Network, mut flow: trade_planning::flow::Flow, cancels: bool) {
    assert!(!cancels || flow.cancel_cycles());
    let (query, value, on_lanes) = (flow.query, flow.value, flow.on_lanes(network));
    check_certificate(network, query, value, &on_lanes, &flow.source_side()).unwrap();
    let mut loads = std::collections::HashMap::<_, u64>::new();
    for (lane, flow) in network.lanes().iter().zip(on_lanes) {
        *loads.entry((lane.tail, lane.head)).or_default() += flow;
    }
    let mut sum = 0;
    let take = |amount, nodes: &[u32]| {
        assert_eq!((nodes[0], nodes[nodes.len() - 1]), (query.source, query.sink));
        assert!(
            amount > 0 && (1..nodes.len()).all(|place| !nodes[..place].contains(&nodes[place]))
        );
        nodes.windows(2).for_each(|step| *loads.get_mut(&(step[0], step[1])).unwrap() -= amount);
        sum += amount;
        Ok(())
    };
    flow.routes(take).unwrap();
    assert!(
        sum == value
            && loads.values().all(|&load| if cancels { load == 0 } else { load <= UNLIMITED })
    );
}

#[test]
fn routes_add_up_where_the_flow_has_cycles() {
    for network in [tangle(400, 4000, 1), Network::numbered(400, samples::rmf(10, 4)).unwrap()] {
        let mut solver = Solver::new(&network, Backend::default()).unwrap();
        for (source, cancels) in [(0, true), (0, false), (398, true), (398, false)] {
            assert_routes_add_up(&network, proved(&network, &mut solver, source, 399), cancels);
        }
    }
}

#[test]
fn the_certificate_refuses_what_is_not_a_maximum_flow() {
    let network = network(3, [(0, 1, 5), (1, 2, 3)]);
    let check = |value, flows: [u64; 2], side: [bool; 3]| {
        check_certificate(&network, Query { source: 0, sink: 2 }, value, &flows, &side)
    };
    check(3, [3, 3], [true, true, false]).unwrap();
    assert_contains(&message(check(4, [4, 4], [true, true, false])), "lane 2 carries more");
    assert_contains(&message(check(3, [4, 3], [true, true, false])), "not conserved at node 0");
    assert_contains(&message(check(2, [2, 2], [true, true, false])), "2 units, but the cut 3");
    assert_contains(&message(check(0, [0, 0], [true, true, true])), "does not part");
}

/// Rings, dead ends, one-way bends and parallel chains among them, with terminals anywhere.
fn roads_with_bends_have_the_cpu_path_s_flows_and_sides(backend: Backend) {
    const CROSSINGS: u64 = 12;
    for (seed, scale) in [(1u64, 1), (2, 1), (3, 1 << 33)] {
        let draw = |stream: u64, index: u32, bound| {
            samples::random(10 * seed + stream, index.into(), bound)
        };
        let (mut lanes, mut nodes) = (Vec::new(), CROSSINGS as u32);
        for road in 0..30 {
            let bends = nodes..nodes + draw(0, road, if road == 0 { 400 } else { 8 }) as u32;
            let [start, end] = [1, 2].map(|stream| draw(stream, road, CROSSINGS) as u32);
            nodes = bends.end;
            let stops: Vec<_> =
                [start].into_iter().chain(bends).chain((road % 7 > 0).then_some(end)).collect();
            for pair in stops.windows(2) {
                let [there, back] =
                    [3, 4].map(|stream| scale * draw(stream, lanes.len() as u32, 40));
                lanes.extend([(pair[0], pair[1], there), (pair[1], pair[0], back)]);
            }
        }
        let network = network(nodes, lanes);
        let [mut ours, mut judge] =
            [backend, Backend::default()].map(|backend| Solver::new(&network, backend).unwrap());
        for query in 0..6 {
            let among = if query % 2 == 0 { CROSSINGS } else { nodes.into() };
            let source = draw(5, query, among) as u32;
            let sink = (source + 1 + draw(6, query, among - 1) as u32) % among as u32;
            proved(&network, &mut ours, source, sink);
            let [side, expected] = [&mut ours, &mut judge]
                .map(|solver| solver.solve(Query { source, sink }).unwrap().source_side().unwrap());
            assert_eq!(side, expected);
        }
    }
}
