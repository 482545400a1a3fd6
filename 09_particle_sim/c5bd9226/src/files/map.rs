//! The maps that `grid` takes: in x, y and z, in r and z, or along the axis, and real or complex.

use std::borrow::Cow;
use std::path::Path;

use common::input::{numbered_lines, read_at};
use common::table::{Column, Presence, Reading, Schema, Table};
use common::{InFile, Result, ensure};

use super::exports::{Export, as_table};
use super::field::Nature;
use super::grid::{self, Scales};
use super::table::{self, column};
use super::units::{ELECTRIC, LENGTH, MAGNETIC};
use crate::fields::expansion::expand;
use crate::fields::{AxialMap, Pattern};
use crate::vector::Vec3;

/// What a statement says of its map.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub scales: Scales,
    pub frequency: f64,
    /// How far a table along the axis is expanded.
    pub radius: Option<f64>,
    /// The largest field that such a table is scaled to.
    pub peak: Option<f64>,
}

/// The real or the imaginary part of a map of E or B.
pub struct Layer {
    pub pattern: Pattern,
    pub nature: Nature,
    pub is_imaginary: bool,
}

/// The headings of the real and then the imaginary parts: of B and of E, along x, y and z and then
/// along r, the angle and z.
const COMPONENTS: [[[&str; 6]; 2]; 2] = [
    [
        ["bx bxre rebx", "by byre reby", "bz bzre rebz", "bxim imbx", "byim imby", "bzim imbz"],
        ["br brre", "btheta bthetare bphi bphire", "bz bzre", "brim", "bthetaim bphiim", "bzim"],
    ],
    [
        ["ex exre reex", "ey eyre reey", "ez ezre reez", "exim imex", "eyim imey", "ezim imez"],
        ["er erre", "etheta ethetare ephi ephire", "ez ezre", "erim", "ethetaim ephiim", "ezim"],
    ],
];

/// The coordinates of a table.
#[derive(Clone, Copy, PartialEq)]
enum Space {
    Cartesian,
    Round,
    OnAxis,
}

/// The layers of the map in `path`.
pub fn read(
    path: &Path,
    nature: Nature,
    options: Options,
    reading: &mut Reading,
) -> Result<Vec<Layer>> {
    let real = |grid| vec![Layer { pattern: Pattern::Grid(grid), nature, is_imaginary: false }];
    let check_options = |space| {
        let is_expanded = options.radius.or(options.peak).is_some();
        ensure!(
            !is_expanded || space == Space::OnAxis,
            "`radius=` and `peak=` are for a table along the axis"
        );
        Ok(())
    };
    // Other programs have their own endings. A binary grid has zero bytes among its sides.
    let starts_as_text = || read_at::<u8>(path, 0, 12).is_ok_and(|start| !start.contains(&0));
    let text = (grid::is_text(path) || starts_as_text())
        .then(|| reading.text(path, table::MAX_BYTES))
        .transpose()?;
    let export = text.as_deref().map(|text| as_table(text, nature)).transpose().in_file(path)?;
    let is_known = |export: &Export| {
        grid::is_text(path)
            || matches!(export.text, Cow::Owned(_))
            || describe(&export.text) != (Space::Cartesian, false)
    };
    let Some(Export { text, factor }) = export.filter(is_known) else {
        check_options(Space::Cartesian).in_file(path)?;
        return grid::read_with(path, nature, options.scales, reading).map(real);
    };
    reading.in_file(path, |reading| {
        let field =
            Some(options.scales.field.unwrap_or(1.0) * factor).filter(|&field| field != 1.0);
        let options = Options { scales: Scales { field, ..options.scales }, ..options };
        let (space, is_complex) = describe(&text);
        check_options(space)?;
        match space {
            Space::Cartesian if !is_complex => {
                grid::parse(&text, nature, options.scales, reading).map(real)
            }
            _ => parse(&text, space, nature, options, reading),
        }
    })
}

