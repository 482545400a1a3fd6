//! The table and JSON file of a `bench` command.

use std::path::PathBuf;

use indicatif::ProgressBar;
use serde::Serialize;

use crate::cli::device_name;
use crate::gpu::{Ceilings, Gpu};
use crate::output::{OutputFile, is_named};
use crate::report::{self, significant};
use crate::timing::{Timing, gigabytes_per_second};
use crate::{Error, Result, ensure};

/// The `kernel` of the CPU path's rows.
pub const CPU: &str = "cpu";

/// The flags of `bench`.
#[derive(clap::Args, Clone, Debug)]
pub struct BenchFlags {
    /// Run this case only; may be repeated
    #[arg(long = "case", value_name = "NAME")]
    pub cases: Vec<String>,
    /// Also write the figures as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
}

impl BenchFlags {
    /// The cases asked for, out of `all`.
    pub fn select<'a, C>(&self, all: &'a [C], name: impl Fn(&C) -> String) -> Result<Vec<&'a C>> {
        let names: Vec<String> = all.iter().map(&name).collect();
        for case in &self.cases {
            ensure!(names.contains(case), "no case {case:?}; there are {}", names.join(", "));
        }
        let wanted = |case: &&C| self.cases.is_empty() || self.cases.contains(&name(case));
        Ok(all.iter().filter(wanted).collect())
    }
}

/// The bytes that a case cannot avoid moving.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    /// Bytes read.
    pub read: usize,
    /// Bytes written.
    pub written: usize,
}

#[derive(Debug, Serialize)]
struct Row {
    case: String,
    kernel: String,
    #[serde(flatten)]
    timing: Timing,
    gbps: f64,
    /// The time of the same work at the card's measured limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    ceiling_ms: Option<f64>,
}

/// Prints and saves the figures of one `bench` run as they come, so that a cut run keeps them.
#[derive(Debug, Serialize)]
pub struct Bench {
    device: String,
    cpu_threads: usize,
    ceilings: Option<Ceilings>,
    rows: Vec<Row>,
    #[serde(skip)]
    json: Option<PathBuf>,
    #[serde(skip)]
    progress: ProgressBar,
    /// The first failure to print.
    #[serde(skip)]
    failure: Option<Error>,
}

impl Bench {
    /// Starts a run of so many `cases`, measuring the ceilings of `gpu`.
    pub fn start(flags: &BenchFlags, gpu: Option<&Gpu>, cases: usize) -> Result<Self> {
        flags.json.as_deref().map(OutputFile::create).transpose()?;
        Ok(Self {
            json: flags.json.clone(),
            device: device_name(gpu),
            cpu_threads: rayon::current_num_threads(),
            ceilings: gpu.map(Ceilings::measure).transpose()?,
            rows: Vec::new(),
            progress: report::progress_in_steps(cases),
            failure: None,
        })
    }

    /// Runs `measure`, which records the rows of `case`. A case that does not fit in memory is skipped.
    pub fn case(
        &mut self,
        case: &str,
        measure: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match measure(self) {
            Err(full) if full.is_out_of_memory() => {
                self.progress.suspend(|| report::note(format_args!("skipping {case}: {full}")));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// For a topic whose CPU path is sequential.
    pub fn with_one_cpu_thread(self) -> Self {
        Self { cpu_threads: 1, ..self }
    }

    /// Records a checked result of `kernel`, or of the [`CPU`], on a case that memory limits.
    pub fn record(&mut self, case: &str, kernel: &str, traffic: Traffic, timing: Timing) {
        let ceiling_ms = self.ceilings.map(|card| card.floor_ms(traffic.read, traffic.written));
        self.record_against(case, kernel, traffic, timing, ceiling_ms);
    }

    /// The same for a case with another limit, whose time the topic has measured.
    pub fn record_against(
        &mut self,
        case: &str,
        kernel: &str,
        traffic: Traffic,
        timing: Timing,
        ceiling_ms: Option<f64>,
    ) {
        if self.rows.last().is_some_and(|last| last.case != case) {
            self.progress.inc(1);
        }
        self.rows.push(Row {
            case: case.to_owned(),
            kernel: kernel.to_owned(),
            timing,
            gbps: gigabytes_per_second(traffic.read + traffic.written, timing.ms),
            ceiling_ms: ceiling_ms.filter(|_| kernel != CPU),
        });
        let printed = self.progress.suspend(|| self.print_last_row());
        self.failure = self.failure.take().or(printed.err());
        if self.json.as_deref().is_some_and(is_named) {
            // A failure would come again at the end, and is reported then.
            let _ = self.save();
        }
    }

    /// Ends the run, and writes the JSON file for the last time.
    pub fn finish(self) -> Result<()> {
        self.progress.finish_and_clear();
        self.save()?;
        self.failure.map_or(Ok(()), Err)
    }

    fn save(&self) -> Result<()> {
        let Some(path) = &self.json else { return Ok(()) };
        OutputFile::create(path)?.finish((serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }

    fn print_last_row(&self) -> Result<()> {
        let print = |[case, kernel, ms, spread, rate, share, gain]: [&str; 7]| {
            report::print(format_args!(
                "{case:<31}{kernel:<11}{ms:<10}{spread:<8}{rate:<10}{share:<12}{gain}"
            ))
        };
        if self.rows.len() == 1 {
            report::print(format_args!(
                "{}; threads of the CPU rows: {}",
                self.device, self.cpu_threads
            ))?;
            if let Some(Ceilings { read_gbps, fill_gbps, copy_gbps }) = self.ceilings {
                report::print(format_args!(
                    "ceilings in GB/s: read {read_gbps:.0}, fill {fill_gbps:.0}, copy {copy_gbps:.0}"
                ))?;
            }
            print(["case", "kernel", "ms", "spread", "GB/s", "of ceiling", "over CPU"])?;
        }
        let Row { case, kernel, timing: Timing { ms, spread, .. }, gbps, ceiling_ms } =
            &self.rows[self.rows.len() - 1];
        let cpu = self.rows.iter().find(|other| other.case == *case && other.kernel == CPU);
        print([
            case,
            kernel,
            &significant(*ms, 4).to_string(),
            &format!("{:.1}%", 100.0 * spread),
            &significant(*gbps, 4).to_string(),
            &ceiling_ms.map_or("-".into(), |floor| format!("{:.0}%", 100.0 * floor / ms)),
            &cpu.map_or("-".into(), |cpu| format!("{:.0}x", cpu.timing.ms / ms)),
        ])
    }
}
