//! `info`: what this machine has, or what it lacks.

use common::cli::Device;
use common::gpu::nvrtc::Nvrtc;
use common::gpu::{Ceilings, Gpu, card_count, driver_version};
use common::report::print;
use common::{Error, Result};
use cudarc::driver::CudaContext;

use crate::DeviceFlags;

/// Each part is reported on its own, so that one run names all that is missing.
pub fn execute(device: &DeviceFlags) -> Result<()> {
    print(format_args!("CPU: {} threads", rayon::current_num_threads()))?;
    let driver = driver_version().map(|(major, minor)| format!("for CUDA {major}.{minor}"));
    let nvrtc = Nvrtc::load().map(describe_compiler);
    let is_complete = driver.is_ok() && nvrtc.is_ok();
    show("driver", driver)?;
    show("NVRTC", nvrtc)?;
    for ordinal in 0..card_count().unwrap_or(0) {
        show(&format!("GPU {ordinal}"), describe(ordinal))?;
    }
    if device.device == Device::Cpu {
        return Ok(());
    }
    match Gpu::open(device.gpu, device.arch) {
        Ok(gpu) => show(&format!("GPU {} in use", device.gpu), measure(&gpu)),
        Err(error) if device.device == Device::Gpu => Err(error),
        Err(error @ (Error::NoGpu(_) | Error::Cuda(_))) if is_complete => {
            print(format_args!("programs will use the CPU: {error}"))
        }
        Err(Error::NoGpu(_)) => print("programs will use the CPU"),
        Err(error) => Err(error),
    }
}

fn show(part: &str, facts: Result<String>) -> Result<()> {
    print(format_args!("{part}: {}", facts.unwrap_or_else(|error| error.to_string())))
}

fn describe_compiler(nvrtc: Nvrtc) -> String {
    let (major, minor) = nvrtc.version();
    format!("{major}.{minor}, {}", nvrtc.path().display())
}

fn describe(ordinal: usize) -> Result<String> {
    let context = CudaContext::new(ordinal)?;
    let ((major, minor), (free, total)) = (context.compute_capability()?, context.mem_get_info()?);
    let gibibytes = |bytes: usize| bytes as f64 / f64::from(1 << 30);
    Ok(format!(
        "{}, sm_{major}{minor}, {:.1} of {:.1} GiB free",
        context.name()?,
        gibibytes(free),
        gibibytes(total)
    ))
}

fn measure(gpu: &Gpu) -> Result<String> {
    let Ceilings { read_gbps, fill_gbps, copy_gbps } = Ceilings::measure(gpu)?;
    Ok(format!(
        "{} code by NVRTC {}; {} multiprocessors, {} MiB of L2; in GB/s, read {read_gbps:.0}, fill {fill_gbps:.0}, copy {copy_gbps:.0}",
        gpu.target(),
        describe_compiler(gpu.nvrtc()),
        gpu.multiprocessors(),
        gpu.l2_bytes() >> 20
    ))
}
