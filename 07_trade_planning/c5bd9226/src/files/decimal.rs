//! Capacities with decimals, scaled to whole numbers without rounding wherever that can be done.

use common::input::quoted;
use common::{Result, ensure, invalid};
use rayon::prelude::*;

use super::Loaded;
use crate::network::{Lane, Names, Network, UNLIMITED};

const MAX_DECIMALS: i32 = 18;
/// A capacity from this on is taken for a stand-in for "no limit", and does not cost decimals.
const HUGE: f64 = 1e15;

/// `digits` times 10 to the `exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Decimal {
    digits: u64,
    exponent: i16,
}

impl Decimal {
    /// The capacity of an arc that has none written.
    pub const ONE: Self = Self { digits: 1, exponent: 0 };
    const INFINITE: Self = Self { digits: 1, exponent: i16::MAX };

    /// Reads `12`, `0.5`, `2.5e-3` or `inf`.
    pub fn parse(word: &str) -> Result<Self> {
        if let Ok(digits) = word.parse() {
            return Ok(Self { digits, exponent: 0 });
        }
        let hint =
            if word.contains(',') { "; write it with a decimal point and no commas" } else { "" };
        let value = word.parse().ok().filter(|value: &f64| !value.is_nan());
        let value =
            value.ok_or_else(|| invalid!("the capacity {} is not a number{hint}", quoted(word)))?;
        ensure!(value >= 0.0, "the capacity {} is negative", quoted(word));
        if value == 0.0 || value.is_infinite() {
            return Ok(if value == 0.0 { Self { digits: 0, exponent: 0 } } else { Self::INFINITE });
        }
        // The float has vouched for the syntax, but only the digits are exact.
        let (mantissa, power) = word.split_once(['e', 'E']).unwrap_or((word, "0"));
        let fraction = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let (mut digits, mut exponent) = (0u64, power.parse().unwrap_or(0) - fraction as i64);
        for digit in mantissa.chars().filter_map(|c| c.to_digit(10)) {
            match digits.checked_mul(10).and_then(|tens| tens.checked_add(digit.into())) {
                Some(longer) if digits < UNLIMITED => digits = longer,
                _ => exponent += 1,
            }
        }
        while digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Ok(Self { digits, exponent: exponent as i16 })
    }

    fn approximately(self) -> f64 {
        self.digits as f64 * 10f64.powi(self.exponent.into())
    }

    /// The nearest whole number of units of that many `decimals`, up to [`UNLIMITED`].
    fn in_units(self, decimals: i32) -> u64 {
        let shift = i32::from(self.exponent) + decimals;
        let (digits, scale) =
            (u128::from(self.digits), 10u128.saturating_pow(shift.unsigned_abs()));
        let units =
            if shift >= 0 { digits.saturating_mul(scale) } else { (digits + scale / 2) / scale };
        units.min(UNLIMITED.into()) as u64
    }
}

/// An arc as it was read.
pub type Arc<Node = u32> = (Node, Node, Decimal);

/// The network of `arcs`, with as many decimals as they need and their sum leaves room for.
pub fn network(names: Names, arcs: &[Arc]) -> Result<Loaded> {
    let capacities = || arcs.par_iter().map(|&(_, _, capacity)| capacity);
    let needed =
        capacities().map(|capacity| -i32::from(capacity.exponent)).max().unwrap_or(0).max(0);
    let mut decimals = needed.min(MAX_DECIMALS);
    if decimals > 0 {
        // Whole numbers add up alike in any order.
        let ordinary = capacities().map(Decimal::approximately).filter(|&capacity| capacity < HUGE);
        let sum: u128 = ordinary.map(|capacity| capacity as u128 + 1).sum();
        let room = (u128::from(UNLIMITED) / sum.max(1)).checked_ilog10().unwrap_or(0);
        decimals = decimals.min(room as i32);
    }
    let lanes = arcs.par_iter().map(|&(tail, head, capacity)| Lane {
        tail,
        head,
        capacity: capacity.in_units(decimals),
    });
    let mut network = Network::new(names, lanes.collect())?;
    network.decimals = decimals as u32;
    Ok(Loaded { network, is_rounded: decimals < needed })
}
