//! A CT series from a folder of DICOM slices. Only geometry, scaling and pixels are read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use common::input::quoted;
use common::{InFile, Result, ensure, invalid, zeroed_vec};
use dicom_dictionary_std::tags;
use dicom_encoding::TransferSyntaxIndex;
use dicom_object::{DefaultDicomObject, OpenFileOptions, Tag};
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;
use glam::DVec3;
use rayon::prelude::*;

use super::nifti::Nifti;
use crate::scene::Grid;

/// The sign that follows a file's preamble.
pub const MAGIC_AT: (usize, &[u8]) = (128, b"DICM");
const MAX_FILES: usize = 100_000;
const MAX_DEPTH: usize = 8;
/// How far a slice may be from its even place, in steps, and in mm for positions that were rounded.
const SLACK: (f64, f64) = (0.01, 0.06);
/// A scanner's padding outside its field of view becomes air.
const AIR: f32 = -1000.0;

/// A slice's place, in mm towards the patient's left, back and head.
struct Slice {
    path: PathBuf,
    series: String,
    series_number: Option<i64>,
    counts: [usize; 2],
    position: DVec3,
    /// From one column to the next, and from one row to the next.
    steps: [DVec3; 2],
}

struct Tags(DefaultDicomObject);

impl Tags {
    fn open(path: &Path, options: OpenFileOptions) -> Result<Self> {
        options.open_file(path).map(Self).map_err(|error| invalid!("damaged DICOM: {error}"))
    }

    fn text(&self, tag: Tag) -> String {
        let text = self.0.get(tag).and_then(|element| element.to_str().ok());
        text.unwrap_or_default().trim().into()
    }

    fn numbers<const N: usize>(&self, tag: Tag, name: &str) -> Result<[f64; N]> {
        let numbers = self.0.get(tag).and_then(|element| element.to_multi_float64().ok());
        let finite = numbers.filter(|numbers| numbers.iter().all(|number| number.is_finite()));
        finite
            .and_then(|numbers| numbers.try_into().ok())
            .ok_or_else(|| invalid!("it has no {name}"))
    }

    fn number(&self, tag: Tag, name: &str) -> Result<f64> {
        self.numbers(tag, name).map(|[number]| number)
    }
}

impl Slice {
    /// Nothing for a file that is not DICOM, not CT, a localiser or a report.
    fn read(path: &Path) -> Result<Option<Self>> {
        let (mut start, (at, magic)) = (Vec::new(), MAGIC_AT);
        File::open(path)?.take((at + magic.len()) as u64).read_to_end(&mut start)?;
        if start.get(at..) != Some(magic) {
            return Ok(None);
        }
        let own = Tags::open(path, OpenFileOptions::new().read_until(tags::PIXEL_DATA))?;
        ensure!(
            own.number(tags::NUMBER_OF_FRAMES, "").unwrap_or(1.0) <= 1.0,
            "multi-frame DICOM is not read; convert it to NIfTI with dcm2niix"
        );
        let is_slice = ["CT", ""].contains(&&*own.text(tags::MODALITY))
            && !own.text(tags::IMAGE_TYPE).contains("LOCALIZER")
            && own.0.get(tags::IMAGE_POSITION_PATIENT).is_some();
        if !is_slice {
            return Ok(None);
        }
        let cosines: [f64; 6] =
            own.numbers(tags::IMAGE_ORIENTATION_PATIENT, "ImageOrientationPatient")?;
        let [height, width] = own.numbers(tags::PIXEL_SPACING, "PixelSpacing")?;
        Ok(Some(Self {
            path: path.into(),
            series: own.text(tags::SERIES_INSTANCE_UID),
            series_number: own.text(tags::SERIES_NUMBER).parse().ok(),
            counts: [own.number(tags::COLUMNS, "Columns")?, own.number(tags::ROWS, "Rows")?]
                .map(|count| count as usize),
            position: own.numbers(tags::IMAGE_POSITION_PATIENT, "ImagePositionPatient")?.into(),
            steps: [width * DVec3::from_slice(&cosines), height * DVec3::from_slice(&cosines[3..])],
        }))
    }

