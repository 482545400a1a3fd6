//! From CT numbers to tissues.

use common::{Result, ensure};
use rayon::prelude::*;

use super::{Grid, Volume, Voxels, place_in};
use crate::physics::Material;

/// The effective energy of a scan at 120 kVp, at which a voxel reproduces its CT number.
const SCAN_KEV: f64 = 70.0;

/// Spongy bone is soft tissue and cortical bone, with these percentages of the latter by volume.
const BONE_PERCENTAGES: [u32; 4] = [15, 35, 55, 75];

/// The CT number from which each tissue takes over from the one before. Lung is thin soft tissue.
const THRESHOLDS: [f32; 9] = [-950.0, -200.0, -30.0, 120.0, 400.0, 700.0, 1000.0, 1300.0, 3100.0];

/// The tissues between the thresholds.
fn tissues() -> Result<Vec<Material>> {
    let (soft, bone) = (Material::named("soft_tissue")?, Material::named("cortical_bone")?);
    let lung = Material { name: "lung".into(), ..soft.clone() };
    let mut tissues = vec![Material::named("air")?, lung, Material::named("adipose")?];
    tissues.push(soft.clone());
    tissues.extend(BONE_PERCENTAGES.map(|percent| {
        let share = f64::from(percent) / 100.0;
        Material::blend(&format!("bone_{percent}"), &[(&bone, share), (&soft, 1.0 - share)])
    }));
    tissues.extend([bone, Material::named("titanium")?]);
    Ok(tissues)
}

/// What is lighter than this, in g/cm3, is air. Around -1000 a CT number is noise, or the padding
/// outside the scanner's view, so air keeps its own density.
const LIGHTEST_TISSUE: f64 = 0.01;
const MOST_STEPS: f32 = ((1 << Voxels::DENSITY_BITS) - 1) as f32;

/// The CT numbers from one on, up to the next range's.
#[derive(Clone, Debug)]
pub struct CtRange {
    /// The first number. The first range also takes all that are lower.
    pub from: f32,
    /// What they stand for.
    pub material: Material,
    /// The density at `from`, from which it runs straight to the next range's. Without one, a voxel
    /// gets the density that gives its number back.
    pub density: Option<f64>,
}

/// From CT numbers to materials and densities.
#[derive(Clone, Debug)]
pub struct Calibration {
    palette: Vec<Material>,
    ranges: Vec<CtRange>,
    /// Each range's place in the palette.
    places: Vec<usize>,
}

impl Calibration {
    /// One of rising `ranges`, which all have a density or all have none.
    pub fn new(ranges: Vec<CtRange>) -> Result<Self> {
        let most = 1 << (u16::BITS - Voxels::DENSITY_BITS);
        ensure!(!ranges.is_empty(), "there is no row");
        ensure!(ranges.is_sorted_by(|a, b| a.from < b.from), "the CT numbers must rise");
        let has_densities = ranges[0].density.is_some();
        ensure!(
            ranges.iter().all(|range| range.density.is_some() == has_densities),
            "give every row a density, or none"
        );
        let mut palette = Vec::new();
        let places: Vec<_> =
            ranges.iter().map(|range| place_in(&mut palette, &range.material)).collect();
        ensure!(palette.len() <= most, "CT numbers can stand for {most} materials at most");
        ensure!(palette.iter().all(|material| material.density > 0.0), "vacuum has no CT number");
        for (index, &place) in places.iter().enumerate() {
            let ends = ranges[index..].iter().take(2).filter_map(|range| range.density);
            let least_own = ends.fold(0.0, f64::max) / f64::from(MOST_STEPS * Voxels::DENSITY_STEP);
            // A voxel holds up to four times its material's density.
            if least_own > palette[place].density {
                let name = format!("{}_ct", ranges[index].material.name);
                palette[place] = Material { name, density: least_own, ..palette[place].clone() };
            }
        }
        Ok(Self { palette, ranges, places })
    }

    /// A tissue of the usual table, such as `lung` or `bone_35`.
    pub fn tissue(name: &str) -> Option<Material> {
        tissues().ok()?.into_iter().find(|tissue| tissue.name.eq_ignore_ascii_case(name))
    }

    fn usual() -> Result<Self> {
        let starts = [f32::MIN].into_iter().chain(THRESHOLDS);
        let ranges = starts.zip(tissues()?);
        Self::new(
            ranges.map(|(from, material)| CtRange { from, material, density: None }).collect(),
        )
    }

    /// A volume of `numbers`.
    pub fn volume(&self, grid: Grid, numbers: &[f32]) -> Result<Volume> {
        Grid::check_counts(grid.counts)?;
        ensure!(numbers.len() == grid.voxel_count(), "the numbers do not fill the grid");
        ensure!(numbers.iter().all(|number| number.is_finite()), "a CT number is not finite");
        let Self { palette, ranges, places } = self;
        let water = Material::named("water")?.attenuation(SCAN_KEV);
        let scales: Vec<_> =
            palette.iter().map(|tissue| (water / tissue.attenuation(SCAN_KEV)) as f32).collect();
        let graded = numbers.par_iter().map(|&number| {
            let index = ranges[1..].partition_point(|range| range.from <= number);
            let (own, tissue) = (&ranges[index], places[index]);
            let density = match own.density {
                None if palette[tissue].density < LIGHTEST_TISSUE => 1.0,
                None => (1.0 + number / 1000.0) * scales[tissue],
                Some(start) => {
                    let rise = ranges.get(index + 1).map_or(0.0, |next| {
                        let share = (number - own.from).max(0.0) / (next.from - own.from);
                        f64::from(share) * (next.density.unwrap_or(start) - start)
                    });
                    ((start + rise) / palette[tissue].density) as f32
                }
            };
            let steps = (density / Voxels::DENSITY_STEP).round().min(MOST_STEPS);
            (tissue as u16) << Voxels::DENSITY_BITS | steps as u16
        });
        let (palette, voxels) = (palette.clone(), Voxels::Graded(graded.collect()));
        Ok(Volume { grid, palette, voxels, organs: None, scanner_affine: None })
    }
}

impl Volume {
    /// Whether CT numbers can stand for a material of that name.
    pub fn is_ct_tissue(name: &str) -> bool {
        tissues().is_ok_and(|tissues| tissues.iter().any(|tissue| tissue.name == name))
    }

    /// The CT number of each voxel.
    pub fn to_hounsfield(&self) -> Result<Vec<f32>> {
        let water = Material::named("water")?.attenuation(SCAN_KEV);
        let ratio = |material: &Material| (material.attenuation(SCAN_KEV) / water) as f32;
        let ratios: Vec<_> = self.palette.iter().map(ratio).collect();
        let contents = (0..self.grid.voxel_count()).map(|voxel| self.voxels.content(voxel));
        Ok(contents
            .map(|(material, density)| 1000.0 * (ratios[material] * density - 1.0))
            .collect())
    }

    /// A volume from CT numbers. The number picks the tissue, and the density that gives it back.
    pub fn from_hounsfield(grid: Grid, numbers: &[f32]) -> Result<Self> {
        Calibration::usual()?.volume(grid, numbers)
    }
}