/// The space of a table and whether it is complex, by the words above its rows and their width.
fn describe(text: &str) -> (Space, bool) {
    let cells = |line: &str| -> Vec<String> {
        let bare = line
            .split(['(', '[', '（'])
            .map(|part| part.rsplit([')', ']', '）']).next().unwrap_or_default());
        let cells = bare.flat_map(|part| part.split([' ', '\t', ',', '，', ';', '"', '#', '%']));
        cells.filter(|cell| !cell.is_empty()).map(str::to_lowercase).collect()
    };
    let is_row = |line: &&str| {
        !line.starts_with(['#', '%'])
            && line
                .trim_start_matches([' ', '\t', '"', '-', '+', '.'])
                .starts_with(char::is_numeric)
    };
    let lines = || numbered_lines(text).map(|(_, line)| line);
    let above: Vec<_> =
        lines().take_while(|line| !is_row(line)).take(200).flat_map(cells).collect();
    let first = lines().find(is_row).unwrap_or_default();
    let has = |names: &[&str]| {
        above.iter().any(|cell| names.contains(&cell.split(['_', '/']).next().unwrap_or_default()))
    };
    let is_complex = above.iter().any(|cell| {
        let squeezed = cell.replace(['_', '.'], "");
        COMPONENTS
            .as_flattened()
            .iter()
            .flat_map(|own| &own[3..])
            .any(|names| names.split(' ').any(|name| name == squeezed))
    });
    let width = cells(first).len();
    let header = lines().take_while(|line| !is_row(line)).last().map_or(Vec::new(), cells);
    let names_axis_alone = header.first().is_some_and(|cell| cell == "z")
        && has(&["bz", "ez"])
        && !has(&["x", "y", "bx", "by", "ex", "ey"]);
    let space = match has(&["r", "rho"]) && !has(&["y"]) {
        true => Space::Round,
        false if width == 2 || width == 3 && is_complex || names_axis_alone => Space::OnAxis,
        false => Space::Cartesian,
    };
    (space, is_complex)
}

fn parse(
    text: &str,
    space: Space,
    nature: Nature,
    options: Options,
    reading: &mut Reading,
) -> Result<Vec<Layer>> {
    let is_electric = nature == Nature::Electric;
    let (units, unlike) = if is_electric { (ELECTRIC, "bz") } else { (MAGNETIC, "ez") };
    let headings = COMPONENTS[usize::from(is_electric)][usize::from(space != Space::Cartesian)];
    let optional =
        |headings| Column { presence: Presence::ByHeading, ..column(headings, units, "") };
    let coordinates: &[_] = match space {
        Space::Cartesian => &["x", "y", "z"],
        Space::Round => &["r rho", "z"],
        Space::OnAxis => &["z s"],
    };
    let mut columns: Vec<_> = coordinates.iter().map(|name| column(name, LENGTH, "")).collect();
    match space {
        Space::OnAxis => {
            columns.extend([column(headings[2], units, unlike), optional(headings[5])])
        }
        _ => columns.extend(headings.map(optional)),
    }
    let [name, prefix] = nature.table_names();
    let schema = Schema { name, prefix, columns: &columns, is_strict: true, wording: |_| None };
    let (table, axes) = (Table::open(text, &schema, reading)?, coordinates.len());
    ensure!(
        table.unit(0).is_none() || options.scales.length.is_none(),
        "`unit=` clashes with the header's"
    );
    let wanted: Vec<_> = columns[axes..].iter().map(Column::name).collect();
    ensure!(
        (axes..columns.len()).any(|column| table.has(column)),
        "the header has none of {}",
        wanted.join(", ")
    );
    let rows = table.rows(|row| {
        let mut numbers = [0.0; 9];
        for column in (0..columns.len()).filter(|&column| row.has(column)) {
            let scale = if column < axes { options.scales.length } else { options.scales.field };
            numbers[column] = row.number(column)? * scale.unwrap_or(1.0);
        }
        Ok(numbers)
    })?;
    ensure!(!rows.is_empty(), "found no rows");

    let components = (columns.len() - axes) / 2;
    let is_used = |first: usize| {
        rows.iter().any(|row| row[first..first + components].iter().any(|&value| value != 0.0))
    };
    let has_imaginary = is_used(axes + components);
    ensure!(!has_imaginary || options.frequency != 0.0, "a complex map needs `frequency=`");
    let mut layers = Vec::new();
    for is_imaginary in [false, true] {
        let first = axes + components * usize::from(is_imaginary);
        if !is_used(first) && (is_imaginary || has_imaginary) {
            continue;
        }
        let layer = |pattern| Layer { pattern, nature, is_imaginary };
        let values = |row: &[f64; 9], [x, y, z]: [f64; 3]| {
            [x, y, z, row[first], row[first + 1], row[first + 2]]
        };
        match space {
            Space::Cartesian => {
                let rows: Vec<_> =
                    rows.iter().map(|row| values(row, [row[0], row[1], row[2]])).collect();
                layers.push(layer(Pattern::Grid(grid::arrange(&rows)?.scaled(Scales::default())?)));
            }
            Space::Round => {
                let rows = rows
                    .iter()
                    .flat_map(|row| [0.0, 1.0].map(|y| values(row, [row[0], y, row[1]])));
                layers.push(layer(Pattern::Axial(round_map(&rows.collect::<Vec<_>>())?)));
            }
            Space::OnAxis => layers.extend(expanded(&rows, nature, is_imaginary, options)?),
        }
    }
    Ok(layers)
}

