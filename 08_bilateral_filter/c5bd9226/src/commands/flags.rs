//! The flags that `run` and `stream` make their recipes from.

use std::path::Path;

use common::Result;
use common::cli::value_name;
use common::report::{Log, warn};

use crate::files::params::{FilterFlags, RadiusChoice};
use crate::{Gaps, Layout, Recipe, Settings, Sigma};

/// What `--sigma-color` is measured in.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum SigmaUnits {
    /// The 0-255 scale, whatever the depth of the integers
    #[value(name = "8bit")]
    EightBit,
    /// Those of the samples, such as millimetres
    Native,
}

#[derive(Debug, clap::Args)]
pub struct RecipeFlags {
    #[command(flatten)]
    filter: FilterFlags,
    /// OpenCV's diameter, in the place of the radius; 0 is automatic
    #[arg(
        short = 'd',
        long = "d",
        visible_alias = "diameter",
        value_name = "D",
        conflicts_with = "radius"
    )]
    #[arg(allow_negative_numbers = true, value_parser = RadiusChoice::of_diameter)]
    diameter: Option<RadiusChoice>,
    /// What --sigma-color is measured in; floats always take their own units
    #[arg(long, value_enum, value_name = "UNITS", default_value = "8bit")]
    sigma_units: SigmaUnits,
    /// Pixels of this value weigh nothing and stay as they are, as NaN does
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    no_data: Option<f32>,
    /// Treat pixels whose alpha is 0 as --no-data does
    #[arg(long)]
    skip_transparent: bool,
    /// Filter this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=Recipe::MAX_PASSES as i64))]
    passes: u16,
}

impl RecipeFlags {
    pub fn params(&self) -> Option<&Path> {
        self.filter.params.as_deref()
    }

    /// What they ask for, after showing any warnings.
    pub fn resolve(&self) -> Result<Request> {
        let (settings, warnings) =
            FilterFlags { radius: self.filter.radius.or(self.diameter), ..self.filter.clone() }
                .resolve()?;
        warnings.iter().for_each(warn);
        let gaps = Gaps {
            no_data: self.no_data.filter(|value| !value.is_nan()),
            transparent: self.skip_transparent,
        };
        Ok(Request { settings, gaps, passes: self.passes.into(), units: self.sigma_units })
    }
}

/// A recipe, before the images are known.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub settings: Settings,
    pub passes: usize,
    gaps: Gaps,
    units: SigmaUnits,
}

impl Request {
    pub fn recipe(&self, layout: Layout, guide: Option<Layout>) -> Result<Recipe> {
        self.recipe_up_to(255.0 * guide.unwrap_or(layout).scale(), layout, guide)
    }

    /// The same for samples that end at `white`, as those of 10-bit video do at 1023.
    pub fn recipe_up_to(
        &self,
        white: f64,
        layout: Layout,
        guide: Option<Layout>,
    ) -> Result<Recipe> {
        let steps = if self.units == SigmaUnits::Native { 1.0 } else { white / 255.0 };
        let sigma_color = Sigma::new(
            self.settings.sigma_color.get() * (steps / guide.unwrap_or(layout).scale()),
        )?;
        let plain = Recipe::new(layout, &Settings { sigma_color, ..self.settings });
        let recipe = Recipe { guide, gaps: self.gaps, passes: self.passes, ..plain };
        recipe.check().map(|()| recipe)
    }

    pub fn log(&self, log: &mut Log) {
        log.set("radius", self.settings.radius.get());
        log.set("sigma_spatial", self.settings.sigma_spatial.get());
        log.set("sigma_color", self.settings.sigma_color.get());
        log.set("border", value_name(&self.settings.border));
        log.set("use_adaptive_radius", self.settings.adaptive);
        if self.units == SigmaUnits::Native {
            log.set("sigma_units", value_name(&self.units));
        }
        if self.passes > 1 {
            log.set("passes", self.passes);
        }
    }
}
