//! How well a lesion shows, and at what dose, as the voltage or the view changes.

use common::input::quoted;
use common::timing::ComputeTime;
use common::{Result, ensure};

use crate::engine::{self, Backend};
use crate::model::Model;
use crate::physics::Spectrum;
use crate::results::{Estimate, GRAY_PER_EV_G, Legend, Results};
use crate::scene::{Dose, Scene};
use crate::tally::Class;

/// What is lighter than this, in g/cm3, is the air around the patient.
const LIGHTEST_TISSUE: f64 = 0.01;

/// What a sweep changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The tube's voltage, in kV. The scene's filters stay.
    Kvp,
    /// The angle of the view, in degrees.
    Angle,
}

impl Parameter {
    /// `scene` with the parameter at `value`.
    pub fn applied(self, scene: &Scene, value: f64) -> Result<Scene> {
        let mut scene = scene.clone();
        match self {
            Self::Kvp => scene.source.emission.spectrum = Spectrum::tube(value)?,
            Self::Angle => scene.view.degrees = value,
        }
        Ok(scene)
    }
}

/// How a lesion shows within its shadow: the pixels that it changes by at least half as much as any.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visibility {
    /// The size of the shadow.
    pub pixels: usize,
    /// The change in the shadow's signal, relative to that signal with its scatter.
    pub contrast: f64,
    /// That change over the standard deviation of the signal, for the scene's photons.
    pub contrast_to_noise: f64,
    /// Scattered over primary signal.
    pub scatter_to_primary: f64,
}

/// One exposure of a sweep.
#[derive(Debug)]
pub struct Exposure {
    /// The mean dose to all matter but air, in mGy, from the scene's photons.
    pub dose: Estimate,
    /// How the lesion shows, if one was named.
    pub lesion: Option<Visibility>,
    /// The simulated image.
    pub total: Vec<f32>,
    /// The traced primary image.
    pub primary: Vec<f32>,
    /// What the simulation and the tracing took.
    pub time: ComputeTime,
}

impl Exposure {
    /// The lesion's contrast-to-noise ratio at a dose of 1 mGy. It grows with the root of dose.
    pub fn contrast_to_noise_at_1_mgy(&self) -> Option<f64> {
        self.lesion.map(|lesion| lesion.contrast_to_noise / self.dose.value.sqrt())
    }
}

/// Refuses a lesion that is no part of `scene`.
pub fn check_lesion(scene: &Scene, name: &str) -> Result<()> {
    let mut names: Vec<_> = scene.parts.iter().map(|part| part.name.as_str()).collect();
    names.dedup();
    ensure!(
        names.contains(&name),
        "no solid is named {}; there are: {}",
        quoted(name),
        names.join(", ")
    );
    Ok(())
}

/// Simulates `scene`, and traces it with and without the parts named `lesion`. Contrast then has no
/// noise of its own, however faint it is, while noise, scatter and dose come from the photons.
pub fn expose(
    scene: &Scene,
    lesion: Option<&str>,
    samples: u32,
    backend: Backend,
) -> Result<Exposure> {
    let model = Model::new(&Scene { dose: Dose::Material, regions: Vec::new(), ..scene.clone() })?;
    let legend = Legend::without_flat_field(&model)?;
    let is_tissue = |&site: &usize| model.materials[site].density >= LIGHTEST_TISSUE;
    let tissues: Vec<_> = (0..model.materials.len()).filter(is_tissue).collect();
    let mass: Option<f64> = tissues.iter().map(|&site| legend.sites[site].mass).sum();
    let mass = mass.unwrap_or(0.0);
    ensure!(mass > 0.0, "a mean dose needs an object of finite mass, so no slab");

    let (tallies, simulating) = engine::simulate(&model, 0..scene.photons, backend, |_| ())?;
    let (primary, tracing) = engine::trace(&model, samples, backend)?;
    let (primary, results) = (legend.in_signal_unit(&primary), Results { legend, tallies });
    let lesion = lesion.map(|name| -> Result<_> {
        check_lesion(scene, name)?;
        let healthy = engine::trace(&Model::new(&scene.without(name))?, samples, backend)?.0;
        Ok(visibility(&results, &primary, &results.legend.in_signal_unit(&healthy)))
    });
    Ok(Exposure {
        dose: results.deposit(&tissues).times(1e3 * GRAY_PER_EV_G / mass * scene.photons as f64),
        lesion: lesion.transpose()?,
        total: results.image(&Results::TOTAL).0,
        primary,
        time: [simulating, tracing].into_iter().sum(),
    })
}

fn visibility(results: &Results, with: &[f32], without: &[f32]) -> Visibility {
    let changes: Vec<_> = with.iter().zip(without).map(|(a, b)| f64::from(a - b)).collect();
    let peak = changes.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
    if peak == 0.0 {
        return Visibility::default();
    }
    let shadow: Vec<_> = (0..changes.len()).filter(|&pixel| changes[pixel] / peak >= 0.5).collect();
    let change = shadow.iter().map(|&pixel| changes[pixel]).sum::<f64>().abs();
    let signal = |classes: &[Class]| results.signal(classes, shadow.iter().copied());
    let total = signal(&Results::TOTAL);
    Visibility {
        pixels: shadow.len(),
        contrast: change / total.value,
        contrast_to_noise: change / total.error,
        scatter_to_primary: signal(&Results::SCATTER).value / signal(&[Class::Primary]).value,
    }
}
