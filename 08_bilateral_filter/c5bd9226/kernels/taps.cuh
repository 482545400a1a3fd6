// The arithmetic of one tap, for each kind of pixel. Every kind has the same members:
//   Texel           a pixel as it lies in shared memory
//   texel(colour)   makes one
//   spatial(d2)     what all taps at a squared distance have in common
//   NO_WEIGHT       the `spatial` of a tap that does not count
//   add(...)        adds a neighbour to a pixel's sums
//   mean(...)       rounds the sums to a pixel
// All but 8-bit grey also have:
//   add_pair(...)   adds each of two pixels to the other's sums, with one weight
//   add_own(...)    adds a pixel to its own sums
//
// 8-bit samples are never converted to float. An integer's bits, read as a float, are the subnormal
// number n * 2^-149, on which an FMA runs at full speed. Dividing the sums gives a subnormal again,
// which the hardware has rounded to nearest even: its bits are the result.
#pragma once
#include "image.cuh"
#include "ptx.cuh"

/// The weighted sums of one pixel.
struct Sums {
    float total = 0.0f;
    float values[COLOURS] = {};

    /// Adds these sums to `other`, and starts again from zero.
    __device__ void move_into(Sums& other) {
        other.total += total;
#pragma unroll
        for (int c = 0; c < COLOURS; c++) other.values[c] += values[c];
        *this = {};
    }
};

/// All weights are 2^LIFT too large, which keeps the sums clear of the subnormals' coarse steps.
constexpr float LIFT = 30.0f;

/// The mean of sums of subnormal samples, whose total is `excess` times too large for its values.
DEVICE Colour subnormal_mean(const Sums& sums, float excess) {
    const float inverse = fast_reciprocal(sums.total) * excess;
    Colour mean = {};
#pragma unroll
    for (int c = 0; c < COLOURS; c++) mean.values[c] = __float_as_int(sums.values[c] * inverse);
    return mean;
}

/// 8-bit colour, or 8 bits with such a guide, in eight instructions: one for the distance, three
/// for the weight, four to sum.
struct Colour8Taps {
    /// The keys' bytes together, for the distance, and each colour alone, for the sums.
    struct alignas(COLOURS == 1 ? 8 : 16) Texel {
        u32 packed, values[COLOURS];
    };
    /// Any power of two that the compiler cannot turn into additions.
    static constexpr float TOTAL_SCALE = 4.0f;
    static constexpr float NO_WEIGHT = -256.0f;
    Falloff falloff;

    __device__ Colour8Taps(Falloff falloff) : falloff(falloff) {}

    DEVICE Texel texel(Colour colour) {
        Texel texel = {};
#pragma unroll
        for (int c = 0; c < COLOURS; c++) texel.values[c] = colour.values[c];
#pragma unroll
        for (int k = 0; k < KEYS; k++) texel.packed += (u32)colour.keys[k] << 8 * k;
        return texel;
    }

    __device__ float spatial(float distance2) const { return LIFT - falloff.spatial * distance2; }

    __device__ float weight(Texel centre, Texel neighbour, float spatial) const {
        // Adding the differences onto the bits of 2^23 makes the float 2^23 + distance.
        constexpr float BIAS = 1 << 23;
        const u32 biased = add_byte_differences(centre.packed, neighbour.packed, 0x4b000000u);
        const float scaled = fmaf(__uint_as_float(biased), falloff.colour, -BIAS * falloff.colour);
        return fast_exp2(fmaf(-scaled, scaled, spatial));
    }

    DEVICE void add_weighted(Sums& sums, float weight, Texel neighbour) {
        // As an FMA, unlike an addition, this shares its read of `weight` with the three below.
        sums.total = fmaf(weight, TOTAL_SCALE, sums.total);
#pragma unroll
        for (int c = 0; c < COLOURS; c++)
            sums.values[c] += weight * __uint_as_float(neighbour.values[c]);
    }

    __device__ void add(Sums& sums, Texel centre, Texel neighbour, float spatial) const {
        add_weighted(sums, weight(centre, neighbour, spatial), neighbour);
    }

    __device__ void add_pair(Sums& of_a, Texel a, Sums& of_b, Texel b, float spatial) const {
        const float both = weight(a, b, spatial);
        add_weighted(of_a, both, b);
        add_weighted(of_b, both, a);
    }

    DEVICE void add_own(Sums& sums, Texel centre) { add_weighted(sums, 1 << (int)LIFT, centre); }

    DEVICE Colour mean(const Sums& sums, Texel) { return subnormal_mean(sums, TOTAL_SCALE); }
};

