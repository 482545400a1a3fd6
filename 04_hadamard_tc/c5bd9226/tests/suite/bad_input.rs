use common::float::f16;
use hadamard_tc::Settings;
use hadamard_tc::engine::Backend;
use safetensors::Dtype;

use crate::commands::mixed_file;
use crate::fixtures::{blocks, execute, refuse, succeed};
use crate::support::{Scratch, assert_contains, expect_exit, message};
use crate::tensors::{Tensor, Tensors, serialize};

#[test]
fn an_unsupported_size_names_the_ways_out() {
    let whole = Settings::default;
    for (settings, width, parts) in [
        (whole(), 137, &["order 137", "--pad widens a row to 256", "136 or 140"][..]),
        (
            whole(),
            736,
            &[
                "--block 32",
                "--pad widens a row to 1024",
                "--matrix FILE takes a matrix of order 92",
            ],
        ),
        (whole(), 6, &["--block 2", "--pad widens a row to 8", "4 or 8"]),
        (whole(), 50257, &["--block 128 --pad", "the nearest size is 32768"]),
        (whole(), 65536, &["limit of 32768", "--block 32768"]),
        (
            blocks(128),
            200,
            &["blocks of 128 do not fill", "--block 40", "--pad widens a row to 256"],
        ),
        (blocks(usize::MAX), 64, &["do not fill", "--block 64"]),
        (blocks(0), 64, &["blocks of 0"]),
        (whole(), 0, &["the last axis is empty"]),
        (blocks(128), 1 << 40, &["past the limit of 16777216"]),
    ] {
        let error = message(settings.rotation(width));
        parts.iter().for_each(|part| assert_contains(&error, part));
    }
}

#[test]
fn impossible_requests_are_refused_before_any_output() {
    let (scratch, _) = mixed_file();
    scratch.write("signs.txt", "+-+");
    scratch.copy("samples/paley_12.txt", "h.txt");
    for (flags, cause) in [
        ("--tensor absent", "no tensor \"absent\" among ["),
        ("--tensor ids", "in.safetensors: tensor \"ids\": the type I64"),
        ("--tensor eps", "a scalar has no axis"),
        ("--tensor mlp --block 64", "tensor \"mlp\": blocks of 64 do not fill a row of 224"),
        ("--tensor q --matrix h.txt", "128 is not 12 times a power of two, as h.txt needs"),
        ("--tensor q --signs signs.txt", "signs.txt has 3 signs, but a row has 128"),
        ("--matrix in.safetensors", "add :NAME"),
        ("--signs in.safetensors:ids", "entry 1 is 2, not 1 or -1"),
        ("--order 92", "--order takes one of [12, 20, 24"),
        ("--scale 0 --inverse", "cannot be undone"),
        ("--scale 1e60", "outside fp32's range"),
        ("--quant fp8 --group 48", "groups of 48 do not fill"),
        ("--quant int4 --group 1", "two values to a byte"),
        ("--quant int4 --clip 1.5", "from 0.01 to 1"),
        ("--quant int4 --clip 1e-40", "from 0.01 to 1"),
        ("--quant int4 --clip NaN", "from 0.01 to 1"),
        ("--quant fp8 --clip 0.9", "only INT4"),
        ("--log in.safetensors", "would overwrite"),
    ] {
        refuse(&scratch, &format!("run in.safetensors -o out.safetensors {flags}"), cause);
    }
    refuse(&scratch, "run in.safetensors -o in.safetensors", "would overwrite");
    refuse(&scratch, "run in.safetensors --in-place --log in.safetensors", "would overwrite");
    refuse(&scratch, "run in.safetensors -o out.npy", "choose it with --tensor");
    refuse(&scratch, "run in.safetensors --tensor mlp -o out.npy", "out.npy: .npy has no BF16");
    refuse(&scratch, "gen --shape 4294967296,4294967296 -o x.npy", "too large");
    refuse(&scratch, "gen --shape 100000000,100000000 -o x.npy", "not enough memory");
    refuse(&scratch, "bench --case nothing", "there are bf16_64");
}

#[test]
fn unusable_files_are_refused() {
    let scratch = Scratch::new();
    let halves = Tensor::new(Dtype::F16, &[8], &[f16::ONE; 8]);
    let write = |tensors: &[(&str, Tensor)]| {
        let tensors = tensors.iter().map(|(name, tensor)| (name.to_string(), tensor.clone()));
        scratch.write("x.safetensors", serialize(&Tensors::from_iter(tensors)));
    };
    write(&[("w", halves.clone()), ("w_scale", halves)]);
    refuse(&scratch, "run x.safetensors --quant fp8 -o y.safetensors", "\"w_scale\" twice");
    write(&[("w", Tensor::new(Dtype::U8, &[4], &[0u8; 4]))]);
    refuse(&scratch, "run x.safetensors -o y.safetensors", "no bf16, fp16 or fp32 tensor");
    write(&[("w", Tensor::new(Dtype::F64, &[4], &[1f64; 4]))]);
    refuse(&scratch, "run x.safetensors -o y.safetensors", "--dtype fp32");
    succeed(&scratch, Backend::default(), "run x.safetensors --dtype fp32 -o x.npy");

    let cut = scratch.read("x.npy").split_last().unwrap().1.to_vec();
    scratch.write("x.npy", &cut);
    refuse(&scratch, "run x.npy --in-place", "x.npy: the header describes a file of");
    assert_eq!(scratch.read("x.npy"), cut);
    refuse(&scratch, "run x.npz -o y.npy", "only .safetensors and .npy");
    refuse(&scratch, "run absent.npy -o y.npy", "absent.npy: No such file");
}

#[test]
fn scales_beside_a_npy_file_do_not_replace_the_input() {
    let scratch = Scratch::new();
    succeed(&scratch, Backend::default(), "gen --shape 2,8 -o y_scale.npy");
    refuse(&scratch, "run y_scale.npy --quant fp8 -o y.npy", "would overwrite");
}

#[test]
fn wrong_usage_exits_with_2() {
    for flags in [
        "",
        "-o y --in-place",
        "-o y --group 8",
        "-o y --scale inf",
        "-o y --block 0",
        "-o y --seed 1 --signs s",
    ] {
        expect_exit(&execute(&Scratch::new(), &format!("run x.npy {flags}")), 2);
    }
}
