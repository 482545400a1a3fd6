// One read against one window of the reference, and the matrix of their local alignments.
//
// Defined by the host:
//   GROUP    the threads that share a matrix
//   ROWS     the bases of the read that each of them holds
//   THREADS  in a block
#pragma once
#include "bases.cuh"
#include "scoring.cuh"

struct Task {
    /// The window's place in the reference, and the read's in its batch.
    u64 window;
    u32 read_start;
    /// Where the result goes.
    u32 slot;
    u16 width, length;
    u32 is_reverse;
};

/// What a launch works on.
struct Work {
    Bases reference, bases;
    const Task* tasks;
    /// A best cell for each slot when scoring, and for each task when tracing.
    u32* bests;
    /// When tracing, `matrix_words` for each two tasks.
    u32* matrices;
    u32 count, best_count, matrix_words;
    Scoring scoring;
};

DEVICE Block read_of(const Work& work, const Task& task, u32 row) {
    return read_at(work.bases, Read{task.read_start, task.length}, task.is_reverse, row);
}

/// The code of the reference's base in a column. Outside the window it is unknown.
DEVICE u32 column_code(const Work& work, const Task& task, u32 column) {
    const u64 position = task.window + column;
    const Block block = work.reference.blocks[min(position / 32, work.reference.count - 1)];
    return column < task.width ? code_at(block, position % 32) : 4;
}

/// A cell as one number, which is highest for the first column with the best score.
DEVICE u32 as_best(u32 score, u32 column) { return score << 16 | (0xffff - column); }

/// Records the best cell of task `number`.
template <bool TRACES>
DEVICE void put_best(const Work& work, u32 number, u32 best) {
    if (number >= work.count) return;
    const u32 slot = TRACES ? number : work.tasks[number].slot;
    if (slot < work.best_count) work.bests[slot] = best;
}

/// The matrix of task `number`. It shares each word with its neighbour's, and the lanes' words of
/// one step lie side by side. A cell holds its score less the cost of a deletion's first base.
DEVICE short* matrix_of(const Work& work, u32 number) {
    return (short*)(work.matrices + (u64)(number / 2) * work.matrix_words) + number % 2;
}

DEVICE u32 cell_index(u32 row, u32 column) {
    const u32 lane = row / ROWS;
    return 2 * (((column + lane) * ROWS + row % ROWS) * GROUP + lane);
}
