//! What every job begins and ends with: checked destinations, a device, and the log.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use clap::ValueEnum;

use crate::cli::{Device, DeviceFlags, JobFlags, device_name, value_name};
use crate::gpu::Gpu;
use crate::output::{self, ledger};
use crate::report::{self, Log, LogFile};
use crate::timing::{ComputeTime, elapsed_ms};
use crate::{Result, baseline, bench};

/// Where and how to compute, for a topic with the kernels `K`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backend<'a, K> {
    /// The card, or `None` for the CPU.
    pub gpu: Option<&'a Gpu>,
    /// The kernel to run on it.
    pub kernel: K,
    /// Check the GPU against the CPU path, and the CPU path against the topic's definition.
    pub verify: bool,
}

impl<K: ValueEnum> Backend<'_, K> {
    /// The kernel's name in logs and tables, or [`bench::CPU`].
    pub fn name(&self) -> String {
        self.gpu.map_or(bench::CPU.into(), |_| value_name(&self.kernel))
    }
}

/// A job under way.
#[derive(Debug)]
pub struct Job<K> {
    gpu: Option<Gpu>,
    /// Whether the CPU may take over, and whether it has.
    may_leave_gpu: bool,
    has_left_gpu: AtomicBool,
    kernel: K,
    verify: bool,
    start: Instant,
    log_file: Option<LogFile>,
    /// What will be reported.
    pub log: Log,
}

impl<K: ValueEnum + Copy + Default + Send + Sync> Job<K> {
    /// Checks the destinations and opens the device. The clock runs from `start`.
    pub fn begin(
        start: Instant,
        inputs: &[&Path],
        outputs: &[&Path],
        flags: &JobFlags,
        device: &DeviceFlags<K>,
    ) -> Result<Self> {
        let outputs: Vec<_> = outputs.iter().copied().chain(flags.log.as_deref()).collect();
        output::declare(inputs, &outputs)?;
        let log_file = flags.log.as_deref().map(LogFile::create).transpose()?;
        let gpu = device.open_gpu()?;
        let mut job = Self {
            kernel: device.backend(gpu.as_ref()).kernel,
            gpu,
            may_leave_gpu: device.device == Device::Auto,
            has_left_gpu: AtomicBool::new(false),
            verify: flags.verify,
            start,
            log_file,
            log: Log::default(),
        };
        job.log_device();
        Ok(job)
    }

    /// The same while `load` reads the input, since a GPU takes a while to start. The log gets the
    /// times from `start` until each was done.
    pub fn begin_while<T: Send>(
        start: Instant,
        [inputs, outputs]: [&[&Path]; 2],
        flags: &JobFlags,
        device: &DeviceFlags<K>,
        load: impl FnOnce() -> Result<T> + Send,
    ) -> Result<(Self, T)> {
        let (opened, open_ms, (loaded, read_ms)) = std::thread::scope(|scope| {
            let loading =
                std::thread::Builder::new().spawn_scoped(scope, || (load(), elapsed_ms(start)))?;
            let opened = Self::begin(start, inputs, outputs, flags, device);
            Result::<_>::Ok((
                opened,
                elapsed_ms(start),
                loading.join().expect("reading does not panic"),
            ))
        })?;
        let (loaded, mut job) = (loaded?, opened?);
        job.log.measure("read_ms", read_ms);
        job.log.measure("open_device_ms", open_ms);
        Ok((job, loaded))
    }

    /// Where and how to compute.
    pub fn backend(&self) -> Backend<'_, K> {
        let gpu = self.gpu.as_ref().filter(|_| !self.has_left_gpu.load(Relaxed));
        Backend { gpu, kernel: self.kernel, verify: self.verify }
    }

    /// Does `work`. If the card's memory is too small and the device is `auto`, it says so and does
    /// the work again on the CPU, as long as nothing has gone into a pipe yet.
    pub fn or_on_cpu<'a, T>(
        &'a self,
        mut work: impl FnMut(Backend<'a, K>) -> Result<T>,
    ) -> Result<T> {
        let streamed = output::streamed_writes();
        match work(self.backend()) {
            Err(full)
                if full.is_out_of_device_memory()
                    && self.may_leave_gpu
                    && output::streamed_writes() == streamed =>
            {
                report::note(format_args!("using the CPU: {full}"));
                self.has_left_gpu.store(true, Relaxed);
                work(self.backend())
            }
            outcome => outcome,
        }
    }

    fn log_device(&mut self) {
        self.log.set("device", device_name(self.backend().gpu));
        self.log.set("kernel", self.backend().name());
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

    /// The part of `time` that did the job, and did not just verify it.
    pub fn own_ms(&self, time: ComputeTime) -> f64 {
        if self.backend().gpu.is_some() { time.gpu_ms } else { time.cpu_ms }
    }

    /// Logs the time that many pieces of work took, each timed once.
    pub fn log_compute_time(&mut self, time: ComputeTime) {
        self.log.measure("kernel_time_ms", self.own_ms(time));
        if self.verify && self.backend().gpu.is_some() {
            self.log_speedup(time.cpu_ms, time.gpu_ms);
        }
    }

    /// Shows the log on standard error and writes it to its file, where `details` are added. Then
    /// all the job's outputs take their names.
    pub fn finish(mut self, details: impl FnOnce(&mut Log)) -> Result<()> {
        if self.has_left_gpu.load(Relaxed) {
            self.log_device();
        }
        if self.verify {
            self.log.set("verify_compared", baseline::compared());
            // Any mismatch has ended the job with an error by now.
            self.log.set("verify_mismatches", 0);
        }
        report::note(&self.log);
        details(&mut self.log);
        self.log_file.map_or(Ok(()), |file| file.finish(&self.log))?;
        ledger::lock().publish()
    }
}
