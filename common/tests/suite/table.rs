//! The table reader on long texts, and on any text.

use common::table::{Column, Content, Reading, Schema, Table, Units};
use proptest::prelude::*;

use crate::support::{assert_contains, message, seeded};

const LENGTH: Units = Units(&[("m", 1.0), ("mm", 1e-3)]);
const PARTS: Schema = Schema {
    name: "part",
    prefix: "",
    columns: &[
        Column::new("part", Content::Text),
        Column::new("length", Content::Quantity(LENGTH)),
    ],
    is_strict: false,
    wording: |_| None,
};

fn read(text: &str) -> common::Result<Vec<(usize, String, f64)>> {
    let table = Table::open(text, &PARTS, &mut Reading::default())?;
    table.rows(|row| Ok((row.line, row.text(0)?.into_owned(), row.number(1)?)))
}

#[test]
fn a_text_of_many_pieces_keeps_its_order_and_its_line_numbers() {
    for end in ["\n", "\r\n", "\r"] {
        // Only the first half has quotes, and they span lines.
        let row = |index: usize| match index {
            ..50_000 => format!("p,{index},\"a,1{end}b,2\"{end}"),
            _ => format!("p,{index}{end}{end}"),
        };
        let text = format!("part,length,note{end}") + &(0..100_000).map(row).collect::<String>();
        let expected = (0..100_000).map(|index| (2 + 2 * index, "p".into(), index as f64));
        assert!(read(&text).unwrap().into_iter().eq(expected));
        assert_contains(&message(read(&(text + "p,x"))), "line 200002: \"x\" is not a number");
    }
}

#[test]
fn a_row_past_the_limit_is_refused() {
    let text = format!("a,1\n{},2", "\"b\" ".repeat(1 << 19));
    assert_contains(&message(read(&text)), "line 2: a row has at most");
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn quoted_names_come_back(names in prop::collection::vec("[a-c é,;|\"#\n，]{0,6}", 1..5), mark in "[,;\t|]") {
        let row = |name: &String| format!("\"<{}>\"{mark}250\n", name.replace('"', "\"\""));
        let rows = read(&(format!("part{mark}length (mm)\n") + &names.iter().map(row).collect::<String>())).unwrap();
        let expected: Vec<_> = names.iter().map(|name| (format!("<{name}>"), 0.25)).collect();
        prop_assert_eq!(rows.into_iter().map(|(_, name, length)| (name, length)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn no_text_causes_a_panic(words in prop::collection::vec(
        prop::sample::select(&["part", "length", "mm", "(", ")", "1", "-", ".", " ", "\t", "\n", "\r", ",", ";", "，", "\"", "#", "é", "\u{feff}", "∞"][..]), 0..24,
    )) {
        if let Ok(rows) = read(&words.concat()) {
            prop_assert!(rows.iter().all(|row| row.2.is_finite()));
        }
    }
}
