//! A card with too little memory, as the emulator makes it.

use crate::support::{Scratch, expect_exit};

#[test]
#[ignore = "needs the emulator"]
fn emulated_small_card_hands_the_particles_to_the_cpu() {
    let scratch = Scratch::new();
    expect_exit(
        &scratch.command("particle_sim", "gen helices --particles 100 -o in").output().unwrap(),
        0,
    );
    let job = "run --particles in/particles.txt --field in/field.txt --params in/params.txt";
    scratch.expect_fall_back("particle_sim", job, "paths.bin", 0);
}
