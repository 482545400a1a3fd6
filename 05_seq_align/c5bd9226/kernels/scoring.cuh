// What an alignment gains and loses, as in src/scoring.rs.
#pragma once
#include "prelude.cuh"

/// All are positive. A gap of k bases costs `gap_open + k * gap_extend`.
struct Scoring {
    i32 match, mismatch, gap_open, gap_extend, clip;
};

/// The score of a pair with an unknown base.
constexpr i32 UNKNOWN_SCORE = -1;

/// The score of a pair of codes.
DEVICE i32 pair_score(Scoring scoring, u32 a, u32 b) {
    return (a | b) & 4 ? UNKNOWN_SCORE : a == b ? scoring.match : -scoring.mismatch;
}
