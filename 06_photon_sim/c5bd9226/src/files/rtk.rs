//! The projections of a scan and their geometry, as the Reconstruction Toolkit reads them.

use common::Result;
use common::output::{OutputFile, OutputFolder};
use glam::DVec3;

use crate::results::{Legend, Orbit, Projection};
use crate::tally::Projections;

/// The names of the two files.
pub const FILES: [&str; 2] = ["projections.mha", "geometry.xml"];

/// A MetaImage of -ln(I / I0) that is written view by view. It is 0 outside the field.
pub struct ProjectionFile<'a> {
    file: OutputFile,
    legend: &'a Legend,
    orbit: &'a Orbit,
}

impl<'a> ProjectionFile<'a> {
    /// Starts it, and writes the geometry.
    pub fn create(folder: &OutputFolder, legend: &'a Legend, orbit: &'a Orbit) -> Result<Self> {
        let views: String = orbit.views.iter().map(projection_xml).collect();
        let root = "RTKThreeDCircularGeometry";
        folder.write(
            FILES[1],
            format!("<?xml version=\"1.0\"?>\n<!DOCTYPE RTKGEOMETRY>\n<{root} version=\"3\">\n{views}</{root}>\n"),
        )?;
        let ([columns, rows], [width, height]) = (legend.pixels, orbit.pitch);
        let [left, bottom] =
            [0, 1].map(|axis| (1.0 - legend.pixels[axis] as f64) / 2.0 * orbit.pitch[axis]);
        let header = format!(
            "ObjectType = Image\nNDims = 3\nBinaryData = True\nBinaryDataByteOrderMSB = False\n\
             Offset = {left} {bottom} 0\nElementSpacing = {width} {height} 1\n\
             DimSize = {columns} {rows} {}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n",
            orbit.views.len()
        );
        let mut file = folder.file(FILES[0])?;
        file.write(header.as_bytes()).map(|()| Self { file, legend, orbit })
    }

    /// Adds the next view, from its signal per photon in the unit of the tallies.
    pub fn add(&mut self, image: &[f32]) -> Result<()> {
        let pixels = image.iter().zip(&self.legend.flat_field);
        let mut values: Vec<_> = pixels
            .map(
                |(&signal, &flat)| {
                    if flat > 0.0 { (flat / signal.max(flat * 1e-12)).ln() } else { 0.0 }
                },
            )
            .collect();
        values.chunks_mut(self.legend.pixels[0]).for_each(<[f32]>::reverse);
        self.file.write(bytemuck::cast_slice(&values))
    }

    /// Adds every view. A pixel without a photon counts as half a mean one.
    pub fn add_simulated(&mut self, projections: &Projections) -> Result<()> {
        let mean_signal: f64 = self.legend.flat_field.iter().map(|&flat| f64::from(flat)).sum();
        for (sums, view) in
            projections.sums.chunks(self.legend.layout.pixels).zip(&self.orbit.views)
        {
            let signal = |&sum: &u64| if sum > 0 { sum as f64 } else { mean_signal / 2.0 };
            let per_photon = |sum| (signal(sum) / view.photons.max(1) as f64) as f32;
            self.add(&sums.iter().map(per_photon).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Ends it.
    pub fn commit(self) -> Result<()> {
        self.file.commit()
    }
}

fn projection_xml(view: &Projection) -> String {
    let (source, detector) = (DVec3::from(view.source), DVec3::from(view.detector));
    let [gantry, out_of_plane, in_plane] =
        view.angles.map(|angle| angle.to_degrees().rem_euclid(360.0));
    let distance = source.z - detector.z;
    let values = [
        ("GantryAngle", gantry),
        ("OutOfPlaneAngle", out_of_plane),
        ("InPlaneAngle", in_plane),
        ("SourceToIsocenterDistance", source.z),
        ("SourceToDetectorDistance", distance),
        ("SourceOffsetX", source.x),
        ("SourceOffsetY", source.y),
        ("ProjectionOffsetX", detector.x),
        ("ProjectionOffsetY", detector.y),
    ];
    // From a point to its place on the detector, times its depth from the source.
    let from_source = |axis: usize| view.axes().col(axis).extend(-source[axis]);
    let row =
        |axis: usize| (source - detector)[axis] * from_source(2) - distance * from_source(axis);
    let rows = [row(0), row(1), from_source(2)];
    let matrix =
        rows.map(|row| row.to_array().map(|value| value.to_string()).join(" ")).join("\n      ");
    let values = values.map(|(name, value)| format!("    <{name}>{value}</{name}>\n")).concat();
    format!(
        "  <Projection>\n{values}    <Matrix>\n      {matrix}\n    </Matrix>\n  </Projection>\n"
    )
}
