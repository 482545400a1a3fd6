//! What `run` and `quantize` share: the device, the log, and carrying out a conversion.

use std::path::Path;
use std::time::Instant;

use common::Result;
use common::cli::{JobFlags, device_name};
use common::gpu::Gpu;
use common::output::check_distinct;
use common::report::{self, Log, LogFile};
use common::timing::elapsed_ms;

use super::DeviceFlags;
use crate::convert::{Outcome, Plan};
use crate::engine::Backend;
use crate::formats::checkpoint::Checkpoint;
use crate::gpu::Kernel;

/// A job under way.
pub struct Job {
    gpu: Option<Gpu>,
    kernel: Kernel,
    verify: bool,
    start: Instant,
    log_file: Option<LogFile>,
    /// What will be reported.
    pub log: Log,
}

impl Job {
    /// Checks the destinations and opens the device. The clock runs from `start`.
    pub fn begin(
        start: Instant,
        inputs: &[&Path],
        output: &Path,
        flags: &JobFlags,
        device: &DeviceFlags,
    ) -> Result<Self> {
        let outputs: Vec<_> = [output].into_iter().chain(flags.log.as_deref()).collect();
        check_distinct(inputs, &outputs)?;
        let log_file = flags.log.as_deref().map(LogFile::create).transpose()?;
        let (gpu, kernel) = (device.open_gpu()?, device.kernel.unwrap_or_default());
        let mut log = Log::default();
        log.set("device", device_name(gpu.as_ref()));
        log.set("kernel", gpu.as_ref().map_or(common::bench::CPU.into(), |_| kernel.to_string()));
        Ok(Self { gpu, kernel, verify: flags.verify, start, log_file, log })
    }

    /// Where and how to compute.
    pub fn backend(&self) -> Backend<'_> {
        Backend { gpu: self.gpu.as_ref(), kernel: self.kernel, verify: self.verify }
    }

    /// Logs the time from the start to now, when the output is complete.
    pub fn log_total_time(&mut self) {
        self.log.measure("total_time_ms", elapsed_ms(self.start));
    }

    /// Logs the CPU path's time for the work that took the GPU `gpu_ms`.
    pub fn log_speedup(&mut self, cpu_ms: f64, gpu_ms: f64) {
        self.log.set("cpu_threads", rayon::current_num_threads());
        self.log.measure("cpu_time_ms", cpu_ms);
        self.log.measure("speedup_vs_cpu", cpu_ms / gpu_ms);
    }

    /// Carries out a conversion of `source` with a progress bar, and logs it.
    pub fn convert(&mut self, source: &Checkpoint, plan: &Plan, output: &Path) -> Result<Outcome> {
        for path in source.folder.iter().flat_map(|folder| &folder.left_out) {
            report::note(format_args!("not copying {}", path.display()));
        }
        let progress = report::progress(plan.output_bytes());
        let outcome = plan.execute(output, self.backend(), |bytes| progress.inc(bytes as u64))?;
        drop(progress);

        let converted = plan.converted();
        self.log.set("tensors_converted", converted.len());
        self.log.set("weights", converted.iter().map(|weight| weight.elements()).sum::<usize>());
        self.log.set("input_bytes", source.tensors().map(|t| t.entry.bytes()).sum::<usize>());
        self.log.set("output_bytes", plan.output_bytes());
        self.log_total_time();
        let time = outcome.time;
        self.log
            .measure("kernel_time_ms", if self.gpu.is_some() { time.gpu_ms } else { time.cpu_ms });
        if self.verify && self.gpu.is_some() {
            self.log_speedup(time.cpu_ms, time.gpu_ms);
        }
        Ok(outcome)
    }

    /// Shows the log on standard error and writes it to its file, where `details` are added.
    pub fn finish(mut self, details: impl FnOnce(&mut Log)) -> Result<()> {
        if self.verify {
            // Any difference has ended the job with an error by now.
            self.log.set("verify_mismatches", 0);
        }
        report::note(&self.log);
        details(&mut self.log);
        self.log_file.map_or(Ok(()), |file| file.finish(&self.log))
    }
}
