//! Answers two queries on arcs that are already in device memory.

use common::Result;
use common::gpu::{AsView, Gpu};
use trade_planning::gpu::{Kernel, MaxFlowOp};
use trade_planning::{Lane, Query};

fn main() -> Result<()> {
    let gpu = Gpu::open(0, None)?;
    let kernel = if gpu.runs_tuned() { Kernel::default() } else { Kernel::Portable };
    let stream = gpu.new_stream()?;
    let arcs = [(0, 1, 5), (0, 2, 4), (1, 2, 2), (1, 3, 3), (2, 3, 5)];
    let arcs =
        stream.clone_htod(&arcs.map(|(tail, head, capacity)| Lane { tail, head, capacity }))?;

    let max_flow = MaxFlowOp::new(&gpu, &stream, 4, arcs.view(), kernel)?;
    let mut workspace = max_flow.workspace(&stream)?;
    for sink in [2, 3] {
        println!("0 to {sink}: {}", max_flow.solve(Query { source: 0, sink }, &mut workspace)?);
    }
    Ok(())
}
