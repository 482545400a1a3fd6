//! Smith-Waterman with affine gaps for as many tasks at once as a vector has 16-bit lanes.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

use crate::bases::{Block, UNKNOWN};
use crate::reads::Reads;
use crate::reference::Reference;
use crate::scoring::{Costs, UNKNOWN_SCORE};
use crate::tasks::{Best, Task};

/// Codes are multiplied by this, so that two unequal ones differ by more than any score does. A
/// gain is then a maximum, and needs no masks.
const SCALE: i16 = 128;
const SCALED_UNKNOWN: i16 = SCALE * UNKNOWN as i16;

/// The tasks that one fill takes.
pub fn lanes() -> usize {
    struct Lanes;
    impl WithSimd for Lanes {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::I16_LANES
        }
    }
    Arch::new().dispatch(Lanes)
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([i16; 32]);

/// Numbers that can be taken as vectors of any width.
#[derive(Default)]
struct Vectors(Vec<CacheLine>);

impl Vectors {
    /// `len` numbers of unspecified content.
    fn take(&mut self, len: usize) -> &mut [i16] {
        if self.0.len() < len.div_ceil(32) {
            self.0.resize(len.div_ceil(32), CacheLine::zeroed());
        }
        &mut cast_slice_mut(&mut self.0)[..len]
    }

    fn get(&self, index: usize) -> i16 {
        cast_slice(&self.0)[index]
    }
}

/// The matrices of a group of tasks, a lane for each.
#[derive(Default)]
pub struct Matrices {
    lanes: usize,
    rows: usize,
    /// The codes of the reads and of the windows.
    reads: Vectors,
    windows: Vectors,
    /// The scores and the deletions of the last column.
    state: Vectors,
    /// All scores, column by column, when tracing.
    cells: Vectors,
    /// The best scores, then their columns.
    bests: Vectors,
}

/// Sets every `lanes`th of `codes` from the first `length` of the bases that `at` gives.
#[inline(always)]
fn spread(codes: &mut [i16], lanes: usize, length: u16, at: impl Fn(u32) -> Block) {
    for (first, codes) in (0..u32::from(length)).step_by(32).zip(codes.chunks_mut(32 * lanes)) {
        let block = at(first);
        let bits: [u8; 32] = std::array::from_fn(|bit| block.code(bit as u32));
        let count = (u32::from(length) - first).min(32) as usize;
        for (code, &bit) in codes.iter_mut().step_by(lanes).zip(&bits[..count]) {
            *code = SCALE * i16::from(bit);
        }
    }
}

impl Matrices {
    /// Fills them. With `TRACES` they are kept, and starting at a read's first base has a bonus.
    pub fn fill<const TRACES: bool>(
        &mut self,
        reference: &Reference,
        reads: &Reads,
        tasks: &[Task],
        costs: Costs,
    ) {
        Arch::new().dispatch(Fill::<TRACES> { matrices: self, reference, reads, tasks, costs });
    }

    pub fn best(&self, lane: usize) -> Best {
        Best::new(self.bests.get(lane), self.bests.get(self.lanes + lane) as u16)
    }

    /// The score of a cell of a kept matrix.
    pub fn score(&self, lane: usize, row: usize, column: usize) -> i32 {
        self.cells.get((column * self.rows + row) * self.lanes + lane).into()
    }

    /// The codes of a cell's two bases.
    pub fn codes(&self, lane: usize, row: usize, column: usize) -> [u8; 2] {
        [self.reads.get(row * self.lanes + lane), self.windows.get(column * self.lanes + lane)]
            .map(|code| (code / SCALE) as u8)
    }
}

struct Fill<'a, const TRACES: bool> {
    matrices: &'a mut Matrices,
    reference: &'a Reference,
    reads: &'a Reads,
    tasks: &'a [Task],
    costs: Costs,
}

