use std::fs;

use approx::assert_relative_eq;
use nf4_dequant::engine::Backend;

use crate::fixtures::{VARIANTS, refuse, succeed};
use crate::support::{Scratch, assert_contains};

/// The sections of the sample: 193 x 171 weights in 516 blocks and 3 groups.
const SCALE_CODES: usize = 20 + 16_502;
const GROUP_SCALES: usize = SCALE_CODES + 516;
const TABLE: usize = GROUP_SCALES + 6;

fn sample() -> Scratch {
    let scratch = Scratch::new();
    for name in ["weights.bin", "params.txt", "bitsandbytes.bf16"] {
        scratch.copy(format!("samples/{name}"), name);
    }
    scratch
}

fn expected(dtype: &str) -> Vec<u8> {
    fs::read(format!("tests/data/weights.expected.{dtype}")).unwrap()
}

fn header(rows: i64, cols: i64, blocksize: i32) -> Vec<u8> {
    [&rows.to_le_bytes()[..], &cols.to_le_bytes(), &blocksize.to_le_bytes()].concat()
}

fn the_sample_decodes_and_logs_as_the_course_asks(backend: Backend) {
    let scratch = sample();
    let run = "run weights.bin --params params.txt -o out --verify";
    succeed(&scratch, backend, &format!("{run} --dtype fp16 --log log.txt"));
    assert!(scratch.read("out") == expected("fp16"));
    assert_contains(&String::from_utf8(scratch.read("log.txt")).unwrap(), "\nkernel_time_ms=");

    succeed(
        &scratch,
        backend,
        &format!("{run} --reference bitsandbytes.bf16 --baseline-ms 2 --log l.json"),
    );
    assert!(scratch.read("out") == expected("bf16"));
    let log = scratch.json("l.json");
    let figure = |key: &str| log[key].as_f64().unwrap();
    let bytes = f64::from(16_502 + 516 + 2 * 3 + 512 + 2 * 193 * 171);
    let ms = figure("kernel_time_ms");
    assert_relative_eq!(figure("bandwidth_gbps"), bytes / ms / 1e6, max_relative = 1e-3);
    assert_relative_eq!(figure("speedup_vs_bitsandbytes"), 2.0 / ms, max_relative = 1e-3);
    assert_relative_eq!(figure("mae"), 1.34e-5, max_relative = 1e-2);
    assert_eq!(figure("max_error"), 0.015625);
    assert_eq!(log["speedup_vs_cpu"].is_number(), backend.gpu.is_some());
}

fn an_empty_matrix_gives_an_empty_file(backend: Backend) {
    let scratch = Scratch::new();
    scratch.write("empty.bin", [header(0, 5, 64), vec![0; 516]].concat());
    succeed(&scratch, backend, "run empty.bin -o out --verify");
    assert!(scratch.read("out").is_empty());
}

on_every_backend!(
    the_sample_decodes_and_logs_as_the_course_asks,
    an_empty_matrix_gives_an_empty_file
);

#[test]
fn a_file_padded_to_whole_groups_decodes_alike() {
    let scratch = sample();
    let file = scratch.read("weights.bin");
    let (more_codes, more_scales) = (vec![0; 3 * 8192 - 16_502], vec![0; 768 - 516]);
    let parts = [
        &file[..SCALE_CODES],
        &more_codes,
        &file[SCALE_CODES..GROUP_SCALES],
        &more_scales,
        &file[GROUP_SCALES..],
    ];
    scratch.write("padded.bin", parts.concat());
    succeed(&scratch, Backend::default(), "run padded.bin -o out");
    assert!(scratch.read("out") == expected("bf16"));
}

#[test]
fn swapped_tables_and_unknown_keys_are_warned_of() {
    let scratch = sample();
    assert!(!succeed(&scratch, Backend::default(), "run weights.bin -o out").contains("warning"));
    let mut file = scratch.read("weights.bin");
    file[GROUP_SCALES..TABLE + 512].rotate_left(6);
    scratch.write("swapped.bin", file);
    scratch.write("typo.txt", "block_size = 64\ncompute_type = FP16");
    let stderr = succeed(&scratch, Backend::default(), "run swapped.bin --params typo.txt -o out");
    assert_contains(&stderr, "warning: swapped.bin: code2 seems to stand at byte 17038");
    assert_contains(&stderr, "nearest known one is \"blocksize\"");
    assert_contains(&stderr, "compute_type=fp16");
}

#[test]
fn bad_weight_files_are_refused() {
    let scratch = sample();
    let file = scratch.read("weights.bin");
    let with_header =
        |rows, cols, blocksize| [&header(rows, cols, blocksize), &file[20..]].concat();
    for (content, cause) in [
        (vec![], "bad.bin: 0 bytes are too few"),
        (file[..file.len() - 1].to_vec(), "take 17560 bytes, but the file has 17559"),
        ([&file[..], &[0]].concat(), "take 17560 bytes, but the file has 17561"),
        (with_header(-193, -171, 64), "negative size"),
        (with_header(1 << 40, 1 << 40, 64), "more than a file can hold"),
        (with_header(1 << 25, 1 << 25, 64), "but the file has 17560"),
        (with_header(193, 171, 0), "byte 16: blocksize 0"),
        (with_header(193, 171, 48), "byte 16: blocksize 48"),
        ([&file[..TABLE + 512], &f32::NAN.to_le_bytes()].concat(), "scales is NaN"),
        ([b"[header]\nnum_rows: ", &file[..]].concat(), "text labels"),
        (fs::read(VARIANTS).unwrap(), "looks like safetensors"),
    ] {
        scratch.write("bad.bin", content);
        refuse(&scratch, "run bad.bin -o out --log log", cause);
    }
    refuse(&scratch, "run absent.bin -o out", "absent.bin: No such file");
    refuse(&scratch, "run /dev/zero -o out", "not a regular file");
    refuse(&scratch, "run weights.bin -o out --reference params.txt", "take 66006 bytes");
}

#[test]
fn params_that_contradict_the_weights_are_refused() {
    let scratch = sample();
    for (content, cause) in [
        ("blocksize = 128", "p.txt: line 1: blocksize = \"128\": the weights have 64"),
        ("rows = 193\ncols = 170", "line 2: cols = \"170\": the weights have 171"),
        ("groupsize = 128", "the weights have 256"),
        ("blocksize = many", "expected a whole number"),
        ("compute_type = int8", "expected one of bf16, fp16, fp32"),
    ] {
        scratch.write("p.txt", content);
        refuse(&scratch, "run weights.bin --params p.txt -o out", cause);
    }
}
