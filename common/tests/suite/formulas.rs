//! The element-wise formulas, through the library.

use common::float::{bf16, f16};
use common::gpu::{Transfer, alloc};
use common::primitives::gpu::Mapper;
use common::primitives::{Accumulator, Formula, Map, Number, Operand, cpu};
use common::random;
use proptest::prelude::*;
use rayon::prelude::*;

use crate::reductions::{Backend, bits, boundary_lens, poison, whole_numbers};
use crate::support::{assert_contains, gpu, gpu_backends, message, seeded};

/// Evaluates on slices that start `offset` elements into poisoned buffers.
fn evaluate<T: Number>(backend: Backend, map: &Map<T>, arrays: &[Vec<T>], offset: usize) -> Vec<T> {
    let (place, mut out) =
        (offset..offset + map.output_len(), poison::<T>(offset + map.output_len() + 8));
    if let Some(gpu) = backend.gpu {
        let mut transfer = Transfer::new(gpu).unwrap();
        let padded = arrays.iter().map(|array| [&poison(offset), &array[..], &poison(1)].concat());
        let buffers: Vec<_> = padded.map(|array| transfer.upload(&array).unwrap()).collect();
        let views: Vec<_> =
            buffers.iter().map(|buffer| buffer.slice(offset..buffer.len() - 1)).collect();
        let mut buffer = transfer.upload(&out).unwrap();
        let mapper = Mapper::new(gpu, transfer.stream(), map, backend.kernel).unwrap();
        mapper.launch(&views, &mut buffer.slice_mut(place.clone())).unwrap();
        out = transfer.download(&buffer).unwrap();
    } else {
        let arrays: Vec<_> = arrays.iter().map(Vec::as_slice).collect();
        cpu::map(map, &arrays, &mut out[place.clone()]).unwrap();
    }
    let inside = out.drain(place).collect();
    assert!(bits(&out) == bits(&poison::<T>(offset + 8)), "written out of bounds");
    inside
}

fn sample<T: Number>(len: usize, seed: u64) -> Vec<T> {
    if !T::Compute::IS_FLOAT {
        return whole_numbers(len, seed);
    }
    let normal = random::normal::<f32>(len, seed).unwrap().into_iter();
    normal.map(|value| T::from_compute(Accumulator::from_f64(value.into()))).collect()
}

/// The value of `array` at element `index` of `output`, by coordinates.
fn stretched<T: Copy>(array: &[T], shape: &[usize], output: &[usize], mut index: usize) -> T {
    let (mut place, mut stride) = (0, 1);
    for (&own, &len) in shape.iter().rev().zip(output.iter().rev()) {
        place += index % len % own * stride;
        (index, stride) = (index / len, stride * own);
    }
    array[place]
}

fn check<T: Number>(backend: Backend, formula: Formula<T::Compute>, shapes: [&[usize]; 3]) {
    let map = Map::<T>::new(formula, shapes.map(Operand::Array)).unwrap();
    let arrays = [0, 1, 2].map(|n| sample::<T>(shapes[n].iter().product(), n as u64));
    let expected = (0..map.output_len()).map(|index| {
        let [a, b, c] =
            [0, 1, 2].map(|n| stretched(&arrays[n], shapes[n], map.shape(), index).to_compute());
        T::from_compute(formula.apply(a, b, c))
    });
    let expected: Vec<_> = expected.collect();
    for offset in [0, 1] {
        let actual = evaluate(backend, &map, &arrays, offset);
        assert!(
            bits(&actual) == bits(&expected),
            "{formula:?} of {shapes:?} {} with {}",
            T::DTYPE,
            backend.name()
        );
    }
}

fn every_formula_and_type(backend: Backend) {
    fn of_type<T: Number>(backend: Backend) {
        let addcmul = Formula::Addcmul { factor: Accumulator::from_f64(-2.7) };
        let lerp = T::Compute::IS_FLOAT.then_some(Formula::Lerp);
        for formula in [addcmul, Formula::Clip].into_iter().chain(lerp) {
            check::<T>(backend, formula, [&[10_001]; 3]);
        }
    }
    let types = [
        of_type::<f32>,
        of_type::<f64>,
        of_type::<f16>,
        of_type::<bf16>,
        of_type::<i32>,
        of_type::<i64>,
    ];
    types.into_par_iter().for_each(|check| check(backend));
}

