//! `bench`, which times and checks each kernel and the CPU path, and the demo, a small one.

use common::bench::{Bench, BenchFlags};
use common::float::{Float, f16};
use common::primitives::gpu::Kernel;
use common::primitives::{Formula, Map, Number, Operand, Reduction};
use common::{Result, random, report};
use rayon::prelude::*;

use crate::exercise::DIGITS;
use crate::work::{Dot, Scan, Work};
use crate::{Backend, DeviceFlags};

const CASES: [&str; 10] = [
    "sum_i32",
    "sum_f32",
    "sum_f16",
    "max_f32",
    "dot_f32",
    "scan_u32",
    "lerp_f16",
    "addcmul_f32",
    "addcmul_rows_f16",
    "clip_f32",
];
/// The elements of every case but the classic sum of digits.
const LEN: usize = 1 << 28;
/// The width of the rows that a case broadcasts over.
const WIDTH: usize = 4096;

pub fn execute(flags: &BenchFlags, device: &DeviceFlags) -> Result<()> {
    run(flags, device, 1)
}

pub fn demo(device: &DeviceFlags) -> Result<()> {
    let cases = ["sum_i32", "dot_f32", "scan_u32", "lerp_f16"].map(String::from).into();
    report::print("Each result is timed, and checked against a plain loop.")?;
    run(&BenchFlags { cases, json: None }, device, 16)
}

fn run(flags: &BenchFlags, device: &DeviceFlags, shrink: usize) -> Result<()> {
    let cases = flags.select(&CASES, ToString::to_string)?;
    let gpu = device.open_gpu()?;
    let backends = device.ladder(gpu.as_ref());
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?;
    for case in cases {
        bench.case(case, |bench| Case { name: case, backends: &backends, bench }.run(shrink))?;
    }
    bench.finish()
}

struct Case<'a> {
    name: &'a str,
    backends: &'a [Backend<'a>],
    bench: &'a mut Bench,
}

impl Case<'_> {
    fn run(mut self, shrink: usize) -> Result<()> {
        let len = LEN / shrink;
        let (whole, rows) =
            (Operand::Array(&[len / WIDTH, WIDTH][..]), Operand::Array(&[WIDTH][..]));
        let addcmul = Formula::Addcmul { factor: 0.5 };
        match self.name {
            "sum_i32" => {
                self.time::<i32, i64>(&Reduction::Sum, &[random::digits(DIGITS / shrink, 0)?])
            }
            "sum_f32" => self.time::<f32, f32>(&Reduction::Sum, &normal(&[len])?),
            "sum_f16" => self.time::<f16, f32>(&Reduction::Sum, &normal(&[len])?),
            "max_f32" => self.time::<f32, f32>(&Reduction::Max, &normal(&[len])?),
            "dot_f32" => self.time::<f32, f32>(&Dot, &normal(&[len; 2])?),
            "scan_u32" => self.time::<u32, u32>(&Scan, &[random::digits(len, 0)?]),
            "lerp_f16" => {
                let lerp = Map::<f16>::new(Formula::Lerp, [whole, whole, Operand::Scalar(0.3)])?;
                self.time(&lerp, &normal(&[len; 2])?)
            }
            "addcmul_f32" => self.time(&Map::<f32>::new(addcmul, [whole; 3])?, &normal(&[len; 3])?),
            "addcmul_rows_f16" => self.time(
                &Map::<f16>::new(addcmul, [rows, whole, rows])?,
                &normal(&[WIDTH, len, WIDTH])?,
            ),
            _ => {
                let operands = [whole, Operand::Scalar(-1.0), Operand::Scalar(1.0)];
                self.time(&Map::<f32>::new(Formula::Clip, operands)?, &normal(&[len])?)
            }
        }
    }

    fn time<T: Number, R: Number>(
        &mut self,
        work: &(impl Work<T, R> + Sync),
        inputs: &[Vec<T>],
    ) -> Result<()> {
        let inputs: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
        // Only a reduction has a third kernel.
        let has_shuffle = work.output_len(&inputs) == 1
            || self.backends.iter().filter(|rung| rung.gpu.is_some()).count() == 1;
        let mut results = Vec::new();
        for &backend in
            self.backends.iter().filter(|rung| has_shuffle || rung.kernel != Kernel::Shuffle)
        {
            let (out, timing) =
                work.perform(&inputs, Backend { verify: false, ..backend }, true)?;
            self.bench.record(self.name, &backend.name(), work.traffic(&inputs), timing);
            results.push(out);
        }
        // A plain loop takes seconds, so they run side by side.
        results.par_iter().try_for_each(|out| work.check(&inputs, out))
    }
}

/// Independent arrays of those lengths.
fn normal<T: Float>(lens: &[usize]) -> Result<Vec<Vec<T>>> {
    lens.iter().zip(0..).map(|(&len, seed)| random::normal(len, seed)).collect()
}
