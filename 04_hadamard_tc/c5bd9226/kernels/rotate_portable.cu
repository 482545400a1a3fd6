// The transform as a textbook has it: a tile in f32, and a barrier after each stage of butterflies.
// The host defines, beyond rotation.cuh's list:
//   IN_SHARED  whether the tile fits shared memory; if not, it lies in `scratch`
// `matrix` is ORDER x ORDER floats, column by column.
#include "formats.cuh"

DEVICE float sign_at(const Arguments& arguments, u64 index) {
    return copysignf(1.0f, to_float(arguments.signs[index % SIGN_PERIOD]));
}

DEVICE float input_at(const Arguments& arguments, u64 index) {
    const float value = to_float(arguments.input[index]);
    return SIGNS == BEFORE ? value * sign_at(arguments, index) : value;
}

/// Loads the tile, multiplied by H_K: each run becomes a signed sum of its transform's runs.
DEVICE void load_mixed(const Arguments& arguments, Tile tile, float* work) {
    for (u32 i = threadIdx.x; i < tile.len; i += THREADS) {
        const u32 run = i / RUN % ORDER;
        const float* weights = (const float*)arguments.matrix + run;
        const u64 column = tile.start + i - run * RUN;
        float sum = weights[0] * input_at(arguments, column);
        for (u32 j = 1; j < ORDER; j++)
            sum += weights[j * ORDER] * input_at(arguments, column + j * RUN);
        work[i] = sum;
    }
    __syncthreads();
}

DEVICE void transform_runs(Tile tile, float* work) {
    for (u32 stride = 1; stride != RUN; stride *= 2) {
        for (u32 pair = threadIdx.x; pair < tile.len / 2; pair += THREADS) {
            const u32 low = 2 * pair - (pair & (stride - 1));
            const float a = work[low], b = work[low + stride];
            work[low] = a + b;
            work[low + stride] = a - b;
        }
        __syncthreads();
    }
}

/// A finished value of the transform.
DEVICE Value result_at(const Arguments& arguments, Tile tile, const float* work, u32 i) {
    const float value = work[i] * arguments.scale;
    return from_float<Value>(SIGNS == AFTER ? value * sign_at(arguments, tile.start + i) : value);
}

/// The code of `value`. Only FP8 has one for NaN; the others give 0.
DEVICE u32 code_of(float value, Scale scale) {
    if (CODE == FP8) return e4m3_code(value / scale.factor);
    if (scale.factor != scale.factor) return 0;
    if (IS_FP4) {
        const u32 sign = __float_as_uint(value) >> 28 & 8;
        return sign | (e2m1_over_rounder(__fmul_rn(value, scale.factor)) & 7);
    }
    const float clamped = fminf(fmaxf(value / scale.factor, -INTEGER_MAX - 1), INTEGER_MAX);
    return (int)rintf(clamped) & (CODE == INT8 ? 255 : 15);
}

/// Each warp takes whole groups: once to find the peak, and again to write the codes.
DEVICE void quantize(const Arguments& arguments, Tile tile, const float* work) {
    const u32 lane = threadIdx.x % WARP_SIZE, warp = threadIdx.x / WARP_SIZE;
    for (u32 first = warp * GROUP; first < tile.len; first += THREADS / WARP_SIZE * GROUP) {
        const auto result = [&](u32 i) {
            return to_float(result_at(arguments, tile, work, first + i));
        };
        u32 peak = 0;
        for (u32 i = lane; i < GROUP; i += WARP_SIZE) peak = max(peak, magnitude_bits(result(i)));
        const Scale scale =
            scale_of_group(lanes_max<WARP_SIZE>(peak), arguments.clip, global_scale_of(arguments));
        if (lane == 0) store_scale(arguments, (tile.start + first) / GROUP, scale);

        for (u32 i = lane * CODES_PER_BYTE; i < GROUP; i += WARP_SIZE * CODES_PER_BYTE) {
            const u32 high = CODES_PER_BYTE == 2 ? code_of(result(i + 1), scale) << 4 : 0;
            ((u8*)arguments.output)[(tile.start + first + i) / CODES_PER_BYTE] =
                code_of(result(i), scale) | high;
        }
    }
}

/// Each block takes tiles in turn. Any sizes and any alignment will do.
extern "C" __global__ void __launch_bounds__(THREADS) rotate(const Arguments arguments) {
    __shared__ float shared[IN_SHARED ? TILE : 1];
    float* work = IN_SHARED ? shared : arguments.scratch + (u64)blockIdx.x * TILE;
    for (u64 start = (u64)blockIdx.x * TILE; start < arguments.count;
         start += (u64)gridDim.x * TILE) {
        const Tile tile = tile_at(arguments, start);
        load_mixed(arguments, tile, work);
        transform_runs(tile, work);
        if (CODE == VALUES) {
            for (u32 i = threadIdx.x; i < tile.len; i += THREADS) {
                ((Value*)arguments.output)[start + i] = result_at(arguments, tile, work, i);
            }
        } else {
            quantize(arguments, tile, work);
        }
        __syncthreads();
    }
}
