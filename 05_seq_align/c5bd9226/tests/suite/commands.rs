//! The program as a whole: streams, threads, logs and failures.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use seq_align::engine::Backend;

use crate::fixtures::{PROGRAM, fastq, gzip, random_bases, text_of, with_reference};
use crate::support::{Scratch, assert_contains, device_flags, expect_exit};

/// A reference that is half repeats, and pairs from it.
fn generated(pairs: usize) -> Scratch {
    let scratch = Scratch::new();
    let reads = format!("gen reads ref.fa --style illumina --count {pairs} -o 1.fq --mates 2.fq");
    for arguments in ["gen reference --length 0.5M --contigs 4 --repeats 0.5 -o ref.fa", &reads] {
        scratch.output_of(PROGRAM, arguments, Backend::default());
    }
    scratch
}

fn results_depend_on_no_device_thread_or_batch(backend: Backend) {
    let scratch = generated(3000);
    let [first, second] = ["1.fq", "2.fq"].map(|name| text_of(scratch.path(name)));
    let [firsts, seconds] =
        [&first, &second].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let both: String =
        firsts.chunks(4).zip(seconds.chunks(4)).map(|(a, b)| a.concat() + &b.concat()).collect();
    scratch.write("both.fq", both);
    scratch.write("2.fq.gz", gzip(second));
    let jobs = [
        ("run ref.fa 1.fq", "run ref.fa 1.fq --threads 3 --batch-size 7"),
        ("map ref.fa 1.fq", "map ref.fa 1.fq --threads 5 --batch-size 33"),
        ("map ref.fa 1.fq 2.fq", "map ref.fa 1.fq 2.fq.gz --threads 4 --batch-size 20"),
        ("map ref.fa 1.fq 2.fq", "map ref.fa both.fq --interleaved --batch-size 50"),
    ];
    for (plain, varied) in jobs {
        let expected =
            scratch.output_of(PROGRAM, &format!("{plain} --threads 1"), Backend::default());
        assert!(scratch.output_of(PROGRAM, varied, backend) == expected, "{varied}");
    }
}

/// If an answer waited for more input, this would never end.
fn a_slow_pipe_is_answered_read_by_read(backend: Backend) {
    let genome = random_bases(1000, 1);
    let scratch = with_reference(&[&genome]);
    let mut command = scratch.command(PROGRAM, &format!("run ref.fa - {}", device_flags(backend)));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for start in [0, 333, 900] {
        for part in fastq([&genome[start..start + 100]]).as_bytes().chunks(77) {
            input.write_all(part).unwrap();
        }
        assert_eq!(answers.next().unwrap().unwrap(), format!("r1 c1 {start}"));
    }
    // A fault ends the job although the pipe stays open.
    input.write_all(b"@bad\nAC-T\n+\nIIII\n").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

fn the_demo_runs_anywhere(backend: Backend) {
    assert_contains(
        &Scratch::new().output_of(PROGRAM, "", backend),
        "Illumina, paired  100000  99.",
    );
}

fn the_log_has_the_stages_and_the_classes(backend: Backend) {
    let scratch = generated(1);
    scratch.output_of(
        PROGRAM,
        "gen reads ref.fa --count 1k -o reads.fq --truth truth.txt",
        backend,
    );
    scratch.output_of(PROGRAM, "run ref.fa reads.fq --verify --log log.json", backend);
    let (log, random) = (
        scratch.json("log.json"),
        text_of(scratch.path("truth.txt")).matches("unknown").count() as u64,
    );
    for name in [
        "index_ms",
        "parse_ms",
        "seed_ms",
        "extend_ms",
        "trace_ms",
        "format_ms",
        "write_ms",
        "reads_per_second",
        "gcups",
    ] {
        assert!(log[name].as_f64().unwrap() > 0.0, "{name}");
    }
    let counts = ["highly_similar", "placed", "unknown"].map(|name| log[name].as_u64().unwrap());
    assert!(
        counts.iter().sum::<u64>() == 1000 && (random..random + 3).contains(&counts[2]),
        "{log}"
    );
    for name in ["peak_device_bytes", "speedup_vs_cpu"] {
        assert_eq!(log.get(name).is_some(), backend.gpu.is_some());
    }
}

on_every_backend!(
    results_depend_on_no_device_thread_or_batch,
    a_slow_pipe_is_answered_read_by_read,
    the_demo_runs_anywhere,
    the_log_has_the_stages_and_the_classes,
);

#[test]
fn a_failed_job_leaves_older_files_alone() {
    let scratch = generated(10);
    scratch.write("out.sam", "older");
    scratch.write("bad.fq", [&scratch.read("1.fq")[..], b"@cut\n"].concat());
    let cases = [
        ("map ref.fa bad.fq -o out.sam --extended table", "bad.fq: record 11"),
        ("map ref.fa missing.fq -o out.sam", "missing.fq: No such file"),
        ("map missing.fa 1.fq -o out.sam", "missing.fa: No such file"),
        ("map ref.fa 1.fq -o 1.fq", "would overwrite"),
        ("map ref.fa 1.fq -o /dev/full", "No space left"),
        ("map - - -o out.sam", "only one file can come from standard input"),
        ("map ref.fa 1.fq -o out.sam --match 11", "a match must count 1 to 10"),
        ("map ref.fa 1.fq -o out.sam -k 33", "a seed must have 11 to 32 bases"),
        ("map ref.fa 1.fq -o out.sam --stride 0", "the stride must be 1 to 64"),
        ("gen reference --length 5 --contigs 6 -o out.sam", "6 contigs cannot share 5 bases"),
        ("gen reference --length 3G --contigs 1 -o out.sam", "more than the limit of 2147483647"),
        ("gen reads ref.fa --length 2000 -o out.sam", "a read must have 1 to 1024 bases"),
    ];
    for (arguments, cause) in cases {
        scratch.expect_refusal(PROGRAM, arguments, cause);
    }
    assert_eq!(scratch.read("out.sam"), b"older");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let scratch = generated(5000);
    let mut command = scratch.command(PROGRAM, "map ref.fa 1.fq --batch-size 16 --device cpu");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(expect_exit(&child.wait_with_output().unwrap(), 0), "");
}

#[test]
fn samples_depend_on_their_seed_alone() {
    let scratch = generated(1);
    for command in ["gen reference --length 2M --repeats 0.1", "gen reads ref.fa --count 20k"] {
        let text = |flags| {
            scratch.output_of(PROGRAM, &format!("{command} -o - {flags}"), Backend::default())
        };
        assert!(text("--threads 1") == text("--threads 3") && text("") != text("--seed 1"));
    }
}
