use std::process::Output;

use common::float::Float;
use common::gpu::Transfer;
use hadamard_tc::engine::Backend;
use hadamard_tc::gpu::{Chain, Fusion, Rotator};
use hadamard_tc::{Convention, Quantization, Quantized, Rotation, Settings, Signs, cpu};

use crate::support::{Scratch, device_flags, expect_exit};

/// Elements behind each output that must stay as they were.
const GUARD: usize = 64;
const POISON: u8 = 0xff;

/// The widths of real models that are no powers of two.
pub const MODEL_WIDTHS: [usize; 6] = [3584, 5120, 11008, 13824, 14336, 28672];

/// Every size that needs no flag.
pub fn supported_sizes() -> Vec<usize> {
    (1..=Rotation::MAX_SIZE).filter(|&size| Convention::Dao.factor_of(size).is_some()).collect()
}

pub fn plain(width: usize) -> Rotation {
    Settings::default().rotation(width).unwrap()
}

pub fn blocks(block: usize) -> Settings {
    Settings { block: Some(block), ..Settings::default() }
}

pub fn signed(settings: Settings) -> Settings {
    Settings { signs: Some(Signs::Seeded(7)), ..settings }
}

/// Rows for more than two tiles of any kernel, the last of them partial if rows are short.
pub fn sample<T: Float>(width: usize) -> Vec<T> {
    common::random::normal((3 + 17_000 / width) * width, width as u64).unwrap()
}

pub fn bytes<T: Float>(values: &[T]) -> &[u8] {
    bytemuck::cast_slice(values)
}

/// NaN in every type, with a guard.
fn poisoned<T: bytemuck::Pod>(len: usize) -> Vec<T> {
    bytemuck::pod_collect_to_vec(&vec![POISON; (len + GUARD) * size_of::<T>()])
}

#[track_caller]
fn unguarded<T: bytemuck::Pod>(mut buffer: Vec<T>) -> Vec<T> {
    let guard = buffer.split_off(buffer.len() - GUARD);
    assert!(bytemuck::cast_slice::<_, u8>(&guard).iter().all(|&byte| byte == POISON));
    buffer
}

/// Transforms into a poisoned buffer. Checks that this leaves the input alone, and that working in
/// place gives the same bits.
pub fn rotate<T: Float>(backend: Backend, rotation: &Rotation, rows: &[T]) -> Vec<T> {
    let (len, mut out) = (rows.len(), poisoned::<T>(rows.len()));
    let mut in_place = [rows, &poisoned(0)].concat();
    if let Some(gpu) = backend.gpu {
        let mut transfer = Transfer::new(gpu).unwrap();
        let rotator = Rotator::new(gpu, transfer.stream(), rotation, backend.kernel).unwrap();
        let mut input = transfer.upload(&in_place).unwrap();
        let mut output = transfer.upload(&out).unwrap();
        rotator.launch(&input.slice(..len), &mut output.slice_mut(..len)).unwrap();
        assert!(bytes(&transfer.download(&input).unwrap()) == bytes(&in_place));
        rotator.launch_in_place(&mut input.slice_mut(..len)).unwrap();
        (out, in_place) = (transfer.download(&output).unwrap(), transfer.download(&input).unwrap());
    } else {
        cpu::rotate(rotation, rows, &mut out[..len]).unwrap();
        cpu::rotate_in_place(rotation, &mut in_place[..len]).unwrap();
    }
    assert!(bytes(&out) == bytes(&in_place), "in place differs at size {}", rotation.size());
    unguarded(out)
}

/// Transforms and quantises into poisoned buffers.
pub fn quantize<T: Float>(
    backend: Backend,
    rotation: &Rotation,
    quantization: Quantization,
    rows: &[T],
) -> Quantized {
    let (code_len, scale_len) = quantization.output_lens(rows.len());
    let (mut codes, mut scales) = (poisoned(code_len), poisoned(scale_len));
    if let Some(gpu) = backend.gpu {
        let mut transfer = Transfer::new(gpu).unwrap();
        let (stream, kernel) = (transfer.stream(), backend.kernel);
        let chain = Chain::new(gpu, stream, rotation, quantization, kernel, Fusion::Fused).unwrap();
        let mut input = transfer.upload(&[rows, &poisoned(0)].concat()).unwrap();
        let mut outputs = (transfer.upload(&codes).unwrap(), transfer.upload(&scales).unwrap());
        let mut views = (outputs.0.slice_mut(..code_len), outputs.1.slice_mut(..scale_len));
        chain.launch(&mut input.slice_mut(..rows.len()), &mut views.0, &mut views.1).unwrap();
        codes = transfer.download(&outputs.0).unwrap();
        scales = transfer.download(&outputs.1).unwrap();
    } else {
        let (codes, scales) = (&mut codes[..code_len], &mut scales[..scale_len]);
        cpu::quantize(rotation, quantization, rows, codes, scales).unwrap();
    }
    Quantized { codes: unguarded(codes), scales: unguarded(scales) }
}

pub fn execute(scratch: &Scratch, arguments: &str) -> Output {
    scratch.command("hadamard_tc", arguments).output().unwrap()
}

/// Runs the program on `backend`, expecting success, and returns standard error.
#[track_caller]
pub fn succeed(scratch: &Scratch, backend: Backend, arguments: &str) -> String {
    expect_exit(&execute(scratch, &format!("{arguments} {}", device_flags(backend))), 0)
}

#[track_caller]
pub fn refuse(scratch: &Scratch, arguments: &str, cause: &str) {
    scratch.expect_refusal("hadamard_tc", arguments, cause);
}