impl<const TRACES: bool> WithSimd for Fill<'_, TRACES> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { matrices, reference, reads, tasks, costs } = self;
        let lanes = S::I16_LANES;
        let rows = tasks.iter().map(|task| task.length.into()).max().unwrap_or(0);
        let columns: usize = tasks.iter().map(|task| task.width.into()).max().unwrap_or(0);
        (matrices.lanes, matrices.rows) = (lanes, rows);

        // What lies past a task's ends is unknown, which only lowers scores.
        let read_codes = matrices.reads.take(rows * lanes);
        let window_codes = matrices.windows.take(columns * lanes);
        read_codes.fill(SCALED_UNKNOWN);
        window_codes.fill(SCALED_UNKNOWN);
        let [mut widths, mut bonus] = [simd.splat_i16s(0); 2];
        for (lane, task) in tasks.iter().enumerate() {
            let of_read = |offset| reads.at(task.read(), task.is_reverse(), offset);
            spread(&mut read_codes[lane..], lanes, task.length, of_read);
            let of_window = |offset| reference.at(task.window + u64::from(offset));
            spread(&mut window_codes[lane..], lanes, task.width, of_window);
            cast_slice_mut(std::slice::from_mut(&mut widths))[lane] = task.width;
            cast_slice_mut(std::slice::from_mut(&mut bonus))[lane] =
                if TRACES { costs.clips(task.is_reverse())[0] as i16 } else { 0 };
        }

        let splat = |value: i32| simd.splat_i16s(value as i16);
        let (zero, one) = (splat(0), splat(1));
        // An unknown code less this is its score, and any other's is lower than a mismatch.
        let to_unknown = splat(i32::from(SCALED_UNKNOWN) - UNKNOWN_SCORE);
        let [[deleting, deleted], [inserting, inserted]] =
            [costs.deletion, costs.insertion].map(|gap| [splat(gap.cost(1)), splat(gap.extend)]);
        let state = matrices.state.take(2 * rows * lanes);
        state.fill(0);
        let state: &mut [[S::i16s; 2]] = cast_slice_mut(state);
        let kept = matrices.cells.take(if TRACES { columns * rows * lanes } else { rows * lanes });
        let (kept, read_codes) = (cast_slice_mut::<_, S::i16s>(kept), cast_slice(read_codes));
        let (mut best, mut best_column) = (zero, zero);

        for (column, &code) in cast_slice::<_, S::i16s>(window_codes).iter().enumerate() {
            let miss = simd.max_i16s(simd.sub_i16s(code, to_unknown), splat(-costs.mismatch));
            // Here unknown takes another code, so that it differs from a read's.
            let highest_known = splat((SCALED_UNKNOWN - SCALE).into());
            let code = simd.add_i16s(code, simd.max_i16s(simd.sub_i16s(code, highest_known), zero));
            let remaining = simd.max_i16s(simd.sub_i16s(widths, splat(column as i32)), zero);
            let mut diagonal = simd.mul_i16s(simd.min_i16s(remaining, one), bonus);
            let mut insertion = zero;
            let mut highest = best;
            let kept = &mut kept[if TRACES { column * rows } else { 0 }..][..rows];
            for (([left, deletion], &own), cell) in state.iter_mut().zip(read_codes).zip(kept) {
                let gain = simd.sub_i16s(splat(costs.matched), simd.xor_i16s(own, code));
                let gain = simd.max_i16s(gain, simd.max_i16s(miss, simd.sub_i16s(own, to_unknown)));
                let direct = simd.max_i16s(simd.add_i16s(diagonal, gain), *deletion);
                let direct = simd.max_i16s(direct, zero);
                let score = simd.max_i16s(direct, insertion);
                *deletion = simd
                    .max_i16s(simd.sub_i16s(*deletion, deleted), simd.sub_i16s(score, deleting));
                // Extending an insertion never costs more than opening another after it, so the
                // next row need not wait for `score`.
                insertion = simd
                    .max_i16s(simd.sub_i16s(insertion, inserted), simd.sub_i16s(direct, inserting));
                diagonal = std::mem::replace(left, score);
                highest = simd.max_i16s(highest, score);
                if TRACES {
                    *cell = score;
                }
            }
            let is_higher = simd.min_i16s(simd.sub_i16s(highest, best), one);
            best_column =
                simd.max_i16s(best_column, simd.mul_i16s(is_higher, splat(column as i32)));
            best = highest;
        }
        matrices.bests.take(2 * lanes).copy_from_slice(cast_slice(&[best, best_column]));
    }
}
