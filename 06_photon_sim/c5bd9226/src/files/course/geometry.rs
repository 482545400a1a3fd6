//! The course's geometry file: a solid on each line.

use common::input::{check_decoded, data_lines, numbered_lines, quoted};
use common::table::{DecimalMark, Separator};
use common::{AtLine, Result, ensure, invalid};
use glam::DVec3;

use crate::files::limits::{coordinate, length};
use crate::model::MAX_SOLIDS;
use crate::physics::Material;
use crate::scene::{Part, Shape, Solid};

const FORMS: [&str; 3] = [
    "layer NAME THICKNESS X Y Z MATERIAL",
    "sphere NAME RADIUS X Y Z MATERIAL",
    "box NAME WIDTH HEIGHT DEPTH X Y Z MATERIAL",
];

/// A layer from `start` along z.
pub fn layer(start: f64, thickness: f64) -> Solid {
    Solid::new(Shape::Slab, DVec3::Z * (start + thickness / 2.0), DVec3::ONE.with_z(thickness))
}

/// The solids of `text`, each of the `material` that it names. `skip` is told of the lines
/// before them.
pub fn parts(
    text: &str,
    material: impl Fn(&str) -> Result<Material>,
    mut skip: impl FnMut(usize),
) -> Result<Vec<Part>> {
    let rows = data_lines(text).map(|(line, row)| (line, words(row)));
    let rows: Vec<_> = rows.filter(|(_, words)| !words.is_empty()).collect();
    let (headings, rows) = rows.split_at(rows.iter().take_while(|row| is_heading(&row.1)).count());
    for (line, words) in headings {
        check_order(words).at_line(*line)?;
        skip(*line);
    }
    ensure!(!rows.is_empty(), "there is no layer, sphere or box");
    if let Some((line, _)) = rows.get(MAX_SOLIDS) {
        return Err(invalid!("a scene has at most {MAX_SOLIDS} solids")).at_line(*line);
    }
    for (line, heading) in numbered_lines(text).take(rows[0].0 - 1) {
        check_unit(heading).at_line(line)?;
    }
    let numbers =
        rows.iter().flat_map(|(line, words)| words.iter().skip(2).map(|word| (*line, word)));
    let mark = DecimalMark::of_cells(numbers)?;
    rows.iter().map(|(line, words)| part(words, mark, &material).at_line(*line)).collect()
}

/// What follows the first word parts them all, so that a comma elsewhere may be a decimal mark.
fn words(row: &str) -> Vec<&str> {
    let rest = row.trim_start_matches(|c: char| c.is_alphabetic() || c == '"').trim_start();
    let mark = rest.chars().next().filter(|mark| [';', ','].contains(mark));
    let separator = mark.map_or(Separator::Space, Separator::Mark);
    separator.split(row).filter(|word| !word.is_empty()).collect()
}

fn form_of(kind: &str) -> Option<&'static str> {
    FORMS.into_iter().find(|form| form.split(' ').next() == Some(&kind.to_lowercase()))
}

/// A title may hold a date, but a damaged solid must be an error and not a reason to drop its line.
fn is_heading(words: &[&str]) -> bool {
    let runs = words.iter().flat_map(|word| word.split(|c: char| !c.is_numeric()));
    form_of(words[0]).is_none() && runs.filter(|digits| !digits.is_empty()).count() < 4
}

/// Columns go by their place, so a header must not promise another order.
fn check_order(heading: &[&str]) -> Result<()> {
    let axis = |name: &str| {
        let is_named = |word: &&str| {
            word.split([' ', '(', '[', '_'])
                .next()
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        heading.iter().position(is_named)
    };
    let is_usual = match ["x", "y", "z"].map(axis) {
        [Some(x), Some(y), Some(z)] => [[3, 4, 5], [5, 6, 7]].contains(&[x, y, z]),
        _ => true,
    };
    ensure!(is_usual, "the columns must be in the order of `{}`", FORMS[0]);
    Ok(())
}

/// Nor may it, or a comment in its place, promise another unit.
fn check_unit(heading: &str) -> Result<()> {
    let is_there = |unit: &&str| {
        let forms = [format!("({unit})"), format!("[{unit}]"), format!("（{unit}）")];
        let mut words = heading.split([' ', '\t', ',', ';']);
        forms.iter().any(|form| heading.contains(form))
            || words.any(|word| {
                word.rsplit_once(['_', '/']).is_some_and(|(name, end)| end == *unit && name != "1")
            })
    };
    match ["mm", "m", "um", "in", "毫米", "米"].into_iter().find(is_there) {
        Some(unit) => Err(invalid!("this gives lengths in {unit}, but they must be in cm")),
        None => Ok(()),
    }
}

fn part(
    words: &[&str],
    mark: DecimalMark,
    material: impl Fn(&str) -> Result<Material>,
) -> Result<Part> {
    // A solid's name changes no result.
    words.iter().take(1).chain(words.iter().skip(2)).try_for_each(|word| check_decoded(word))?;
    let unknown = || invalid!("expected layer, sphere or box, found {}", quoted(words[0]));
    let form = form_of(words[0]).ok_or_else(unknown)?;
    let expected = form.split(' ').count();
    ensure!(words.len() == expected, "expected `{form}`, but found {} fields", words.len());
    let (sizes, place) = words[2..expected - 1].split_at(expected - 6);
    let sizes: Vec<_> =
        sizes.iter().map(|word| length(mark.parse(word)?)).collect::<Result<_>>()?;
    let place: Vec<_> =
        place.iter().map(|word| coordinate(mark.parse(word)?)).collect::<Result<_>>()?;
    let place = DVec3::from_slice(&place);
    let solid = match words[0].to_lowercase().as_str() {
        "layer" => layer(place.z, sizes[0]),
        "sphere" => Solid::new(Shape::Ellipsoid, place, DVec3::splat(2.0 * sizes[0])),
        _ => Solid::new(
            Shape::Box,
            place + DVec3::from_slice(&sizes) / 2.0,
            DVec3::from_slice(&sizes),
        ),
    };
    Ok(Part { name: words[1].into(), solid, material: material(words[expected - 1])? })
}
