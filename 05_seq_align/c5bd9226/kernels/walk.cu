// The traceback. A matrix holds scores and no directions: a step is whichever explains the score.
// A warp takes one matrix, and its lanes try as many steps at once. src/cpu/walk.rs is the CPU
// version.
#include "tasks.cuh"

enum Operation : u32 { MATCH, INSERTION, DELETION };

/// A path is its first column, its first row, the row after its last and the number of its runs,
/// and then the runs from last to first.
constexpr u32 HEADER_WORDS = 4;

/// The first lane for which `holds` does, or `WARP_SIZE`.
DEVICE u32 first_lane(bool holds) {
    return WARP_SIZE - lanes_max<WARP_SIZE>(holds ? WARP_SIZE - threadIdx.x % WARP_SIZE : 0);
}

/// A place in one matrix, which all lanes of the warp hold alike.
struct Walker {
    const Work& work;
    const Task task;
    const short* cells;
    i32 row, column;

    __device__ i32 score_at(i32 at_row, i32 at_column) const {
        if (at_row < 0) return work.scoring.first_clip(task.is_reverse);
        if (at_column < 0) return 0;
        return cells[cell_index(at_row, at_column)] + work.scoring.deletion.cost(1);
    }

    /// Goes to the best cell, or to the best of the last row if that is worth not clipping.
    __device__ void start(u32 best) {
        const u32 lane = threadIdx.x % WARP_SIZE;
        u32 of_last_row = 0, best_row = 0;
        for (u32 at = lane; at < task.width; at += WARP_SIZE) {
            of_last_row = max(of_last_row, as_best(score_at(task.length - 1, at), at));
        }
        of_last_row = lanes_max<WARP_SIZE>(of_last_row);
        const u32 end_score = of_last_row >> 16;
        const bool reaches_end =
            end_score > 0 && end_score + work.scoring.last_clip(task.is_reverse) > best >> 16;
        column = 0xffff - ((reaches_end ? of_last_row : best) & 0xffff);
        for (u32 at = lane; !reaches_end && at < task.length; at += WARP_SIZE) {
            if (score_at(at, column) == (i32)(best >> 16)) best_row = at;
        }
        row = reaches_end ? task.length - 1 : lanes_max<WARP_SIZE>(best_row);
    }

    /// Whether the alignment begins after the cell that is `back` steps up the diagonal.
    __device__ bool is_outside(i32 back) const {
        return row < back || column < back || score_at(row - back, column - back) == 0;
    }

    /// Goes up the diagonal as far as pairs explain the scores, and gives the distance.
    __device__ u32 follow_pairs() {
        const i32 lane = threadIdx.x % WARP_SIZE;
        for (u32 length = 0;;) {
            bool is_pair = !is_outside(lane);
            if (is_pair) {
                const i32 at_row = row - lane, at_column = column - lane;
                const i32 gain = pair_score(work.scoring, code_at(read_of(work, task, at_row), 0),
                                            column_code(work, task, at_column));
                is_pair = score_at(at_row - 1, at_column - 1) + gain == score_at(at_row, at_column);
            }
            const u32 steps = first_lane(!is_pair);
            row -= steps;
            column -= steps;
            length += steps;
            if (steps < WARP_SIZE) return length;
        }
    }

    /// Crosses the shortest gap that explains the score, a deletion before an insertion.
    __device__ u32 cross_gap() {
        const i32 own = score_at(row, column);
        u32 shortest = 0;
        for (i32 first = 1; shortest == 0 && first <= max(row, column); first += WARP_SIZE) {
            const i32 length = first + threadIdx.x % WARP_SIZE;
            const bool deletes = length <= column && score_at(row, column - length) ==
                                                         own + work.scoring.deletion.cost(length);
            const bool inserts = length <= row && score_at(row - length, column) ==
                                                      own + work.scoring.insertion.cost(length);
            const u32 lane = first_lane(deletes || inserts);
            const u32 run = shuffle((u32)length << 4 | (deletes ? DELETION : INSERTION), lane);
            if (lane < WARP_SIZE) shortest = run;
        }
        if (shortest % 16 == DELETION) {
            column -= shortest >> 4;
        } else {
            row -= shortest >> 4;
        }
        return shortest;
    }
};

/// Writes the path of each task at its slot, where the host has left room for all that it can be.
extern "C" __global__ void __launch_bounds__(THREADS) walk(Work work, u32* paths) {
    const u32 number = global_thread() / WARP_SIZE;
    if (number >= work.count) return;
    Walker walker{work, work.tasks[number], matrix_of(work, number), 0, 0};
    walker.start(work.bests[number]);
    u32* path = paths + walker.task.slot;
    const bool writes = threadIdx.x % WARP_SIZE == 0;
    const u32 end_row = walker.row + 1;
    u32 runs = 0;
    while (!walker.is_outside(0)) {
        const u32 pairs = walker.follow_pairs();
        const u32 run = pairs > 0 ? pairs << 4 | MATCH : walker.cross_gap();
        if (run == 0) break;
        if (writes) path[HEADER_WORDS + runs] = run;
        runs++;
    }
    if (!writes) return;
    path[0] = walker.column + 1;
    path[1] = walker.row + 1;
    path[2] = end_row;
    path[3] = runs;
}
