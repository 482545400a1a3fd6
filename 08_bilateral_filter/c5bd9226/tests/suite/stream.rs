use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Output, Stdio};
use std::sync::Arc;

use approx::assert_relative_eq;
use bilateral_filter::engine::{Backend, Engine};
use bilateral_filter::video::loan::Lender;
use bilateral_filter::video::{Latencies, SLOTS};
use bilateral_filter::{Depth, Image, Layout, Settings};

use crate::fixtures::*;
use crate::support::{Scratch, assert_contains, device_flags, expect_exit};

/// The size of a frame of `--size 40x30`.
const FRAME_BYTES: usize = 40 * 30 * 3;

fn stream_file(scratch: &Scratch, flags: &str, input: &[u8], stdout: Stdio) -> Output {
    let input = File::open(scratch.write("frames", input)).unwrap();
    let mut command = scratch.command(PROGRAM, &format!("stream {flags}"));
    command.stdin(input).stdout(stdout).output().unwrap()
}

fn spawn(scratch: &Scratch, backend: Backend) -> Child {
    let mut command =
        scratch.command(PROGRAM, &format!("stream --size 40x30 {}", device_flags(backend)));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn frames_come_out_in_order_and_as_stills_would(backend: Backend) {
    let scratch = Scratch::new();
    for (pixel, channels, depth, adaptive) in
        [("bgr24", 3, Depth::Eight, false), ("gray16le", 1, Depth::Sixteen, true)]
    {
        let layout = Layout::new(67, 35, channels, depth).unwrap();
        let frames: Vec<Image> = (0..3 * SLOTS + 1)
            .map(|n| bilateral_filter::samples::noisy(layout, n as f64, n as u64).unwrap())
            .collect();
        let mut engine = Engine::new(backend).unwrap();
        let settings = Settings { adaptive, ..Settings::default() };
        let still = |frame| engine.filter(frame, &settings).unwrap().image.bytes().to_vec();
        let expected: Vec<u8> = frames.iter().flat_map(still).collect();

        let verify = if backend.gpu.is_some() { "--verify" } else { "" };
        let flags =
            format!("--size 67x35 --pix-fmt {pixel} --adaptive={adaptive} --log log.json {verify}");
        let input: Vec<u8> = frames.iter().flat_map(Image::bytes).copied().collect();
        let output = stream_file(
            &scratch,
            &format!("{flags} {}", device_flags(backend)),
            &input,
            Stdio::piped(),
        );
        expect_exit(&output, 0);
        assert!(output.stdout == expected);
        let log = scratch.json("log.json");
        assert_eq!(log["frames"], frames.len());
        assert!(log["frames_per_s"].as_f64().unwrap() > 0.0);
        assert!(
            log["latency_p99_ms"].as_f64().unwrap() >= log["latency_median_ms"].as_f64().unwrap()
        );
    }
}

fn a_cut_off_frame_is_an_error_after_the_whole_ones(backend: Backend) {
    let flags = format!("--size 40x30 {}", device_flags(backend));
    let output = stream_file(&Scratch::new(), &flags, &[9; 2 * FRAME_BYTES + 100], Stdio::piped());
    assert_contains(&expect_exit(&output, 1), "frame 3 is cut off after 100 of the 3600 bytes");
    assert_eq!(output.stdout, [9; 2 * FRAME_BYTES]);
}

/// Standard input stays open throughout, so any waiting for more of it would hang.
fn a_live_source_gets_each_frame_back_and_a_closed_pipe_ends_it(backend: Backend) {
    let scratch = Scratch::new();
    let mut child = spawn(&scratch, backend);
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    for level in 0..2 * SLOTS as u8 {
        [level; FRAME_BYTES].chunks(1000).for_each(|piece| stdin.write_all(piece).unwrap());
        let mut frame = [255; FRAME_BYTES];
        stdout.read_exact(&mut frame).unwrap();
        assert_eq!(frame, [level; FRAME_BYTES]);
    }
    drop(stdout);
    stdin.write_all(&[0; FRAME_BYTES]).unwrap();
    assert_eq!(expect_exit(&child.wait_with_output().unwrap(), 0), "");
}

/// The helper threads are busy when these streams end, and race the exit of the process.
fn a_stream_that_ends_early_does_not_crash(backend: Backend) {
    let scratch = Scratch::new();
    let flags = format!("--size 40x30 {}", device_flags(backend));
    for frames in 0..2 * SLOTS {
        let input = vec![9; (frames + 1) * FRAME_BYTES - 1];
        let run = |stdout| stream_file(&scratch, &flags, &input, stdout);
        if frames % 2 == 0 {
            assert_contains(&expect_exit(&run(Stdio::null()), 1), "is cut off");
        } else {
            let closed_pipe = std::io::pipe().unwrap().1;
            assert_eq!(expect_exit(&run(closed_pipe.into()), 0), "");
        }
    }
}

on_every_backend!(
    frames_come_out_in_order_and_as_stills_would,
    a_cut_off_frame_is_an_error_after_the_whole_ones,
    a_live_source_gets_each_frame_back_and_a_closed_pipe_ends_it,
    a_stream_that_ends_early_does_not_crash,
);

#[test]
fn a_loan_is_neither_used_nor_dropped_once_its_lender_has_gone() {
    let (lender, value) = (Lender::default(), Arc::new(()));
    let [mut early, mut late] = [(); 2].map(|()| lender.lend(value.clone()));
    assert_eq!(early.with(|value| Ok(Arc::strong_count(value))).unwrap(), 3);
    drop(early);
    assert_eq!(Arc::strong_count(&value), 2);
    drop(lender);
    assert!(late.with(|_| Ok(())).is_err());
    drop(late);
    assert_eq!(Arc::strong_count(&value), 2);
}

#[test]
fn bad_streams_are_named() {
    for (flags, code, cause) in [
        ("--size 40x30 --device cpu", 1, "no frame"),
        ("--size 40x30 --device cpu --verify", 1, "needs a GPU"),
        ("--size 40", 2, "such as 1920x1080"),
        ("--size 0x30", 2, "empty"),
        ("--size 99999x99999", 2, "past the limit"),
        ("--size 40x30 --pix-fmt yuyv422", 2, "rgb24"),
    ] {
        let output = stream_file(&Scratch::new(), flags, &[], Stdio::piped());
        assert_contains(&expect_exit(&output, code), cause);
    }
}

#[test]
fn latency_percentiles() {
    let mut latencies = Latencies::default();
    (1..=1000).rev().for_each(|n| latencies.record(f64::from(n) / 10.0));
    assert_eq!(latencies.count(), 1000);
    assert_relative_eq!(latencies.percentile(50), 50.0, max_relative = 0.004);
    assert_relative_eq!(latencies.percentile(99), 99.0, max_relative = 0.004);
}
