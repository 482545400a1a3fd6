//! The files of a finished run.

use std::path::{Path, PathBuf};

use common::output::{OutputFile, OutputFolder};
use common::report::significant;
use common::tensors::{Dtype, Entry, npy};
use common::{Result, ensure};

use super::nifti::Nifti;
use super::picture::{self, Window};
use super::rtk::{self, ProjectionFile};
use crate::results::{Block, Estimate, GRAY_PER_EV_G, Legend, Results};
use crate::scene::Signal;
use crate::tally::Class;

/// The images of a scene, each with the classes that it sums.
const IMAGES: [(&str, &[Class]); 5] = [
    ("total", &Results::TOTAL),
    ("primary", &[Class::Primary]),
    ("compton", &[Class::Compton]),
    ("rayleigh", &[Class::Rayleigh]),
    ("multiple", &[Class::Multiple]),
];

/// Starts an array of `f32` in `folder`.
pub fn start_array(folder: &OutputFolder, name: &str, shape: &[usize]) -> Result<OutputFile> {
    let entry = Entry { name: name.into(), dtype: Dtype::F32, shape: shape.to_vec() };
    start(folder, name, &npy::header(&entry)?)
}

fn start(folder: &OutputFolder, name: &str, head: &[u8]) -> Result<OutputFile> {
    let mut file = folder.file(name)?;
    file.write(head).map(|()| file)
}

/// Where the results of a run go. It is opened before the run, so that a bad path costs no work.
#[derive(Debug)]
pub enum Destination {
    /// The course's raw image, its sidecar and a picture.
    Course(Box<[OutputFile; 3]>),
    /// The folder of a scene.
    Scene(OutputFolder),
}

impl Destination {
    /// What `-o path` stands for, under full physics or else in the absorption model.
    pub fn paths(path: &Path, scatters: bool) -> Vec<PathBuf> {
        match scatters {
            true => vec![path.into()],
            false => vec![path.into(), path.with_extension("txt"), path.with_extension("png")],
        }
    }

    /// Opens it.
    pub fn create(path: &Path, legend: &Legend) -> Result<Self> {
        if let [raw, sidecar, picture] = &Self::paths(path, legend.layout.scatters)[..] {
            ensure!(path != Path::new("-"), "the image needs a name, for the files beside it");
            let open = |path: &PathBuf| OutputFile::create(path);
            return Ok(Self::Course(Box::new([open(raw)?, open(sidecar)?, open(picture)?])));
        }
        let arrays = IMAGES
            .iter()
            .map(|(name, _)| (*name, "npy"))
            .chain(dose_maps(legend).map(|(name, format, _)| (name, format)));
        let mut names: Vec<_> =
            arrays.flat_map(|(name, format)| with_error(name, format)).collect();
        names.extend(["attenuation.npy", "radiograph.png", "tallies.csv"].map(String::from));
        names.extend(legend.additions.orbit.iter().flat_map(|_| rtk::FILES.map(String::from)));
        OutputFolder::create(path, &names).map(Self::Scene)
    }

