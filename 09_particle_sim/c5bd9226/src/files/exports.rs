//! The field maps of other programs, rewritten as tables with a header. Rows keep their lines.

use std::borrow::Cow;

use common::input::quoted;
use common::{Result, ensure, invalid};

use super::field::Nature;

/// A preamble is no longer than this.
const MAX_LINES: usize = 100;

/// A table, and what its field must be multiplied by.
pub struct Export<'a> {
    pub text: Cow<'a, str>,
    pub factor: f64,
}

/// `text` with `header` in place of its first so many `lines`.
fn with_header(text: &str, lines: usize, header: &str) -> Export<'static> {
    let start: usize = text.split_inclusive('\n').take(lines).map(str::len).sum();
    Export {
        text: format!("{}{header}\n{}", "\n".repeat(lines - 1), &text[start..]).into(),
        factor: 1.0,
    }
}

/// Any text of a map. A plain table, as CST writes, stays as it is.
pub fn as_table(text: &str, nature: Nature) -> Result<Export<'_>> {
    let lines: Vec<_> = text.lines().take(MAX_LINES).map(str::trim).collect();
    let named = |program: &'static str| move |cause| invalid!("as a file of {program}: {cause}");
    let starts = |word: &str| lines.iter().position(|line| line.starts_with(word));
    if let Some(at) = starts("% Length unit") {
        return comsol(text, &lines, at).map_err(named("COMSOL"));
    }
    if starts("grid ").or(starts("cylinder ")).is_some() {
        return g4beamline(text, &lines, nature).map_err(named("G4beamline"));
    }
    if lines.get(1).is_some_and(|line| line.to_uppercase().starts_with("1 X")) {
        return opera(text, &lines).map_err(named("Opera"));
    }
    if let Some(at) = lines.iter().position(|line| line.starts_with("X, Y, Z,")) {
        return ansys(text, lines[at], at, nature).map_err(named("ANSYS"));
    }
    let unnamed = "an export of ANSYS needs its points, in Cartesian coordinates";
    ensure!(starts("Grid Output").or(starts("Vector data")).is_none(), "{unnamed}");
    Ok(Export { text: text.into(), factor: 1.0 })
}

/// The unit of length stands in a line of its own, and the header is the last comment.
fn comsol(text: &str, lines: &[&str], unit_line: usize) -> Result<Export<'static>> {
    let unit = lines[unit_line]
        .trim_start_matches("% Length unit")
        .trim_matches([':', ' ', '\t', ',', '"']);
    let count = lines.iter().take_while(|line| line.starts_with('%')).count();
    let header = lines[count.max(1) - 1].trim_start_matches('%');
    let (mut headings, is_csv) = (Vec::<String>::new(), header.contains(','));
    let mut words =
        header.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        match (word, headings.last_mut()) {
            ("x" | "y" | "z" | "r" | "X" | "Y" | "Z" | "R", _) => {
                headings.push(format!("{word}({unit})"))
            }
            // The parameters of a solution, as in `@ freq=1e9`.
            ("@", _) => drop(words.next()),
            (_, Some(last)) if word.starts_with('(') => *last += word,
            _ => headings.push(word.into()),
        }
    }
    ensure!(
        !lines[count..].iter().any(|row| row.contains('i')),
        "export complex fields as two expressions each, and call those Ex_re and Ex_im"
    );
    Ok(with_header(text, count.max(1), &headings.join(if is_csv { "," } else { " " })))
}

/// Numbered lines name the columns, up to a line that starts with 0.
fn opera(text: &str, lines: &[&str]) -> Result<Export<'static>> {
    let columns = lines[1..].iter().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let columns: Vec<_> =
        columns.take_while(|words| words.first().is_some_and(|&number| number != "0")).collect();
    ensure!(
        columns.iter().all(|words| words.len() == 3),
        "each column needs its unit, as in `1 X [MM]`"
    );
    let heading =
        |words: &Vec<&str>| words[1..].concat().replace("METRE", "m").replace("VOLT", "V");
    Ok(with_header(
        text,
        columns.len() + 2,
        &columns.iter().map(heading).collect::<Vec<_>>().join(" "),
    ))
}

/// The field calculator writes SI units, whatever those of the model are.
fn ansys(text: &str, header: &str, at: usize, nature: Nature) -> Result<Export<'static>> {
    let letter = nature.letter();
    let is_own = header.contains(&format!("<{letter}x,{letter}y,{letter}z>"));
    ensure!(
        is_own,
        "expected the vector <{letter}x,{letter}y,{letter}z>, not {}",
        quoted(&header[8..])
    );
    let parts: &[&str] = if header.contains("Complex") { &["_re", "_im"] } else { &[""] };
    let components = ["x", "y", "z"]
        .map(|axis| parts.iter().map(|part| format!(" {letter}{axis}{part}")).collect::<String>());
    Ok(with_header(text, at + 1, &format!("x(m) y(m) z(m){}", components.concat())))
}

/// Lengths are in mm, B in T and E in MV/m, each times its norm over its current or gradient.
fn g4beamline(text: &str, lines: &[&str], nature: Nature) -> Result<Export<'static>> {
    let data = lines.iter().position(|line| *line == "data");
    let data = data.ok_or_else(|| invalid!("only maps with a `data` section are read"))?;
    let preamble = || lines[..data].iter().filter(|line| !line.starts_with(['#', '*']));
    ensure!(
        !preamble().any(|line| line.starts_with("extend")),
        "`extend` is not read; give the whole map"
    );
    let parameter = |name: &str| {
        let mut words = preamble().flat_map(|line| line.split_whitespace());
        let value = words.find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        value.map_or(Ok(1.0), |value| {
            value.parse::<f64>().map_err(|_| invalid!("{name} is not a number"))
        })
    };
    let first = lines.get(data + 1).copied().unwrap_or_default();
    let headings: &[&str] = match preamble().any(|line| line.starts_with("grid ")) {
        true => &["x(mm)", "y(mm)", "z(mm)", "Bx", "By", "Bz", "Ex(MV/m)", "Ey(MV/m)", "Ez(MV/m)"],
        false => &["r(mm)", "z(mm)", "Br", "Bz", "Er(MV/m)", "Ez(MV/m)"],
    };
    let width =
        first.split([',', ' ', '\t']).filter(|cell| !cell.is_empty()).count().min(headings.len());
    let factor = match nature {
        Nature::Magnetic => parameter("normB")? / parameter("current")?,
        Nature::Electric => parameter("normE")? / parameter("gradient")?,
    };
    let header = headings[..width].join(if first.contains(',') { "," } else { " " });
    Ok(Export { factor, ..with_header(text, data + 1, &header) })
}
