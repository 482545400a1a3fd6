//! The values of flags and of params files, spelled alike in every program.

use clap::ValueEnum;
use clap::builder::{BoolishValueParser, TypedValueParser};

use crate::cli::value_name;
use crate::table::DecimalMark;
use crate::{Result, ensure, invalid};

/// From this on, a float no longer holds every whole number.
const INEXACT: f64 = (1u64 << 53) as f64;

/// A number whose decimal mark is a point, or can only be a comma.
pub fn finite(text: &str) -> Result<f64> {
    let mark = DecimalMark::evident_in(text);
    ensure!(
        mark.is_some() || !text.contains(','),
        "expected a number, with no comma that could be a decimal mark or thousands"
    );
    mark.unwrap_or(DecimalMark::Point).parse(text).map_err(|_| invalid!("expected a finite number"))
}

/// The same above 0.
pub fn positive(text: &str) -> Result<f64> {
    let number = Some(finite(text)?).filter(|&number| number > 0.0);
    number.ok_or_else(|| invalid!("expected a positive number"))
}

/// The same from 0 to 1.
pub fn fraction(text: &str) -> Result<f64> {
    let number = finite(text)?;
    ensure!((0.0..=1.0).contains(&number), "expected a number from 0 to 1");
    Ok(number)
}

/// A whole number, also as `1e6`, `4.6M`, `10_000` or `10,000`.
pub fn count<T: TryFrom<u64>>(text: &str) -> Result<T> {
    let whole = text.parse().ok().or_else(|| spelled_count(text));
    let whole =
        whole.ok_or_else(|| invalid!("expected a whole number, such as 1000, 1e6 or 2M"))?;
    whole.try_into().map_err(|_| invalid!("{whole} is too large"))
}

fn spelled_count(text: &str) -> Option<u64> {
    let text = text.to_lowercase().replace('_', "");
    let prefixes = [('k', "e3"), ('m', "e6"), ('g', "e9")];
    let scaled =
        prefixes.iter().find_map(|(end, power)| Some(text.strip_suffix(*end)?.to_owned() + power));
    let text = scaled.unwrap_or(text);
    // `1.000` is one to some and a thousand to others.
    let is_in_doubt = text.contains('.') && DecimalMark::evident_in(&text).is_none();
    let value = DecimalMark::Point.parse(&text).or_else(|_| finite(&text)).ok()?;
    (!is_in_doubt && value.fract() == 0.0 && (0.0..INEXACT).contains(&value))
        .then_some(value as u64)
}

/// The same from 1 on.
pub fn positive_count<T: TryFrom<u64>>(text: &str) -> Result<T> {
    ensure!(count::<u64>(text)? > 0, "expected at least 1");
    count(text)
}

/// `true` or `false`, also as `yes`, `on` or `1` and their opposites.
pub fn switch(text: &str) -> Result<bool> {
    let parsed =
        BoolishValueParser::new().parse_ref(&clap::Command::default(), None, text.as_ref());
    parsed.map_err(|_| invalid!("expected true or false"))
}

/// One of the names of `T`, in any case.
pub fn named<T: ValueEnum>(text: &str) -> Result<T> {
    T::from_str(text, true).map_err(|_| {
        let names: Vec<_> = T::value_variants().iter().map(value_name).collect();
        invalid!("expected one of {}", names.join(", "))
    })
}
