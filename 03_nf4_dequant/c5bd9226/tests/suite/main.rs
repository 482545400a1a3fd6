//! The tests of `nf4_dequant`. Those with `gpu_` in their name need a GPU, `nvrtc_` the compiler,
//! and `outside_` the reference answers in `$LEARNING_CUDA_DATA`.

/// Runs one test body on the CPU, and on the GPU with every kernel.
macro_rules! on_every_backend {
    ($($body:ident),+ $(,)?) => {$(
        mod $body {
            #[test]
            fn cpu() {
                super::$body(Default::default());
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_kernels() {
                crate::helpers::gpu_backends().into_iter().for_each(super::$body);
            }
        }
    )+};
}

mod bad_checkpoints;
mod checkpoints;
mod command_line;
mod course;
mod dequantize;
mod helpers;
mod kernels;
mod matvec;
mod outside;
mod quantize;
#[path = "../../../../common/tests/support/mod.rs"]
mod support;
