// Finds the few places where each read is worth aligning. src/cpu/vote.rs is its twin.
#include "lookup.cuh"
#include "scoring.cuh"

/// Diagonals this close are one cluster, and its alignment may stray `REACH` from the main one.
constexpr u32 JOIN = 64, REACH = 4000;
constexpr u32 MAX_CANDIDATES = 16;
/// The runner-up is always kept if it has this many votes, which a match of 19 bases gives.
constexpr u32 RUNNER_UP_VOTES = 12;
/// The sort key: the vote count, a hash that breaks ties, and the cluster's first diagonal.
constexpr u32 VOTES_SHIFT = 22, PLACE_BITS = 10;
/// A listed mismatch is its offset in the read, and then the two bits of the reference's base.
constexpr u32 ENTRY_BITS = 12;

struct Candidate {
    u64 diagonal, mismatches;
    /// The scores of the whole read without gaps, on that diagonal and on the next best.
    short whole, rival;
    /// How far the cluster reaches to either side.
    u16 before, after;
    /// Whether no alignment could score more than `whole`.
    u32 is_final;
    /// The votes that only one diagonal has, which are few in a tandem repeat; or all ones.
    u32 unshared;
};

struct CandidateRange {
    u32 first;
    u16 count, skipped;
};

/// One read against the reference, on any diagonal.
struct Comparison {
    Bases reference, bases;
    Read read;

    __device__ Block of_read(u64 diagonal, u32 offset) const {
        return read_at(bases, read, diagonal & REVERSE, offset);
    }
    __device__ Block of_reference(u64 diagonal, u32 offset) const {
        return bases_at(reference, (diagonal & ~REVERSE) + offset);
    }
    __device__ u32 matches_at(u64 diagonal, u32 offset) const {
        return matches(of_read(diagonal, offset), of_reference(diagonal, offset));
    }
};

DEVICE u32 cluster_end(const u64* diagonals, u32 count, u32 first) {
    u32 end = first + 1;
    while (end < count && diagonals[end] - diagonals[end - 1] <= JOIN) end++;
    return end;
}

/// The bases of a read that start 8 matches on a diagonal of a cluster, and on more than one.
struct Votes {
    u32 all, shared;
};

DEVICE Votes votes_of(const Comparison& comparison, const u64* diagonals, u32 first, u32 end) {
    Votes votes{0, 0};
    for (u32 offset = 0; offset < comparison.read.length; offset += 25) {
        const Block own = comparison.of_read(diagonals[first], offset);
        u32 once = 0, twice = 0;
        for (u32 place = first; place < end; place++) {
            u32 run = matches(own, comparison.of_reference(diagonals[place], offset));
            run &= run >> 1;
            run &= run >> 2;
            run &= run >> 4;
            twice |= once & run;
            once |= run;
        }
        votes.all += __popc(once);
        votes.shared += __popc(twice);
    }
    return votes;
}

DEVICE i32 whole_score(const Comparison& comparison, Scoring scoring, u64 diagonal) {
    i32 same = 0, known = 0;
    for (u32 offset = 0; offset < comparison.read.length; offset += 32) {
        const Block own = comparison.of_read(diagonal, offset);
        const Block other = comparison.of_reference(diagonal, offset);
        same += __popc(matches(own, other));
        known += __popc(own.known & other.known);
    }
    return same * scoring.match - (known - same) * scoring.mismatch +
           ((i32)comparison.read.length - known) * UNKNOWN_SCORE;
}

/// A set bit and then an entry for each mismatch, as in src/mismatches.rs. It is 0 if they do not
/// fit, or if the reference has an unknown base.
DEVICE u64 list_mismatches(const Comparison& comparison, u64 diagonal) {
    const u32 length = comparison.read.length;
    u64 list = 1;
    for (u32 offset = 0; offset < length; offset += 32) {
        const Block other = comparison.of_reference(diagonal, offset);
        const u32 same = matches(comparison.of_read(diagonal, offset), other);
        for (u32 rest = ~same & first_bits(length - offset); rest != 0; rest &= rest - 1) {
            const u32 bit = __ffs(rest) - 1, code = code_at(other, bit);
            if (code > 3 || list >> (64 - ENTRY_BITS) != 0) return 0;
            list = list << ENTRY_BITS | (offset + bit) << 2 | code;
        }
    }
    return list;
}

