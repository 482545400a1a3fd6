// Smith-Waterman with affine gaps, as the textbook has it: a thread fills one matrix, column by
// column, and keeps the last column in shared memory.
#include "tasks.cuh"

template <bool TRACES>
DEVICE void fill(const Work& work) {
    __shared__ short scores[ROWS][THREADS], deletions[ROWS][THREADS];
    const u32 number = global_thread(), own = threadIdx.x;
    if (number >= work.count) return;
    const Task task = work.tasks[number];
    const Scoring scoring = work.scoring;
    const i32 gap = scoring.deletion.cost(1);
    const u32 length = min((u32)task.length, (u32)ROWS);
    for (u32 row = 0; row < length; row++) scores[row][own] = deletions[row][own] = 0;

    u32 best = as_best(0, 0);
    for (u32 column = 0; column < task.width; column++) {
        const u32 code = column_code(work, task, column);
        i32 diagonal = TRACES ? scoring.first_clip(task.is_reverse) : 0, insertion = 0;
        Block read{};
        for (u32 row = 0; row < length; row++) {
            if (row % 32 == 0) read = read_of(work, task, row);
            const i32 left = scores[row][own];
            const i32 deletion = max(deletions[row][own] - scoring.deletion.extend, left - gap);
            const i32 paired = diagonal + pair_score(scoring, code_at(read, row % 32), code);
            const i32 score = max(max(paired, 0), max(deletion, insertion));
            scores[row][own] = score;
            deletions[row][own] = deletion;
            insertion =
                max(insertion - scoring.insertion.extend, score - scoring.insertion.cost(1));
            diagonal = left;
            best = max(best, as_best(score, column));
            if (TRACES) matrix_of(work, number)[cell_index(row, column)] = score - gap;
        }
    }
    put_best<TRACES>(work, number, best);
}

/// Finds each task's best local score, and the first column that has it.
extern "C" __global__ void __launch_bounds__(THREADS) score(Work work) { fill<false>(work); }

/// The same with a bonus for starting at the read's first base, and keeps the matrices.
extern "C" __global__ void __launch_bounds__(THREADS) trace(Work work) { fill<true>(work); }
