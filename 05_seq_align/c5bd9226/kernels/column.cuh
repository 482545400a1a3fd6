// The recurrence of Smith-Waterman with affine gaps, for two matrices at once.
#pragma once
#include "halves.cuh"

/// What gaps add to a score, in both halves.
struct GapSteps {
    /// A deletion's first base, and each further base of a deletion and of an insertion.
    u32 first, deleted, inserted;
    /// An insertion's first base, beyond a deletion's.
    u32 uneven;
};

/// `ROWS` rows of two matrices, at the last column that was filled.
struct Column {
    /// Each cell's score less the cost of a deletion's first base, and its best that ends in a
    /// deletion.
    u32 lowered[ROWS], deletions[ROWS];
    /// The best that ends in an insertion, for the row after these.
    u32 insertion;
    /// The highest score so far.
    u32 best;

    /// Moves on by a column. `diagonal` is the lowered score above the last one, and `gain(row)` is
    /// the score of a row's pair plus the cost of a deletion's first base.
    template <bool IS_UNEVEN, typename Gain>
    __device__ void advance(u32 diagonal, GapSteps gaps, Gain gain) {
        u32 paired = __vadd2(diagonal, gain(0)), last_paired = 0;
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            const u32 next_paired = row + 1 < ROWS ? __vadd2(lowered[row], gain(row + 1)) : 0;
            deletions[row] = add_max(deletions[row], gaps.deleted, lowered[row]);
            lowered[row] = __vadd2(max_from_zero(paired, deletions[row], insertion), gaps.first);
            const u32 opened = IS_UNEVEN ? __vadd2(lowered[row], gaps.uneven) : lowered[row];
            insertion = add_max(insertion, gaps.inserted, opened);
            // The best alignment ends in a pair. Used twice, that sum stays a plain addition, which
            // runs beside the maxima on another pipe.
            if (row % 2 == 1 || row == ROWS - 1) best = max_from_zero(best, last_paired, paired);
            last_paired = paired;
            paired = next_paired;
        }
    }
};
