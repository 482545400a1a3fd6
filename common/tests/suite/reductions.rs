//! Reductions, dot products and scans, through the library.

use common::float::{bf16, f16};
use common::gpu::{Transfer, alloc};
use common::primitives::gpu::{Dotter, Kernel, KeyedDotter, Reducer, Scanner};
use common::primitives::{Accumulator, KeyedDot, Number, Reduction, cpu};
use common::random;
use rayon::prelude::*;

use crate::support::{assert_contains, gpu, gpu_backends, message};

pub type Backend<'a> = common::job::Backend<'a, Kernel>;
const REDUCTIONS: [Reduction; 3] = [Reduction::Sum, Reduction::Min, Reduction::Max];

/// 0, 1, and around every size that a tile or a group of tiles has.
pub fn boundary_lens() -> impl Iterator<Item = usize> {
    [1usize, 32, 256, 512, 1024, 2048, 4096, 8192, 16384, 3 * 16384]
        .into_iter()
        .flat_map(|len| len - 1..=len + 1)
}

/// NaN for floats, and for integers a value that no test expects.
pub fn poison<T: Number>(len: usize) -> Vec<T> {
    let byte = if T::Compute::IS_FLOAT { 0xffu8 } else { 0x5a };
    bytemuck::pod_collect_to_vec(&vec![byte; len * size_of::<T>()])
}

/// Whole numbers: small for floats, so that their sums are exact in any order, else of all sizes.
pub fn whole_numbers<T: Number>(len: usize, seed: u64) -> Vec<T> {
    let digits = random::digits::<u8>(len, seed).unwrap();
    let step = if T::Compute::IS_FLOAT { 1 } else { 0x1234_5678_9abc_def1 };
    let value = |digit: u8| {
        Accumulator::from_i128((i128::from(digit) - 4 - i128::from(digit / 9) * 5) * step)
    };
    digits.into_iter().map(|digit| T::from_compute(value(digit))).collect()
}

/// The sum, minimum, maximum and dot product, and the scan.
type Results<A> = (Vec<A>, Vec<A>);

fn by_plain_loops<T: Number, A: Accumulator + From<T::Compute>>(a: &[T], b: &[T]) -> Results<A> {
    let wide =
        |values: &[T]| values.iter().map(|value| A::from(value.to_compute())).collect::<Vec<_>>();
    let (a, b, zero) = (wide(a), wide(b), A::zeroed());
    let sum = a.iter().fold(zero, |sum, &value| sum.plus(value));
    let min = a.iter().fold(A::HIGHEST, |min, &value| if value < min { value } else { min });
    let max = a.iter().fold(A::LOWEST, |max, &value| if value > max { value } else { max });
    let dot = a.iter().zip(b).fold(zero, |sum, (a, b)| sum.plus(a.times(b)));
    let scan = a.iter().scan(zero, |sum, &value| Some(std::mem::replace(sum, sum.plus(value))));
    (vec![sum, min, max, dot], scan.collect())
}

/// A device that works on slices which start `offset` elements into poisoned buffers.
struct Device<'a>(Backend<'a>, Option<Transfer>);

impl<'a> Device<'a> {
    fn new(backend: Backend<'a>) -> Self {
        Self(backend, backend.gpu.map(|gpu| Transfer::new(gpu).unwrap()))
    }

