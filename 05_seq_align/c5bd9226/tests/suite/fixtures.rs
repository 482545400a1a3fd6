//! Sequences, files and runs that several tests need.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use flate2::write::GzEncoder;
use flate2::{Compression, GzBuilder};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use seq_align::engine::Backend;

use crate::sam::{self, Line};
use crate::support::Scratch;

pub const PROGRAM: &str = "seq_align";

pub type Row = HashMap<String, String>;

pub fn random_bases(length: usize, seed: u64) -> String {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..length).map(|_| ['A', 'C', 'G', 'T'][rng.random_range(0..4)]).collect()
}

pub fn reverse_complement(bases: &str) -> String {
    let complement =
        |base| "ACGTRYKMBVDH".find(base).map_or(base, |place| b"TGCAYRMKVBHD"[place].into());
    bases.chars().rev().map(complement).collect()
}

/// `bases` with another base at each of `places`.
pub fn mutated(bases: &str, places: impl IntoIterator<Item = usize>) -> String {
    let mut bases = bases.to_owned();
    for place in places {
        let other = reverse_complement(&bases[place..=place]);
        bases.replace_range(place..=place, &other);
    }
    bases
}

/// Reads named r1, r2 and so on.
pub fn fastq<S: AsRef<str>>(reads: impl IntoIterator<Item = S>) -> String {
    let record = |(number, read): (usize, S)| {
        let qualities: String =
            (b'!'..=b'~').cycle().skip(number).take(read.as_ref().len()).map(char::from).collect();
        format!("@r{number}\n{}\n+\n{qualities}\n", read.as_ref())
    };
    (1..).zip(reads).map(record).collect()
}

pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// `text` as bgzip writes it, in members of `bytes`.
pub fn bgzf(text: &str, bytes: usize) -> Vec<u8> {
    let member = |part: &[u8]| {
        let mut encoder =
            GzBuilder::new().extra(*b"BC\x02\0\0\0").write(Vec::new(), Compression::fast());
        encoder.write_all(part).unwrap();
        let mut member = encoder.finish().unwrap();
        let last = u16::try_from(member.len() - 1).unwrap();
        member[16..18].copy_from_slice(&last.to_le_bytes());
        member
    };
    text.as_bytes().chunks(bytes).chain([&[][..]]).flat_map(member).collect()
}

pub fn text_of(path: impl AsRef<Path>) -> String {
    let mut text = String::new();
    common::input::unzipped(File::open(path).unwrap()).unwrap().read_to_string(&mut text).unwrap();
    text
}

/// The rows of a table with a header.
pub fn rows(text: &str) -> Vec<Row> {
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let names: Vec<_> = lines.next().unwrap().collect();
    lines.map(|cells| names.iter().cloned().zip(cells).collect()).collect()
}

pub fn number(row: &Row, column: &str) -> i64 {
    row[column].parse().unwrap()
}

/// A folder with `ref.fa`, whose contigs are named c1, c2 and so on.
pub fn with_reference(contigs: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let records = (1..).zip(contigs).map(|(number, bases)| format!(">c{number}\n{bases}\n"));
    scratch.write("ref.fa", records.collect::<String>());
    scratch
}

/// A folder with the committed test data, and its reference as `ref.fa`.
pub fn with_golden_data() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("tests/data", "data");
    scratch.write("ref.fa", text_of("tests/data/ref.fa.gz"));
    scratch
}

/// The records of `map ref.fa ARGUMENTS`, verified and checked against the rules of SAM.
#[track_caller]
pub fn map(scratch: &Scratch, arguments: &str, backend: Backend) -> Vec<Line> {
    let text = scratch.output_of(PROGRAM, &format!("map ref.fa {arguments} --verify"), backend);
    sam::parse_checked(&text, &text_of(scratch.path("ref.fa")))
}

/// The same of `mem`.
#[track_caller]
pub fn mem(scratch: &Scratch, arguments: &str, backend: Backend) -> Vec<Line> {
    let text = scratch.output_of(PROGRAM, &format!("mem ref.fa {arguments} --verify"), backend);
    sam::parse_split(&text, &text_of(scratch.path("ref.fa")))
}

pub fn places(lines: &[Line]) -> Vec<String> {
    lines.iter().map(Line::place).collect()
}

/// The extended table of `run ref.fa ARGUMENTS`, verified.
#[track_caller]
pub fn run(scratch: &Scratch, arguments: &str, backend: Backend) -> Vec<Row> {
    let arguments = format!("run ref.fa {arguments} --verify -o results.txt --extended -");
    rows(&scratch.output_of(PROGRAM, &arguments, backend))
}
