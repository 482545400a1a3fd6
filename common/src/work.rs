//! The rule by which `--device auto` takes the device that finishes the whole job first.

/// Starting and ending CUDA, with the kernels in the cache.
const GPU_START_MS: f64 = 250.0;
/// Through the pinned stages, with the host's own copy.
const BUS_BYTES_PER_MS: f64 = 8e6;

/// A rough size of a job, from its settings and the lengths of its files. Reading and writing take
/// the same time on both devices, and the GPU's computing counts as nothing beside the CPU's.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// The time that the CPU path would compute for on one core.
    pub core_ns: f64,
    /// The bytes that would go to the card and back.
    pub bus_bytes: f64,
    /// Whether the CPU path uses all its threads.
    pub is_parallel: bool,
}

impl Work {
    /// That of an input whose length is unknown, such as a pipe.
    pub const UNKNOWN: Self = Self::parallel(f64::INFINITY, 0.0);

    /// Work that the CPU path shares among its threads.
    pub const fn parallel(core_ns: f64, bus_bytes: f64) -> Self {
        Self { core_ns, bus_bytes, is_parallel: true }
    }

    /// Whether the CPU path with so many `threads` would finish before the GPU.
    pub fn favours_cpu(self, threads: usize) -> bool {
        let cpu_ms = self.core_ns / 1e6 / if self.is_parallel { threads as f64 } else { 1.0 };
        cpu_ms < GPU_START_MS + self.bus_bytes / BUS_BYTES_PER_MS
    }
}
