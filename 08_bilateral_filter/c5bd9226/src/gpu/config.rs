//! Choosing the kernel's shape for a job. This needs no GPU.

use common::gpu::{KernelSource, grid};
use common::{Result, kernel_file};
use cudarc::driver::LaunchConfig;

use super::{Kernel, Step, specialise};
use crate::{Border, Depth, Layout, Recipe, Settings};

/// The shared memory that a block may have on every supported card.
const SHARED_BYTES: usize = 64 << 10;
/// The part of it that 8-bit grey's table of weights takes.
const TABLE_BYTES: usize = 32 << 10;
const TILE_COLS: usize = 64;
/// The longest side of a patch of 8-bit and of wider samples. One f32 sum over more would drift.
const MAX_PATCH_SIDES: [usize; 2] = [33, 25];

/// A variant of a filtering kernel, and how to launch it.
#[derive(Clone, Debug)]
pub struct Config {
    /// What to compile.
    pub source: KernelSource,
    /// The grid for the whole image.
    pub config: LaunchConfig,
}

/// The structs of `taps.cuh`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Taps {
    Grey8,
    Colour8,
    Wide,
}

impl Taps {
    fn of(recipe: &Recipe) -> Self {
        let is_8_bit = recipe.layout.sample_bytes().max(recipe.keys().sample_bytes()) == 1;
        match (is_8_bit && !recipe.has_gaps(), recipe.layout.colours(), recipe.guide) {
            (false, ..) => Self::Wide,
            (true, 1, None) => Self::Grey8,
            _ => Self::Colour8,
        }
    }

    /// The size of its `Texel`.
    fn texel_bytes(self, recipe: &Recipe) -> usize {
        let others = match self {
            Self::Grey8 => 0,
            Self::Colour8 => 1,
            Self::Wide => recipe.guide.map_or(0, Layout::colours),
        };
        match recipe.layout.colours() + others {
            3 => 16,
            words => 4 * words,
        }
    }
}

/// The shape of a block of the tuned kernel.
#[derive(Clone, Copy)]
struct Block {
    /// Pixels per thread.
    outputs: usize,
    warps: usize,
    /// Blocks that should fit on a multiprocessor, which bounds the registers.
    resident: usize,
}

impl Block {
    const fn new(outputs: usize, warps: usize, resident: usize) -> Self {
        Self { outputs, warps, resident }
    }

    /// The shape that measured fastest on an H100, and whether to unroll the window. Tall strips share
    /// each load among many taps, but small windows gain more from many resident warps. Past a radius
    /// of 5, unrolled code takes seconds to compile and is no faster.
    fn fastest(recipe: &Recipe, taps: Taps) -> (Self, bool) {
        let Recipe { layout, settings, .. } = recipe;
        let depth = if taps == Taps::Wide { Depth::Sixteen } else { Depth::Eight };
        let fixed_radius = (!settings.adaptive).then_some(settings.radius.get());
        match (layout.channels(), depth, fixed_radius) {
            // A guide takes registers.
            _ if recipe.guide.is_some() && taps == Taps::Wide => (Self::new(6, 4, 3), false),
            (1 | 2, ..) if recipe.guide.is_some() => (Self::new(8, 4, 3), false),
            (1 | 2, Depth::Eight, Some(..=5)) => (Self::new(8, 8, 3), true),
            (1 | 2, ..) => (Self::new(12, 8, 2), false),
            // With alpha to copy, the unrolled shapes would spill registers.
            // So would this one for a border that wraps.
            (3, Depth::Eight, Some(..=3)) if settings.border != Border::Wrap => {
                (Self::new(6, 8, 4), true)
            }
            (3, Depth::Eight, Some(..=5)) => (Self::new(4, 8, 4), true),
            (_, Depth::Eight, Some(6..=12)) => (Self::new(10, 4, 4), false),
            _ => (Self::new(8, 4, 3), false),
        }
    }

    fn tile_rows(self) -> usize {
        self.warps * 32 / TILE_COLS * self.outputs
    }

    /// The pixels in shared memory while it works on a patch of that size.
    fn staged(self, [cols, rows]: [usize; 2]) -> usize {
        (TILE_COLS + cols - 1) * (self.tile_rows() + rows - 1)
    }

    /// The columns and rows of the fewest equal patches of a window that are at most `longest` a side
    /// and fit in `room` pixels.
    fn patch(self, side: usize, longest: usize, room: usize) -> [usize; 2] {
        let evenly = |most: usize| side.div_ceil(side.div_ceil(most.min(longest)));
        let rows = evenly(side);
        [evenly(room / (self.tile_rows() + rows - 1) - TILE_COLS + 1), rows]
    }
}

