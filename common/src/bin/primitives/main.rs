//! The `primitives` program: the shared reductions, scans and formulas, on files.

#[macro_use]
mod array;
mod bench;
mod elementwise;
mod exercise;
mod generate;
mod info;
mod judge;
mod reductions;
mod reference;
mod scalar;
mod text;
mod work;

use std::process::ExitCode;

use clap::Parser;
use common::Result;
use common::bench::BenchFlags;
use common::primitives::gpu::Kernel;
use common::program::Program;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;
type Backend<'a> = common::job::Backend<'a, Kernel>;

/// The size of a job on files. The CPU goes through its values faster than they would cross the bus.
const ONE_PASS: common::work::Work = common::work::Work::parallel(0.0, 0.0);

/// Sums, dot products, scans and element-wise operators. With no command, runs a short demo.
#[derive(Debug, Parser)]
#[command(name = "primitives", version)]
enum Command {
    /// Show the cards, versions and measured bandwidth, or what is missing
    Info,
    /// Sum a file; with none, 10^8 digits on the GPU and the CPU
    Sum(reductions::SumArgs),
    /// The dot product of two files; with none, of each `N key1 key2` on standard input
    Dot(reductions::DotArgs),
    /// Write the exclusive prefix sums of a file
    Scan(reductions::ScanArgs),
    /// INPUT + value * FIRST * SECOND
    Addcmul(elementwise::AddcmulArgs),
    /// min(max(INPUT, LOW), HIGH)
    #[command(alias = "clamp")]
    Clip(elementwise::ClipArgs),
    /// START + WEIGHT * (END - START)
    Lerp(elementwise::LerpArgs),
    /// Write a seeded random .npy file
    Gen(generate::Args),
    /// Check and time the kernels and the CPU path
    Bench(BenchFlags),
}

impl Program for Command {
    type Kernel = Kernel;

    fn demo(device: &DeviceFlags) -> Result<()> {
        bench::demo(device)
    }

    fn execute(&self, device: &DeviceFlags) -> Result<()> {
        match self {
            Self::Info => info::execute(device),
            Self::Sum(args) => reductions::sum(args, device),
            Self::Dot(args) => reductions::dot(args, device),
            Self::Scan(args) => reductions::scan(args, device),
            Self::Addcmul(args) => elementwise::addcmul(args, device),
            Self::Clip(args) => elementwise::clip(args, device),
            Self::Lerp(args) => elementwise::lerp(args, device),
            Self::Gen(args) => generate::execute(args),
            Self::Bench(flags) => bench::execute(flags, device),
        }
    }
}

#[global_allocator]
static ALLOCATOR: common::shutdown::Allocator = common::shutdown::Allocator;

fn main() -> ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { common::program::main::<Command>() }
}