    /// Writes its CT numbers, with the last row first.
    fn decode(&self, numbers: &mut [f32]) -> Result<()> {
        let own = Tags::open(&self.path, OpenFileOptions::new())?;
        let is_grey = own.number(tags::SAMPLES_PER_PIXEL, "").unwrap_or(1.0) == 1.0;
        ensure!(
            is_grey && own.number(tags::BITS_ALLOCATED, "BitsAllocated")? == 16.0,
            "its pixels are not 16-bit grey"
        );
        let bytes = pixel_bytes(&own.0)?;
        ensure!(bytes.len() == 2 * numbers.len(), "its pixels do not fill its rows and columns");
        let spare = 32 - own.number(tags::BITS_STORED, "").unwrap_or(16.0).clamp(1.0, 16.0) as u32;
        let is_signed = own.number(tags::PIXEL_REPRESENTATION, "PixelRepresentation")? == 1.0;
        let slope = own.number(tags::RESCALE_SLOPE, "RescaleSlope")? as f32;
        let intercept = own.number(tags::RESCALE_INTERCEPT, "RescaleIntercept")? as f32;
        let padding =
            own.number(tags::PIXEL_PADDING_VALUE, "").ok().map(|value| value as i32 as u16);
        let rows = numbers.chunks_mut(self.counts[0]).rev();
        for (number, &pair) in rows.flatten().zip(bytes.as_chunks().0) {
            let word = u16::from_le_bytes(pair);
            let top = u32::from(word) << spare;
            let stored = if is_signed { top as i32 >> spare } else { (top >> spare) as i32 };
            *number = stored as f32 * slope + intercept;
            if Some(word) == padding {
                *number = number.min(AIR);
            }
        }
        Ok(())
    }

    fn name(&self) -> String {
        quoted(&self.path.file_name().unwrap_or_default().to_string_lossy())
    }
}

fn pixel_bytes(object: &DefaultDicomObject) -> Result<Vec<u8>> {
    let pixels = object.get(tags::PIXEL_DATA).ok_or_else(|| invalid!("it has no pixels"))?;
    if let Ok(bytes) = pixels.to_bytes() {
        return Ok(bytes.into());
    }
    let syntax = TransferSyntaxRegistry.get(object.meta().transfer_syntax());
    let name = syntax.map_or("an unknown method", |syntax| syntax.name());
    let reader = syntax.and_then(|syntax| syntax.pixel_data_reader()).ok_or_else(|| {
        invalid!("it is compressed by {name}, which is not read; convert the folder with dcm2niix")
    })?;
    let mut bytes = Vec::new();
    reader.decode(object, &mut bytes).map_err(|error| invalid!("{name}: {error}"))?;
    Ok(bytes)
}

fn list_files(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in folder.read_dir()? {
        match entry?.path() {
            path if path.is_dir() && depth < MAX_DEPTH => list_files(&path, depth + 1, files)?,
            path => files.extend(path.is_file().then_some(path)),
        }
        ensure!(files.len() <= MAX_FILES, "it has over {MAX_FILES} files");
    }
    Ok(())
}

/// The slices of the only series, or of that with the `wanted` number.
fn one_series(slices: Vec<Slice>, wanted: Option<i64>) -> Result<Vec<Slice>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for slice in slices {
        all.entry((slice.series_number, slice.series.clone())).or_default().push(slice);
    }
    ensure!(!all.is_empty(), "it has no DICOM slices of a CT");
    let listed = all.iter().map(|((number, _), slices)| {
        let number = number.map_or("one without a number".into(), |number| number.to_string());
        format!("{number} ({} slices, such as {})", slices.len(), slices[0].name())
    });
    let listed = listed.collect::<Vec<_>>().join(", ");
    all.retain(|(number, _), _| wanted.is_none() || *number == wanted);
    ensure!(
        all.len() == 1,
        "choose one of its series by `series`, or by a folder of its own: {listed}"
    );
    Ok(all.into_values().flatten().collect())
}

