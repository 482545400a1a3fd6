//! The settings as a user gives them: in the course's params file, or as flags that override it.

use std::path::PathBuf;
use std::str::FromStr;

use common::params::Params;
use common::{Error, Result, ensure, invalid, parse};

use crate::{Border, Radius, Settings, Sigma};

/// The course's keys, and then OpenCV's names for the first three.
const KEYS: [&str; 8] = [
    "radius",
    "sigma_spatial",
    "sigma_color",
    "border",
    "use_adaptive_radius",
    "d",
    "sigmaspace",
    "sigmacolor",
];

/// A radius, or `None` for `auto`. A number that is not positive is refused, because OpenCV and the
/// course's entries disagree on what it means.
#[derive(Clone, Copy, Debug)]
pub struct RadiusChoice(Option<Radius>);

impl FromStr for RadiusChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self(None));
        }
        let whole = text.parse::<f64>().ok().filter(|number| number.fract() == 0.0);
        let radius = whole.and_then(|number| Radius::new(number as usize).ok());
        let limit = || invalid!("expected a whole number from 1 to {}, or auto", Radius::MAX);
        Ok(Self(Some(radius.ok_or_else(limit)?)))
    }
}

impl RadiusChoice {
    /// That of OpenCV's `d`, which is automatic if it is not positive.
    pub(crate) fn of_diameter(text: &str) -> Result<Self> {
        let diameter: i64 = text.parse().map_err(|_| invalid!("expected a whole number"))?;
        Radius::of_diameter(diameter).map(Self)
    }
}

/// The setting under the course's `key` or under OpenCV's, which `parse_opencv` reads.
fn either<T: FromStr<Err = Error>>(
    params: &Params,
    key: &str,
    opencv_key: &str,
    parse_opencv: impl FnOnce(&str) -> Result<T>,
) -> Result<Option<T>> {
    let own = params.get(key, str::parse)?;
    let other = params.get(opencv_key, |text| {
        ensure!(own.is_none(), "{key} is set too");
        parse_opencv(text)
    });
    Ok(other?.or(own))
}

/// The flags that say how to filter.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Filter", about = None, long_about = None)]
pub struct FilterFlags {
    /// The course's params file; flags override it
    #[arg(long, value_name = "FILE")]
    pub params: Option<PathBuf>,
    /// The window's radius: 1 to 128, or auto for OpenCV's 1.5 times the spatial sigma [default: 5]
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    pub radius: Option<RadiusChoice>,
    /// How far to smooth, in pixels [default: 3]
    #[arg(
        long,
        visible_alias = "sigmaSpace",
        alias = "sigma-space",
        value_name = "S",
        allow_negative_numbers = true
    )]
    pub sigma_spatial: Option<Sigma>,
    /// How large a difference to smooth, on the 0-255 scale or in a float's own units [default: 30]
    #[arg(long, visible_alias = "sigmaColor", value_name = "C", allow_negative_numbers = true)]
    pub sigma_color: Option<Sigma>,
    /// What lies beyond the edges [default: reflect101]
    #[arg(long, value_enum)]
    pub border: Option<Border>,
    /// Shrink the radius where there is detail
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = parse::switch)]
    pub adaptive: Option<bool>,
}

impl FilterFlags {
    /// The settings, and a warning for each unknown key in the params file.
    pub fn resolve(&self) -> Result<(Settings, Vec<String>)> {
        let params = self.params.as_deref().map(|path| Params::read(path, &KEYS)).transpose()?;
        let file = params.as_ref().map(Self::of_file).transpose()?.unwrap_or_default();
        let default = Settings::default();
        let sigma_spatial =
            self.sigma_spatial.or(file.sigma_spatial).unwrap_or(default.sigma_spatial);
        let settings = Settings {
            radius: match self.radius.or(file.radius) {
                Some(RadiusChoice(Some(radius))) => radius,
                Some(RadiusChoice(None)) => Radius::automatic(sigma_spatial)?,
                None => default.radius,
            },
            sigma_spatial,
            sigma_color: self.sigma_color.or(file.sigma_color).unwrap_or(default.sigma_color),
            border: self.border.or(file.border).unwrap_or(default.border),
            adaptive: self.adaptive.or(file.adaptive).unwrap_or(default.adaptive),
        };
        Ok((settings, params.map(|params| params.warnings().to_vec()).unwrap_or_default()))
    }

    fn of_file(params: &Params) -> Result<Self> {
        Ok(Self {
            params: None,
            radius: either(params, "radius", "d", RadiusChoice::of_diameter)?,
            sigma_spatial: either(params, "sigma_spatial", "sigmaspace", str::parse)?,
            sigma_color: either(params, "sigma_color", "sigmacolor", str::parse)?,
            border: params.get("border", parse::named)?,
            adaptive: params.get("use_adaptive_radius", parse::switch)?,
        })
    }
}