    fn run<T: Number, A: Accumulator + From<T::Compute>>(
        &mut self,
        a: &[T],
        b: &[T],
        offset: usize,
    ) -> Results<A> {
        let (place, mut scan) = (offset..offset + a.len(), poison::<A>(offset + a.len() + 8));
        let mut totals = poison::<A>(4);
        if let Some((gpu, transfer)) = self.0.gpu.zip(self.1.as_mut()) {
            let (stream, kernel) = (&transfer.stream().clone(), self.0.kernel);
            let mut upload = |values: &[T]| {
                transfer.upload(&[&poison(offset)[..], values, &poison(8)].concat()).unwrap()
            };
            let buffers = [upload(a), upload(b)];
            let [a, b] = buffers.each_ref().map(|buffer| buffer.slice(place.clone()));
            let (mut results, mut out) =
                (transfer.upload(&totals).unwrap(), transfer.upload(&scan).unwrap());
            for (index, reduction) in REDUCTIONS.into_iter().enumerate() {
                let mut reducer = Reducer::new(gpu, stream, reduction, kernel).unwrap();
                reducer.launch(&a, &mut results.slice_mut(index..=index)).unwrap();
            }
            Dotter::new(gpu, stream, kernel)
                .unwrap()
                .launch(&a, &b, &mut results.slice_mut(3..))
                .unwrap();
            // Twice, since the second launch finds the state that the first has left.
            let mut scanner = Scanner::new(gpu, stream, a.len(), kernel).unwrap();
            scanner.launch(&b, &mut out.slice_mut(place.clone())).unwrap();
            scanner.launch(&a, &mut out.slice_mut(place.clone())).unwrap();
            (totals, scan) =
                (transfer.download(&results).unwrap(), transfer.download(&out).unwrap());
        } else {
            totals[..3].copy_from_slice(&REDUCTIONS.map(|reduction| cpu::reduce(reduction, a)));
            totals[3] = cpu::dot(a, b).unwrap();
            cpu::exclusive_sum(a, &mut scan[place.clone()]).unwrap();
        }
        let inside = scan.drain(place).collect();
        assert!(bits(&scan) == bits(&poison::<A>(offset + 8)), "written out of bounds");
        (totals, inside)
    }
}

pub fn bits<T: Number>(values: &[T]) -> &[u8] {
    bytemuck::cast_slice(values)
}

fn check_exact<T: Number, A: Accumulator + From<T::Compute>>(backend: Backend, lens: &[usize]) {
    let mut device = Device::new(backend);
    for &len in lens {
        let (a, b) = (whole_numbers::<T>(len, 0), whole_numbers(len, 1));
        let expected = by_plain_loops::<T, A>(&a, &b);
        for offset in [0, 1] {
            let actual = device.run::<T, A>(&a, &b, offset);
            let context = format!("{len} {} at {offset} with {}", T::DTYPE, backend.name());
            assert_eq!(actual.0, expected.0, "{context}");
            assert!(actual.1 == expected.1, "the scan of {context}");
        }
    }
}

fn every_type_at_every_boundary(backend: Backend) {
    let lens: Vec<_> = boundary_lens().collect();
    let checks = [
        check_exact::<i32, i64>,
        check_exact::<u32, u64>,
        check_exact::<u32, u32>,
        check_exact::<i64, i64>,
        check_exact::<f32, f32>,
        check_exact::<f64, f64>,
        check_exact::<f16, f32>,
        check_exact::<bf16, f32>,
    ];
    checks.into_par_iter().for_each(|check| check(backend, &lens));
}

fn a_few_tiles(backend: Backend) {
    check_exact::<i32, i64>(backend, &[0, 1, 4097]);
    check_exact::<f32, f32>(backend, &[70_001]);
}

/// Where a scan's groups of tiles end, and where a reduction's blocks start to take a second tile.
fn many_tiles(backend: Backend) {
    check_exact::<u32, u32>(backend, &[(1 << 23) - 1, 1 << 23, (1 << 24) + 1]);
    check_exact::<i32, i64>(backend, &[(1 << 22) + 1, (1 << 25) + 5]);
}

fn nan_propagates(backend: Backend) {
    let mut device = Device::new(backend);
    for place in [0, 4097, 19_999] {
        let mut values = whole_numbers::<f32>(20_000, 0);
        values[place] = f32::NAN;
        let (totals, scan) = device.run::<f32, f32>(&values, &values, 0);
        assert!(totals.iter().all(|total| total.is_nan()), "{totals:?}");
        assert!(scan.iter().enumerate().all(|(index, sum)| sum.is_nan() == (index > place)));
    }
}

/// One running f32 would lose a few per cent of this sum.
fn floats_are_accurate_and_the_same_every_time(backend: Backend) {
    let values: Vec<_> =
        random::normal::<f32>(5_000_000, 0).unwrap().iter().map(|x| 0.1 + x / 1000.0).collect();
    let (mut device, exact) = (Device::new(backend), by_plain_loops::<f32, f64>(&values, &values));
    let first = device.run::<f32, f32>(&values, &values, 0);
    let pairs = first.0.iter().zip(&exact.0).chain(first.1.iter().zip(&exact.1).skip(100_000));
    pairs.for_each(|(&actual, &exact)| {
        approx::assert_relative_eq!(f64::from(actual), exact, max_relative = 2e-6)
    });
    for _ in 0..if backend.gpu.is_some() { 10 } else { 1 } {
        assert!(device.run::<f32, f32>(&values, &values, 0) == first);
    }
}

