//! The tallies of a part of a run, as a safetensors file that needs nothing else to be merged.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use bytemuck::cast_slice;
use common::output::OutputFile;
use common::tensors::{Dtype, Entry, Stored, safetensors};
use common::{Error, InFile, Result, ensure, invalid};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{MAX_MATERIALS, MAX_SOLIDS};
use crate::results::{Legend, Results};
use crate::scene::{Detector, Grid, Organs, is_plain_name};
use crate::tally::{Projections, Tallies};

/// The key of the description among the file's annotations.
const KEY: &str = "photon_sim_shard";
/// Version 2 has organs, mAs or projections. A shard without them is still written as version 1.
const VERSIONS: [u32; 2] = [1, 2];
const PROJECTIONS: &str = "projections";

/// Part `index` of `count`, from 0.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        (shard.filter(|shard| shard.index < shard.count))
            .ok_or_else(|| invalid!("expected I/N, with I from 0 to N - 1"))
    }
}

impl Shard {
    /// Its share of `photons`.
    pub fn range(self, photons: u64) -> Range<u64> {
        let start =
            |index: u32| (u128::from(photons) * u128::from(index) / u128::from(self.count)) as u64;
        start(self.index)..start(self.index + 1)
    }
}

#[derive(Serialize, Deserialize)]
struct Description {
    version: u32,
    /// Of the model.
    fingerprint: String,
    /// Of the tallies and the projections.
    checksum: String,
    photons: Range<u64>,
    legend: Legend,
    /// The views whose projections it holds.
    #[serde(default, skip_serializing_if = "Range::is_empty")]
    views: Range<usize>,
}

fn checksum(words: &[u64], projections: &[u64]) -> String {
    let digest =
        Sha256::new().chain_update(cast_slice(words)).chain_update(cast_slice(projections));
    format!("{:x}", digest.finalize())
}

fn entries(legend: &Legend, views: usize) -> Vec<Entry> {
    let layout = legend.layout;
    let entry = |name: &str, dtype, len| Entry { name: name.into(), dtype, shape: vec![len] };
    let mut entries = vec![
        entry("tallies", Dtype::U64, layout.words()),
        entry("flat_field", Dtype::F32, if layout.scatters { layout.pixels } else { 0 }),
        entry("voxel_masses", Dtype::F32, layout.voxels),
    ];
    entries.extend((views > 0).then(|| entry(PROJECTIONS, Dtype::U64, views * layout.pixels)));
    entries
}

/// Writes the `results` of some photons of the model with that `fingerprint`.
pub fn write(file: OutputFile, results: &Results, fingerprint: String) -> Result<()> {
    write_scan(file, results, &Projections::default(), fingerprint)
}

/// The same with the `projections` of those photons.
pub fn write_scan(
    mut file: OutputFile,
    results: &Results,
    projections: &Projections,
    fingerprint: String,
) -> Result<()> {
    let Results { legend, tallies } = results;
    let description = serde_json::to_string(&Description {
        version: VERSIONS[usize::from(!legend.additions.are_empty())],
        fingerprint,
        checksum: checksum(&tallies.words, &projections.sums),
        views: projections.views.clone(),
        photons: tallies.photons.clone(),
        legend: legend.clone(),
    })?;
    file.write(&safetensors::header(
        &entries(legend, projections.views.len()),
        &Some([(KEY.into(), description)].into()),
    )?)?;
    file.write(cast_slice(&tallies.words))?;
    file.write(cast_slice(&legend.flat_field))?;
    file.write(cast_slice(&legend.voxel_masses))?;
    file.finish(cast_slice(&projections.sums))
}

/// A shard whose header has been checked.
struct Opened {
    path: PathBuf,
    description: Description,
    /// In the order of [`entries`].
    tensors: Vec<Stored>,
}

