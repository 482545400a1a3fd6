// Full physics with every lane of a warp in the same stage.
//
// Histories differ in length and in kind, so a warp that gave each lane one photon would mostly
// wait. Here a warp keeps up to three warps' worth of photons in shared memory, sorted by what they
// do next, and always takes up the stage that has 32 photons ready, or else emits 32 more.
//
// Defined by the host, besides what model.cuh lists:
//   WARPS           in a block
//   SHARED_LOOKUPS  the attenuations and majorants fit in shared memory beside the pools
//   VIEWS           1, or the most views of a scan that share a launch
#define TUNED
#include "feed.cuh"

/// Walking carries on in registers while so many lanes are at it.
constexpr u32 BUSY_LANES = 20;

/// Fewer than 32 of each kind are left when 32 more are emitted.
constexpr u32 POOL_SIZE = 96;

/// The photons that wait in one warp: walkers from the front, colliders from the back.
struct Pool {
    uint4 (*slots)[POOL_SIZE];
    u32 walkers, colliders;
};

DEVICE uint4 with_word(Vec3 vector, u32 word) {
    return make_uint4(__float_as_uint(vector.x), __float_as_uint(vector.y),
                      __float_as_uint(vector.z), word);
}

DEVICE Vec3 vector_of(uint4 words) {
    return Vec3{__uint_as_float(words.x), __uint_as_float(words.y), __uint_as_float(words.z)};
}

/// Puts each lane's photon among those of its stage, if it has one left. The whole warp must call.
DEVICE void put(Pool& pool, const Photon& photon, Stage stage) {
    const u32 walking = VOXEL_BYTES ? __ballot_sync(~0u, stage == WALK) : 0;
    const u32 colliding = __ballot_sync(~0u, stage == COLLIDE);
    const u32 lower_lanes = (1u << threadIdx.x % 32) - 1;
    if (stage == WALK || stage == COLLIDE) {
        const u32 slot = stage == WALK
                             ? pool.walkers + __popc(walking & lower_lanes)
                             : POOL_SIZE - 1 - pool.colliders - __popc(colliding & lower_lanes);
        const u32 counters = photon.events << 10 | photon.history << 8 | photon.material;
        const u32 by_stage =
            stage == WALK || (DOSE < 2 && !ORGANS) ? __float_as_uint(photon.leave) : photon.voxel;
        pool.slots[0][slot] = with_word(photon.ray.origin, __float_as_uint(photon.distance));
        pool.slots[1][slot] = with_word(photon.ray.direction, __float_as_uint(photon.energy));
        pool.slots[2][slot] = make_uint4(photon.number, counters, photon.target, by_stage);
    }
    pool.walkers += __popc(walking);
    pool.colliders += __popc(colliding);
    __syncwarp();
}

/// Hands out up to 32 photons that wait for `stage`, and says whether this lane got one. The whole
/// warp must call.
DEVICE bool take(Pool& pool, Stage stage, Photon& photon) {
    const u32 waiting = stage == WALK ? pool.walkers : pool.colliders;
    const u32 left = waiting - min(waiting, 32), rank = left + threadIdx.x % 32;
    if (stage == WALK) {
        pool.walkers = left;
    } else {
        pool.colliders = left;
    }
    const u32 slot = stage == WALK ? rank : POOL_SIZE - 1 - rank;
    const uint4 start = pool.slots[0][slot], heading = pool.slots[1][slot];
    const uint4 rest = pool.slots[2][slot];
    photon.ray = Ray{vector_of(start), vector_of(heading)};
    photon.distance = __uint_as_float(start.w);
    photon.energy = __uint_as_float(heading.w);
    photon.number = rest.x;
    photon.events = rest.y >> 10;
    photon.history = (Class)(rest.y >> 8 & 3);
    photon.material = rest.y & 0xff;
    photon.target = rest.z;
    photon.leave = __uint_as_float(rest.w);
    photon.voxel = rest.w;
    __syncwarp();
    return rank < waiting;
}

/// As `add_with_square`, for when most lanes have a score. The whole warp must call.
DEVICE void add_in_pairs(u64* pairs, Score score) {
    // Two lanes serve one score at a time, so that both words travel to L2 in one request.
    const Score other = {shuffle_xor(score.place, 1), shuffle_xor(score.amount, 1)};
    const u32 half = threadIdx.x % 2;
    const Score turns[] = {half ? other : score, half ? score : other};
#pragma unroll
    for (const Score turn : turns) {
        const u64 value = half ? scaled_square(turn.amount) : turn.amount;
        if (turn.amount) add_to(pairs + 2ull * turn.place + half, value);
    }
}

