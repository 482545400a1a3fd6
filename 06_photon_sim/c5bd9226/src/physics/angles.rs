//! The angular laws of Compton and Rayleigh scattering.

use super::{ELECTRON_KEV, Element, Material, interpolate};

/// Planck's constant times the speed of light, in keV angstrom.
const HC: f64 = 12.39842;

/// The laws of one material. Each is a density over solid angle, up to a constant, as a function of
/// the sine of half the scattering angle.
#[derive(Debug)]
pub struct AngularLaws {
    momenta: &'static [f64],
    /// The root of the mixture's F^2, which is smoother to interpolate.
    form_factors: Vec<f64>,
    incoherent_functions: Vec<f64>,
}

impl AngularLaws {
    /// Mixes the functions of the elements by number of atoms.
    pub fn new(material: &Material) -> Self {
        let momenta = &Element::all()[0].momenta;
        let mixed = |value: fn(&Element, usize) -> f64| {
            (0..momenta.len()).map(move |row| {
                let atoms = material.elements.iter();
                atoms.map(|(atom, share)| share / atom.weight * value(atom, row)).sum::<f64>()
            })
        };
        Self {
            momenta,
            form_factors: mixed(|atom, row| atom.form_factors[row].powi(2))
                .map(f64::sqrt)
                .collect(),
            incoherent_functions: mixed(|atom, row| atom.incoherent_functions[row]).collect(),
        }
    }

    /// Klein-Nishina times S(x).
    pub fn compton(&self, energy: f64, half_sine: f64) -> f64 {
        let versine = 2.0 * half_sine * half_sine;
        let kept = 1.0 / (1.0 + energy / ELECTRON_KEV * versine);
        let klein_nishina = kept * kept * (kept + 1.0 / kept - versine * (2.0 - versine));
        let momentum = half_sine * energy / HC;
        klein_nishina * interpolate(self.momenta, &self.incoherent_functions, momentum)
    }

    /// Thomson times F(x)^2.
    pub fn rayleigh(&self, energy: f64, half_sine: f64) -> f64 {
        let cosine = 1.0 - 2.0 * half_sine * half_sine;
        let form_factor = interpolate(self.momenta, &self.form_factors, half_sine * energy / HC);
        (1.0 + cosine * cosine) * form_factor * form_factor
    }
}
