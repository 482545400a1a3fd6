use common::float::{bf16, f16};
use common::tensors::npy;
use common::tensors::safetensors::Shard;
use hadamard_tc::accuracy::Accuracy;
use hadamard_tc::engine::Backend;
use hadamard_tc::{Code, Convention, Quantization, Quantized, Settings};
use safetensors::Dtype;
use serde_json::{Value, json};

use crate::fixtures::{execute, plain, quantize, rotate, sample, succeed};
use crate::support::{Scratch, assert_contains, expect_exit};
use crate::tensors::{Tensor, Tensors, assert_same_tensors, load, serialize};

const CPU: Backend = Backend { gpu: None, kernel: hadamard_tc::gpu::Kernel::Mma, verify: false };

/// A file `in.safetensors` with tensors of several types and ranks.
pub fn mixed_file() -> (Scratch, Tensors) {
    let tensors = Tensors::from([
        ("q".into(), Tensor::new(Dtype::F16, &[2, 3, 4, 128], &sample::<f16>(128)[..3072])),
        ("mlp".into(), Tensor::new(Dtype::BF16, &[3, 224], &sample::<bf16>(224)[..672])),
        ("bias".into(), Tensor::new(Dtype::F32, &[64], &sample::<f32>(64)[..64])),
        ("empty".into(), Tensor::new::<f16>(Dtype::F16, &[0, 32], &[])),
        ("eps".into(), Tensor::new(Dtype::F32, &[], &[1e-5f32])),
        ("ids".into(), Tensor::new(Dtype::I64, &[3], &[1i64, 2, 3])),
    ]);
    let scratch = Scratch::new();
    scratch.write("in.safetensors", serialize(&tensors));
    (scratch, tensors)
}

fn records(scratch: &Scratch, file: &str, tensor: &str) -> Value {
    let annotations = Shard::open(&scratch.path(file)).unwrap().annotations.unwrap();
    serde_json::from_str(&annotations[&format!("hadamard.{tensor}")]).unwrap()
}

fn every_float_tensor_is_transformed_and_the_rest_copied(backend: Backend) {
    let (scratch, mut expected) = mixed_file();
    let stderr = succeed(&scratch, backend, "run in.safetensors -o out.safetensors");
    assert_contains(&stderr, "tensors=4\ncopied_tensors=2");
    for name in ["q", "mlp", "bias"] {
        let tensor = expected.get_mut(name).unwrap();
        let rotation = plain(*tensor.shape.last().unwrap());
        tensor.data = match tensor.dtype {
            Dtype::F16 => {
                bytemuck::pod_collect_to_vec(&rotate::<f16>(backend, &rotation, &tensor.values()))
            }
            Dtype::BF16 => {
                bytemuck::pod_collect_to_vec(&rotate::<bf16>(backend, &rotation, &tensor.values()))
            }
            _ => bytemuck::pod_collect_to_vec(&rotate::<f32>(backend, &rotation, &tensor.values())),
        };
    }
    assert_same_tensors(&load(scratch.path("out.safetensors")), &expected);
    let record = json!({"matrix": "williamson-28", "order": 28, "size": 224, "scale": 0.06681531, "inverse": false});
    assert_eq!(records(&scratch, "out.safetensors", "mlp"), json!([record]));

    succeed(&scratch, backend, "run in.safetensors --in-place");
    assert!(scratch.read("in.safetensors") == scratch.read("out.safetensors"));
}

fn fused_files_equal_those_of_two_runs(backend: Backend) {
    let (scratch, _) = mixed_file();
    succeed(&scratch, backend, "run in.safetensors --seed 3 -o rotated.safetensors");
    for (flags, dtype, width, groups) in
        [("fp8", Dtype::F8_E4M3, 128, 1), ("int4 --group 32 --clip 0.9", Dtype::U8, 64, 4)]
    {
        succeed(
            &scratch,
            backend,
            &format!("run in.safetensors --seed 3 --quant {flags} -o one.safetensors"),
        );
        succeed(
            &scratch,
            CPU,
            &format!("run rotated.safetensors --block 1 --quant {flags} -o two.safetensors"),
        );
        let fused = load(scratch.path("one.safetensors"));
        assert_same_tensors(&fused, &load(scratch.path("two.safetensors")));
        assert_eq!((fused["q"].dtype, &fused["q"].shape[..]), (dtype, &[2, 3, 4, width][..]));
        assert_eq!(
            (fused["q_scale"].dtype, &fused["q_scale"].shape[..]),
            (Dtype::F32, &[2, 3, 4, groups][..])
        );
        assert_eq!(fused["empty_scale"].shape, [0, 1]);
    }
}

/// Larger than a piece, so that the pieces' codes and scales must be put in order.
fn npy_files_stream_in_pieces(backend: Backend) {
    let scratch = Scratch::new();
    succeed(&scratch, CPU, "gen --shape 3,60000,96 -o x.npy");
    succeed(&scratch, backend, "run x.npy --quant int4 -o y.npy");
    let open = |name| npy::open(&scratch.path(name)).unwrap();
    let (codes, scales) = (open("y.npy"), open("y_scale.npy"));
    assert_eq!(
        (&codes.entry.shape[..], &scales.entry.shape[..]),
        (&[3, 60000, 48][..], &[3, 60000, 1][..])
    );
    let rows = open("x.npy").read_all::<f16>().unwrap();
    let expected = quantize(backend, &plain(96), Quantization::new(Code::Int4, 96), &rows);
    assert!(
        Quantized { codes: codes.read_all().unwrap(), scales: scales.read_all().unwrap() }
            == expected
    );
}

