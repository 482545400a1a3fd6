//! Which code a batch is aligned with.

use common::gpu::{KernelFile, KernelSource, StructLayout};
use common::kernel_file;

use super::arguments::{ALIGN_LAYOUTS, INDEX_LAYOUTS, VOTE_LAYOUTS};
use crate::reads::MAX_READ_LENGTH;

/// A kernel that fills the matrices. Seeding and traceback are the same for both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Kernel {
    /// A thread for each matrix, in plain CUDA C++
    Portable,
    /// A wavefront in registers, two matrices at once in 16-bit halves
    #[default]
    Tuned,
}

/// The lanes of a wavefront and the rows of each, for each class of read length.
const CLASSES: [(u32, u32); 7] =
    [(4, 16), (8, 14), (8, 19), (16, 16), (16, 20), (32, 16), (32, 32)];
const _: () = assert!((CLASSES[6].0 * CLASSES[6].1) as usize == MAX_READ_LENGTH);

/// The threads of a block of `walk`, and of the wavefront.
pub(super) const THREADS: u32 = 128;
/// The rows and steps of a thread of the ceiling kernel.
pub(super) const CEILING_SHAPE: [u32; 2] = [20, 256];

/// A kernel, compiled for reads up to some length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    kernel: Kernel,
    pub(super) class: usize,
    has_uneven_gaps: bool,
}

impl Variant {
    /// The number of variants of a kernel.
    pub const COUNT: usize = CLASSES.len();

    /// Those of `kernel`, from the shortest reads up.
    pub fn all(kernel: Kernel) -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(move |class| Self { kernel, class, has_uneven_gaps: false })
    }

    /// The least that takes reads of `length`, or else the largest.
    pub fn for_length(kernel: Kernel, length: u32) -> Self {
        let shorter = CLASSES.iter().filter(|(lanes, rows)| lanes * rows < length).count();
        Self { kernel, class: shorter.min(Self::COUNT - 1), has_uneven_gaps: false }
    }

    /// The same, for insertions and deletions that start at different costs if `has_uneven_gaps`.
    pub fn with_uneven_gaps(self, has_uneven_gaps: bool) -> Self {
        Self { has_uneven_gaps, ..self }
    }

    /// The threads that share a matrix, the rows of each, and the threads of a block.
    fn shape(self) -> [u32; 3] {
        let (lanes, rows) = CLASSES[self.class];
        match self.kernel {
            Kernel::Tuned => [lanes, rows, THREADS],
            // As many as can keep their columns in 32 KiB.
            Kernel::Portable => [1, lanes * rows, 1 << (8192 / (lanes * rows)).ilog2()],
        }
    }

    /// The threads of a block, and its tasks.
    pub(super) fn block(self) -> (u32, usize) {
        let [lanes, _, threads] = self.shape();
        let together = if self.kernel == Kernel::Tuned { 2 } else { 1 };
        (threads, (together * threads / lanes) as usize)
    }

    /// The words that two matrices of up to `width` columns take together.
    pub(super) fn matrix_words(self, width: u16) -> usize {
        let [lanes, rows, _] = self.shape();
        (usize::from(width) + 2 * lanes as usize) * (lanes * rows) as usize
    }

    fn source(self, file: KernelFile, threads: u32) -> KernelSource {
        let [lanes, rows, _] = self.shape();
        let source = with_headers(file, &ALIGN_LAYOUTS);
        source.define("GROUP", lanes).define("ROWS", rows).define("THREADS", threads)
    }

    /// The code that fills its matrices.
    pub fn fill_source(self) -> KernelSource {
        let file = match self.kernel {
            Kernel::Portable => kernel_file!("fill_portable.cu"),
            Kernel::Tuned => kernel_file!("fill_wavefront.cu"),
        };
        self.source(file, self.block().0).define("UNEVEN_GAPS", self.has_uneven_gaps)
    }

    /// The code that walks back through them.
    pub fn walk_source(self) -> KernelSource {
        self.source(kernel_file!("walk.cu"), THREADS)
    }
}

fn with_headers(file: KernelFile, layouts: &[StructLayout]) -> KernelSource {
    let headers = [
        kernel_file!("bases.cuh"),
        kernel_file!("scoring.cuh"),
        kernel_file!("seeds.cuh"),
        kernel_file!("lookup.cuh"),
        kernel_file!("comparison.cuh"),
        kernel_file!("tasks.cuh"),
        kernel_file!("halves.cuh"),
        kernel_file!("column.cuh"),
    ];
    let source = headers.into_iter().fold(KernelSource::new(file), KernelSource::header);
    layouts.iter().copied().fold(source, KernelSource::shares)
}

/// The code that builds the index.
pub fn index_source() -> KernelSource {
    with_headers(kernel_file!("index.cu"), &INDEX_LAYOUTS)
}

/// The code that finds the candidates.
pub fn vote_source() -> KernelSource {
    with_headers(kernel_file!("vote.cu"), &VOTE_LAYOUTS)
}

/// The code that measures how fast the card can compute cells.
pub fn ceiling_source() -> KernelSource {
    let source = with_headers(kernel_file!("ceiling.cu"), &[]);
    source.define("ROWS", CEILING_SHAPE[0]).define("STEPS", CEILING_SHAPE[1])
}
