//! The flags that every program has.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};

use crate::gpu::{Arch, Gpu, check_driver};
use crate::job::Backend;
use crate::report::note;
use crate::work::Work;
use crate::{Error, Result, ensure, invalid};

/// The kernel that every topic has, and that every card runs.
const PORTABLE: &str = "portable";

/// Where to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// The one that finishes first; with --log or --verify, the GPU if there is a usable one
    Auto,
    /// The GPU, or fail
    Gpu,
    /// The CPU
    Cpu,
}

/// The flags that choose the hardware and, from a topic's kernels `K`, the code to run on it.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Device", about = None, long_about = None)]
pub struct DeviceFlags<K: ValueEnum + Send + Sync + 'static> {
    /// Where to compute
    #[arg(long, global = true, value_enum, default_value_t = Device::Auto)]
    pub device: Device,
    /// Which card to use
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub gpu: usize,
    /// Which GPU kernel to use [default: the tuned one]
    #[arg(long, global = true, value_enum, value_name = "NAME")]
    pub kernel: Option<K>,
    /// Run the code of an older architecture, such as compute_75, on this card
    #[arg(long, global = true, env = Arch::ENV)]
    pub arch: Option<Arch>,
    /// CPU threads [default: all]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    #[arg(skip)]
    skips_gpu: bool,
    /// Set by `bench --no-cpu`.
    #[arg(skip)]
    pub(crate) skips_cpu_rows: bool,
}

impl<K: ValueEnum + Send + Sync + 'static> DeviceFlags<K> {
    /// Sizes the process's thread pool. Call once, before any parallel work.
    pub(crate) fn start_threads(&self) -> Result<()> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, usize::from))
            .build_global()
            .map_err(|error| invalid!("cannot start the CPU threads: {error}"))
    }

    /// The GPU to use, or `None` for the CPU. `auto` says on standard error why it has no GPU.
    pub fn open_gpu(&self) -> Result<Option<Gpu>> {
        if self.device == Device::Cpu {
            return Ok(None);
        }
        if self.device == Device::Auto && self.skips_gpu {
            let besides = check_driver()
                .err()
                .map(|missing| format!("; besides, {missing}"))
                .unwrap_or_default();
            note(format_args!(
                "using the CPU: it is done with so little input before a GPU has started{besides}"
            ));
            return Ok(None);
        }
        match Gpu::open(self.gpu, self.arch) {
            Err(reason @ (Error::NoGpu(_) | Error::Cuda(_))) if self.device == Device::Auto => {
                note(format_args!("using the CPU: {reason}"));
                Ok(None)
            }
            Ok(gpu) if !gpu.runs_tuned() => {
                let is_portable = |kernel: &K| value_name(kernel) == PORTABLE;
                ensure!(
                    self.kernel.as_ref().is_none_or(is_portable),
                    "the {} runs only --kernel {PORTABLE}",
                    gpu.name()
                );
                Ok(Some(gpu))
            }
            opened => opened.map(Some),
        }
    }

    /// These flags for a job that may be so small that `auto` should not wait for a GPU to start.
    /// Naming a kernel asks for the GPU all the same.
    pub fn for_job(&self, is_small: bool) -> Self {
        Self { skips_gpu: is_small && self.kernel.is_none(), ..self.clone() }
    }

    /// These flags for a job of that size. A log or a check is about the GPU, so it asks for one too.
    pub fn for_work(&self, work: Work, flags: &JobFlags) -> Self {
        self.for_job(
            flags.log.is_none() && !flags.verify && work.favours_cpu(rayon::current_num_threads()),
        )
    }

    /// The kernel that was named, or the only one that `gpu` runs.
    fn only_kernel(&self, gpu: Option<&Gpu>) -> Option<K> {
        let portable = || {
            K::from_str(PORTABLE, false).ok().filter(|_| gpu.is_some_and(|gpu| !gpu.runs_tuned()))
        };
        self.kernel.clone().or_else(portable)
    }

    /// Whether a comparison on `gpu` should time the CPU path too.
    pub fn times_cpu(&self, gpu: Option<&Gpu>) -> bool {
        gpu.is_none() || !self.skips_cpu_rows
    }

    /// The chosen kernel on `gpu`, or the CPU path without one, unverified.
    pub fn backend<'a>(&self, gpu: Option<&'a Gpu>) -> Backend<'a, K>
    where
        K: Default,
    {
        Backend { gpu, kernel: self.only_kernel(gpu).unwrap_or_default(), verify: false }
    }

    /// What a comparison should cover on `gpu`, verified: the chosen kernel, or all.
    pub fn rungs<'a>(&self, gpu: Option<&'a Gpu>) -> Vec<Backend<'a, K>> {
        let only = self.only_kernel(gpu);
        let kernels = only.as_ref().map_or(K::value_variants(), std::slice::from_ref);
        let rung = |kernel: &K| Backend { gpu, kernel: kernel.clone(), verify: true };
        kernels.iter().filter(|_| gpu.is_some()).map(rung).collect()
    }

    /// The verified CPU path, unless it is left out, and then those.
    pub fn ladder<'a>(&self, gpu: Option<&'a Gpu>) -> Vec<Backend<'a, K>>
    where
        K: Default,
    {
        let on_cpu = Backend { gpu: None, kernel: K::default(), verify: true };
        self.times_cpu(gpu).then_some(on_cpu).into_iter().chain(self.rungs(gpu)).collect()
    }
}

/// The flags of a command that does a job.
#[derive(Args, Clone, Debug)]
pub struct JobFlags {
    /// Also compute on the CPU, report the speed-up, and fail if the results differ
    #[arg(long)]
    pub verify: bool,
    /// Write the performance log: `key=value` lines, or JSON if FILE ends in .json
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}

/// The `paths` that the user gave.
pub fn present<const N: usize>(paths: [Option<&PathBuf>; N]) -> Vec<&Path> {
    paths.into_iter().flatten().map(PathBuf::as_path).collect()
}

/// The name by which the command line knows `value`.
pub fn value_name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|known| known.get_name().to_owned()).unwrap_or_default()
}

/// Names the hardware in use, for reports.
pub fn device_name(gpu: Option<&Gpu>) -> String {
    match gpu {
        Some(gpu) => format!("{} ({})", gpu.name(), gpu.target()),
        None => format!("CPU ({} threads)", rayon::current_num_threads()),
    }
}
