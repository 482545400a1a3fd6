//! The generator and its distributions.

use photon_sim::cpu::random::{Philox, azimuth, exponential, uniform};

#[test]
fn philox_gives_its_authors_known_answer() {
    assert_eq!(Philox::new(0).words([0; 4]), [0x5f6f_b709, 0x0d89_3f64, 0x4f12_1f81, 0x4f73_0a48]);
}

#[test]
fn both_halves_of_the_seed_count() {
    let words = [1, 1 << 32, 0].map(|seed| Philox::new(seed).words([0; 4]));
    assert!(words[0] != words[1] && words[1] != words[2] && words[0] != words[2]);
}

#[test]
fn uniforms_are_never_0_or_1() {
    for bits in [16, 18, 20, 23] {
        assert!(uniform(0, bits) > 0.0 && uniform((1 << bits) - 1, bits) < 1.0);
    }
}

#[test]
fn optical_depths_are_logarithms() {
    for word in (0..u32::MAX).step_by(40_009).chain(0..1000).chain([u32::MAX]) {
        let exact = -((f64::from(word) + 0.5) / 2f64.powi(32)).ln();
        let depth = f64::from(exponential(word));
        assert!(depth >= 0.0 && (depth - exact).abs() < 1.5e-6 * exact + 1e-7, "{word}: {depth}");
    }
}

#[test]
fn azimuths_go_evenly_round_the_circle() {
    for value in 0..1 << 16 {
        let angle = std::f64::consts::TAU * ((f64::from(value) + 0.5) / 65536.0 - 0.5);
        let (cosine, sine) = azimuth(value);
        assert!((f64::from(cosine) - angle.cos()).hypot(f64::from(sine) - angle.sin()) < 6e-5);
    }
}
