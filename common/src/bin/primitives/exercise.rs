//! `sum` without a file: the classic exercise of summing random digits on the GPU and the CPU.

use std::time::Instant;

use common::baseline::count_compared;
use common::cli::{JobFlags, device_name};
use common::primitives::Reduction;
use common::report::{self, Table, significant};
use common::{Error, Result, random};

use crate::work::Work;
use crate::{Backend, DeviceFlags, Job};

/// The exercise's own size.
pub const DIGITS: usize = 100_000_000;

pub fn execute(count: usize, flags: &JobFlags, device: &DeviceFlags) -> Result<()> {
    let mut job = Job::begin(Instant::now(), &[], &[], flags, device)?;
    let digits = random::digits::<i32>(count, 0)?;
    let expected: i64 = digits.iter().map(|&digit| i64::from(digit)).sum();
    let on_gpu =
        Some(Backend { verify: false, ..job.backend() }).filter(|backend| backend.gpu.is_some());
    let mut table = Table::new(["device", "sum", "ms", "check"]);
    let (mut times, mut passed) = (Vec::new(), true);
    for backend in on_gpu.into_iter().chain([Backend::default()]) {
        let (sum, timing): (Vec<i64>, _) = Reduction::Sum.perform(&[&digits], backend, true)?;
        let verdict = if sum == [expected] { "pass" } else { "FAIL" };
        table.row([&device_name(backend.gpu), &sum[0], &significant(timing.ms, 4), &verdict]);
        passed &= sum == [expected];
        count_compared(1);
        times.push(timing.ms);
    }
    report::print(format_args!("{count} integers from 0 to 9\n{table}"))?;
    if !passed {
        return Err(Error::Mismatch(format!("a plain loop gives {expected}")));
    }
    job.log.measure("kernel_time_ms", times[0]);
    if let [gpu_ms, cpu_ms] = times[..] {
        job.log_speedup(cpu_ms, gpu_ms);
    }
    job.finish(|_| ())
}
