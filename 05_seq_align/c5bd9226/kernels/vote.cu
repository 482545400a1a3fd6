// Finds the few places where each read is worth aligning. src/ranking/mod.rs is the CPU version.
//
// Each diagonal is a place of its own, so the copies of a tandem repeat compete as any others do.
// A weaker diagonal nearby joins its chain only if it covers enough more of the read to pay for the
// gap.
#include "comparison.cuh"

/// The longest gap in a chain, and the most that a chain may stray from its main diagonal.
constexpr u32 JOIN = 100, REACH = 1000;
/// The fewest bases that a diagonal must add to a chain.
constexpr u32 LEAST_GAIN = 10;
constexpr u32 MAX_CANDIDATES = 16;
/// The runner-up, and a place for another part of the read, is kept if it has this many votes,
/// which a match of 19 bases gives.
constexpr u32 RUNNER_UP_VOTES = 12;
/// The sort key: the chain's votes, a hash that breaks ties, and its main diagonal.
constexpr u32 VOTES_SHIFT = 22, PLACE_BITS = 10;

struct Candidate {
    u64 diagonal, mismatches;
    /// As in `Cover`.
    u32 parts;
    /// The score of the whole read on that diagonal, and whether no alignment could score more.
    i32 whole;
    u32 is_final;
    /// How far the chain reaches to either side.
    u16 before, after;
};

struct CandidateRange {
    u32 first;
    u16 count, skipped;
};

/// A read's diagonals in order, and what each covers.
struct Diagonals {
    const u64* positions;
    const u16* votes;
    const u32* parts;
    u32 count, length;
    Scoring scoring;

    __device__ u64 distance(u32 a, u32 b) const {
        return positions[max(a, b)] - positions[min(a, b)];
    }
    __device__ bool is_stronger(u32 a, u32 b) const {
        return votes[a] != votes[b] ? votes[a] > votes[b] : a < b;
    }

    /// About how many bases `place` adds to those `covered`.
    __device__ i32 gain(u32 place, u32 covered) const {
        const u32 added = min(__popc(parts[place] & ~covered) * length / 32, (u32)votes[place]);
        return added >= LEAST_GAIN ? added : 0;
    }

    /// Whether that may pay for a gap. Votes miss the ends of each match, so less than its cost
    /// will do.
    __device__ bool may_pay(i32 gain, i32 gap) const {
        return 4 * gain * scoring.match >=
               3 * gap * min(scoring.deletion.extend, scoring.insertion.extend);
    }

    /// Whether it is sure to. Otherwise the bases may be a part of a split read.
    __device__ bool pays(i32 gain, i32 gap) const {
        return gain * scoring.match >= max(scoring.deletion.cost(gap), scoring.insertion.cost(gap));
    }
};

struct Chain {
    u32 votes, covered;
    /// Its outermost diagonals.
    u32 first, last;
    /// Whether its main diagonal belongs to a stronger one's chain.
    bool is_absorbed;
};

/// Extends the chain of `main` by a `step` of 1 or -1 at a time, and gives its last diagonal.
DEVICE u32 extend(Chain& chain, const Diagonals& all, u32 main, i32 step) {
    u32 anchor = main;
    for (u32 place = main + step; place < all.count; place += step) {
        const u64 gap = all.distance(place, anchor);
        if (gap > JOIN || all.distance(place, main) > REACH) break;
        const i32 gain = all.gain(place, chain.covered);
        if (all.is_stronger(place, main)) {
            chain.is_absorbed |= anchor == main && all.pays(all.gain(main, all.parts[place]), gap);
        } else if (all.may_pay(gain, gap)) {
            chain.votes += gain;
            chain.covered |= all.parts[place];
            anchor = place;
        }
    }
    return anchor;
}

DEVICE Chain chain_of(const Diagonals& all, u32 main) {
    Chain chain{all.votes[main], all.parts[main], main, main, false};
    chain.last = extend(chain, all, main, 1);
    chain.first = extend(chain, all, main, -1);
    return chain;
}

