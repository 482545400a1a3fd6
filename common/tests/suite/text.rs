//! Values and cells, as people write them.

use common::float::FloatType;
use common::parse::{count, finite, fraction, named, positive, positive_count, switch};
use common::report::as_cell;
use common::table::DecimalMark::{self, Comma, Point};
use common::table::Separator::{self, Mark, Space};

use crate::support::{assert_contains, message};

#[test]
fn counts_are_exact_however_they_are_spelled() {
    for text in [
        "4600000",
        "4.6e6",
        "4.6M",
        "4,6m",
        "4600k",
        "4_600_000",
        "4,600,000",
        "4.600.000",
        "0.0046G",
    ] {
        assert_eq!(count::<u64>(text).unwrap(), 4_600_000, "{text}");
    }
    assert_eq!(count::<u64>("18446744073709551615").unwrap(), u64::MAX);
    for text in ["", "k", "-1", "1.5", "1.000", "1.2345k", "9007199254740993.0", "nan", "1e400"] {
        assert_contains(&message(count::<u64>(text)), "expected a whole number");
    }
    assert_contains(&message(count::<u8>("1k")), "1000 is too large");
    assert_contains(&message(positive_count::<u64>("0e3")), "at least 1");
}

#[test]
fn a_lone_number_may_have_a_comma_that_can_only_be_decimal() {
    assert_eq!(["0.25", "0,25", "2.5e-1"].map(|text| fraction(text).unwrap()), [0.25; 3]);
    assert_contains(&message(finite("1,500")), "decimal mark or thousands");
    assert_contains(&message(finite("inf")), "finite");
    assert_contains(&message(positive("0")), "positive");
    assert_contains(&message(fraction("1.1")), "from 0 to 1");
}

#[test]
fn words_are_read_in_any_case() {
    assert_eq!(
        ["TRUE", "on", "No", "0"].map(|text| switch(text).unwrap()),
        [true, true, false, false]
    );
    assert_eq!(named::<FloatType>("Half").unwrap(), FloatType::Fp16);
    assert_contains(&message(named::<FloatType>("int8")), "one of bf16, fp16, fp32");
}

#[test]
fn quotes_protect_separators() {
    for (row, separator, cells) in [
        ("a;1,5; \"b;c\"", Mark(';'), ["a", "1,5", "b;c"]),
        ("\"a;b\",,\"say \"\"x\"\"\"", Mark(','), ["a;b", "", "say \"x\""]),
        ("a,b\t1\t2", Mark('\t'), ["a,b", "1", "2"]),
        (" a  \"b, c\" 1", Space, ["a", "b, c", "1"]),
    ] {
        assert_eq!(Separator::of(row), separator);
        assert_eq!(separator.names(row).map(Result::unwrap).collect::<Vec<_>>(), cells);
    }
    assert_contains(&message(Space.names("\"a b").next().unwrap()), "not closed");
}

#[test]
fn the_first_evident_number_gives_the_mark() {
    let mark = |cells: &[&str]| DecimalMark::of_cells((1..).zip(cells));
    assert_eq!(mark(&["7", "1.500"]).unwrap(), Point);
    assert_eq!(mark(&["1,500", "0.5"]).unwrap(), Point);
    assert_eq!(mark(&["1.500", "0,5"]).unwrap(), Comma);
    assert_contains(&message(mark(&["7", "1,500"])), "line 2: \"1,500\" may have a decimal comma");
    assert_eq!(Comma.plain("9.007.199.254.740.993,25").unwrap(), "9007199254740993.25");
    assert_eq!(Point.parse("1,500").unwrap(), 1500.0);
    assert_contains(&message(Point.parse("0,5")), "a decimal comma among points");
}

#[test]
fn a_name_stays_one_cell_of_text() {
    for (name, cell) in [
        ("a b", "a b"),
        ("-5", "-5"),
        (" =1+1", "' =1+1"),
        ("@a,b", "\"'@a,b\""),
        ("5\"", "\"5\"\"\""),
    ] {
        assert_eq!(as_cell(name.into(), &[',']), cell);
    }
}

#[test]
fn a_large_file_is_read_whole_and_up_to_its_limit() {
    let scratch = crate::support::Scratch::new();
    let text: String = (0..1_500_000).map(|number| format!("{number}é\n")).collect();
    scratch.write("large.txt", format!("\u{feff}{text}"));
    let read = |limit| {
        common::table::Reading::default()
            .parse_file(&scratch.path("large.txt"), limit, |own, _| Ok(own == text))
    };
    assert!(read(text.len() as u64 + 3).unwrap());
    for limit in [text.len() as u64 + 2, 8 << 20] {
        crate::support::assert_contains(
            &crate::support::message(read(limit)),
            "large.txt: larger than the limit",
        );
    }
}
