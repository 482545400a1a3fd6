//! A card with too little memory, as the emulator makes it.

use crate::support::Scratch;

#[test]
#[ignore = "needs the emulator"]
fn emulated_small_card_hands_the_photons_to_the_cpu() {
    let scratch = Scratch::new();
    scratch.copy("samples/course", "in");
    let job = "run --geometry in/geometry.txt --materials in/materials.csv --source in/source.txt --photons 1e4";
    scratch.expect_fall_back("photon_sim", job, "image.raw", 1);
}
