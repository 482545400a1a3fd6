//! A card with too little memory, as the emulator makes it.

use crate::support::{Scratch, expect_exit};

#[test]
#[ignore = "needs the emulator"]
fn emulated_small_card_hands_the_reads_to_the_cpu() {
    let scratch = Scratch::new();
    expect_exit(
        &scratch
            .command("seq_align", "gen reference --length 200k -o reference.fa")
            .output()
            .unwrap(),
        0,
    );
    expect_exit(
        &scratch
            .command("seq_align", "gen reads reference.fa --count 20 -o reads.fq")
            .output()
            .unwrap(),
        0,
    );
    // The first has no room for the index, and the second none for a worker's buffers.
    scratch.expect_fall_back("seq_align", "run reference.fa reads.fq", "results.txt", 1);
    scratch.expect_fall_back("seq_align", "map reference.fa reads.fq", "out.sam", 64);
}