impl Config {
    /// The config for filtering images of `layout`.
    pub fn new(layout: Layout, settings: &Settings, kernel: Kernel) -> Result<Self> {
        Self::of_recipe(&Recipe::new(layout, settings), kernel)
    }

    /// The same for the first step of any recipe.
    pub fn of_recipe(recipe: &Recipe, kernel: Kernel) -> Result<Self> {
        Self::of_step(Step::first(*recipe), kernel)
    }

    pub(super) fn of_step(step: Step, kernel: Kernel) -> Result<Self> {
        let mut plan = match kernel {
            Kernel::Portable => Self {
                source: specialise(kernel_file!("filter_portable.cu"), step),
                config: grid(step.recipe.layout.pixels(), 256, 256)?,
            },
            Kernel::Tuned => Self::tuned(step)?,
        };
        plan.config.grid_dim.1 = step.images as u32;
        Ok(plan)
    }

    fn tuned(step: Step) -> Result<Self> {
        let (Recipe { layout, settings, .. }, taps) = (step.recipe, Taps::of(&step.recipe));
        let (radius, texel_bytes) = (settings.radius.get(), taps.texel_bytes(&step.recipe));
        let shared_bytes = SHARED_BYTES - if taps == Taps::Grey8 { TABLE_BYTES } else { 0 };
        let (side, room) = (2 * radius + 1, shared_bytes / texel_bytes);
        let longest = MAX_PATCH_SIDES[usize::from(taps == Taps::Wide)];

        let (block, unrolled) = Block::fastest(&step.recipe, taps);
        let patch = block.patch(side, longest, room);

        let reaches = (0..=radius).map(|dx| settings.radius.reach(dx as isize).to_string());
        let staged_bytes = block.staged(patch) * texel_bytes;
        let source = specialise(kernel_file!("filter_tuned.cu"), step)
            .header(kernel_file!("taps.cuh"))
            .define("Taps", format_args!("{taps:?}Taps"))
            .define("OUTPUTS", block.outputs)
            .define("WARPS", block.warps)
            .define("TILE_COLS", TILE_COLS)
            .define("PATCH_COLS", patch[0])
            .define("PATCH_ROWS", patch[1])
            .define("DISC_REACH", reaches.collect::<Vec<_>>().join(","))
            .define("UNROLLED", unrolled)
            .define("RESIDENT", block.resident)
            .define("SHARED_BYTES", staged_bytes);
        let mut config = tile_grid(layout, [TILE_COLS, block.tile_rows()], block.warps * 32)?;
        config.shared_mem_bytes = staged_bytes as u32;
        Ok(Self { source, config })
    }
}

/// The kernel that gives both pixels of a pair one weight, where a recipe is faster with it.
#[derive(Clone, Debug)]
pub struct PairsConfig {
    /// What to compile.
    pub source: KernelSource,
    /// The pixels that a warp gives in each row.
    pub(super) band_cols: usize,
    /// The warps that a multiprocessor should hold.
    pub(super) resident: usize,
}

impl PairsConfig {
    /// That for the first step of `recipe`.
    pub fn of_recipe(recipe: &Recipe) -> Option<Self> {
        Self::of_step(Step::first(*recipe))
    }

    pub(super) fn of_step(step: Step) -> Option<Self> {
        let (Recipe { layout, settings, .. }, taps) = (step.recipe, Taps::of(&step.recipe));
        let is_plain = !settings.adaptive && layout.channels() == layout.colours();
        let radius = settings.radius.get();
        // A lane holds sums for `radius + 1` rows, and past these sizes its registers run out.
        let (lane_cols, resident) = match (taps, taps.texel_bytes(&step.recipe), radius) {
            (Taps::Colour8, 16, 3..=6) if is_plain => (3, 8),
            (Taps::Wide, 16, 3..=5) if is_plain && step.recipe.guide.is_none() => (2, 12),
            (Taps::Wide, 4, 3..=5) if is_plain => (4, 12),
            _ => return None,
        };
        let source = specialise(kernel_file!("filter_pairs.cu"), step)
            .header(kernel_file!("taps.cuh"))
            .define("Taps", format_args!("{taps:?}Taps"))
            .define("LANE_COLS", lane_cols)
            .define("WARPS", 1)
            .define("RESIDENT", resident);
        Some(Self { source, band_cols: 32 * lane_cols - 2 * radius, resident })
    }
}

/// A grid with one block for each tile of `cols` x `rows` pixels.
pub fn tile_grid(layout: Layout, [cols, rows]: [usize; 2], threads: usize) -> Result<LaunchConfig> {
    grid(layout.width().div_ceil(cols) * layout.height().div_ceil(rows), 1, threads as u32)
}
