//! A card with too little memory, as the emulator makes it.

use crate::support::{Scratch, expect_exit};

#[test]
#[ignore = "needs the emulator"]
fn emulated_small_card_hands_the_rows_to_the_cpu() {
    let scratch = Scratch::new();
    expect_exit(
        &scratch
            .command("hadamard_tc", "gen --shape 4096,128 --dtype fp32 -o x.npy")
            .output()
            .unwrap(),
        0,
    );
    scratch.expect_fall_back("hadamard_tc", "run x.npy", "y.npy", 1);
}
