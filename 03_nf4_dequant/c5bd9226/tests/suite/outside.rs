use std::fs;

use nf4_dequant::engine::Backend;

use crate::checkpoints::check_decoding;
use crate::fixtures::succeed;
use crate::quantize::check_against_bitsandbytes;
use crate::support::{Scratch, gpu_backends, outside_data};

fn check_all_reference_answers(backend: Backend) {
    let data = outside_data("03_nf4_dequant");
    let cases = data.join("cases.safetensors");
    check_decoding(backend, &cases, &data.join("cases.expected.safetensors"));
    check_decoding(
        backend,
        &data.join("hf_sharded"),
        &data.join("hf_sharded.expected.safetensors"),
    );
    check_against_bitsandbytes(backend, &cases, &data.join("cases.source.safetensors"));

    let scratch = Scratch::new();
    scratch.copy(data.join("course"), "course");
    let stem = "course/w193x171_bs64";
    for dtype in ["bf16", "fp16"] {
        succeed(
            &scratch,
            backend,
            &format!("run {stem}.bin --params {stem}.params_{dtype}.txt -o out"),
        );
        assert!(
            scratch.read("out") == fs::read(data.join(format!("{stem}.expected.{dtype}"))).unwrap()
        );
    }
}

#[test]
#[ignore = "needs LEARNING_CUDA_DATA"]
fn outside_answers_on_the_cpu() {
    check_all_reference_answers(Backend::default());
}

#[test]
#[ignore = "needs a GPU and LEARNING_CUDA_DATA"]
fn outside_answers_with_gpu_kernels() {
    gpu_backends().into_iter().for_each(check_all_reference_answers);
}
