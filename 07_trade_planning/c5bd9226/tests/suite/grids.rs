//! Cuts of grids, against the same grids as lists of arcs.

use rand::prelude::*;
use trade_planning::Solver;
use trade_planning::engine::{Backend, cut_grid};
use trade_planning::grid::Grid;

use crate::fixtures::{network, proved};
use crate::support::{assert_contains, message};

on_every_backend!(grids_are_cut_as_their_networks_are, large_costs_round_nothing_away);

fn grids_are_cut_as_their_networks_are(backend: Backend) {
    let random = &mut StdRng::seed_from_u64(2);
    for round in 0..if backend.gpu.is_some() { 18 } else { 600 } {
        let shape: Vec<usize> = (0..=round % 3).map(|_| random.random_range(1..10)).collect();
        let cells = shape.iter().product::<usize>();
        // Eighths are exact as floats.
        let (unit, smoothness) = ([1.0, 0.125][round % 2], random.random_range(1..30));
        let mut draw = |most: u64| (0..cells).map(|_| random.random_range(0..most)).collect();
        let (sources, sinks): (Vec<u64>, Vec<u64>) = (draw(20), draw(20));
        let weights: Vec<Vec<u64>> = shape.iter().map(|_| draw(smoothness)).collect();

        let (source, sink, mut lanes) = (cells as u32, cells as u32 + 1, Vec::new());
        for cell in 0..cells {
            lanes.extend([(source, cell as u32, sources[cell]), (cell as u32, sink, sinks[cell])]);
            for (axis, weights) in weights.iter().enumerate() {
                let stride = shape[axis + 1..].iter().product::<usize>();
                if cell / stride % shape[axis] + 1 < shape[axis] {
                    let (own, next) = (cell as u32, (cell + stride) as u32);
                    lanes.extend([(own, next, weights[cell]), (next, own, weights[cell])]);
                }
            }
        }
        let network = network(sink + 1, lanes);
        let mut solver = Solver::new(&network, Backend::default()).unwrap();
        let flow = proved(&network, &mut solver, source, sink);

        let floats = |costs: &Vec<u64>| costs.iter().map(|&cost| cost as f64 * unit).collect();
        let weights: Vec<Vec<f64>> = weights.iter().map(floats).collect();
        let grid = Grid {
            shape: &shape,
            source_caps: &floats(&sources),
            sink_caps: &floats(&sinks),
            weights: &weights.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        };
        let cut = cut_grid(&grid, backend).unwrap();
        assert_eq!(cut.value, flow.value as f64 * unit);
        assert_eq!(cut.source_side, flow.source_side()[..cells]);
    }
}

fn large_costs_round_nothing_away(backend: Backend) {
    let cut = |seed: f64, weights: [f64; 5]| {
        let (source_caps, sink_caps) = (&[seed, 0.0, 0.0, 0.0, 0.0], &[0.0, 0.0, 0.0, 0.0, seed]);
        cut_grid(&Grid { shape: &[5], source_caps, sink_caps, weights: &[&weights] }, backend)
    };
    for large in [1e9, 1e300, f64::INFINITY] {
        let found = cut(large, [large, 1.1e-9, 1e-9, 1.0, 0.0]).unwrap();
        assert_eq!((found.value, found.source_side), (1e-9, vec![true, true, true, false, false]));
    }
    assert_contains(&message(cut(f64::INFINITY, [f64::INFINITY; 5])), "infinitely");
    assert_contains(&message(cut(1.0, [f64::NAN; 5])), "negative or NaN");
}