/// 8-bit grey in five instructions. Exponentials would be the limit, each taking the time of
/// eight, so the colour weights come from a table.
struct Grey8Taps {
    /// The table has one copy per bank, so that look-ups never conflict.
    static constexpr u32 PITCH = 32 * sizeof(float);
    /// The sample times PITCH: the difference of two is an offset into the table.
    typedef u32 Texel;
    static constexpr float NO_WEIGHT = 0.0f;
    Falloff falloff;
    u32 own_bank;

    /// Fills the table. The whole block must call, and pass a barrier before `add`.
    __device__ Grey8Taps(Falloff falloff) : falloff(falloff) {
        static_assert(256 * 8 % (WARPS * 32) == 0, "all threads fill equally much");
        __shared__ float4 table[256 * 8];
#pragma unroll
        for (u32 first = 0; first < 256 * 8; first += WARPS * 32) {
            const float scaled = (first / 8 + (float)(threadIdx.x / 8)) * falloff.colour;
            const float weight = fast_exp2(-scaled * scaled);
            table[first + threadIdx.x] = float4{weight, weight, weight, weight};
        }
        own_bank = shared_address(table) + threadIdx.x % 32 * sizeof(float);
    }

    DEVICE Texel texel(Colour colour) { return (u32)colour.values[0] * PITCH; }

    __device__ float spatial(float distance2) const {
        return fast_exp2(LIFT - falloff.spatial * distance2);
    }

    __device__ void add(Sums& sums, Texel centre, Texel neighbour, float spatial) const {
        const float weight = spatial * shared_float(__usad(centre, neighbour, own_bank));
        sums.total += weight;
        sums.values[0] += weight * __uint_as_float(neighbour);
    }

    DEVICE Colour mean(const Sums& sums, Texel) { return subnormal_mean(sums, 1.0f / PITCH); }
};

/// All other kinds, as ordinary floats. Summing differences from the centre keeps 16 bits exact in
/// f32.
struct WideTaps {
    /// The colours, and then the guide's if there is one.
    static constexpr int LEN = COLOURS + GUIDES, FIRST_KEY = LEN - KEYS;
    struct alignas(LEN == 1 ? 4 : LEN % 4 == 2 ? 8 : 16) Texel {
        float values[LEN];
    };
    static constexpr float NO_WEIGHT = -256.0f;
    /// A gap's first key. It is so far from all others that its weight is 0, at no cost to a tap.
    static constexpr float GAP = 1e37f;
    Falloff falloff;

    __device__ WideTaps(Falloff falloff) : falloff(falloff) {}

    DEVICE Texel texel(Colour colour) {
        Texel texel;
#pragma unroll
        for (int c = 0; c < COLOURS; c++) texel.values[c] = colour.is_gap ? 0 : colour.values[c];
#pragma unroll
        for (int k = 0; k < GUIDES; k++)
            texel.values[COLOURS + k] = colour.is_gap ? 0 : colour.keys[k];
        if (colour.is_gap) texel.values[FIRST_KEY] = GAP;
        return texel;
    }

    __device__ float spatial(float distance2) const { return -falloff.spatial * distance2; }

    __device__ void add_pair(Sums& of_a, Texel a, Sums& of_b, Texel b, float spatial) const {
        float differences[LEN], distance = -0.0f;
#pragma unroll
        for (int c = 0; c < LEN; c++) {
            differences[c] = b.values[c] - a.values[c];
            if (c >= FIRST_KEY) distance += fabsf(differences[c]);
        }
        const float scaled = distance * falloff.colour;
        const float weight = fast_exp2(fmaf(-scaled, scaled, spatial));
        of_a.total += weight;
        of_b.total += weight;
#pragma unroll
        for (int c = 0; c < COLOURS; c++) {
            of_a.values[c] += weight * differences[c];
            of_b.values[c] -= weight * differences[c];
        }
    }

    __device__ void add(Sums& sums, Texel centre, Texel neighbour, float spatial) const {
        Sums unused;
        add_pair(sums, centre, unused, neighbour, spatial);
    }

    DEVICE void add_own(Sums& sums, Texel) { sums.total += 1.0f; }

    DEVICE Colour mean(const Sums& sums, Texel centre) {
        const float inverse = fast_reciprocal(sums.total);
        Colour mean = {};
        mean.is_gap = HAS_GAPS && centre.values[FIRST_KEY] == GAP;
#pragma unroll
        for (int c = 0; c < COLOURS; c++) {
            mean.values[c] =
                mean.is_gap ? 0.0f : centre.values[c] + nearest_level(sums.values[c] * inverse);
        }
        return mean;
    }
};