fn every_boundary(backend: Backend) {
    for len in boundary_lens() {
        check::<f16>(backend, Formula::Lerp, [&[len], &[len], &[]]);
        check::<i32>(backend, Formula::Clip, [&[len]; 3]);
    }
}

fn broadcasts_of_every_kind(backend: Backend) {
    let cases: [[&[usize]; 3]; 7] = [
        [&[70, 128], &[128], &[70, 1]],
        [&[70, 129], &[129], &[70, 1]],
        [&[5, 1, 40, 16], &[7, 1, 1], &[5, 7, 1, 16]],
        [&[3000, 1], &[1, 4], &[1]],
        [&[2, 1, 3, 1, 5, 1, 7, 1, 2], &[4, 1, 2, 1, 3, 1, 2, 1], &[]],
        [&[0, 5], &[5], &[1, 1]],
        [&[], &[], &[]],
    ];
    cases.into_par_iter().for_each(|shapes| {
        check::<f16>(backend, Formula::Addcmul { factor: 0.3 }, shapes);
        check::<f32>(backend, Formula::Lerp, shapes);
    });
}

on_every_backend!(every_formula_and_type, every_boundary, broadcasts_of_every_kind);

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn random_shapes_broadcast(axes in prop::collection::vec((0..9usize, any::<[bool; 3]>()), 0..6), skip in 0..3usize) {
        let shape = |n: usize| Vec::from_iter(axes.iter().map(|&(len, has)| if has[n] { len } else { 1 }));
        let shapes = [shape(0), shape(1), shape(2)];
        let shorter = &shapes[1][skip.min(axes.len())..];
        check::<i32>(Backend::default(), Formula::Addcmul { factor: 3 }, [&shapes[0], shorter, &shapes[2]]);
    }
}

#[test]
fn impossible_maps_are_refused() {
    let of = |formula, shapes: [&[usize]; 3]| Map::<i32>::new(formula, shapes.map(Operand::Array));
    assert_contains(&message(of(Formula::Clip, [&[2, 3], &[2], &[]])), "do not broadcast");
    assert_contains(&message(of(Formula::Clip, [&[1 << 40, 1], &[1 << 40], &[]])), "too large");
    assert_contains(&message(of(Formula::Lerp, [&[1]; 3])), "needs floats");
    let map = of(Formula::Clip, [&[2]; 3]).unwrap();
    assert_contains(&message(cpu::map(&map, &[&[0; 2], &[0; 2], &[0]], &mut [0; 2])), "[2, 2, 1]");
    assert_contains(&message(cpu::map(&map, &[&[0, 0][..]; 3], &mut [0; 3])), "lengths differ");
}

#[test]
#[ignore = "needs a GPU with 20 GB"]
fn gpu_large_output_past_2_to_the_32() {
    let (rows, width, stream) = ((1 << 16) + 3, 1 << 16, gpu().new_stream().unwrap());
    let (column, row, len) = (sample::<f16>(rows, 0), sample::<f16>(width, 1), rows * width);
    let operands =
        [Operand::Array(&[rows, 1][..]), Operand::Array(&[width][..]), Operand::Scalar(0.25)];
    let outer = Map::<f16>::new(Formula::Lerp, operands).unwrap();
    let operands = [Operand::Array(&[len][..]), Operand::Scalar(0.0), Operand::Scalar(9.0)];
    let clip = Map::<f16>::new(Formula::Clip, operands).unwrap();
    let tail = len - 5 * width..len;
    let expected = tail.clone().map(|index| outer.element(&[&column, &row], index).max(f16::ZERO));
    let expected: Vec<_> = expected.collect();
    let inputs = [&column, &row].map(|values| stream.clone_htod(values).unwrap());
    let [mut wide, mut out] = [0; 2].map(|_| alloc::<f16>(&stream, len).unwrap());
    for Backend { kernel, .. } in gpu_backends() {
        [&mut wide, &mut out].into_iter().for_each(|buffer| stream.memset_zeros(buffer).unwrap());
        let mapper = |map| Mapper::new(gpu(), &stream, map, kernel).unwrap();
        mapper(&outer)
            .launch(&inputs.each_ref().map(|input| input.as_view()), &mut wide.as_view_mut())
            .unwrap();
        mapper(&clip).launch(&[wide.as_view()], &mut out.as_view_mut()).unwrap();
        assert!(stream.clone_dtoh(&out.slice(tail.clone())).unwrap() == expected);
    }
}