/// A condition that is the same in every lane. The vote tells the compiler so, which spares it the
/// code for a divided warp.
DEVICE bool agreed(bool condition) { return __any_sync(~0u, condition); }

/// Whether enough lanes are walking for them to go on at once.
DEVICE bool is_busy(Stage stage) { return __popc(__ballot_sync(~0u, stage == WALK)) >= BUSY_LANES; }

/// Follows the photons of `feed` to their ends. The whole warp must call.
DEVICE void follow(const Context& context, Feed feed, Pool pool, Totals& totals) {
    const Model& model = context.model;
    const Launch& launch = context.launch;
    while (agreed(feed.has_more() || pool.walkers + pool.colliders > 0)) {
        const bool emits = agreed(feed.has_more() && max(pool.walkers, pool.colliders) < 32);
        const bool walks = VOXEL_BYTES && !emits && agreed(pool.walkers > pool.colliders);
        Photon photon = {};
        Stage stage = DONE;
        u32 depth_word;
        if (emits) {
            u32 index;
            if (feed.take(context, index)) {
                depth_word = emit(context, launch.first + index, photon);
                totals.photons++;
                totals.emitted += electronvolts(photon.energy);
                stage = CROSS;
            }
        } else if (walks) {
            if (take(pool, WALK, photon)) stage = WALK;
        } else {
            Score dose = {};
            if (take(pool, COLLIDE, photon))
                stage = collide(context, photon, totals, depth_word, dose);
            if (DOSE == 2) add_in_pairs(launch.dose, dose);
        }
        if (stage == CROSS) stage = cross(context, photon, depth_word);

        if (VOXEL_BYTES && (walks || is_busy(stage))) {
            Course course = set_course(model, photon);
            do {
                if (stage == WALK) stage = walk(context, photon, course, totals);
            } while (is_busy(stage));
        }

        if (stage == ESCAPE) escape(context, photon, totals);
        put(pool, photon, stage);
    }
}

/// One view of a scan, whose photons in the launch end at `end`.
struct View {
    Beam beam;
    Screen screen;
    u32 end;
};

/// Those of a launch, in their order.
struct Views {
    View all[VIEWS];
};

/// Follows the launch's photons, each warp taking every so many runs of 32. In a scan each block
/// takes its own stretch of them, so that it seldom has to empty its pools for the next view.
extern "C" __global__ void __launch_bounds__(32 * WARPS, 1)
    sorted(const Model model, const Launch launch, const __grid_constant__ Views views) {
    extern __shared__ uint4 memory[][3][POOL_SIZE];
    u32* const queues = (u32*)(memory + WARPS);
    u32* const shared_lookups = queues + WARPS * QUEUE_SIZE;
    if (SHARED_LOOKUPS) {
#pragma unroll 1
        for (u32 word = threadIdx.x; word < model.lookup_words; word += 32 * WARPS) {
            shared_lookups[word] = model.lookups[word];
        }
        __syncthreads();
    }
    const u32* const lookups = SHARED_LOOKUPS ? shared_lookups : model.lookups;
    const u32 warp = shuffle(threadIdx.x / 32, 0);
    u32* const queue = queues + warp * QUEUE_SIZE;
    const Pool pool = {memory[warp], 0, 0};
    Totals totals = {};
    if constexpr (VIEWS > 1) {
        const u32 share = (launch.count + gridDim.x - 1) / gridDim.x;
        const u32 end = min(launch.count, (blockIdx.x + 1) * share);
#pragma unroll 1
        for (u32 view = 0, start = blockIdx.x * share; start < end; view++) {
            const u32 own_end = min(end, views.all[view].end);
            if (own_end <= start) continue;
            Model turned = model;
            turned.beam = views.all[view].beam;
            turned.screen = views.all[view].screen;
            follow(Context{turned, launch, lookups},
                   Feed{start + 32 * warp, 32 * WARPS, own_end, queue}, pool, totals);
            start = own_end;
        }
    } else {
        const Feed feed = {32 * (blockIdx.x * WARPS + warp), 32 * WARPS * gridDim.x, launch.count,
                           queue};
        follow(Context{model, launch, lookups}, feed, pool, totals);
    }
    hand_in(launch, totals);
}