DEVICE Candidate candidate_of(const Comparison& comparison, const Diagonals& all, u32 main) {
    const Chain chain = chain_of(all, main);
    const u64 diagonal = all.positions[main];
    const i32 whole = whole_score(comparison, all.scoring, diagonal);
    return Candidate{diagonal,
                     list_mismatches(comparison, diagonal),
                     all.parts[main],
                     max(whole, 0),
                     whole > 0 && is_final(comparison, all.scoring, diagonal, whole),
                     (u16)all.distance(main, chain.first),
                     (u16)all.distance(main, chain.last)};
}

/// Leaves lane n with the key of the nth candidate, and gives their number. ALT contigs, which lie
/// from `first_alt` on, get half the places at most.
DEVICE u32 keep_best(const Diagonals& all, const u32* keys, u64 first_alt, u32& own_key) {
    u32 most_votes = 0, covered = 0, alts = 0, last = ~0u;
    for (u32 kept = 0; kept < MAX_CANDIDATES; kept++) {
        u32 next = 0;
        for (u32 place = threadIdx.x; place < all.count; place += WARP_SIZE) {
            const u32 key = keys[place], votes = key >> VOTES_SHIFT, parts = all.parts[place];
            const bool is_other_part = 2 * __popc(parts & covered) < __popc(parts);
            const bool is_wanted = 2 * votes >= most_votes ||
                                   (votes >= RUNNER_UP_VOTES && (kept == 1 || is_other_part));
            const bool has_room =
                2 * alts < MAX_CANDIDATES || (all.positions[place] & ~REVERSE) < first_alt;
            if (key < last && is_wanted && has_room) next = max(next, key);
        }
        last = lanes_max<WARP_SIZE>(next);
        if (last >> VOTES_SHIFT == 0) return kept;
        const u32 place = last & first_bits(PLACE_BITS);
        if (kept == 0) most_votes = last >> VOTES_SHIFT, covered = all.parts[place];
        alts += (all.positions[place] & ~REVERSE) >= first_alt;
        if (threadIdx.x == kept) own_key = last;
    }
    return MAX_CANDIDATES;
}

/// Appends each read's candidates, best first, and says in its range where they are. A block of
/// one warp takes a read. `candidates` has room for `MAX_CANDIDATES` a read.
extern "C" __global__ void __launch_bounds__(WARP_SIZE)
    vote(Bases reference, Index index, Scoring scoring, u64 first_alt, Bases bases,
         const Read* reads, CandidateRange* ranges, Candidate* candidates, u32* candidate_count) {
    __shared__ u64 positions[HIT_BUDGET];
    __shared__ u32 parts[HIT_BUDGET], keys[HIT_BUDGET];
    __shared__ u16 votes[HIT_BUDGET];
    const Comparison comparison{reference, bases, reads[blockIdx.x]};
    const Lookup lookup = look_up(index, bases, comparison.read, positions);
    for (u32 place = threadIdx.x; place < lookup.count; place += WARP_SIZE) {
        const Cover cover = cover_of(comparison, positions[place]);
        votes[place] = cover.votes, parts[place] = cover.parts;
    }
    __syncthreads();

    const Diagonals all{positions, votes, parts, lookup.count, comparison.read.length, scoring};
    const Block head = bases_at(bases, comparison.read.start);
    const u64 salt = mix((u64)head.high << 32 | head.low);
    for (u32 place = threadIdx.x; place < all.count; place += WARP_SIZE) {
        const Chain chain = chain_of(all, place);
        const u32 tie_break = mix(salt ^ positions[place]) >> (64 - VOTES_SHIFT + PLACE_BITS);
        const u32 total = chain.is_absorbed ? 0 : min(chain.votes, all.length - 7);
        keys[place] = total << VOTES_SHIFT | tie_break << PLACE_BITS | place;
    }

    u32 own_key = 0, first = 0;
    const u32 kept = keep_best(all, keys, first_alt, own_key);
    if (threadIdx.x == 0) {
        first = atomicAdd(candidate_count, kept);
        ranges[blockIdx.x] = CandidateRange{first, (u16)kept, (u16)lookup.skipped};
    }
    first = shuffle(first, 0);
    if (threadIdx.x < kept) {
        candidates[first + threadIdx.x] =
            candidate_of(comparison, all, own_key & first_bits(PLACE_BITS));
    }
}
