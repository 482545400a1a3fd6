use common::baseline::check_identical;
use common::float::{Float, FloatType, bf16};
use common::gpu::{Gpu, Transfer, alloc};
use common::timing::time_gpu;
use common::with_float;
use cudarc::driver::CudaContext;
use nf4_dequant::engine::{Backend, Engine};
use nf4_dequant::gpu::{Dequantizer, DeviceTensor, Kernel};
use nf4_dequant::{Format, QuantType, Quantized, cpu};
use proptest::prelude::*;

use crate::fixtures::{all_formats, random_tensor};
use crate::support::{assert_contains, gpu, gpu_backends, message, seeded};

/// Values on either side of an output, which must survive.
const MARGIN: usize = 64;

fn by_definition<T: Float>(tensor: &Quantized) -> Vec<T> {
    (0..tensor.len()).map(|index| T::from_f32(tensor.weight(index))).collect()
}

/// Decodes into the middle of a poisoned buffer, and checks the result and the margins.
fn check<T: Float>(backend: Backend, transfer: &mut Option<Transfer>, tensor: &Quantized) {
    let inside = MARGIN..MARGIN + tensor.len();
    let mut buffer = vec![T::from_f32(f32::NAN); tensor.len() + 2 * MARGIN];
    if let Some((gpu, transfer)) = backend.gpu.zip(transfer.as_mut()) {
        let weights = DeviceTensor::upload(transfer, tensor).unwrap();
        let mut out = transfer.upload(&buffer).unwrap();
        let dequantizer = Dequantizer::new(gpu, tensor.format(), backend.kernel).unwrap();
        dequantizer
            .launch(transfer.stream(), &weights, &mut out.slice_mut(inside.clone()))
            .unwrap();
        buffer = transfer.download(&out).unwrap();
    } else {
        cpu::dequantize(tensor, 0, &mut buffer[inside.clone()]).unwrap();
    }
    let decoded: Vec<T> = buffer.drain(inside).collect();
    if let Err(error) = check_identical(&decoded, &by_definition(tensor), 0) {
        panic!(
            "{} of {:?} to {}, {}: {error}",
            tensor.len(),
            tensor.format(),
            T::TYPE,
            backend.kernel
        );
    }
    assert!(buffer.into_iter().all(|value| Into::<f32>::into(value).is_nan()));
}

fn every_format_type_and_awkward_length(backend: Backend) {
    let mut transfer = backend.gpu.map(|gpu| Transfer::new(gpu).unwrap());
    for format in all_formats() {
        let block = format.blocksize();
        for len in [0, 1, 2, 7, block - 1, block, block + 1, 8191, 8192, 8193, 257 * block + 33_001]
        {
            let tensor = random_tensor(format, len, len as u64);
            for dtype in FloatType::ALL {
                with_float!(dtype, T => check::<T>(backend, &mut transfer, &tensor));
            }
        }
    }
}

fn extreme_scales_keep_subnormals_zeros_and_infinities(backend: Backend) {
    let mut transfer = backend.gpu.map(|gpu| Transfer::new(gpu).unwrap());
    let scales = [0.0, -0.0, 1e-42, 1.2e-38, 3e-8, 6.1e-5, 65519.0, 65520.0, -1e6, f32::MAX];
    for quant_type in [QuantType::Nf4, QuantType::Fp4] {
        let format = Format::new(quant_type, 1024, false).unwrap();
        let len = 1024 * scales.len();
        let packed = (0..len / 2).map(|byte| byte as u8).collect();
        let tensor = Quantized::new(format, len, packed, scales.into(), None).unwrap();
        for dtype in FloatType::ALL {
            with_float!(dtype, T => check::<T>(backend, &mut transfer, &tensor));
        }
    }
}

