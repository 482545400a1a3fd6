//! Which code a graph is solved with.

use common::gpu::{Arch, KernelSource, StructLayout};
use common::kernel_file;

use super::arguments::{HUB_STATE_BYTES, ITEM_BYTES, NETWORK_LAYOUT, OUTCOME_BYTES, STATE_LAYOUT};

/// A kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Kernel {
    /// A launch for each step and a thread for each node, in plain CUDA C++
    Portable,
    /// The whole query in one persistent kernel, with a group of threads for each node
    #[default]
    Tuned,
}

/// What the code of a kernel depends on.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// Which kernel.
    pub kernel: Kernel,
    /// What it is compiled for.
    pub arch: Arch,
    /// Whether capacities take 64 bits.
    pub is_wide: bool,
    /// Whether nearly all nodes have eight edges at most, as in a road network or a grid.
    pub is_sparse: bool,
}

impl Variant {
    /// The threads of a block, those of them that share a node, and the edges that each holds.
    pub(super) fn shape(self) -> [u32; 3] {
        // As many threads as leave each enough registers.
        let is_lean = !self.is_wide && self.arch == Arch(90);
        match self.kernel {
            Kernel::Portable => [256, 1, 8],
            Kernel::Tuned if self.is_sparse => [if is_lean { 1024 } else { 768 }, 8, 1],
            Kernel::Tuned => [if is_lean { 896 } else { 768 }, 16, 2],
        }
    }

    /// What is compiled.
    pub fn source(self) -> KernelSource {
        let (file, hops) = match self.kernel {
            Kernel::Portable => (kernel_file!("portable.cu"), 1),
            Kernel::Tuned => (kernel_file!("resident.cu"), 8),
        };
        let [threads, group, edges] = self.shape();
        let opaque = |name, bytes| StructLayout { name, bytes, fields: &[] };
        KernelSource::new(file)
            .header(kernel_file!("edges.cuh"))
            .header(kernel_file!("network.cuh"))
            .header(kernel_file!("group.cuh"))
            .header(kernel_file!("lists.cuh"))
            .header(kernel_file!("discharge.cuh"))
            .header(kernel_file!("search.cuh"))
            .header(kernel_file!("steps.cuh"))
            .shares(STATE_LAYOUT)
            .shares(NETWORK_LAYOUT)
            .shares(opaque("Item", ITEM_BYTES))
            .shares(opaque("HubState", HUB_STATE_BYTES))
            .shares(opaque("Outcome", OUTCOME_BYTES))
            .define("WIDE", u8::from(self.is_wide))
            .define("THREADS", threads)
            .define("GROUP", group)
            .define("EDGES", edges)
            .define("HOPS", hops)
    }
}
