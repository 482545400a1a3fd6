// Smith-Waterman in registers. A group of lanes fills two matrices at once, one in each half of a
// word. Each lane holds some rows, and runs one column behind the lane above, whose last row it
// gets by shuffle. The host defines UNEVEN_GAPS if an insertion and a deletion start at other
// costs.
#include "column.cuh"
#include "tasks.cuh"

/// Unrolling spares moves between registers, where there are enough of them.
constexpr int STEPS_UNROLLED = ROWS <= 20 ? 2 : 1;

/// What each of the four bases of a read gains in a column, a byte each.
DEVICE u32 gains_of(Scoring scoring, u32 code) {
    const i32 gap = scoring.deletion.cost(1);
    const u32 miss = (gap - scoring.mismatch) & 0xff, hit = gap + scoring.match;
    if (code == 4) return (gap + UNKNOWN_SCORE) * 0x01010101u;
    return miss * 0x01010101u ^ (miss ^ hit) << 8 * code;
}

/// A lane's rows of both reads.
struct Rows {
    /// What picks a row's two gains out of a column's eight, and widens them.
    u32 selectors[ROWS];
    /// A bit for each unknown base.
    u32 unknown[2];
};

DEVICE Rows rows_of(const Work& work, const Task (&tasks)[2], u32 first) {
    Rows rows{};
#pragma unroll
    for (u32 half = 0; half < 2; half++) {
        const u32 count = min(max((i32)tasks[half].length - (i32)first, 0), ROWS);
        const Block read = read_of(work, tasks[half], count > 0 ? first : 0);
        rows.unknown[half] = ~read.known & first_bits(count);
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            const u32 byte = 4 * half + code_at(read, row) % 4;
            // A row past the read's end gains only 0 or -1, so it never holds the best score.
            rows.selectors[row] |= (row < count ? 0x80 | byte * 0x11 : 0x88) << 8 * half;
        }
    }
    return rows;
}

DEVICE u32 unknown_halves(const Rows& rows, u32 row) {
    return halves(-(rows.unknown[0] >> row & 1), -(rows.unknown[1] >> row & 1));
}

/// Fills the group's two matrices. Reads without unknown bases get code that does not ask for them.
template <bool TRACES, bool HAS_UNKNOWN>
DEVICE void sweep(const Work& work, const Task (&tasks)[2], u32 number, const Rows& rows,
                  uint2* ring) {
    const Scoring scoring = work.scoring;
    const i32 gap = scoring.deletion.cost(1);
    const u32 minus_gap = both(-gap);
    const GapSteps gaps{minus_gap, both(-scoring.deletion.extend), both(-scoring.insertion.extend),
                        both(gap - scoring.insertion.cost(1))};
    const u32 lane = threadIdx.x % GROUP;
    const u32 steps = lanes_max<WARP_SIZE>(max(tasks[0].width, tasks[1].width)) + GROUP - 1;
    u32* cells = TRACES ? (u32*)matrix_of(work, number) + lane : nullptr;

    Column column{};
#pragma unroll
    for (u32 row = 0; row < ROWS; row++) column.lowered[row] = minus_gap;
    u32 above = minus_gap, best_steps[2] = {lane, lane};
    ring[GROUP + lane] = make_uint2(gains_of(scoring, 4), gains_of(scoring, 4));

    for (u32 first = 0; first < steps; first += GROUP) {
        // Each lane prepares one of the next columns. The ring still has those before them.
        __syncwarp();
        ring[(first + lane) % (2 * GROUP)] =
            make_uint2(gains_of(scoring, column_code(work, tasks[0], first + lane)),
                       gains_of(scoring, column_code(work, tasks[1], first + lane)));
        __syncwarp();
#pragma unroll STEPS_UNROLLED
        for (u32 step = first; step < first + GROUP; step++) {
            const uint2 gains = ring[(step - lane) % (2 * GROUP)];
            u32 diagonal = above;
            above = __shfl_up_sync(~0u, column.lowered[ROWS - 1], 1, GROUP);
            column.insertion = __shfl_up_sync(~0u, column.insertion, 1, GROUP);
            if (lane == 0) {
                const auto bonus = [&](const Task& task) {
                    return TRACES && step < task.width ? scoring.first_clip(task.is_reverse) : 0;
                };
                diagonal = halves(bonus(tasks[0]) - gap, bonus(tasks[1]) - gap);
                column.insertion = 0;
            }
            const u32 best = column.best;
            column.advance<UNEVEN_GAPS>(diagonal, gaps, [&](u32 row) {
                const u32 gain = pick_bytes(gains.x, gains.y, rows.selectors[row]);
                const u32 unknown = HAS_UNKNOWN ? unknown_halves(rows, row) : 0;
                return (gain & ~unknown) | (both(gap + UNKNOWN_SCORE) & unknown);
            });
            if ((column.best ^ best) & 0xffff) best_steps[0] = step;
            if ((column.best ^ best) >> 16) best_steps[1] = step;
            if (TRACES) {
#pragma unroll
                for (u32 row = 0; row < ROWS; row++) cells[row * GROUP] = column.lowered[row];
                cells += ROWS * GROUP;
            }
        }
    }
#pragma unroll
    for (u32 half = 0; half < 2; half++) {
        const u32 own = as_best(column.best >> 16 * half & 0xffff, best_steps[half] - lane);
        const u32 of_group = lanes_max<GROUP>(own);
        if (lane == 0) put_best<TRACES>(work, number + half, of_group);
    }
}

template <bool TRACES>
DEVICE void fill(const Work& work) {
    __shared__ uint2 ring[THREADS / GROUP][2 * GROUP];
    const u32 number = global_thread() / GROUP * 2;
    // The whole warp must shuffle, so its spare groups repeat the last task.
    if (shuffle(number, 0) >= work.count) return;
    const Task tasks[2] = {work.tasks[min(number, work.count - 1)],
                           work.tasks[min(number + 1, work.count - 1)]};
    const Rows rows = rows_of(work, tasks, threadIdx.x % GROUP * ROWS);
    if (__any_sync(~0u, rows.unknown[0] | rows.unknown[1])) {
        sweep<TRACES, true>(work, tasks, number, rows, ring[threadIdx.x / GROUP]);
    } else {
        sweep<TRACES, false>(work, tasks, number, rows, ring[threadIdx.x / GROUP]);
    }
}

/// Finds each task's best local score, and the first column that has it.
extern "C" __global__ void __launch_bounds__(THREADS) score(Work work) { fill<false>(work); }

/// The same with a bonus for starting at the read's first base, and keeps the matrices. There must
/// be room for those of spare groups, and for the widest window plus `2 * GROUP` columns.
extern "C" __global__ void __launch_bounds__(THREADS) trace(Work work) { fill<true>(work); }
