// Which photons a warp emits next. Tallies are integers, so the order changes no result.
//
// Defined by the host:
//   STRIPES  1, or the parts of the field whose photons are emitted one part after another, so that
//            only the voxels around one part need to be in the cache
#pragma once
#include "history.cuh"

/// The photons that a warp may have picked and not yet emitted.
constexpr u32 QUEUE_SIZE = STRIPES > 1 ? 64 : 0;

/// How much is gained by cutting the field across this `edge`: its squared length, of which the
/// part along the volume's rows counts little, since a line of the cache holds a long piece of a
/// row.
DEVICE float worth_of_cuts(const Model& model, Vec3 edge) {
    const Vec3 row = model.lattice.to_voxels.rows[0];
    return dot(edge, edge) * dot(row, row) - 0.9f * dot(edge, row) * dot(edge, row);
}

/// The stripe that `emit` first aims a photon at.
DEVICE u32 stripe_of(const Context& context, u32 number, bool is_across) {
    Photon photon = {};
    photon.number = number;
    const uint4 words = draw(context, photon);
    return __umulhi(is_across ? words.x : words.y, STRIPES);
}

/// A warp's share of the launch: runs of 32 photons from `start` on, `stride` apart, up to `end`.
struct Feed {
    u32 start, stride, end;
    /// In shared memory.
    u32* queue;
    u32 next = start, stripe = 0, queued = 0;

    __device__ bool has_more() const {
        return STRIPES > 1 ? stripe < STRIPES || queued > 0 : next < end;
    }

    /// Queues photons of the current stripe until there are 32, or no more. The whole warp must
    /// call.
    __device__ __forceinline__ void pick_more(const Context& context) {
        const u32 lane = threadIdx.x % 32;
        const Model& model = context.model;
        const bool is_across =
            worth_of_cuts(model, model.beam.edges[0]) > worth_of_cuts(model, model.beam.edges[1]);
        while (__any_sync(~0u, queued < 32 && stripe < STRIPES)) {
            const u32 index = next + lane;
            const bool is_picked = (index < end) & (stripe_of(context, context.launch.first + index,
                                                              is_across) == stripe);
            const u32 picked = __ballot_sync(~0u, is_picked);
            if (is_picked) queue[queued + __popc(picked & ((1u << lane) - 1))] = index;
            queued += __popc(picked);
            next += stride;
            if (next >= end) next = start, stripe++;
        }
        __syncwarp();
    }

    /// Gives this lane's `index` in the launch, and says whether it has one. The whole warp must
    /// call.
    __device__ __forceinline__ bool take(const Context& context, u32& index) {
        const u32 lane = threadIdx.x % 32;
        if constexpr (STRIPES == 1) {
            index = next + lane;
            next += stride;
            return index < end;
        } else {
            pick_more(context);
            const u32 waiting = queued;
            queued -= min(queued, 32);
            index = queue[queued + lane];
            __syncwarp();
            return queued + lane < waiting;
        }
    }
};
