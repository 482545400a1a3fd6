//! A card with too little memory, as the emulator makes it.

use crate::support::{Scratch, expect_exit};

#[test]
#[ignore = "needs the emulator"]
fn emulated_small_card_hands_the_image_to_the_cpu() {
    let scratch = Scratch::new();
    expect_exit(
        &scratch.command("bilateral_filter", "gen --size 600x400 -o in.raw").output().unwrap(),
        0,
    );
    scratch.expect_fall_back("bilateral_filter", "run in.raw --radius 1", "out.raw", 1);
}
