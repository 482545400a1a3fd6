//! Grid files: the course's binary layout, or a text table of `x y z Bx By Bz` in any order.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use common::input::{file_len, has_extension, read_at};
use common::report::significant;
use common::table::Reading;
use common::{InFile, Result, ensure, invalid};
use rayon::prelude::*;

use super::exports::{Export, as_table};
use super::field::Nature;
use super::table::{self, column};
use super::units::LENGTH;
use crate::fields::Grid;
use crate::fields::grid::node_count;
use crate::vector::Vec3;

const TEXT_EXTENSIONS: [&str; 3] = ["csv", "tsv", "txt"];
/// How far from its node a table's point may be, in cells. Printing rounds coordinates.
const NODE_TOLERANCE: f64 = 0.02;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    sides: [i32; 3],
    origin: [f32; 3],
    spacing: [f32; 3],
}

/// Factors for the numbers of a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scales {
    /// Of its coordinates, which must then have no unit of their own.
    pub length: Option<f64>,
    /// Of its field.
    pub field: Option<f64>,
}

/// Reads a table of x, y and z, or the binary layout.
pub fn read(
    path: &Path,
    nature: Nature,
    scales: Scales,
    warnings: &mut Vec<String>,
) -> Result<Grid> {
    super::plainly(warnings, |reading| read_with(path, nature, scales, reading))
}

/// The same with the user's choice of columns and encoding.
pub fn read_with(
    path: &Path,
    nature: Nature,
    scales: Scales,
    reading: &mut Reading,
) -> Result<Grid> {
    if !is_text(path) {
        return read_binary(path).and_then(|parts| parts.scaled(scales)).in_file(path);
    }
    let text = reading.text(path, table::MAX_BYTES)?;
    reading.in_file(path, |reading| {
        let Export { text, factor } = as_table(&text, nature)?;
        let field = Some(scales.field.unwrap_or(1.0) * factor);
        parse(&text, nature, Scales { field, ..scales }, reading)
    })
}

/// Whether the name of a file says that it is a table.
pub(super) fn is_text(path: &Path) -> bool {
    TEXT_EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

/// Reads a table of x, y, z and three real components.
pub(super) fn parse(
    text: &str,
    nature: Nature,
    scales: Scales,
    reading: &mut Reading,
) -> Result<Grid> {
    let [x, y, z] = ["x", "y", "z"].map(|name| column(name, LENGTH, "r rho phi theta"));
    let [u, v, w] = nature.columns();
    let table = table::read(text, nature.table_names(), &[x, y, z, u, v, w], Ok, reading)?;
    ensure!(!table.has_unit || scales.length.is_none(), "`unit=` clashes with the header's");
    arrange(&table.rows)?.scaled(scales)
}

/// The binary file of a grid, without its axes.
pub fn to_bytes(grid: &Grid) -> Vec<u8> {
    let header = Header {
        sides: grid.sides().map(|side| side as i32),
        origin: grid.place.at.cast().to_array(),
        spacing: grid.spacing().cast().to_array(),
    };
    [bytemuck::bytes_of(&header), bytemuck::cast_slice(grid.nodes())].concat()
}

/// A grid in the units of its file.
pub(super) struct Parts {
    pub sides: [usize; 3],
    pub origin: Vec3,
    pub spacing: Vec3,
    pub nodes: Vec<Vec3<f32>>,
}

impl Parts {
    pub fn scaled(mut self, scales: Scales) -> Result<Grid> {
        if let Some(factor) = scales.field {
            self.nodes.par_iter_mut().for_each(|node| *node = (node.cast() * factor).cast());
        }
        let unit = scales.length.unwrap_or(1.0);
        Grid::new(self.sides, self.origin * unit, self.spacing * unit, self.nodes)
    }
}

fn read_binary(path: &Path) -> Result<Parts> {
    let (len, header_len) = (file_len(path)?, size_of::<Header>() as u64);
    ensure!(len >= header_len, "{len} bytes are too few for a grid's header of {header_len}");
    let header: Header = read_at(path, 0, 1)?[0];
    let sides = header.sides.map(|side| side.max(0) as usize);
    let count = node_count(sides).map_err(|cause| {
        invalid!("{cause}; if this is a text table, its name must end in .csv, .tsv or .txt")
    })?;
    let expected = header_len + 12 * count as u64;
    ensure!(
        len == expected,
        "a grid of {sides:?} nodes takes {expected} bytes, but there are {len}"
    );
    // The faces are taken at the round numbers that the header's were rounded from, if any.
    let faces = [0, 1, 2].map(|axis| {
        let (first, cells) = (f64::from(header.origin[axis]), (sides[axis] - 1) as f64);
        let length = f64::from(header.spacing[axis]) * cells;
        let slack = f64::from(f32::EPSILON) * (first.abs() + length.abs());
        let round = |face: f64| {
            let mut shorter =
                [0.0].into_iter().chain((1..6).map(|digits| significant(face, digits)));
            shorter
                .find(|round| (round - face).abs() <= slack.min(1e-2 * length / cells))
                .unwrap_or(face)
        };
        [round(first), (round(first + length) - round(first)) / cells]
    });
    let [origin, spacing] = [0, 1].map(|which| faces.map(|axis| axis[which]).into());
    Ok(Parts { sides, origin, spacing, nodes: read_at(path, header_len, count)? })
}

/// The first coordinate, the spacing and the number of nodes along `axis`.
fn find_axis(rows: &[[f64; 6]], axis: usize) -> (f64, f64, usize) {
    let mut values: Vec<f64> = rows.iter().map(|row| row[axis]).collect();
    values.par_sort_unstable_by(f64::total_cmp);
    let gaps = || values.windows(2).map(|pair| pair[1] - pair[0]);
    let widest = gaps().fold(0.0, f64::max);
    let cells = gaps().filter(|&gap| gap > NODE_TOLERANCE * widest).count();
    (values[0], (values[values.len() - 1] - values[0]) / cells as f64, cells + 1)
}

/// Puts each row at its node.
pub(super) fn arrange(rows: &[[f64; 6]]) -> Result<Parts> {
    let axes = [0, 1, 2].map(|axis| find_axis(rows, axis));
    let sides = axes.map(|axis| axis.2);
    ensure!(
        node_count(sides)? == rows.len(),
        "the points span a grid of {sides:?} nodes, but there are {} rows",
        rows.len()
    );
    let mut nodes = vec![None; rows.len()];
    for &[x, y, z, u, v, w] in rows {
        let mut node = 0;
        for ((first, spacing, side), value) in axes.into_iter().zip([x, y, z]).rev() {
            let place = (value - first) / spacing;
            ensure!(
                (place - place.round()).abs() <= NODE_TOLERANCE,
                "the point ({x}, {y}, {z}) is not on an evenly spaced grid"
            );
            node = node * side + place.round() as usize;
        }
        let earlier = nodes[node].replace(Vec3::from([u, v, w]).cast());
        ensure!(earlier.is_none(), "the point ({x}, {y}, {z}) is given twice");
    }
    let (origin, spacing) = (axes.map(|axis| axis.0).into(), axes.map(|axis| axis.1).into());
    Ok(Parts { sides, origin, spacing, nodes: nodes.into_iter().flatten().collect() })
}
