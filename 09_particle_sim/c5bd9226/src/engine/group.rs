//! The particles that are tracked together, on one device or, to verify, on two.

use std::fmt::Debug;
use std::ops::Range;
use std::time::Instant;

use common::timing::{ComputeTime, elapsed_ms};
use common::{Error, Result, zeroed_vec};
use rayon::prelude::*;

use super::card::Card;
use super::{Backend, Quantity, Sink};
use crate::cpu::{self, Stepper};
use crate::crossing::{Crossing, check_count};
use crate::gpu::Workload;
use crate::model::Model;
use crate::real::Real;
use crate::span::Span;
use crate::state::State;
use crate::vector::Vec3;

/// A group on the CPU.
pub struct Host<'a, R: Real, S> {
    model: &'a Model<R>,
    stepper: Stepper,
    has_velocities: bool,
    pub states: Vec<State<R>>,
    /// By [`Quantity`].
    records: [Vec<Vec3<S>>; 2],
}

impl<'a, R: Real, S: Real> Host<'a, R, S> {
    pub fn new(model: &'a Model<R>, stepper: Stepper, has_velocities: bool) -> Self {
        Self { model, stepper, has_velocities, states: Vec::new(), records: Default::default() }
    }

    pub fn begin_tile(&mut self, len: usize) -> Result<()> {
        for records in &mut self.records[..=usize::from(self.has_velocities)] {
            if records.len() < len {
                *records = zeroed_vec(len)?;
            }
            records.truncate(len);
        }
        Ok(())
    }

    pub fn advance(&mut self, span: Span, ms: &mut f64) -> Result<Vec<Crossing<R>>> {
        let (start, [positions, velocities]) = (Instant::now(), &mut self.records);
        let found =
            cpu::advance(self.model, self.stepper, span, &mut self.states, positions, velocities);
        *ms += elapsed_ms(start);
        found
    }
}

enum Solver<'a, R: Real, S> {
    Gpu(Box<Card<R, S>>),
    Cpu(Host<'a, R, S>),
}

/// A solver, and the one that checks it.
pub struct Group<'a, R: Real, S> {
    solver: Solver<'a, R, S>,
    judge: Option<Host<'a, R, S>>,
    /// The numbers of the particles.
    members: Range<usize>,
    crossings: Vec<Crossing<R>>,
}

impl<'a, R: Real, S: Real> Group<'a, R, S> {
    pub fn new(model: &'a Model<R>, backend: Backend, workload: Workload) -> Result<Self> {
        let host = |stepper| Host::new(model, stepper, workload.velocities);
        let (solver, judge) = match backend.gpu {
            Some(gpu) => {
                let card = Card::new(gpu, model, backend.kernel, workload)?;
                (Solver::Gpu(Box::new(card)), Stepper::Batched)
            }
            None => (Solver::Cpu(host(Stepper::Batched)), Stepper::Plain),
        };
        let judge = backend.verify.then(|| host(judge));
        Ok(Self { solver, judge, members: 0..0, crossings: Vec::new() })
    }

    /// Starts on the particles from number `first` on.
    pub fn load(&mut self, first: usize, states: Vec<State<R>>) -> Result<()> {
        self.members = first..first + states.len();
        if let Some(judge) = &mut self.judge {
            judge.states.clone_from(&states);
        }
        match &mut self.solver {
            Solver::Gpu(card) => card.load(&states)?,
            Solver::Cpu(host) => host.states = states,
        }
        Ok(())
    }

    /// Makes room for so many records of each particle.
    pub fn begin_tile(&mut self, columns: usize) -> Result<()> {
        let len = self.members.len() * columns;
        self.judge.as_mut().map_or(Ok(()), |judge| judge.begin_tile(len))?;
        match &mut self.solver {
            Solver::Gpu(card) => card.begin_tile(len, self.judge.is_some()),
            Solver::Cpu(host) => host.begin_tile(len),
        }
    }

