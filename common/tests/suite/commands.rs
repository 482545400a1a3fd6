//! The `primitives` program.

use std::fs::File;
use std::path::Path;
use std::process::Output;

use common::tensors::safetensors::Shard;
use common::tensors::{Dtype, Entry, Stored, npy};
use rayon::prelude::*;

use crate::reductions::Backend;
use crate::support::{Scratch, assert_contains, device_flags, expect_exit};

fn execute(scratch: &Scratch, backend: Backend, arguments: &str, input: &str) -> Output {
    let stdin = File::open(scratch.write("stdin", input)).unwrap();
    let arguments = format!("{arguments} {}", device_flags(backend));
    scratch.command("primitives", &arguments).stdin(stdin).output().unwrap()
}

/// Standard output of a run that must succeed.
#[track_caller]
fn answer(scratch: &Scratch, backend: Backend, arguments: &str, input: &str) -> String {
    let output = execute(scratch, backend, arguments, input);
    expect_exit(&output, 0);
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

fn write_npy<T: bytemuck::Pod>(
    scratch: &Scratch,
    name: &str,
    dtype: Dtype,
    shape: &[usize],
    values: &[T],
) {
    let header = npy::header(&Entry { name: name.into(), dtype, shape: shape.into() }).unwrap();
    scratch.write(name, [&header[..], bytemuck::cast_slice(values)].concat());
}

/// PyTorch has the same order of operations, so even the floats are equal.
fn operators_agree_with_pytorch(backend: Backend) {
    let fixtures = Shard::open(Path::new("tests/data/torch.safetensors")).unwrap();
    let commands = fixtures.annotations.unwrap();
    assert_eq!(commands.len(), 44);
    commands.par_iter().for_each(|(case, command)| {
        let scratch = Scratch::new();
        for tensor @ Stored { entry, .. } in &fixtures.tensors {
            if let Some(name) = entry.name.strip_prefix(&format!("{case}.")) {
                let data = tensor.read_all::<u8>().unwrap();
                write_npy(&scratch, &format!("{name}.npy"), entry.dtype, &entry.shape, &data);
            }
        }
        answer(&scratch, backend, &format!("{command} -o ours.npy"), "");
        let [ours, theirs] =
            ["ours.npy", "out.npy"].map(|name| npy::open(&scratch.path(name)).unwrap());
        let context = format!("case {case}: {command} with {}", backend.name());
        assert_eq!(
            (ours.entry.dtype, &ours.entry.shape),
            (theirs.entry.dtype, &theirs.entry.shape),
            "{context}"
        );
        if matches!(ours.entry.dtype, Dtype::I32 | Dtype::F64) {
            assert_eq!(
                ours.read_all::<u8>().unwrap(),
                theirs.read_all::<u8>().unwrap(),
                "{context}"
            );
        }
        let [ours, theirs] =
            [ours, theirs].map(|tensor| tensor.read_as_f32(0..tensor.entry.elements()).unwrap());
        let is_same = |(a, b): (&f32, &f32)| a == b || a.is_nan() && b.is_nan();
        assert!(ours.iter().zip(&theirs).all(is_same), "{context}\n{ours:?}\n{theirs:?}");
    });
}

fn files_are_reduced_and_scanned(backend: Backend) {
    let scratch = Scratch::new();
    write_npy(&scratch, "big.npy", Dtype::U32, &[3], &[u32::MAX, 2, 3]);
    write_npy(&scratch, "bytes.npy", Dtype::U8, &[2, 2], &[200u8, 100, 0, 255]);
    write_npy::<f32>(&scratch, "empty.npy", Dtype::F32, &[0], &[]);
    scratch.write("b.txt", "0.5 -1\n2e1");
    for (arguments, expected) in [
        ("sum big.npy", "4294967300"),
        ("sum big.npy --wrapping", "4"),
        ("sum bytes.npy", "555"),
        ("sum empty.npy", "0.0"),
        ("sum b.txt --op min", "-1.0"),
        ("dot big.npy b.txt", "2147483705.5"),
        ("scan bytes.npy -o scan.npy", ""),
    ] {
        assert_eq!(answer(&scratch, backend, &format!("{arguments} --verify"), ""), expected);
    }
    let scan = npy::open(&scratch.path("scan.npy")).unwrap();
    assert_eq!(
        (scan.read_all::<i64>().unwrap(), scan.entry.shape),
        (vec![0, 200, 300, 300], vec![2, 2])
    );
}

fn the_judge_and_the_exercise(backend: Backend) {
    let scratch = Scratch::new();
    let input = "\u{feff}16777216 1 2\r\n\r\n16777216\n3 5\n0 7 7\n4 32 64";
    assert_eq!(answer(&scratch, backend, "dot --verify", input), "2885681152\n2147483648\n0\n14");
    assert_eq!(answer(&scratch, backend, "dot", ""), "");
    let table = answer(&scratch, backend, "sum --count 100001 --log log.json", "");
    assert_eq!(table.matches("pass").count(), 1 + usize::from(backend.gpu.is_some()), "{table}");
    assert!(scratch.json("log.json")["kernel_time_ms"].as_f64().unwrap() > 0.0);
}

on_every_backend!(
    operators_agree_with_pytorch,
    files_are_reduced_and_scanned,
    the_judge_and_the_exercise
);

#[test]
fn text_is_summed_however_it_was_saved() {
    for (flags, text, expected) in [
        ("", "1 2\t3\r\n\r\n# 注释\n4 # four", "10"),
        ("", "\u{feff}value\n1\n\u{2212}2\r3", "2"),
        ("", "a,b,c\n1,2,3\n4,500,6,\n", "516"),
        ("", "sep=,\nWeights\n\nvalue (kg)\n1\n2", "3"),
        ("--dtype F32 --op MAX", "1 2", "2.0"),
        ("", "[1, 2, 3.5]", "6.5"),
        ("", "\"1.5\",\"2\"\n1.5;2", "7.0"),
        ("", "1.5,2.5", "4.0"),
        ("", "9007199254740993\n0", "9007199254740993"),
        ("", "nan\n1", "NaN"),
        ("", "", "0"),
        ("--commas separate", "1,234", "235"),
        ("--commas decimal", "1,5;1.000,25", "1001.75"),
        ("--commas thousands", "\"1,234\",\"1,000,000.5\"", "1001234.5"),
        ("--dtype f16", "2049", "2048.0"),
    ] {
        let sum = answer(&Scratch::new(), Backend::default(), &format!("sum - {flags}"), text);
        assert_eq!(sum, expected, "{text:?}");
    }
}

#[test]
fn bad_text_names_its_line() {
    for (arguments, text, cause) in [
        ("sum -", "1\n2\nx3", "line 3: \"x3\" is not a number"),
        ("sum -", "only words", "line 1: \"only\""),
        ("sum -", "1\u{a0}234", "is not a number"),
        ("sum -", "#N/A\n1", "line 1: \"#N/A\""),
        ("sum -", "n/a\n1", "line 1: \"n/a\""),
        ("sum -", "(5)\n1", "line 1: \"(5)\""),
        ("sum -", "1\n1,234\n5,678", "line 2: \"1,234\" may be one number or several"),
        ("sum -", "1,5;2,5", "--commas"),
        ("sum - --commas thousands", "1,5", "between thousands"),
        ("sum -", "99999999999999999999", "does not fit I64"),
        ("sum -", "1e999", "does not fit F64"),
        ("sum - --dtype i32", "2.5", "2.5 does not fit I32"),
        ("sum - --wrapping", "-1", "-1 does not fit U32"),
        ("sum - --op max", "", "there is no max"),
        ("dot", "1 2 3\n4 5", "standard input: line 2: expected `N key1 key2`"),
        ("dot", "-1 2 3", "line 1: \"-1\" is not a length"),
        ("dot", "1 2 4294967296", "not a key"),
        ("dot", "4294967297 1 1", "limit of 2^32"),
    ] {
        let output = execute(&Scratch::new(), Backend::default(), arguments, text);
        assert_contains(&expect_exit(&output, 1), cause);
        assert!(output.stdout.is_empty());
    }
    let wrapped = execute(&Scratch::new(), Backend::default(), "sum -", "9223372036854775807 1");
    assert_contains(&expect_exit(&wrapped, 0), "warning: the sum does not fit 64 bits");
}

#[test]
fn impossible_requests_are_refused() {
    let scratch = Scratch::new();
    for (name, shape, dtype) in
        [("h", "2,3", "f16"), ("f", "3,2", "f32"), ("i", "2,3", "i32"), ("u", "6", "u32")]
    {
        answer(
            &scratch,
            Backend::default(),
            &format!("gen --shape {shape} --dtype {dtype} -o {name}.npy"),
            "",
        );
    }
    for (arguments, cause) in [
        ("dot h.npy f.npy", "h.npy has the shape [2, 3], but f.npy has [3, 2]"),
        ("addcmul h.npy f.npy h.npy -o out.npy", "do not broadcast"),
        ("addcmul i.npy i.npy i.npy --value 3e9 -o out.npy", "does not fit I32"),
        ("clip h.npy --max 1e5 -o out.npy", "100000.0 does not fit F16"),
        ("clip i.npy --min 2147483648 -o out.npy", "does not fit I32"),
        ("clip u.npy --min 0 -o out.npy", "u.npy: the type is U32"),
        ("clip h.npy --min absent.npy -o out.npy", "absent.npy: No such file"),
        ("clip h.npy --min 0 -o h.npy", "would overwrite"),
        ("lerp i.npy i.npy --weight 0.5 -o out.npy", "i.npy: lerp needs floats"),
        ("lerp h.npy h.npy --weight f.npy -o out.npy", "f.npy: the type is F32"),
        ("gen --shape 100000000,100000000 -o out.npy", "not enough memory"),
    ] {
        scratch.expect_refusal("primitives", arguments, cause);
    }
    for arguments in ["clip h.npy -o out.npy", "dot h.npy", "sum --op min", "sum h.npy --count 5"] {
        expect_exit(&execute(&scratch, Backend::default(), arguments, ""), 2);
    }
}

#[test]
fn the_demo_and_info_need_no_card() {
    let scratch = Scratch::new();
    assert_contains(&answer(&scratch, Backend::default(), "", ""), "scan_u32");
    let hidden = |arguments| {
        scratch.command("primitives", arguments).env("CUDA_VISIBLE_DEVICES", "").output().unwrap()
    };
    let info = hidden("info");
    expect_exit(&info, 0);
    let text = String::from_utf8(info.stdout).unwrap();
    ["driver: ", "NVRTC: ", "programs will use the CPU"]
        .iter()
        .for_each(|part| assert_contains(&text, part));
    expect_exit(&hidden("info --device gpu"), 1);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_info_measures_the_bandwidth_as_bench_does() {
    let output = Scratch::new().command("primitives", "info --device gpu").output().unwrap();
    expect_exit(&output, 0);
    assert_contains(&String::from_utf8(output.stdout).unwrap(), "in GB/s, read ");
}

#[test]
fn one_column_of_a_table_can_be_chosen() {
    let (scratch, table) = (Scratch::new(), "id;Price (EUR);note\n1;2,5;\"a\nb\"\n2;1.000,25;\n");
    assert_eq!(
        answer(&scratch, Backend::default(), "sum - --columns value=price", table),
        "1002.75"
    );
    assert_eq!(answer(&scratch, Backend::default(), "sum - --columns value=2", "1 20\n2 30"), "50");
    let summed = execute(&scratch, Backend::default(), "sum - --columns value=2", "a,2\nTotal,2");
    assert_contains(&expect_exit(&summed, 0), "line 2 looks like a total");
}

#[test]
fn verifying_on_the_cpu_counts_what_it_compared() {
    let scratch = Scratch::new();
    for (arguments, input, count) in
        [("dot", "1000 1 2\n7 40 3", 2), ("scan - -o out.npy", "1 2 3", 3)]
    {
        answer(
            &scratch,
            Backend::default(),
            &format!("{arguments} --verify --log log.json"),
            input,
        );
        assert_eq!(scratch.json("log.json")["verify_compared"], count);
    }
}
