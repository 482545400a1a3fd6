//! The units that files may name.

use unicode_normalization::UnicodeNormalization;

use crate::input::quoted;
use crate::{Result, invalid};

/// Other ways to write the parts of a unit, the longer before those that they contain.
const SPELLINGS: [(&str, &str); 28] = [
    ("μ", "u"),
    ("\u{2212}", "-"),
    ("_", "/"),
    ("per/", "/"),
    ("per", "/"),
    ("每", "/"),
    ("//", "/"),
    ("^", ""),
    ("/c2", ""),
    ("电子伏特", "eV"),
    ("电子伏", "eV"),
    ("特斯拉", "T"),
    ("高斯", "G"),
    ("库仑", "C"),
    ("伏特", "V"),
    ("伏", "V"),
    ("特", "T"),
    ("公里", "km"),
    ("公斤", "kg"),
    ("米", "m"),
    ("克", "g"),
    ("秒", "s"),
    ("兆", "M"),
    ("千", "k"),
    ("厘", "c"),
    ("毫", "m"),
    ("微", "u"),
    ("纳", "n"),
];

/// The names of one kind of quantity, each with its value in the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Units(pub &'static [(&'static str, f64)]);

impl Units {
    /// The usual name and the value of the unit `name`. Case matters only where it tells two apart.
    pub fn find(self, name: &str) -> Option<(&'static str, f64)> {
        let typed: String = name.nfkc().filter(|c| !c.is_whitespace()).collect();
        let plain = SPELLINGS.iter().fold(typed, |name, (other, usual)| name.replace(other, usual));
        let inverse =
            plain.strip_suffix("-1").or(plain.strip_prefix('/')).map(|of| format!("1/{of}"));
        let plain = inverse.unwrap_or(plain);
        let mut similar = self.0.iter().filter(|unit| unit.0.eq_ignore_ascii_case(&plain));
        let only = similar.next().filter(|_| similar.next().is_none());
        self.0.iter().find(|unit| unit.0 == plain).or(only).copied()
    }

    /// The same, or an error that lists them.
    pub fn require(self, name: &str) -> Result<(&'static str, f64)> {
        self.find(name).ok_or_else(|| {
            let known: Vec<_> = self.0.iter().map(|unit| unit.0).collect();
            invalid!("the unit {} is none of {}", quoted(name), known.join(", "))
        })
    }
}
