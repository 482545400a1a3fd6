//! What one heading says of one column: whether it names it, and in which unit.

use super::{Column, Content, Presence};

/// A longer cell is prose, and trying each of its ends as a unit would take long.
const MAX_HEADING_BYTES: usize = 120;
pub const OPENING: [char; 3] = ['(', '[', '【'];
pub const CLOSING: [char; 3] = [')', ']', '】'];
/// What may follow a heading without changing its meaning, as in `from_node_id`.
const SUFFIXES: [&str; 6] = ["id", "name", "node", "编号", "名称", "节点"];

/// How a heading names a column, the surest way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It is one of the column's headings.
    Whole,
    /// One of its words is, as in `max capacity`.
    Word,
    /// It is one of the fallbacks, or just a unit.
    Fallback,
}

impl Column {
    /// How well `heading` names this column, with the rank of the word that did it.
    pub(super) fn fit(&self, heading: &str, is_strict: bool) -> Option<(Fit, usize)> {
        if heading.len() > MAX_HEADING_BYTES || self.is_unlike(heading) {
            return None;
        }
        let (name, unit) = self.name_and_unit(heading);
        let (squeezed, words) = (squeezed(name), words(name));
        // COMSOL writes `mf.Bx`.
        let last_part = self::squeezed(name.rsplit('.').next().unwrap_or(name));
        let stem =
            SUFFIXES.iter().fold(&*squeezed, |stem, end| stem.strip_suffix(end).unwrap_or(stem));
        let rank = |fit: Fit, list: &str, matches: &dyn Fn(&str) -> bool| {
            list.split_whitespace().position(matches).map(|rank| (fit, rank))
        };
        let whole = rank(Fit::Whole, self.headings, &|own| own == squeezed || own == last_part);
        if is_strict || self.presence == Presence::ByHeading {
            return whole;
        }
        // Chinese has no spaces between its words.
        let is_word = |own: &str| match own.is_ascii() {
            true => own.len() > 1 && words.iter().any(|word| word == own),
            false => squeezed.contains(own),
        };
        whole
            .or_else(|| rank(Fit::Whole, self.headings, &|own| own == stem))
            .or_else(|| rank(Fit::Word, self.headings, &is_word))
            .or_else(|| rank(Fit::Fallback, self.fallbacks, &|own| own == squeezed))
            .or_else(|| {
                (name.is_empty() && unit.is_some_and(|unit| self.knows(unit)))
                    .then_some((Fit::Fallback, 0))
            })
    }

    /// Whether `heading` says that it is something else.
    pub(super) fn is_unlike(&self, heading: &str) -> bool {
        let name = heading.split(OPENING).next().unwrap_or_default();
        let is_there =
            |own: &str| squeezed(name) == own || words(name).iter().any(|word| word == own);
        self.unlike.split_whitespace().any(is_there)
    }

    /// Whether `unit` is one of this column's.
    pub(super) fn knows(&self, unit: &str) -> bool {
        matches!(self.content, Content::Quantity(units) if units.find(unit).is_some())
    }

    /// The parts of `x (mm)`, `x[mm]`, `x/mm`, `x_mm`, `EnergyMeV`, `MeV energy` or `keV`. Without
    /// brackets only a known unit is one: `x_err` is another column.
    pub(super) fn name_and_unit<'a>(&self, heading: &'a str) -> (&'a str, Option<&'a str>) {
        if let Some((name, rest)) = heading.split_once(OPENING) {
            let unit = rest.rsplit_once(CLOSING).map_or(rest, |(unit, _)| unit).trim();
            return (name.trim(), Some(unit).filter(|unit| !unit.is_empty()));
        }
        let is_own = |name: &str| self.headings.split(' ').any(|own| own == squeezed(name));
        if heading.len() > MAX_HEADING_BYTES || is_own(heading) {
            return (heading, None);
        }
        let at_end = heading.char_indices().find_map(|(at, _)| {
            let (start, unit) = heading.split_at(at);
            let name = start.trim_end_matches(['/', '_', ' ', '-', ',']);
            let is_apart = name.len() < start.len() || unit.len() > 1 && (at == 0 || is_own(name));
            (is_apart && self.knows(unit)).then_some((name, unit))
        });
        let within = || {
            let mut words = heading.split(|c: char| !c.is_ascii_alphabetic());
            words.find(|word| word.len() > 1 && self.knows(word)).map(|unit| (heading, unit))
        };
        at_end.or_else(within).map_or((heading, None), |(name, unit)| (name, Some(unit)))
    }
}

/// A heading as the lists of a [`Column`] spell it.
pub fn squeezed(heading: &str) -> String {
    heading.to_lowercase().replace([' ', '_', '-', '.', '\n', '\r'], "")
}

/// The words of `max_flow`, `max flow` or `maxFlow`, in lower case.
fn words(heading: &str) -> Vec<String> {
    let (mut spaced, mut is_after_small) = (String::new(), false);
    for c in heading.chars().take(MAX_HEADING_BYTES) {
        if is_after_small && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        is_after_small = c.is_lowercase();
    }
    spaced.split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect()
}