    /// Starts the projections of a scan, if its `legend` says that they are kept.
    pub fn projections<'a>(&self, legend: &'a Legend) -> Result<Option<ProjectionFile<'a>>> {
        match (self, &legend.additions.orbit) {
            (Self::Scene(folder), Some(orbit)) => {
                ProjectionFile::create(folder, legend, orbit).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Writes `results`.
    pub fn finish(self, results: &Results) -> Result<()> {
        match self {
            Self::Course(files) => write_course(*files, results),
            Self::Scene(folder) => write_scene(&folder, results).and_then(|()| folder.commit()),
        }
    }
}

fn with_error(name: &str, format: &str) -> [String; 2] {
    [format!("{name}.{format}"), format!("{name}_error.{format}")]
}

/// The name, format and scale of each map of dose. It is in the format that the voxels came in.
fn dose_maps(legend: &Legend) -> impl Iterator<Item = (&'static str, &'static str, f64)> {
    let format = if legend.scanner_affine.is_some() { "nii" } else { "npy" };
    let in_milligray = legend.milligray_scale().map(|scale| ("dose_mgy", format, scale));
    [("dose", format, 1.0)]
        .into_iter()
        .chain(in_milligray)
        .filter(|_| legend.voxel_counts.is_some())
}

fn write_course([raw, sidecar, png]: [OutputFile; 3], results: &Results) -> Result<()> {
    let counts: Vec<_> = results.tallies.counts().iter().map(|&count| count as f32).collect();
    let pixels @ [width, height] = results.legend.pixels;
    png.finish(&picture::png(&counts, pixels, Window::around(&counts), 1)?)?;
    sidecar.finish(format!("width={width} height={height} dtype=float32\n").as_bytes())?;
    raw.finish(bytemuck::cast_slice(&counts))
}

fn write_scene(folder: &OutputFolder, results: &Results) -> Result<()> {
    let legend = &results.legend;
    let [columns, rows] = legend.pixels;
    let write_image = |name: &str, values: &[f32]| {
        start_array(folder, name, &[rows, columns])?.finish(bytemuck::cast_slice(values))
    };
    for (name, classes) in IMAGES {
        let ((values, errors), names) = (results.image(classes), with_error(name, "npy"));
        write_image(&names[0], &values)?;
        write_image(&names[1], &errors)?;
        if classes == Results::TOTAL {
            let attenuation = legend.attenuation(&values);
            write_image("attenuation.npy", &attenuation)?;
            folder.write("radiograph.png", picture::radiograph(&attenuation, legend.pixels)?)?;
        }
    }
    let (counts @ [x, y, z], (doses, errors)) =
        (legend.voxel_counts.unwrap_or_default(), results.dose());
    for (name, format, scale) in dose_maps(legend) {
        for (name, values) in with_error(name, format).iter().zip([&doses, &errors]) {
            let mut file = match legend.scanner_affine {
                Some(affine) => start(folder, name, &Nifti::header(counts, affine))?,
                None => start_array(folder, name, &[z, y, x])?,
            };
            for part in values.chunks(1 << 20) {
                let scaled: Vec<_> = part.iter().map(|&value| value * scale as f32).collect();
                file.write(bytemuck::cast_slice(&scaled))?;
            }
            file.commit()?;
        }
    }
    folder.write("tallies.csv", tallies_csv(results))
}

fn tallies_csv(results: &Results) -> String {
    let legend = &results.legend;
    let mut csv = String::from("kind,name,quantity,value,error,unit\n");
    let mut row = |kind: &str, name: &str, quantity: &str, at: Estimate, unit: &str| {
        let (value, error) = (significant(at.value, 7), significant(at.error, 3));
        csv += &format!("{kind},{name},{quantity},{value:e},{error:e},{unit}\n");
    };
    let unit = format!("{}/photon", legend.signal_unit().0);
    let whole = Block { name: "whole".into(), ranges: legend.pixels.map(|n| 0..n) };
    let patches = legend.patches.iter().map(|patch| ("patch", patch));
    for (kind, block) in [("detector", &whole)].into_iter().chain(patches) {
        // Kerma is intensive, so a block has the mean of its pixels and not their sum.
        let pixels = block.ranges.iter().map(ExactSizeIterator::len).product::<usize>();
        let share = if legend.signal == Signal::Kerma { 1.0 / pixels as f64 } else { 1.0 };
        for (quantity, classes) in IMAGES.into_iter().chain([("scatter", &Results::SCATTER[..])]) {
            let signal = results.signal(classes, block.pixels(legend.pixels[0]));
            row(kind, &block.name, quantity, signal.times(share), &unit);
        }
    }
    for (index, site) in legend.sites.iter().enumerate() {
        let is_organ = index + legend.additions.organs >= legend.sites.len();
        let kind = if is_organ {
            "organ"
        } else if site.is_region {
            "region"
        } else {
            "material"
        };
        let energy = results.deposit(&[index]);
        row(kind, &site.name, "energy", energy, "eV/photon");
        if let Some(mass) = site.mass.filter(|&mass| mass > 0.0) {
            let dose = energy.times(GRAY_PER_EV_G / mass);
            row(kind, &site.name, "dose", dose, "Gy/photon");
            if let Some(scale) = legend.milligray_scale() {
                row(kind, &site.name, "dose_mgy", dose.times(scale), "mGy");
            }
            row(kind, &site.name, "mass", Estimate { value: mass, error: 0.0 }, "g");
        }
    }
    csv
}
