//! The params file, and the flags that override it.

use std::path::Path;

use common::cli::value_name;
use common::params::Params;
use common::parse::{count, finite, named, positive_count, switch};
use common::{Result, ensure, invalid};

use crate::settings::{Outside, Precision, Pusher, Settings};

const KEYS: [&str; 8] = [
    "dt",
    "num_steps",
    "record_interval",
    "substeps",
    "pusher",
    "relativistic",
    "precision",
    "outside",
];

/// How many parts each step is taken in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Substeps {
    /// So many.
    Fixed(u64),
    /// As many as resolve the motion.
    Auto,
}

/// Settings, any of which may be left open.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
#[command(next_help_heading = "Settings, which override --params", about = None, long_about = None)]
pub struct Choices {
    /// The time step in s; a negative one tracks backwards
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = time_step)]
    pub dt: Option<f64>,
    /// The number of steps
    #[arg(long, value_name = "N", value_parser = count::<u64>)]
    pub num_steps: Option<u64>,
    /// The steps between two records [default: 1]
    #[arg(long, value_name = "N", value_parser = positive_count::<u64>)]
    pub record_interval: Option<u64>,
    /// Take each step in N parts; `auto` finds an N that resolves the motion [default: 1]
    #[arg(long, value_name = "N|auto", value_parser = substeps)]
    pub substeps: Option<Substeps>,
    /// The method, which matters in relativistic runs [default: boris]
    #[arg(long, value_enum)]
    pub pusher: Option<Pusher>,
    /// Use the relativistic equation of motion
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = switch)]
    pub relativistic: Option<bool>,
    /// The type to compute in [default: f64]
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
    /// What happens to a particle that leaves the grids [default: zero]
    #[arg(long, value_enum)]
    pub outside: Option<Outside>,
}

impl Choices {
    /// These, with those left open taken from a params file.
    pub fn or_file(self, path: &Path, warnings: &mut Vec<String>) -> Result<Self> {
        let params = Params::read(path, &KEYS)?;
        warnings.extend_from_slice(params.warnings());
        Ok(Self {
            dt: self.dt.or(params.get("dt", time_step)?),
            num_steps: self.num_steps.or(params.get("num_steps", count)?),
            record_interval: self
                .record_interval
                .or(params.get("record_interval", positive_count)?),
            substeps: self.substeps.or(params.get("substeps", substeps)?),
            pusher: self.pusher.or(params.get("pusher", named)?),
            relativistic: self.relativistic.or(params.get("relativistic", switch)?),
            precision: self.precision.or(params.get("precision", named)?),
            outside: self.outside.or(params.get("outside", named)?),
        })
    }

    /// The checked settings, with one sub-step for [`Substeps::Auto`].
    pub fn settings(&self) -> Result<Settings> {
        let missing = |key: &str| {
            invalid!("{key} is not set; give it in --params, or as --{}", key.replace('_', "-"))
        };
        let settings = Settings {
            dt: self.dt.ok_or_else(|| missing("dt"))?,
            num_steps: self.num_steps.ok_or_else(|| missing("num_steps"))?,
            record_interval: self.record_interval.unwrap_or(1),
            substeps: if let Some(Substeps::Fixed(count)) = self.substeps { count } else { 1 },
            pusher: self.pusher.unwrap_or_default(),
            relativistic: self.relativistic.unwrap_or_default(),
            precision: self.precision.unwrap_or_default(),
            outside: self.outside.unwrap_or_default(),
        };
        settings.check().map(|()| settings)
    }
}

/// The params file that gives `settings`. It leaves out the extensions' defaults.
pub fn format(settings: &Settings) -> String {
    let values = |s: &Settings| {
        [
            format!("{:e}", s.dt),
            s.num_steps.to_string(),
            s.record_interval.to_string(),
            s.substeps.to_string(),
            value_name(&s.pusher),
            s.relativistic.to_string(),
            value_name(&s.precision),
            value_name(&s.outside),
        ]
    };
    let lines = KEYS.iter().zip(values(settings)).zip(values(&Settings::new(f64::NAN, 0, 0)));
    let needed = lines.filter(|((key, value), default)| **key == "num_steps" || value != default);
    needed.map(|((key, value), _)| format!("{key} = {value}\n")).collect()
}

fn time_step(text: &str) -> Result<f64> {
    let dt = finite(text)?;
    ensure!(dt.is_normal(), "the step cannot be 0");
    Ok(dt)
}

fn substeps(text: &str) -> Result<Substeps> {
    match text.eq_ignore_ascii_case("auto") {
        true => Ok(Substeps::Auto),
        false => positive_count(text).map(Substeps::Fixed).map_err(|e| invalid!("{e}, or auto")),
    }
}