fn keyed_dot_follows_its_definition(backend: Backend) {
    let answer = |len, keys| {
        let problem = KeyedDot::new(len, keys).unwrap();
        let Some(gpu) = backend.gpu else { return cpu::keyed_dot(problem) };
        let stream = gpu.new_stream().unwrap();
        let mut result = stream.clone_htod(&[7u32]).unwrap();
        KeyedDotter::new(gpu, &stream).unwrap().launch(problem, &mut result.as_view_mut()).unwrap();
        stream.clone_dtoh(&result).unwrap()[0]
    };
    assert_eq!([answer(1 << 24, [1, 2]), answer(1 << 24, [3, 5])], [2_885_681_152, 2_147_483_648]);
    let encrypt = |m: u64, key: u32| {
        let spread = m << (key % 32);
        (((spread | spread >> 32) + u64::from(key)) as u32) ^ key
    };
    for len in [0, 1, 16_383, 16_385, 65_537] {
        for keys in [[0, 32], [64, 31], [u32::MAX, 0x8000_0020]] {
            let products = (0..len).map(|m| encrypt(m, keys[0]).wrapping_mul(encrypt(m, keys[1])));
            assert_eq!(answer(len, keys), products.fold(0, u32::wrapping_add), "{len} {keys:?}");
        }
    }
    // The squares below 2^32 add up to 2^31.
    assert_eq!(answer(1 << 32, [0, 0]), 1 << 31);
}

on_every_backend!(
    every_type_at_every_boundary,
    a_few_tiles,
    many_tiles,
    nan_propagates,
    floats_are_accurate_and_the_same_every_time,
    keyed_dot_follows_its_definition,
);

#[test]
fn lengths_must_agree() {
    assert_contains(&message(cpu::dot::<f32, f32>(&[1.0], &[])), "lengths differ: 1 and 0");
    assert_contains(&message(cpu::exclusive_sum::<u32, u32>(&[1], &mut [])), "lengths differ");
    assert_contains(&message(KeyedDot::new((1 << 32) + 1, [0, 0])), "limit of 2^32");
}

/// Zeros, with data at both ends.
#[test]
#[ignore = "needs a GPU with 40 GB"]
fn gpu_large_buffers_past_2_to_the_32() {
    let (ends, stream) = (whole_numbers::<u32>(200_002, 0), gpu().new_stream().unwrap());
    let (len, half) = ((1usize << 32) + 50_000, ends.len() / 2);
    let mut values = stream.alloc_zeros::<u32>(len).unwrap();
    stream.memcpy_htod(&ends[..half], &mut values).unwrap();
    stream.memcpy_htod(&ends[half..], &mut values.slice_mut(len - half..)).unwrap();
    let (totals, scan) = by_plain_loops::<u32, u32>(&ends, &ends);
    let (values, mut out) = (values.as_view(), alloc::<u32>(&stream, len).unwrap());
    for Backend { kernel, .. } in gpu_backends() {
        stream.memset_zeros(&mut out).unwrap();
        for (index, reduction) in REDUCTIONS.into_iter().enumerate() {
            let mut reducer = Reducer::new(gpu(), &stream, reduction, kernel).unwrap();
            reducer.launch(&values, &mut out.slice_mut(index..=index)).unwrap();
        }
        let mut dotter = Dotter::new(gpu(), &stream, kernel).unwrap();
        dotter.launch(&values, &values, &mut out.slice_mut(3..4)).unwrap();
        assert_eq!(stream.clone_dtoh(&out.slice(..4)).unwrap(), totals);
        let mut scanner = Scanner::new(gpu(), &stream, len, kernel).unwrap();
        scanner.launch(&values, &mut out.as_view_mut()).unwrap();
        assert!(stream.clone_dtoh(&out.slice(len - half..)).unwrap() == scan[half..]);
    }
}
