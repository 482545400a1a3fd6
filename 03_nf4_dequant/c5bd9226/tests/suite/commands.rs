use std::process::Stdio;

use nf4_dequant::engine::Backend;

use crate::fixtures::{execute, load, refuse, succeed};
use crate::support::{Scratch, assert_contains, expect_exit};

fn generated() -> Scratch {
    let scratch = Scratch::new();
    expect_exit(&execute(&scratch, "gen --rows 301 --cols 999 -o w.bin --params p.txt"), 0);
    scratch
}

#[test]
fn the_demo_runs_anywhere_and_writes_nothing() {
    let scratch = Scratch::new();
    let output = execute(&scratch, "");
    expect_exit(&output, 0);
    assert_contains(&String::from_utf8_lossy(&output.stdout), "9.2");
    assert_eq!(scratch.names(), [""; 0]);
}

#[test]
fn with_no_card_auto_explains_and_insisting_fails() {
    let scratch = generated();
    let run = |device: &str| {
        let mut command = scratch.command("nf4_dequant", "run w.bin -o out --device");
        command.arg(device).env("CUDA_VISIBLE_DEVICES", "").output().unwrap()
    };
    assert_contains(&expect_exit(&run("gpu"), 1), "NVIDIA driver");
    assert!(!scratch.path("out").exists());
    let stderr = expect_exit(&run("auto"), 0);
    assert_contains(&stderr, "using the CPU: ");
    assert_contains(&stderr, "NVIDIA driver");
}

#[test]
fn usage_errors_exit_with_2() {
    let scratch = Scratch::new();
    for arguments in [
        "run w.bin",
        "--kernel fastest",
        "--threads 0",
        "--arch compute_60",
        "run w.bin -o out --baseline-ms NaN",
        "gen -o w.bin --blocksize 100",
    ] {
        expect_exit(&execute(&scratch, arguments), 2);
    }
}

#[test]
fn gen_is_seeded_and_refuses_the_impossible() {
    let (scratch, cpu) = (generated(), Backend::default());
    succeed(&scratch, cpu, "gen --rows 301 --cols 999 -o same.bin --threads 1");
    succeed(&scratch, cpu, "gen --rows 301 --cols 999 -o other.bin --seed 1");
    assert!(scratch.read("w.bin") == scratch.read("same.bin"));
    assert!(scratch.read("w.bin") != scratch.read("other.bin"));
    succeed(&scratch, cpu, "gen --rows 3 --cols 5 -o dense.safetensors");
    assert_eq!(load(scratch.path("dense.safetensors"))["layer.weight"].shape, [3, 5]);
    refuse(&scratch, "gen --rows 100000000 --cols 100000000 -o huge.bin", "not enough memory");
}

#[test]
fn output_goes_to_pipes_and_never_over_an_input() {
    let scratch = generated();
    succeed(&scratch, Backend::default(), "run w.bin --params p.txt -o out");
    assert_eq!(scratch.read("out").len(), 2 * 301 * 999);
    assert!(execute(&scratch, "run w.bin -o -").stdout == scratch.read("out"));
    succeed(&scratch, Backend::default(), "run w.bin -o /dev/null --log /dev/null");

    let mut command = scratch.command("nf4_dequant", "run w.bin -o /dev/stdout --device cpu");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(expect_exit(&child.wait_with_output().unwrap(), 0), "");

    refuse(&scratch, "run w.bin -o w.bin", "would overwrite");
    refuse(&scratch, "run w.bin -o new --log new", "would overwrite");
    refuse(&scratch, "run w.bin -o new --log absent/log", "absent/log: No such file");
}

fn bench_writes_its_rows(backend: Backend) {
    let scratch = Scratch::new();
    succeed(&scratch, backend, "bench --case dequant_4096x4096 --json b.json");
    let rows = scratch.json("b.json")["rows"].take();
    let last = rows.as_array().unwrap().last().unwrap();
    assert_eq!(last["case"], "dequant_4096x4096");
    assert_eq!(last["kernel"], backend.gpu.map_or("cpu".into(), |_| backend.kernel.to_string()));
    assert!(last["ms"].is_f64());
    refuse(&scratch, "bench --case nothing", "there are dequant_16384x16384");
}

on_every_backend!(bench_writes_its_rows);
