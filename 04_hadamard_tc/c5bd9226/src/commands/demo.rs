//! The demo: what the rotation does for quantised activations, and what it costs.

use common::Result;
use common::baseline::Difference;
use common::cli::{device_name, value_name};
use common::float::f16;
use common::report::{self, Table, significant};

use super::DeviceFlags;
use crate::engine::Engine;
use crate::gpu::Fusion;
use crate::samples::with_outliers;
use crate::{Code, Quantization, Rotation, Settings, Signs};

const SIDE: usize = 4096;
const GAIN: f32 = 20.0;

/// Runs the demo.
pub fn execute(device: &DeviceFlags) -> Result<()> {
    let gpu = device.open_gpu()?;
    let rows = with_outliers::<f16>(SIDE * SIDE, SIDE, GAIN, 0)?;
    let settings = Settings { signs: Some(Signs::Seeded(0)), ..Settings::default() };
    let rotation = settings.rotation(SIDE)?;
    let inverse = Settings { inverse: true, ..settings }.rotation(SIDE)?;
    let backend = device.backend(gpu.as_ref());
    report::print(format_args!(
        "{SIDE} x {SIDE} fp16 activations with a few channels {GAIN} times as large, on {}\n\n{}\n",
        device_name(backend.gpu),
        errors(&mut Engine::new(backend)?, &rotation, &inverse, &rows[..256 * SIDE])?
    ))?;

    let int4 = Quantization::new(Code::Int4, SIDE);
    let mut table = Table::new(["kernel", "rotate, ms", "with INT4, ms", "error", "fused bits"]);
    for backend in device.ladder(gpu.as_ref()) {
        let mut engine = Engine::new(backend)?;
        engine.quantize(&rotation, int4, &rows)?;
        table.row([
            &backend.name(),
            &significant(engine.time_rotate(&rotation, &rows)?.ms, 3),
            &significant(engine.time_quantize(&rotation, int4, &rows, Fusion::Fused)?.ms, 3),
            &format!("{:.2}%", 100.0 * engine.tally().accuracy.relative_error),
            &"same as unfused",
        ]);
    }
    report::print(table)
}

/// The error that each quantisation leaves in `rows`, without the rotation and through it and back.
fn errors(
    engine: &mut Engine,
    rotation: &Rotation,
    inverse: &Rotation,
    rows: &[f16],
) -> Result<Table<4>> {
    let mut table =
        Table::new(["code", "values per scale", "error as they are", "error if rotated"]);
    for (code, group) in [(Code::Int4, SIDE), (Code::Int4, 128), (Code::Fp8, SIDE)] {
        let quantization = Quantization::new(code, group);
        let mut error = |there: &Rotation, back: &Rotation| -> Result<String> {
            let decoded = quantization.decode(&engine.quantize(there, quantization, rows)?);
            let difference = Difference::between(&engine.rotate(back, &decoded)?, rows);
            Ok(format!("{:.1}%", 100.0 * difference.relative_norm()))
        };
        let plain = error(&rotation.identity(), &rotation.identity())?;
        table.row([&value_name(&code), &group, &plain, &error(rotation, inverse)?]);
    }
    Ok(table)
}
