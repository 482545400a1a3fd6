//! The demo: a small network in full, and then the course's size against the clock.

use std::path::Path;
use std::time::Instant;

use common::Result;
use common::cli::device_name;
use common::output::OutputFile;
use common::report::{Table, print, significant};
use common::timing::elapsed_ms;

use super::DeviceFlags;
use crate::Solver;
use crate::engine::Backend;
use crate::files::{self, Format, picture};
use crate::flow::{check_certificate, cut_lanes};
use crate::samples::Sample;

const PICTURE: &str = "trade_planning_demo.svg";

/// Runs the command.
pub fn execute(device: &DeviceFlags) -> Result<()> {
    let gpu = device.open_gpu()?;
    let backend = device.backend(gpu.as_ref());
    planets(backend)?;

    let (network, queries) = Sample::Course.generate()?;
    let (mut solver, mut ms) = (Solver::new(&network, backend)?, 0.0);
    for &query in &queries {
        let start = Instant::now();
        let answer = solver.solve(query)?;
        ms += elapsed_ms(start);
        answer.flow()?.prove(&network)?;
    }
    print(format_args!(
        "\n{} queries on {} nodes and {} arcs, each proved by its cut: {} ms a query on {}",
        queries.len(),
        network.nodes(),
        network.lanes().len(),
        significant(ms / queries.len() as f64, 3),
        gpu.as_ref().map_or("one CPU thread".into(), |gpu| device_name(Some(gpu)))
    ))
}

fn planets(backend: Backend) -> Result<()> {
    let network =
        files::decode(&include_bytes!("../../samples/planets.csv")[..], Format::Csv)?.network;
    let query = network.query("Earth", "Triton")?;
    let mut flow = Solver::new(&network, backend)?.solve(query)?.flow()?;
    flow.cancel_cycles();
    let (flows, side, names) = (flow.on_lanes(&network), flow.source_side(), network.names());
    check_certificate(&network, query, flow.value, &flows, &side)?;
    OutputFile::create(Path::new(PICTURE))?
        .finish(picture::svg(&network, query.source, &flows, &side).as_bytes())?;

    print(format_args!(
        "Earth can send {} to Triton; {PICTURE} shows how.\n",
        network.amount(flow.value)
    ))?;
    let (mut routes, mut cut) =
        (Table::new(["amount", "route"]), Table::new(["capacity", "bottleneck"]));
    let joined =
        |nodes: &[u32]| nodes.iter().map(|&node| names.of(node)).collect::<Vec<_>>().join(" > ");
    flow.routes(|amount, nodes| {
        routes.row([&network.amount(amount), &joined(nodes)]);
        Ok(())
    })?;
    for lane in cut_lanes(&network, &side).map(|index| network.lanes()[index]) {
        cut.row([&network.amount(lane.capacity), &joined(&[lane.tail, lane.head])]);
    }
    print(format_args!("{routes}\n\n{cut}"))
}
