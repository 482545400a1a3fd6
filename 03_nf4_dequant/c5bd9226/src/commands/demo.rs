//! The demo: quantise a layer of random weights, then decode it in every way at hand.

use common::baseline::Difference;
use common::cli::device_name;
use common::float::bf16;
use common::report::{self, Table, significant};
use common::timing::gigabytes_per_second;
use common::{Result, random};

use super::DeviceFlags;
use crate::Format;
use crate::engine::{Backend, Engine};

const SIDE: usize = 4096;

/// Runs the demo.
pub fn execute(device: &DeviceFlags) -> Result<()> {
    let gpu = device.open_gpu()?;
    let weights = random::normal::<bf16>(SIDE * SIDE, 0)?;
    let on_cpu = Backend { verify: true, ..Backend::default() };
    let tensor = Engine::new(Backend { verify: true, ..device.backend(gpu.as_ref()) })?
        .quantize(&weights, Format::QLORA)?;
    let (dense_bytes, stored_bytes) = (2 * tensor.len(), Format::QLORA.stored_bytes(tensor.len()));

    let mut table = Table::new(["decoder", "ms", "GB/s", "quantisation error", "bit-identical to"]);
    let on_gpu =
        device.rungs(gpu.as_ref()).into_iter().map(|rung| (rung.name(), rung, "the CPU path"));
    for (name, backend, check) in
        [(device_name(None), on_cpu, "the definition")].into_iter().chain(on_gpu)
    {
        let mut engine = Engine::new(backend)?;
        let error = Difference::between(&engine.dequantize_to_vec::<bf16>(&tensor)?, &weights);
        let ms = engine.time_dequantize::<bf16>(&tensor)?.ms;
        table.row([
            &name,
            &significant(ms, 3),
            &significant(gigabytes_per_second(dense_bytes + stored_bytes, ms), 3),
            &format!("{:.2}%", 100.0 * error.relative_norm()),
            &check,
        ]);
    }
    report::print(format_args!(
        "{SIDE} x {SIDE} weights: {:.1} MB of NF4 to {:.1} MB of bf16, on {}\n{table}",
        stored_bytes as f64 / 1e6,
        dense_bytes as f64 / 1e6,
        device_name(gpu.as_ref())
    ))
}
