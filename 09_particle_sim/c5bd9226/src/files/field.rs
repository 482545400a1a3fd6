//! Field files: a part on each line, which are summed. The course's two forms are special cases.

use std::path::{Path, PathBuf};

use common::input::{check_decoded, has_extension};
use common::table::{Column, Reading};
use common::{AtLine, InFile, Result, ensure, invalid};

use super::statement::{self, Statement};
use super::table::{self, column};
use super::units::{ELECTRIC, LENGTH, MAGNETIC};
use super::{grid, map, plainly};
use crate::fields::{Element, Field, MAX_GRIDS, MAX_PARTS, Part, Pattern};

const KEYWORDS: [&str; 7] =
    ["uniform", "grid", "dipole", "mirror", "solenoid", "quadrupole", "bend"];

/// Which field a file describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// B, in T.
    Magnetic,
    /// E, in V/m.
    Electric,
}

impl Nature {
    /// The columns of its three components.
    pub(super) fn columns(self) -> [Column; 3] {
        match self {
            Self::Magnetic => {
                ["bx", "by", "bz"].map(|name| column(name, MAGNETIC, "ex ey ez hx hy hz br"))
            }
            Self::Electric => {
                ["ex", "ey", "ez"].map(|name| column(name, ELECTRIC, "bx by bz hx hy hz er"))
            }
        }
    }

    /// B or E.
    pub(super) fn letter(self) -> &'static str {
        if self == Self::Magnetic { "B" } else { "E" }
    }

    /// What the log calls its tables, and what comes before their columns in `--columns`.
    pub(super) fn table_names(self) -> [&'static str; 2] {
        if self == Self::Magnetic { ["field", "field."] } else { ["efield", "efield."] }
    }
}

/// A field, and the grid files that it came from.
#[derive(Debug, Default)]
pub struct FieldFile {
    /// The sum of the parts.
    pub field: Field,
    /// Inputs too, which no output may replace.
    pub grid_paths: Vec<PathBuf>,
}

/// Reads a field file, or a `.bin` file as a grid.
pub fn read(path: &Path, nature: Nature, warnings: &mut Vec<String>) -> Result<FieldFile> {
    plainly(warnings, |reading| read_with(path, nature, reading))
}

/// The same with the user's choice of columns and encoding.
pub fn read_with(path: &Path, nature: Nature, reading: &mut Reading) -> Result<FieldFile> {
    read_all(path, nature, reading).and_then(|all| only_static(all).in_file(path))
}

fn only_static((file, parts): (FieldFile, Vec<Part>)) -> Result<FieldFile> {
    ensure!(
        parts.is_empty(),
        "it has fields that oscillate or are maps in r and z, which are `Part`s"
    );
    Ok(file)
}

/// The same with the parts that a [`Field`] cannot hold.
pub fn read_all(
    path: &Path,
    nature: Nature,
    reading: &mut Reading,
) -> Result<(FieldFile, Vec<Part>)> {
    if has_extension(path, "bin") {
        let grid = grid::read_with(path, nature, grid::Scales::default(), reading)?;
        return Ok((FieldFile { field: grid.into(), grid_paths: Vec::new() }, Vec::new()));
    }
    let (text, folder) = (reading.text(path, statement::MAX_BYTES)?, path.parent().unwrap_or(path));
    reading.in_file(path, |reading| parse_all(&text, nature, folder, reading))
}

/// Reads a text whose grids are looked for in `folder` first.
pub fn parse(
    text: &str,
    nature: Nature,
    folder: &Path,
    warnings: &mut Vec<String>,
) -> Result<FieldFile> {
    plainly(warnings, |reading| parse_all(text, nature, folder, reading)).and_then(only_static)
}

/// The same with the parts that a [`Field`] cannot hold.
pub fn parse_all(
    text: &str,
    nature: Nature,
    folder: &Path,
    reading: &mut Reading,
) -> Result<(FieldFile, Vec<Part>)> {
    let is_statement = |(_, line): (usize, &str)| {
        let word = line.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        // Spreadsheets may start a file with `sep=;`.
        KEYWORDS.contains(&&*word.to_lowercase()) || has_option(line) && word != "sep"
    };
    if !statement::lines(text).any(is_statement) {
        return Ok((
            FieldFile { field: parse_row(text, nature, reading)?, grid_paths: Vec::new() },
            Vec::new(),
        ));
    }
    let mut reader =
        Reader { nature, folder, reading, file: FieldFile::default(), parts: Vec::new() };
    let mut lines = statement::lines(text);
    while let Some((number, line)) = lines.next() {
        reader.add(line, || lines.next().map(|(_, line)| line)).at_line(number)?;
    }
    Ok((reader.file, reader.parts))
}

fn has_option(line: &str) -> bool {
    line.chars().take_while(|&c| c != '#').any(|c| c == '=')
}

/// A file of nothing but three numbers, perhaps from a spreadsheet.
fn parse_row(text: &str, nature: Nature, reading: &mut Reading) -> Result<Field> {
    let table = table::read(text, nature.table_names(), &nature.columns(), Ok, reading).map_err(
        |cause| {
            invalid!("{cause}; a field file has three numbers, or lines of {}", KEYWORDS.join(", "))
        },
    )?;
    ensure!(
        table.rows.len() == 1,
        "{} rows are too many for a uniform field; for a map, write `grid` and its path in a file",
        table.rows.len()
    );
    Ok(crate::Vec3::from(table.rows[0]).into())
}