/// Whether a gap costs more than the diagonal loses, and its ends are too clean to cut off.
DEVICE bool is_final(const Comparison& comparison, Scoring scoring, u64 diagonal, i32 whole) {
    const u32 length = comparison.read.length;
    const i32 loss = (i32)length * scoring.match - whole;
    if (loss == 0) return true;
    const u32 clean = (loss - 1) / scoring.match;
    if (loss > scoring.gap_open + scoring.gap_extend || clean > min(32u, length)) return false;
    const u32 ends =
        comparison.matches_at(diagonal, 0) & comparison.matches_at(diagonal, length - clean);
    return (~ends & first_bits(clean)) == 0;
}

DEVICE Candidate candidate_of(const Comparison& comparison, Scoring scoring, const u64* diagonals,
                              u32 first, u32 end) {
    u64 main = diagonals[first];
    i32 whole = 0, rival = 0;
    for (u32 place = first; place < end; place++) {
        const i32 score = whole_score(comparison, scoring, diagonals[place]);
        rival = max(rival, min(score, whole));
        if (score > whole) main = diagonals[place];
        whole = max(whole, score);
    }
    const bool is_alone = end == first + 1;
    const Votes votes = is_alone ? Votes{~0u, 0} : votes_of(comparison, diagonals, first, end);
    return Candidate{main,
                     list_mismatches(comparison, main),
                     (short)whole,
                     (short)rival,
                     (u16)min(main - diagonals[first], (u64)REACH),
                     (u16)min(diagonals[end - 1] - main, (u64)REACH),
                     is_alone && whole > 0 && is_final(comparison, scoring, main, whole),
                     votes.all - votes.shared};
}

/// Appends each read's candidates, best first, and says in its range where they are. A block of
/// one warp takes a read. `candidates` has room for `MAX_CANDIDATES` a read.
extern "C" __global__ void __launch_bounds__(WARP_SIZE)
    vote(Bases reference, Index index, Scoring scoring, Bases bases, const Read* reads,
         CandidateRange* ranges, Candidate* candidates, u32* candidate_count) {
    __shared__ u64 diagonals[HIT_BUDGET];
    __shared__ u32 keys[HIT_BUDGET];
    const Comparison comparison{reference, bases, reads[blockIdx.x]};
    const Lookup lookup = look_up(index, bases, comparison.read, diagonals);

    const Block head = bases_at(bases, comparison.read.start);
    const u64 salt = mix((u64)head.high << 32 | head.low);
    for (u32 place = threadIdx.x; place < lookup.count; place += WARP_SIZE) {
        keys[place] = 0;
        if (place > 0 && diagonals[place] - diagonals[place - 1] <= JOIN) continue;
        const u32 end = cluster_end(diagonals, lookup.count, place);
        const u32 tie_break = mix(salt ^ diagonals[place]) >> (64 - VOTES_SHIFT + PLACE_BITS);
        keys[place] = votes_of(comparison, diagonals, place, end).all << VOTES_SHIFT |
                      tie_break << PLACE_BITS | place;
    }

    // Lane n is left with the nth best cluster.
    u32 kept = 0, own_key = 0, most_votes = 0;
    for (u32 last = ~0u; kept < MAX_CANDIDATES; kept++) {
        u32 next = 0;
        for (u32 place = threadIdx.x; place < lookup.count; place += WARP_SIZE) {
            if (keys[place] < last) next = max(next, keys[place]);
        }
        last = lanes_max<WARP_SIZE>(next);
        const u32 votes = last >> VOTES_SHIFT;
        most_votes = max(most_votes, votes);
        const bool is_close = 2 * votes >= most_votes || (kept == 1 && votes >= RUNNER_UP_VOTES);
        if (votes == 0 || !is_close) break;
        if (threadIdx.x == kept) own_key = last;
    }

    u32 first = 0;
    if (threadIdx.x == 0) {
        first = atomicAdd(candidate_count, kept);
        ranges[blockIdx.x] = CandidateRange{first, (u16)kept, (u16)lookup.skipped};
    }
    first = shuffle(first, 0);
    if (threadIdx.x >= kept) return;
    const u32 place = own_key & first_bits(PLACE_BITS);
    candidates[first + threadIdx.x] = candidate_of(comparison, scoring, diagonals, place,
                                                   cluster_end(diagonals, lookup.count, place));
}
