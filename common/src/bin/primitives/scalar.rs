//! One number of any type, on its way to a particular one.

use std::fmt;
use std::str::FromStr;

use common::input::quoted;
use common::primitives::{Accumulator, Number};
use common::{Error, Result, ensure, invalid};

/// A number as it was written or stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// As a cast converts: floats round, and integers wrap.
    pub fn cast<T: Number>(self) -> T {
        T::from_compute(match self {
            Self::Integer(value) => Accumulator::from_i128(value),
            Self::Float(value) => Accumulator::from_f64(value),
        })
    }

    /// The same, unless it overflows `T` or loses a fraction to an integer type.
    pub fn fit<T: Number>(self) -> Result<T> {
        let cast = self.cast::<T>();
        let fits = match self {
            _ if T::Compute::IS_FLOAT => cast.to_f64().is_finite() == self.to_f64().is_finite(),
            _ => cast.to_f64() == self.to_f64(),
        };
        ensure!(fits, "{self} does not fit {}", T::DTYPE);
        Ok(cast)
    }
}

impl FromStr for Scalar {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        if let Ok(integer) = word.parse() {
            return Ok(Self::Integer(integer));
        }
        let float: f64 = word.parse().map_err(|_| invalid!("{} is not a number", quoted(word)))?;
        let overflows = float.is_infinite() && word.contains(|c: char| c.is_ascii_digit());
        ensure!(!overflows, "{} does not fit F64", quoted(word));
        Ok(Self::Float(float))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