impl Opened {
    fn new(path: &Path) -> Result<Self> {
        let file = safetensors::Shard::open(path)?;
        let text = file.annotations.as_ref().and_then(|annotations| annotations.get(KEY));
        let fields: serde_json::Value =
            serde_json::from_str(text.ok_or_else(|| invalid!("not a shard of photon_sim"))?)?;
        ensure!(
            VERSIONS.iter().any(|&known| fields["version"] == known),
            "the shard is from a later release of photon_sim"
        );
        let description: Description = serde_json::from_value(fields)?;
        let Description { legend, photons, views, .. } = &description;
        let all_views = legend.additions.orbit.as_ref().map_or(0, |orbit| orbit.views.len());
        let is_sound = is_consistent(legend)
            && photons.start <= photons.end
            && photons.end <= legend.photons
            && views.start <= views.end
            && views.end <= all_views;
        ensure!(is_sound, "the shard's description is damaged");
        let tensors = entries(legend, views.len()).into_iter().map(|entry| {
            let found = file.tensors.iter().find(|tensor| tensor.entry == entry).cloned();
            found.ok_or_else(|| invalid!("the shard's {} do not fit its description", entry.name))
        });
        Ok(Self { path: path.into(), tensors: tensors.collect::<Result<_>>()?, description })
    }

    fn sums(&self) -> Result<(Tallies, Projections)> {
        let Description { legend, photons, views, checksum: expected, .. } = &self.description;
        let words = self.tensors[0].read_all()?;
        let sums = self.tensors.get(3).map_or(Ok(Vec::new()), Stored::read_all)?;
        ensure!(checksum(&words, &sums) == *expected, "the shard's tallies are damaged");
        let tallies = Tallies { layout: legend.layout, photons: photons.clone(), words };
        Ok((tallies, Projections { views: views.clone(), sums }))
    }
}

fn is_consistent(legend: &Legend) -> bool {
    let (layout, [columns, rows]) = (legend.layout, legend.pixels);
    let voxels = legend.voxel_counts.map_or(Some(0), |counts| {
        Grid::check_counts(counts).ok().map(|()| counts.iter().product())
    });
    let mut names = (legend.sites.iter().map(|site| &site.name))
        .chain(legend.patches.iter().map(|patch| &patch.name));
    legend.photons > 0
        && (1..=Detector::MAX_PIXELS).contains(&layout.pixels)
        && columns.checked_mul(rows) == Some(layout.pixels)
        && voxels == Some(layout.voxels)
        && legend.sites.len() == layout.sites
        && layout.sites <= MAX_MATERIALS + MAX_SOLIDS + Organs::MAX
        && (legend.additions.orbit.is_none() || layout.scatters)
        && legend
            .patches
            .iter()
            .all(|patch| patch.ranges[0].end <= columns && patch.ranges[1].end <= rows)
        && names.all(|name| is_plain_name(name))
}

/// Adds up the shards of one run, which must hold each of its photons once.
pub fn merge(paths: &[PathBuf]) -> Result<Results> {
    Ok(merge_scan(paths)?.0)
}

/// The same with any projections.
pub fn merge_scan(paths: &[PathBuf]) -> Result<(Results, Projections)> {
    let opened = paths.iter().map(|path| Opened::new(path).in_file(path));
    let mut shards = opened.collect::<Result<Vec<_>>>()?;
    shards.sort_by_key(|shard| (shard.description.photons.start, shard.description.photons.end));
    let first = shards.first().ok_or_else(|| invalid!("there is no shard to merge"))?;
    let mut legend = first.description.legend.clone();

    let missing = |range: Range<u64>| {
        invalid!(
            "no shard holds photons {} to {} of {}",
            range.start,
            range.end - 1,
            legend.photons
        )
    };
    let (mut covered, mut last) = (0, &first.path);
    for Opened { path, description, .. } in &shards {
        let (name, other) = (path.display(), last.display());
        ensure!(
            description.fingerprint == first.description.fingerprint
                && description.legend == legend,
            "{name} and {other} differ in their scene, seed or number of photons"
        );
        ensure!(description.photons.start >= covered, "{name} and {other} hold the same photons");
        if description.photons.start > covered {
            return Err(missing(covered..description.photons.start));
        }
        (covered, last) = (description.photons.end, path);
    }
    if covered < legend.photons {
        return Err(missing(covered..legend.photons));
    }

    let mut tallies = Tallies::new(legend.layout, 0..0)?;
    let views = legend.additions.orbit.as_ref().map_or(0, |orbit| orbit.views.len());
    let mut projections = Projections::new(0..views, legend.layout.pixels)?;
    for shard in &shards {
        let (own, images) = shard.sums().in_file(&shard.path)?;
        tallies.append(&own)?;
        projections.add(&images, legend.layout.pixels);
    }
    legend.flat_field = first.tensors[1].read_all()?;
    legend.voxel_masses = first.tensors[2].read_all()?;
    Ok((Results { legend, tallies }, projections))
}