on_every_backend!(
    every_format_type_and_awkward_length,
    extreme_scales_keep_subnormals_zeros_and_infinities
);

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_span_on_the_cpu(format in 0..32usize, first in 0..9000usize, count in 0..9000usize) {
        let tensor = random_tensor(all_formats().nth(format).unwrap(), first + count + first % 3, 0);
        let mut out = vec![bf16::NAN; count];
        cpu::dequantize(&tensor, first, &mut out).unwrap();
        check_identical(&out, &by_definition(&tensor)[first..][..count], first).unwrap();
    }
}

#[test]
fn parts_that_do_not_fit_are_refused() {
    let plain = Format::new(QuantType::Nf4, 64, false).unwrap();
    let new =
        |format, packed, absmax| message(Quantized::new(format, 65, vec![0; packed], absmax, None));
    assert_contains(&new(plain, 32, vec![1.0; 2]), "need 33 bytes of codes, found 32");
    assert_contains(&new(plain, 33, vec![1.0]), "need 2 f32 scales, found 1");
    assert_contains(&new(plain, 33, vec![1.0, f32::NAN]), "scales is NaN");
    assert_contains(&new(Format::QLORA, 33, vec![1.0]), "not nested");
    let past_the_end = cpu::dequantize(&random_tensor(plain, 9, 0), 8, &mut [0.0f32; 2]);
    assert_contains(&message(past_the_end), "no 2 weights from 8 on");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_launches_refuse_unfit_buffers() {
    let mut transfer = Transfer::new(gpu()).unwrap();
    let stream = transfer.stream().clone();
    let weights =
        DeviceTensor::upload(&mut transfer, &random_tensor(Format::QLORA, 99, 0)).unwrap();
    let mut out = alloc::<bf16>(&stream, 100).unwrap();
    let mut launch = |format, span| {
        let dequantizer = Dequantizer::new(gpu(), format, Kernel::Tuned).unwrap();
        message(dequantizer.launch(&stream, &weights, &mut out.slice_mut(span)))
    };
    assert_contains(&launch(Format::QLORA, 0..98), "room for 98 of 99");
    assert_contains(&launch(Format::QLORA, 1..100), "multiple of 16 bytes");
    assert_contains(&launch(all_formats().next().unwrap(), 0..99), "the kernel is for");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_launches_work_in_a_graph_and_in_a_callers_context() {
    let tensor = random_tensor(Format::QLORA, 100_001, 0);
    let mut transfer = Transfer::new(gpu()).unwrap();
    let stream = transfer.stream().clone();
    let weights = DeviceTensor::upload(&mut transfer, &tensor).unwrap();
    let mut outputs = [transfer.upload(&vec![f32::NAN; tensor.len()]).unwrap()];
    let dequantizer = Dequantizer::new(gpu(), Format::QLORA, Kernel::Tuned).unwrap();
    time_gpu(&stream, &mut outputs, |out| {
        dequantizer.launch(&stream, &weights, &mut out.as_view_mut())
    })
    .unwrap();
    check_identical(&transfer.download(&outputs[0]).unwrap(), &by_definition(&tensor), 0).unwrap();

    let foreign = Gpu::in_context(CudaContext::new(0).unwrap(), None).unwrap();
    let backend = Backend { gpu: Some(&foreign), ..Backend::default() };
    check::<bf16>(backend, &mut Transfer::new(&foreign).ok(), &tensor);
}

#[test]
#[ignore = "needs a GPU with 11 GB free"]
fn gpu_large_tensor_past_2_to_the_32() {
    let tensor = random_tensor(Format::QLORA, (1 << 32) + 40_001, 0);
    for backend in gpu_backends() {
        let mut decoded = 0;
        let mut engine = Engine::new(Backend { verify: true, ..backend }).unwrap();
        let check_ends = |piece: &[bf16]| {
            assert_eq!(piece[0], bf16::from_f32(tensor.weight(decoded)));
            decoded += piece.len();
            assert_eq!(piece[piece.len() - 1], bf16::from_f32(tensor.weight(decoded - 1)));
            Ok(())
        };
        engine.dequantize(&tensor, check_ends).unwrap();
        assert_eq!(decoded, tensor.len());
    }
}
