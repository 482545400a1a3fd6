// What an alignment gains and loses, as in src/scoring.rs.
#pragma once
#include "prelude.cuh"

/// A gap of k bases costs `open + k * extend`.
struct Gap {
    i32 open, extend;

    __device__ i32 cost(i32 bases) const { return open + bases * extend; }
};

/// All are positive.
struct Scoring {
    i32 match, mismatch;
    Gap deletion, insertion;
    /// What clipping the read's 5' end, and its 3' end, must gain.
    i32 clip_5, clip_3;

    /// The same for the first and the last row of a strand's matrix.
    __device__ i32 first_clip(bool is_reverse) const { return is_reverse ? clip_3 : clip_5; }
    __device__ i32 last_clip(bool is_reverse) const { return is_reverse ? clip_5 : clip_3; }
};

/// The score of a pair with an unknown base.
constexpr i32 UNKNOWN_SCORE = -1;

/// The score of a pair of codes.
DEVICE i32 pair_score(Scoring scoring, u32 a, u32 b) {
    return (a | b) & 4 ? UNKNOWN_SCORE : a == b ? scoring.match : -scoring.mismatch;
}
