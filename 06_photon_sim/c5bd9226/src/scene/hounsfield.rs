//! From CT numbers to tissues.

use common::{Result, ensure};
use rayon::prelude::*;

use super::{Grid, Volume, Voxels};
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
        Grid::check_counts(grid.counts)?;
        ensure!(numbers.len() == grid.voxel_count(), "the numbers do not fill the grid");
        ensure!(numbers.iter().all(|number| number.is_finite()), "a CT number is not finite");
        let palette = tissues()?;
        let water = Material::named("water")?.attenuation(SCAN_KEV);
        let scales: Vec<_> =
            palette.iter().map(|tissue| (water / tissue.attenuation(SCAN_KEV)) as f32).collect();
        let most_steps = ((1 << Voxels::DENSITY_BITS) - 1) as f32;
        let graded = numbers.par_iter().map(|&number| {
            let tissue = THRESHOLDS.partition_point(|&threshold| threshold <= number);
            // Around -1000 the number is noise, or the padding outside the scanner's view.
            let density = if tissue == 0 { 1.0 } else { (1.0 + number / 1000.0) * scales[tissue] };
            let steps = (density / Voxels::DENSITY_STEP).round().min(most_steps);
            (tissue as u16) << Voxels::DENSITY_BITS | steps as u16
        });
        Ok(Self { grid, palette, voxels: Voxels::Graded(graded.collect()), scanner_affine: None })
    }
}
