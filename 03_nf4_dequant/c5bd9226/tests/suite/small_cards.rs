//! A card with too little memory, as the emulator makes it.

use crate::support::{Scratch, expect_exit};

#[test]
#[ignore = "needs the emulator"]
fn emulated_small_card_hands_a_matrix_to_the_cpu() {
    let scratch = Scratch::new();
    expect_exit(
        &scratch
            .command("nf4_dequant", "gen --rows 1024 --cols 1024 -o weights.bin")
            .output()
            .unwrap(),
        0,
    );
    expect_exit(
        &scratch
            .command("nf4_dequant", "gen --rows 1024 --cols 1024 -o dense.safetensors")
            .output()
            .unwrap(),
        0,
    );
    scratch.expect_fall_back("nf4_dequant", "run weights.bin", "weights.bf16", 1);
    scratch.expect_fall_back(
        "nf4_dequant",
        "quantize dense.safetensors --include .",
        "nf4.safetensors",
        1,
    );
}
