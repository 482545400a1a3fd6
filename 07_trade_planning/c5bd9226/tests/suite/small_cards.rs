//! A card with too little memory, as the emulator makes it.

use crate::support::{Scratch, expect_exit};

#[test]
#[ignore = "needs the emulator"]
fn emulated_small_card_hands_the_network_to_the_cpu() {
    let scratch = Scratch::new();
    expect_exit(
        &scratch
            .command("trade_planning", "gen --nodes 3000 --arcs 40000 -o graph.csr")
            .output()
            .unwrap(),
        0,
    );
    scratch.expect_fall_back(
        "trade_planning",
        "run graph.csr --source 0 --sink 2999",
        "results.txt",
        1,
    );
}
