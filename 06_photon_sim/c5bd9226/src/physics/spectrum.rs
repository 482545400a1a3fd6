//! The energies that a source emits.

use common::{Result, ensure, invalid};

use super::{ENERGIES, Material, check_energy, number, rows};

const TUBE_LOWEST_KEV: f64 = 5.0;
const TUBE_BIN_KEV: f64 = 0.5;

/// Photons spread evenly over a range of energies, which has no width for a line.
#[derive(Clone, Copy, Debug)]
pub struct Bin {
    /// Where it starts.
    pub low: f64,
    /// Where it ends.
    pub high: f64,
    /// Its share of the photons.
    pub weight: f64,
}

impl Bin {
    /// Its mean energy.
    pub fn centre(&self) -> f64 {
        (self.low + self.high) / 2.0
    }
}

/// A distribution of energies within the tables.
#[derive(Clone, Debug)]
pub struct Spectrum {
    /// Rising, none empty, and with weights that add up to 1.
    bins: Vec<Bin>,
    /// Photons per cm2 and mAs at 1 m, for a tube.
    fluence: Option<f64>,
}

impl Spectrum {
    /// One energy.
    pub fn line(energy: f64) -> Result<Self> {
        Self::from_bins(vec![Bin { low: energy, high: energy, weight: 1.0 }])
    }

    /// A tungsten tube with a 12 degree anode and 2.5 mm of aluminium.
    pub fn tube(kvp: f64) -> Result<Self> {
        let cells = rows(include_str!("../../data/tube_spectra.csv"))
            .find(|cells| number(cells[0]) == kvp)
            .ok_or_else(|| invalid!("the tube takes a whole number of kVp from 40 to 150"))?;
        let bin = |(index, count)| {
            let low = TUBE_LOWEST_KEV + TUBE_BIN_KEV * f64::from(index);
            Bin { low, high: low + TUBE_BIN_KEV, weight: number(count) }
        };
        let bins: Vec<_> = (0u32..).zip(cells[1].split(' ')).map(bin).collect();
        Ok(Self { fluence: Some(total_weight(&bins)), ..Self::from_bins(bins)? })
    }

    /// Rising bins with weights on any scale. One whose centre is within the tables is cut to them.
    pub fn from_bins(mut bins: Vec<Bin>) -> Result<Self> {
        bins.retain(|bin| bin.weight > 0.0);
        let sum = total_weight(&bins);
        ensure!(sum.is_normal(), "the spectrum has no photons");
        for bin in &mut bins {
            check_energy(bin.centre())?;
            let (low, high) = (bin.low.max(*ENERGIES.start()), bin.high.min(*ENERGIES.end()));
            *bin = Bin { low, high, weight: bin.weight / sum };
        }
        Ok(Self { bins, fluence: None })
    }

    /// The same from a tube that gives so many photons per cm2 and mAs at 1 m.
    pub fn with_fluence(self, fluence: f64) -> Self {
        Self { fluence: Some(fluence), ..self }
    }

    /// The air kerma of one photon per cm2, in eV/g.
    pub fn air_kerma(&self) -> f64 {
        self.bins.iter().map(|bin| bin.weight * super::air_kerma(bin.centre())).sum()
    }

    /// What passes `thickness` cm of `material`.
    pub fn filtered(&self, material: &Material, thickness: f64) -> Result<Self> {
        let passed = |bin: &Bin| {
            let transmission = (-material.attenuation(bin.centre()) * thickness).exp();
            Bin { weight: bin.weight * transmission, ..*bin }
        };
        let bins: Vec<_> = self.bins.iter().map(passed).collect();
        let fluence = self.fluence.map(|fluence| fluence * total_weight(&bins));
        let spectrum =
            Self::from_bins(bins).map_err(|_| invalid!("no photon passes the filter"))?;
        Ok(Self { fluence, ..spectrum })
    }

    /// The bins that hold photons, from the lowest.
    pub fn bins(&self) -> &[Bin] {
        &self.bins
    }

    /// The lowest and the highest energy.
    pub fn range(&self) -> (f64, f64) {
        (self.bins[0].low, self.bins[self.bins.len() - 1].high)
    }

    /// The mean energy.
    pub fn mean(&self) -> f64 {
        self.bins.iter().map(|bin| bin.weight * bin.centre()).sum()
    }

    /// A tube's photons per cm2 and mAs at 1 m.
    pub fn fluence(&self) -> Option<f64> {
        self.fluence
    }
}

fn total_weight(bins: &[Bin]) -> f64 {
    bins.iter().map(|bin| bin.weight).sum()
}