/// Sorts `slices`, and gives the step from each to the next. With a tilted gantry it is not normal
/// to them.
fn even_step(slices: &mut [Slice]) -> Result<DVec3> {
    ensure!(slices.len() > 1, "the series has only one slice");
    let (counts, steps) = (slices[0].counts, slices[0].steps);
    let is_alike = |slice: &&Slice| {
        slice.counts == counts
            && (0..2)
                .all(|axis| slice.steps[axis].abs_diff_eq(steps[axis], 1e-3 * steps[axis].length()))
    };
    if let Some(other) = slices.iter().find(|slice| !is_alike(slice)) {
        let (one, other) = (slices[0].name(), other.name());
        return Err(invalid!("{one} and {other} differ in size, spacing or orientation"));
    }
    let normal = steps[0].cross(steps[1]).normalize_or_zero();
    slices.sort_by(|a, b| a.position.dot(normal).total_cmp(&b.position.dot(normal)));

    let gap = |pair: &[Slice]| pair[0].position.distance(pair[1].position);
    let mut gaps: Vec<_> = slices.windows(2).map(gap).collect();
    gaps.sort_by(f64::total_cmp);
    let usual = gaps[(gaps.len() - 1) / 2];
    let slack = (SLACK.0 * usual).max(SLACK.1);
    for pair in slices.windows(2) {
        let (gap, names) = (gap(pair), format!("{} and {}", pair[0].name(), pair[1].name()));
        ensure!(gap > 1e-3, "{names} are at the same place");
        let is_multiple =
            gap > 1.5 * usual && (gap - usual * (gap / usual).round()).abs() < 2.0 * slack;
        let fault = if is_multiple { "a slice is missing" } else { "the spacing is uneven" };
        ensure!(
            (gap - usual).abs() <= 2.0 * slack,
            "{fault}: {names} are {gap:.2} mm apart, but others {usual:.2}"
        );
    }
    let step = (slices[slices.len() - 1].position - slices[0].position) / (slices.len() - 1) as f64;
    for (index, slice) in slices.iter().enumerate() {
        let off = slice.position.distance(slices[0].position + step * index as f64);
        ensure!(
            off <= 2.0 * slack,
            "the spacing is uneven: {} is {off:.2} mm out of line",
            slice.name()
        );
    }
    Ok(step)
}

/// The series in `folder` and below, as dcm2niix would write it: towards the right, front and head,
/// and with the rows reversed.
pub fn read(folder: &Path, series: Option<i64>) -> Result<Nifti> {
    let mut files = Vec::new();
    list_files(folder, 0, &mut files).in_file(folder)?;
    files.sort();
    let slices: Vec<_> = files.par_iter().map(|path| Slice::read(path).in_file(path)).collect();
    let slices = slices.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    let mut slices = one_series(slices, series).in_file(folder)?;
    let step = even_step(&mut slices).in_file(folder)?;

    let Slice { counts: [columns, rows], steps: [across, down], position, .. } = slices[0];
    let counts = [columns, rows, slices.len()];
    Grid::check_counts(counts).in_file(folder)?;
    let mut numbers = zeroed_vec(counts.iter().product())?;
    let planes = slices.par_iter().zip(numbers.par_chunks_mut(columns * rows));
    let decoded: Vec<_> =
        planes.map(|(slice, numbers)| slice.decode(numbers).in_file(&slice.path)).collect();
    decoded.into_iter().collect::<Result<()>>()?;
    let vectors = [across, -down, step, position + down * (rows - 1) as f64];
    let affine =
        [0, 1, 2].map(|axis| vectors.map(|vector| (vector[axis] * [-1.0, -1.0, 1.0][axis]) as f32));
    Ok(Nifti { counts, affine, numbers })
}
