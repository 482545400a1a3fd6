use approx::assert_relative_eq;
use common::baseline::{Difference, check_identical};
use common::float::{Float, bf16};
use common::random;
use common::timing::Timing;

use crate::support::{assert_contains, message};

#[test]
fn identical_means_bits_and_no_nan() {
    let mut values = vec![0.0f32; 10_000];
    check_identical(&values, &values, 0).unwrap();
    values[9_000] = -0.0;
    values[9_999] = 1.0;
    assert_contains(&message(check_identical(&values, &[0.0; 10_000], 5)), "value 9005 is -0.0");
    assert_contains(&message(check_identical(&[f32::NAN], &[f32::NAN], 0)), "NaN");
    assert_contains(&message(check_identical(&[1.0f32], &[], 0)), "1 values, expected 0");
}

#[test]
fn difference_measures() {
    let difference = Difference::between(&[3.0f32, -2.0], &[3.0f32, -4.0]);
    assert_relative_eq!(difference.mean_abs(), 1.0);
    assert_relative_eq!(difference.max_abs(), 2.0);
    assert_relative_eq!(difference.mean_abs_over_range(), 1.0 / 7.0);
    assert_relative_eq!(difference.relative_norm(), 0.4);
    assert_eq!(Difference::between(&[0.0f32], &[0.0f32]).relative_norm(), 0.0);

    let poisoned = Difference::between(&[f32::NAN, 1.0], &[0.0f32, 2.0]);
    let measures = [poisoned.mean_abs(), poisoned.max_abs(), poisoned.relative_norm()];
    assert!(measures.iter().all(|measure| measure.is_nan()));
}

#[test]
fn branchless_bf16_rounding_equals_half() {
    for upper in 0..=u32::from(u16::MAX) {
        for lower in [0, 1, 0x7fff, 0x8000, 0x8001, 0xffff] {
            let value = f32::from_bits(upper << 16 | lower);
            let (ours, theirs) = (<bf16 as Float>::from_f32(value), bf16::from_f32(value));
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
        }
    }
}

#[test]
fn random_data_depends_on_the_seed_alone() {
    let on_threads = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| random::normal::<f32>(200_000, seed).unwrap())
    };
    let values = on_threads(1, 7);
    assert_eq!(values, on_threads(3, 7));
    assert_ne!(values, on_threads(1, 8));
    let variance = values.iter().map(|value| value * value).sum::<f32>() / 200_000.0;
    assert_relative_eq!(variance, 1.0, epsilon = 0.02);
}

#[test]
fn timing_is_a_median_with_its_spread() {
    let timing = Timing::from_samples(vec![100.0, 2.0, 1.0, 4.0, 5.0]);
    assert_eq!((timing.ms, timing.spread, timing.samples), (4.0, 0.75, 5));
}
