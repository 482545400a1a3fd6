//! The flags that turn one scene into a series.

use common::{Result, ensure, invalid};

use crate::Scene;
use crate::engine::MAX_SAMPLES;
use crate::sweep::Parameter;

const MAX_VALUES: usize = 10_000;

/// The values of a parameter.
#[derive(Clone, Debug)]
struct Values(Vec<f64>);

/// Parses `A,B,C` or `FIRST:LAST:STEP`.
fn values(text: &str) -> Result<Values> {
    let malformed = || invalid!("expected a list such as 60,80,100 or a range such as 60:100:20");
    let numbers = |separator: char| {
        let finite =
            |word: &str| word.trim().parse().ok().filter(|number: &f64| number.abs() < 1e9);
        text.split(separator).map(finite).collect::<Option<Vec<_>>>().ok_or_else(malformed)
    };
    if !text.contains(':') {
        return numbers(',').map(Values);
    }
    let &[first, last, step] = numbers(':')?.as_slice() else { return Err(malformed()) };
    // Rounding must not lose the last value of 0:0.3:0.1.
    let steps = (last - first) / step + 1e-9;
    ensure!((0.0..MAX_VALUES as f64).contains(&steps), "a range has 1 to {MAX_VALUES} values");
    let value = |index| common::report::significant(first + step * index as f64, 12);
    Ok(Values((0..=steps as usize).map(value).collect()))
}

/// The flags.
#[derive(clap::Args, Debug)]
#[group(skip)]
pub struct Series {
    /// The tube's voltages: a list such as 60,80,100 or a range such as 60:120:10
    #[arg(long, value_name = "VALUES", value_parser = values, group = "series")]
    kvp: Option<Values>,
    /// The angles of the view in degrees, in the same forms
    #[arg(long, value_name = "VALUES", value_parser = values, group = "series")]
    #[arg(allow_hyphen_values = true)]
    angle: Option<Values>,
    /// Traced rays along each side of a pixel
    #[arg(long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    pub samples: u32,
}

impl Series {
    /// What changes and its values, if anything does.
    pub fn parameter(&self) -> Option<(Parameter, &[f64])> {
        let given = [(Parameter::Kvp, &self.kvp), (Parameter::Angle, &self.angle)];
        given.into_iter().find_map(|(parameter, values)| Some((parameter, &values.as_ref()?.0[..])))
    }

    /// `scene` at each value, or as it is.
    pub fn scenes(&self, scene: &Scene) -> Result<Vec<Scene>> {
        let Some((parameter, values)) = self.parameter() else { return Ok(vec![scene.clone()]) };
        values.iter().map(|&value| parameter.applied(scene, value)).collect()
    }

    /// The rays of all their images.
    pub fn rays(&self, scene: &Scene) -> f64 {
        self.shape(scene).iter().product::<usize>() as f64 * f64::from(self.samples.pow(2))
    }

    /// The shape of an array of their images.
    pub fn shape(&self, scene: &Scene) -> Vec<usize> {
        let [columns, rows] = scene.detector.pixels;
        self.parameter()
            .map(|(_, values)| values.len())
            .into_iter()
            .chain([rows, columns])
            .collect()
    }
}
