// A formula of three operands, at every place of their common shape. The host defines, beyond
// numbers.cuh's list:
//   Compute   the type in which it is evaluated
//   FORMULA   the name of its function below
//   ACCESS_n  how operand n is read
//   OFFSET_n  where it keeps its value for the output's element `i`, as an expression
#include "numbers.cuh"

/// How the values of an operand lie, for one pack of the output.
enum Access {
    /// It is a number in the arguments.
    SCALAR,
    /// They are one aligned pack too.
    ADJACENT,
    /// They are all the same one.
    REPEATED,
    /// Anywhere.
    SCATTERED
};

/// The operands, and addcmul's factor.
struct Arguments {
    const Value* arrays[3];
    Compute scalars[3];
    Compute factor;
};

template <typename T>
DEVICE T addcmul(T input, T first, T second, T factor) {
    return multiply_add(product(factor, first), second, input);
}

template <typename T>
DEVICE T clip(T value, T low, T high, T) {
    return Min()(Max()(value, low), high);
}

/// Starting from the nearer end makes both ends exact.
template <typename T>
DEVICE T lerp(T start, T end, T weight, T) {
    const bool from_start = weight < (T)0.5 && weight > (T)-0.5;
    return multiply_add(from_start ? weight : weight - 1, end - start, from_start ? start : end);
}

template <u32 N>
DEVICE Access access() {
    return N == 0 ? ACCESS_0 : N == 1 ? ACCESS_1 : ACCESS_2;
}

template <u32 N>
DEVICE const Value* address(const Arguments& arguments, u64 i) {
    return arguments.arrays[N] + (N == 0 ? OFFSET_0 : N == 1 ? OFFSET_1 : OFFSET_2);
}

/// Operand N at the output's element `i`.
template <u32 N>
DEVICE Compute operand(const Arguments& arguments, u64 i) {
    return access<N>() == SCALAR ? arguments.scalars[N] : computable(*address<N>(arguments, i));
}

/// Operand N for the pack that starts at `first`.
template <u32 N>
DEVICE void load_pack(const Arguments& arguments, u64 first, Compute (&values)[PACK]) {
    Pack<Value> pack;
    if (access<N>() == ADJACENT) pack = *(const Pack<Value>*)address<N>(arguments, first);
#pragma unroll
    for (u32 i = 0; i < PACK; i++) {
        values[i] = access<N>() == ADJACENT
                        ? computable(pack.at[i])
                        : operand<N>(arguments, access<N>() == REPEATED ? first : first + i);
    }
}

/// The pack that starts at `first`, in aligned buffers.
DEVICE void map_pack(const Arguments& arguments, u64 first, Value* out) {
    Compute a[PACK], b[PACK], c[PACK];
    load_pack<0>(arguments, first, a);
    load_pack<1>(arguments, first, b);
    load_pack<2>(arguments, first, c);
    Pack<Value> pack;
#pragma unroll
    for (u32 i = 0; i < PACK; i++) assign(pack.at[i], FORMULA(a[i], b[i], c[i], arguments.factor));
    *(Pack<Value>*)(out + first) = pack;
}

/// Each block takes one tile of the output, and each thread one pack: more measured no faster.
extern "C" __global__ void __launch_bounds__(THREADS, 1024 / THREADS)
    map(const Arguments arguments, u64 count, Value* out) {
    static_assert(STEPS == 1, "");
    const u64 start = (u64)blockIdx.x * TILE, end = min(start + TILE, count);
    const bool are_aligned = is_aligned(out) && is_aligned(arguments.arrays[0]) &&
                             is_aligned(arguments.arrays[1]) && is_aligned(arguments.arrays[2]);
    if (are_aligned && end - start == TILE) {
        return map_pack(arguments, start + threadIdx.x * PACK, out);
    }
    for (u64 i = start + threadIdx.x; i < end; i += THREADS) {
        assign(out[i], FORMULA(operand<0>(arguments, i), operand<1>(arguments, i),
                               operand<2>(arguments, i), arguments.factor));
    }
}