    /// Takes the steps of `span`, and adds to `time`.
    pub fn advance(&mut self, span: Span, time: &mut ComputeTime) -> Result<()> {
        // The plain stepper's time is of no interest.
        let (mut found, judge_ms) = match &mut self.solver {
            Solver::Gpu(card) => (card.advance(span, &mut time.gpu_ms)?, &mut time.cpu_ms),
            Solver::Cpu(host) => (host.advance(span, &mut time.cpu_ms)?, &mut 0.0),
        };
        if let Some(judge) = &mut self.judge {
            let mut expected = judge.advance(span, judge_ms)?;
            sort(&mut found);
            sort(&mut expected);
            check_same(&found, &expected, |_| "a hit".into())?;
        }
        self.crossings.append(&mut found);
        check_count(self.crossings.len())
    }

    /// The crossings that can be passed on before the group is finished: those of a lone particle,
    /// since no other's come first. Its last stays, to tell when it stopped.
    pub fn early_crossings(&mut self) -> Vec<Crossing<R>> {
        if self.members.len() > 1 {
            return Vec::new();
        }
        sort(&mut self.crossings);
        let last = self.crossings.split_off(self.crossings.len().saturating_sub(1));
        std::mem::replace(&mut self.crossings, last)
    }

    /// Passes on the tile, which holds `columns` of rows of `row_len` records.
    pub fn deliver(
        &mut self,
        columns: Range<usize>,
        row_len: usize,
        sink: &mut dyn Sink<S>,
    ) -> Result<()> {
        let (first, width) = (self.members.start, columns.len());
        let place = |index: usize| (first + index / width, columns.start + index % width);
        for quantity in [Quantity::Position, Quantity::Velocity] {
            let mut done = 0;
            let mut consume = |mut piece: &[Vec3<S>]| {
                if let Some(judge) = &self.judge {
                    let expected = &judge.records[quantity as usize][done..][..piece.len()];
                    check_same(piece, expected, |index| {
                        let (particle, record) = place(done + index);
                        format!("{quantity:?} {record} of particle {particle}").to_lowercase()
                    })?;
                }
                while !piece.is_empty() {
                    let adjacent = if width == row_len { usize::MAX } else { width - done % width };
                    let (run, rest) = piece.split_at(adjacent.min(piece.len()));
                    let (particle, record) = place(done);
                    sink.records(quantity, particle * row_len + record, run)?;
                    (piece, done) = (rest, done + run.len());
                }
                Ok(())
            };
            match &mut self.solver {
                Solver::Gpu(card) => card.download(quantity, consume)?,
                Solver::Cpu(host) => consume(&host.records[quantity as usize])?,
            }
        }
        Ok(())
    }

    /// The last states, and the crossings in the order of particles and then of time.
    #[allow(clippy::type_complexity, reason = "a pair of vectors")]
    pub fn finish(&mut self) -> Result<(Vec<State<R>>, Vec<Crossing<R>>)> {
        let states = match &mut self.solver {
            Solver::Gpu(card) => card.states()?,
            Solver::Cpu(host) => std::mem::take(&mut host.states),
        };
        if let Some(judge) = &self.judge {
            let first = self.members.start;
            check_same(&states, &judge.states, |index| format!("particle {}", first + index))?;
        }
        sort(&mut self.crossings);
        Ok((states, std::mem::take(&mut self.crossings)))
    }
}

fn sort<R: Real>(crossings: &mut [Crossing<R>]) {
    // Fractions are not negative, so their bits are in their order.
    let fraction = |crossing: &Crossing<R>| crossing.fraction.wide().abs().to_bits();
    crossings.par_sort_unstable_by_key(|c| (c.particle, c.step, fraction(c), c.surface));
}

/// Fails on the first difference, which `name` names. Zeros may differ in sign, and NaN fails.
fn check_same<T: PartialEq + Debug + Sync>(
    actual: &[T],
    expected: &[T],
    name: impl Fn(usize) -> String,
) -> Result<()> {
    common::baseline::count_compared(actual.len());
    let message = match actual.par_iter().zip(expected).position_first(|(a, e)| a != e) {
        Some(i) => format!("{} is {:?}, expected {:?}", name(i), actual[i], expected[i]),
        None if actual.len() != expected.len() => {
            format!("{} results, expected {}", actual.len(), expected.len())
        }
        None => return Ok(()),
    };
    Err(Error::Mismatch(message))
}