struct Reader<'a> {
    nature: Nature,
    folder: &'a Path,
    reading: &'a mut Reading,
    file: FieldFile,
    parts: Vec<Part>,
}

impl Reader<'_> {
    fn add<'b>(&mut self, line: &str, next_line: impl FnOnce() -> Option<&'b str>) -> Result<()> {
        let mut statement = Statement::parse(line)?;
        let is_bare = line.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
        let keyword = if is_bare { "uniform" } else { statement.keyword(0, &KEYWORDS)? };
        let (frequency, phase) =
            (statement.take_number("frequency")?, statement.take_number("phase")?);
        ensure!(frequency.is_some() || phase.is_none(), "`phase=` needs `frequency=`");
        let (frequency, phase) = (frequency.unwrap_or(0.0), phase.unwrap_or(0.0));
        ensure!(frequency >= 0.0, "the frequency is negative");
        let own = |pattern| vec![map::Layer { pattern, nature: self.nature, is_imaginary: false }];
        let layers = match keyword {
            "uniform" => {
                ensure!(!statement.has_options(), "expected three numbers");
                own(Pattern::Uniform(statement::vector(
                    &statement.words[usize::from(!is_bare)..].join(" "),
                )?))
            }
            "grid" => self.read_map(&statement, frequency, next_line)?,
            _ => own(Pattern::Element(element(keyword, &statement, self.nature)?)),
        };
        for map::Layer { pattern, nature, is_imaginary } in layers {
            let (field, is_static) = (&mut self.file.field, frequency == 0.0 && phase == 0.0);
            match pattern {
                Pattern::Uniform(part) if is_static => field.uniform = field.uniform + part,
                Pattern::Element(element) if is_static => field.elements.push(element),
                Pattern::Grid(grid) if is_static => field.grids.push(grid),
                // Re[i F exp(-i a)] is F cos(a - 90 degrees).
                pattern => self.parts.push(Part {
                    pattern,
                    is_electric: nature == Nature::Electric,
                    frequency,
                    phase: if is_imaginary { phase - 90.0 } else { phase },
                }),
            }
        }
        ensure!(
            self.file.field.grids.len() <= MAX_GRIDS,
            "more than the limit of {MAX_GRIDS} grids"
        );
        ensure!(self.parts.len() <= MAX_PARTS, "more than the limit of {MAX_PARTS} parts");
        Ok(())
    }

    fn read_map<'b>(
        &mut self,
        statement: &Statement,
        frequency: f64,
        next_line: impl FnOnce() -> Option<&'b str>,
    ) -> Result<Vec<map::Layer>> {
        statement.allow(usize::MAX, &["scale", "unit", "radius", "peak"])?;
        let name = match &statement.words[1..] {
            [] => next_line().map(bare_path).ok_or_else(|| invalid!("`grid` needs a path"))?,
            words => words.join(" "),
        };
        check_decoded(&name)?;
        let beside = self.folder.join(&name);
        let path = if !beside.exists() && Path::new(&name).exists() { name.into() } else { beside };
        let scales = grid::Scales {
            length: statement
                .text("unit")
                .map(|unit| LENGTH.require(unit))
                .transpose()?
                .map(|unit| unit.1),
            field: statement.optional_number("scale")?,
        };
        let radius =
            statement.text("radius").map(|_| statement.size("radius", None)).transpose()?;
        let peak = statement.optional_number("peak")?;
        let options = map::Options { scales, frequency, radius, peak };
        let (layers, place) =
            (map::read(&path, self.nature, options, self.reading)?, statement.placement(0.0)?);
        self.file.grid_paths.push(path);
        let placed = layers.into_iter().map(|layer| map::Layer {
            pattern: match layer.pattern {
                Pattern::Grid(grid) => Pattern::Grid(grid.placed(place)),
                Pattern::Axial(map) => Pattern::Axial(map.placed(place)),
                other => other,
            },
            ..layer
        });
        Ok(placed.collect())
    }
}

/// The path that a line holds, less quotes and a comment. It may have spaces and `=` in it.
fn bare_path(line: &str) -> String {
    let comment = [" #", "\t#"].iter().filter_map(|start| line.find(start)).min();
    line[..comment.unwrap_or(line.len())].trim().trim_matches(['"', '\'']).into()
}

fn element(keyword: &str, statement: &Statement, nature: Nature) -> Result<Element> {
    let strength = nature.letter();
    statement.allow(
        1,
        &match keyword {
            "dipole" => vec![strength, "radius"],
            "mirror" => vec![strength, "L"],
            "quadrupole" => vec!["gradient", "length", "radius"],
            _ => vec![strength, "length", "radius"],
        },
    )?;
    // Turned so, an electric quadrupole focuses in the same plane as a magnetic one.
    let is_skew = keyword == "quadrupole" && nature == Nature::Electric;
    let place = statement.placement(if is_skew { 45.0 } else { 0.0 })?;
    let (number, size) = (|key| statement.number(key, None), |key| statement.size(key, None));
    let bore = statement.size("radius", Some(f64::INFINITY))?;
    Ok(match keyword {
        "dipole" => Element::dipole(place, number(strength)?, size("radius")?),
        "mirror" => Element::mirror(place, number(strength)?, size("L")?),
        "solenoid" => Element::solenoid(place, number(strength)?, size("radius")?, size("length")?),
        "quadrupole" => Element::magnet(place, 0.0, number("gradient")?, bore, size("length")?),
        _ => Element::magnet(place, number(strength)?, 0.0, bore, size("length")?),
    })
}
