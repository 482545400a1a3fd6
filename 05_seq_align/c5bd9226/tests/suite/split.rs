//! Reads that span a structural variant.

use seq_align::engine::Backend;

use crate::fixtures::{
    PROGRAM, fastq, map, mem, places, random_bases, reverse_complement, with_reference,
};
use crate::sam;
use crate::support::Scratch;

/// Random bases in which an alignment seldom runs on past the places where the tests cut.
fn genome() -> String {
    let mut bases = random_bases(6000, 31).into_bytes();
    bases
        .chunks_mut(10)
        .for_each(|ten| (ten[0], ten[1], ten[8], ten[9]) = (b'A', b'A', b'C', b'C'));
    String::from_utf8(bases).unwrap()
}

/// A folder whose read has 60 bases from 1000 on, and then 90 from 4002 on, two of which fit both.
fn with_split_read() -> Scratch {
    let genome = genome();
    let scratch = with_reference(&[&genome]);
    scratch.write("reads.fq", fastq([format!("{}{}", &genome[1000..1060], &genome[4002..4092])]));
    scratch
}

fn each_part_is_a_record(backend: Backend) {
    let scratch = with_split_read();
    let found = |flags| places(&mem(&scratch, &format!("reads.fq {flags}"), backend));
    assert_eq!(found(""), ["0 c1 4003 60S90M", "2048 c1 1001 62M88H"]);
    assert_eq!(found("-Y")[1], "2048 c1 1001 62M88S");
    assert_eq!(found("-M")[1], "256 c1 1001 62M88H");
    assert_eq!(found("-5"), ["0 c1 1001 62M88S", "2048 c1 4003 60H90M"]);
    assert_eq!(found("-T 63").len(), 1);

    let alone = map(&scratch, "reads.fq", backend);
    assert_eq!((alone.len(), alone[0].quality, alone[0].tag("XS")), (1, 60, 0));
    let split = scratch.output_of(PROGRAM, "map ref.fa reads.fq --split", backend);
    assert_eq!(places(&sam::parse(&split)), found(""));
}

/// The score of all the parts of `read`, on each strand, and their number.
fn parts_of(scratch: &Scratch, read: String, backend: Backend) -> (usize, i64) {
    scratch.write("reads.fq", fastq([reverse_complement(&read), read]));
    let lines = mem(scratch, "reads.fq", backend);
    assert!(lines.iter().all(|line| line.quality == 60), "{lines:?}");
    let [first, second] = ["r1", "r2"].map(|name| {
        let own = || lines.iter().filter(move |line| line.name == name);
        (own().count(), own().map(|line| line.tag("AS")).sum())
    });
    assert_eq!(first, second);
    first
}

fn near_and_inverted_parts_are_found(backend: Backend) {
    let genome = genome();
    let scratch = with_reference(&[&genome]);
    let (long, short) = (&genome[1000..1110], |start: usize| &genome[start..start + 40]);
    for other in
        [short(1162).into(), short(1052).into(), short(902).into(), reverse_complement(short(1200))]
    {
        let (count, score) = parts_of(&scratch, format!("{long}{other}"), backend);
        assert!(count == 2 && (150..156).contains(&score), "{count} parts score {score}");
    }
    let three = format!("{}{}{}", short(100), short(3002), &genome[5000..5070]);
    assert_eq!(parts_of(&scratch, three, backend).0, 3);
}

fn a_gap_of_up_to_100_is_one_alignment(backend: Backend) {
    let genome = genome();
    let scratch = with_reference(&[&genome]);
    for gap in [21, 64, 65, 100] {
        let (left, cost) = (&genome[1000..1125], 6 + gap as i64);
        let deleted = format!("{left}{}", &genome[1125 + gap..1250 + gap]);
        assert_eq!(parts_of(&scratch, deleted, backend), (1, 250 - cost));
        let inserted = format!("{left}{}{}", random_bases(gap, 5), &genome[1125..1250]);
        assert_eq!(parts_of(&scratch, inserted, backend), (1, 250 - cost));
    }
    let thrice: String = [0, 290, 580, 870].map(|start| &genome[start..start + 200]).concat();
    assert_eq!(parts_of(&scratch, thrice, backend), (1, 800 - 3 * 96));
}

fn a_part_s_rivals_are_its_own(backend: Backend) {
    let genome = genome();
    let scratch = with_reference(&[&genome, &genome[3990..4100]]);
    scratch.write("reads.fq", fastq([format!("{}{}", &genome[1000..1060], &genome[4002..4092])]));
    let qualities = |flags| -> Vec<_> {
        let lines = mem(&scratch, &format!("reads.fq {flags}"), backend);
        lines
            .iter()
            .map(|line| (line.quality, line.tag("XS"), line.tags.contains_key("XA")))
            .collect()
    };
    assert_eq!(qualities(""), [(0, 90, true), (0, 0, false)]);
    assert_eq!(qualities("-q"), [(0, 90, true), (60, 0, false)]);
}

fn parts_describe_the_mate_s_primary_record(backend: Backend) {
    let scratch = with_split_read();
    scratch.write("mates.fq", fastq([reverse_complement(&genome()[4200..4300])]));
    let lines = mem(&scratch, "reads.fq mates.fq -I 350", backend);
    assert_eq!(places(&lines), ["99 c1 4003 60S90M", "2147 c1 1001 62M88H", "147 c1 4201 100M"]);
    let mates: Vec<_> =
        lines.iter().map(|line| (line.mate_position, &*line.tags["MC"], line.tag("MQ"))).collect();
    assert_eq!(mates, [(4201, "100M", 60), (4201, "100M", 60), (4003, "60S90M", 60)]);
}

on_every_backend!(
    each_part_is_a_record,
    near_and_inverted_parts_are_found,
    a_gap_of_up_to_100_is_one_alignment,
    a_part_s_rivals_are_its_own,
    parts_describe_the_mate_s_primary_record,
);