fn the_log_has_the_figures_of_the_course(backend: Backend) {
    let scratch = Scratch::new();
    succeed(&scratch, CPU, "gen --shape 2,16,8,128 -o x.safetensors");
    succeed(
        &scratch,
        backend,
        "run x.safetensors --quant fp8 -o /dev/null --verify --log log.json",
    );
    let log = scratch.json("log.json");
    assert_eq!((&log["kernel"], &log["rows"]), (&json!(backend.name()), &json!(256)));
    let on_gpu =
        ["speedup_vs_cpu", "speedup_vs_unfused"].into_iter().filter(|_| backend.gpu.is_some());
    for key in on_gpu.chain(["kernel_time_ms", "bandwidth_gbps", "max_error"]) {
        assert!(log[key].as_f64().unwrap() > 0.0, "{key}");
    }
    assert!(log["max_error"].as_f64().unwrap() < 1e-2);
}

fn the_demo_runs(backend: Backend) {
    let output = execute(&Scratch::new(), &crate::support::device_flags(backend));
    expect_exit(&output, 0);
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert_contains(&stdout, "error if rotated");
    assert!(stdout.lines().last().unwrap().starts_with(&backend.name()), "{stdout}");
}

on_every_backend!(
    every_float_tensor_is_transformed_and_the_rest_copied,
    fused_files_equal_those_of_two_runs,
    npy_files_stream_in_pieces,
    the_log_has_the_figures_of_the_course,
    the_demo_runs,
);

#[test]
fn one_tensor_can_be_chosen_converted_and_padded() {
    let (scratch, golden) = (Scratch::new(), load("tests/data/variants.safetensors"));
    scratch.copy("tests/data/variants.safetensors", "v.safetensors");
    succeed(&scratch, CPU, "run v.safetensors --tensor pad256_n137.x --pad --dtype fp32 -o y.npy");
    let padded = npy::open(&scratch.path("y.npy")).unwrap();
    assert_eq!(padded.entry.shape, [3, 256]);
    let (actual, expected) = (padded.read_all::<f32>().unwrap(), golden["pad256_n137.y"].values());
    approx::assert_abs_diff_eq!(actual[..], expected[..], epsilon = 1e-5);

    let signs = "--signs v.safetensors:signs_n256.signs";
    succeed(
        &scratch,
        CPU,
        &format!("run v.safetensors --tensor signs_n256.x {signs} --dtype fp32 -o y.safetensors"),
    );
    let mut output = load(scratch.path("y.safetensors"));
    let (actual, expected) =
        (output["signs_n256.x"].values::<f32>(), golden["signs_n256.y"].values());
    approx::assert_abs_diff_eq!(actual[..], expected[..], epsilon = 1e-5);
    output.insert("signs_n256.x".into(), golden["signs_n256.x"].clone());
    assert_same_tensors(&output, &golden);
}

#[test]
fn the_matrix_can_be_chosen_and_a_wrong_inverse_is_noticed() {
    let scratch = Scratch::new();
    scratch.copy("samples/paley_12.txt", "h.txt");
    succeed(&scratch, CPU, "gen --shape 5,480 --dtype fp32 -o x.safetensors");
    let rows = load(scratch.path("x.safetensors"))["x"].values::<f32>();
    for (flags, name, convention, order) in [
        ("--block 160 --order 40", "doubled-paley1-20", Convention::Dao, 40),
        ("--block 96 --convention quarot", "paley1-12", Convention::Quarot, 12),
        ("--block 96 --matrix h.txt", "h.txt", Convention::Quarot, 12),
    ] {
        succeed(&scratch, CPU, &format!("run x.safetensors {flags} --scale -2 -o y.safetensors"));
        let record = records(&scratch, "y.safetensors", "x")[0].take();
        assert_eq!(record["matrix"], name);
        let settings = Settings {
            factor: hadamard_tc::Factor::Given(convention.matrix(order).unwrap()),
            block: record["size"].as_u64().map(|size| size as usize),
            scale: Some(-2.0),
            ..Settings::default()
        };
        let rotated = load(scratch.path("y.safetensors"))["x"].values();
        Accuracy::check(&settings.rotation(480).unwrap(), &rows, &rotated).unwrap();

        let back = format!("run y.safetensors {flags} --scale -2 --inverse -o z.safetensors");
        assert!(!succeed(&scratch, CPU, &back).contains("warning"));
        let restored = load(scratch.path("z.safetensors"))["x"].values::<f32>();
        approx::assert_abs_diff_eq!(restored[..], rows[..], epsilon = 1e-5);
        assert_eq!(records(&scratch, "z.safetensors", "x")[1]["inverse"], true);
    }
    let stderr = succeed(&scratch, CPU, "run y.safetensors --block 96 --inverse -o z.safetensors");
    assert_contains(&stderr, "warning: tensor \"x\" was rotated with matrix \"h.txt\"");
}

#[test]
fn overflow_is_reported_and_output_can_be_piped() {
    let (scratch, _) = mixed_file();
    let stderr = succeed(
        &scratch,
        CPU,
        "run in.safetensors --tensor q --scale 1e5 -o out.safetensors --verify",
    );
    assert_contains(&stderr, "warning: NaN or infinity in 24 of the rows");
    let piped = execute(&scratch, "run in.safetensors --tensor q --scale 1e5 -o - --device cpu");
    assert!(piped.stdout == scratch.read("out.safetensors"));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bench_writes_its_rows() {
    let scratch = Scratch::new();
    expect_exit(&execute(&scratch, "bench --case fp8_128 --json b.json --device gpu"), 0);
    let rows = scratch.json("b.json")["rows"].take();
    let kernels: Vec<_> =
        rows.as_array().unwrap().iter().map(|row| row["kernel"].clone()).collect();
    assert_eq!(kernels[..3], ["cpu", "portable", "butterfly"]);
    assert_eq!(kernels.last().unwrap(), "unfused");
}
