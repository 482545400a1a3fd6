//! Capacities as they were written, and as whole numbers of units.

use std::fmt;

use common::input::quoted;
use common::{Result, ensure, invalid};

use crate::network::UNLIMITED;

/// `digits` times 10 to the `exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    digits: u64,
    exponent: i16,
}

impl Decimal {
    /// The capacity of an arc that has none written.
    pub const ONE: Self = Self { digits: 1, exponent: 0 };
    /// That of a closed arc.
    pub const ZERO: Self = Self { digits: 0, exponent: 0 };
    /// That of an arc without a limit.
    pub const INFINITE: Self = Self { digits: 1, exponent: i16::MAX };

    /// So many units of 10 to the minus `decimals`.
    pub fn of_units(units: u64, decimals: u32) -> Self {
        match units {
            0 => Self::ZERO,
            UNLIMITED.. => Self::INFINITE,
            _ => Self::shortest(units, -i64::from(decimals)),
        }
    }

    fn shortest(mut digits: u64, mut exponent: i64) -> Self {
        while digits.is_multiple_of(10) {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Self { digits, exponent: exponent as i16 }
    }

    /// The same times 10 to the `power`.
    pub fn shifted(self, power: i16) -> Self {
        match self {
            Self::ZERO | Self::INFINITE => self,
            _ => Self { exponent: self.exponent + power, ..self },
        }
    }

    /// How many decimals it takes to write.
    pub(crate) fn decimals(self) -> u32 {
        (-i32::from(self.exponent)).max(0) as u32
    }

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
            return Ok(if value == 0.0 { Self::ZERO } else { Self::INFINITE });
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
        Ok(Self::shortest(digits, exponent))
    }

    pub(crate) fn approximately(self) -> f64 {
        self.digits as f64 * 10f64.powi(self.exponent.into())
    }

    /// The nearest whole number of units of that many `decimals`, up to [`UNLIMITED`].
    #[inline]
    pub(crate) fn in_units(self, decimals: u32) -> u64 {
        let shift = i32::from(self.exponent) + decimals as i32;
        let (digits, scale) =
            (u128::from(self.digits), 10u128.saturating_pow(shift.unsigned_abs()));
        let units =
            if shift >= 0 { digits.saturating_mul(scale) } else { (digits + scale / 2) / scale };
        units.min(UNLIMITED.into()) as u64
    }

    /// By how much it exceeds what rounding to `decimals` makes of it.
    pub(crate) fn rounding_error(self, decimals: u32) -> f64 {
        let lost @ 1.. = self.decimals().saturating_sub(decimals) else { return 0.0 };
        let kept = i128::from(self.in_units(decimals)) * 10i128.saturating_pow(lost);
        (i128::from(self.digits) - kept) as f64 * 10f64.powi(self.exponent.into())
    }
}

impl From<u64> for Decimal {
    fn from(digits: u64) -> Self {
        Self { digits, exponent: 0 }
    }
}

/// In full, without an exponent.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = self.decimals() as usize;
        match *self {
            Self::INFINITE => f.write_str("inf"),
            Self { digits, exponent: exponent @ 0.. } => {
                write!(f, "{digits}{}", "0".repeat(exponent as usize))
            }
            Self { digits, .. } => {
                let padded = format!("{digits:0width$}", width = decimals + 1);
                let (whole, fraction) = padded.split_at(padded.len() - decimals);
                write!(f, "{whole}.{fraction}")
            }
        }
    }
}
