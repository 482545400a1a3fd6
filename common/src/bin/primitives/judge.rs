//! `dot` without files: the online judge's problem, from standard input to standard output.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Instant;

use common::baseline::count_compared;
use common::cli::JobFlags;
use common::gpu::alloc;
use common::input::{data_lines, quoted, text_from};
use common::primitives::gpu::KeyedDotter;
use common::primitives::{KeyedDot, cpu};
use common::report::{self, note};
use common::timing::{ComputeTime, elapsed_ms, time_once};
use common::{AtLine, Error, InFile, Result, invalid};

use crate::{Backend, DeviceFlags, Job};

const MAX_INPUT_BYTES: u64 = 64 << 20;

pub fn execute(flags: &JobFlags, device: &DeviceFlags) -> Result<()> {
    if io::stdin().is_terminal() {
        note("type `N key1 key2` on each line, then Ctrl-D");
    }
    let text = text_from(io::stdin(), MAX_INPUT_BYTES);
    let problems = text.and_then(|text| parse(&text)).in_file(Path::new("standard input"))?;
    let piped = [Path::new("-")];
    let mut job = Job::begin(Instant::now(), &piped, &piped, flags, device)?;
    let time = answer(&problems, job.backend())?;
    job.log.set("problems", problems.len());
    job.log_compute_time(time);
    job.log_total_time();
    job.finish(|_| ())
}

/// Triples of numbers, however they are spread over lines.
fn parse(text: &str) -> Result<Vec<KeyedDot>> {
    let mut words = data_lines(text).flat_map(|(number, line)| {
        let words = line.split(|c: char| c.is_whitespace() || c == ',');
        words.filter(|word| !word.is_empty()).map(move |word| (number, word))
    });
    let mut problems = Vec::new();
    while let Some((line, len)) = words.next() {
        let len =
            len.parse().map_err(|_| invalid!("line {line}: {} is not a length", quoted(len)))?;
        let mut key = || {
            let (line, key) =
                words.next().ok_or_else(|| invalid!("line {line}: expected `N key1 key2`"))?;
            key.parse().map_err(|_| {
                invalid!("line {line}: {} is not a key from 0 to 2^32 - 1", quoted(key))
            })
        };
        let keys = [key()?, key()?];
        problems.push(KeyedDot::new(len, keys).at_line(line)?);
    }
    Ok(problems)
}

fn answer(problems: &[KeyedDot], backend: Backend) -> Result<ComputeTime> {
    let mut time = ComputeTime::default();
    let mut on_cpu = |problem| {
        let start = Instant::now();
        let answer = cpu::keyed_dot(problem);
        time.cpu_ms += elapsed_ms(start);
        answer
    };
    let Some(gpu) = backend.gpu else {
        for &problem in problems {
            let answer = on_cpu(problem);
            if backend.verify {
                check(problem, answer, problem.by_definition())?;
            }
            report::print(answer)?;
        }
        return Ok(time);
    };
    let stream = gpu.new_stream()?;
    let (dotter, mut result) = (KeyedDotter::new(gpu, &stream)?, alloc(&stream, 1)?);
    for &problem in problems {
        time.gpu_ms += time_once(&stream, || dotter.launch(problem, &mut result.as_view_mut()))?;
        let answer = stream.clone_dtoh(&result)?[0];
        if backend.verify {
            check(problem, answer, on_cpu(problem))?;
        }
        report::print(answer)?;
    }
    Ok(time)
}

fn check(problem: KeyedDot, answer: u32, expected: u32) -> Result<()> {
    count_compared(1);
    if answer == expected {
        return Ok(());
    }
    Err(Error::Mismatch(format!("{problem:?} gives {answer}, expected {expected}")))
}