/// From rows of r, y, z and three components, which are the same at y = 0 and y = 1.
fn round_map(rows: &[[f64; 6]]) -> Result<AxialMap> {
    let uneven =
        |_| common::invalid!("the points are not each once on an evenly spaced grid in r and z");
    let grid::Parts { sides: [radii, _, heights], origin, spacing, nodes } =
        grid::arrange(rows).map_err(uneven)?;
    ensure!(origin.x.abs() <= 1e-3 * spacing.x, "r must start at 0, not at {}", origin.x);
    let nodes: Vec<Vec3<f32>> = nodes.chunks(radii).step_by(2).flatten().copied().collect();
    AxialMap::new([radii, heights], origin.z, [spacing.x, spacing.z], nodes)
}

/// One part of a table along the axis, and the other field that it induces a quarter turn on.
fn expanded(
    rows: &[[f64; 9]],
    nature: Nature,
    is_imaginary: bool,
    options: Options,
) -> Result<Vec<Layer>> {
    let largest = rows.iter().map(|row| row[1].hypot(row[2])).fold(0.0, f64::max);
    ensure!(
        options.peak.is_none() || options.scales.field.is_none(),
        "give `scale=` or `peak=`, not both"
    );
    let scale = options.peak.map_or(1.0, |peak| peak / largest);
    let maps = |sign: f64| {
        let points: Vec<_> = rows
            .iter()
            .map(|row| [row[0], sign * scale * row[1 + usize::from(is_imaginary)]])
            .collect();
        expand(&points, nature == Nature::Electric, options.frequency, options.radius)
    };
    // The induced field is i times this part, which turns an imaginary one into a negative real one.
    let [own, mut induced] = maps(1.0)?;
    if is_imaginary {
        [_, induced] = maps(-1.0)?;
    }
    let other = if nature == Nature::Electric { Nature::Magnetic } else { Nature::Electric };
    let induced =
        Layer { pattern: Pattern::Axial(induced), nature: other, is_imaginary: !is_imaginary };
    let own = Layer { pattern: Pattern::Axial(own), nature, is_imaginary };
    Ok([own].into_iter().chain((options.frequency != 0.0).then_some(induced)).collect())
}
