//! Ties in tandem repeats, near-equal places, and ALT contigs.

use seq_align::engine::Backend;

use crate::fixtures::{
    PROGRAM, fastq, map, mem, mutated, places, random_bases, reverse_complement, with_reference,
};
use crate::sam;
use crate::support::assert_contains;

fn a_tandem_repeat_shares_its_reads_evenly(backend: Backend) {
    let array = random_bases(50, 1).repeat(80);
    let scratch = with_reference(&[&array]);
    let exact = (0..200).map(|start| array[start..start + 150].to_owned());
    let gapped = (0..200)
        .map(|start| format!("{}{}", &array[start..start + 70], &array[start + 72..start + 152]));
    scratch.write("reads.fq", fastq(exact.chain(gapped)));
    for lines in map(&scratch, "reads.fq", backend).chunks(200) {
        assert!(lines.iter().all(|line| line.quality == 0 && line.tag("XS") == line.tag("AS")));
        for quarter in 0..4 {
            let count = lines.iter().filter(|line| line.position * 4 / 3852 == quarter).count();
            assert!((30..=70).contains(&count), "{count} of 200 in quarter {quarter}");
        }
    }
}

fn the_copy_that_makes_a_proper_pair_wins(backend: Backend) {
    let genome = random_bases(500, 2) + &random_bases(50, 3).repeat(80);
    let scratch = with_reference(&[&genome]);
    scratch.write("1.fq", fastq((300..350).map(|start| &genome[start..start + 100])));
    scratch.write(
        "2.fq",
        fastq((600..650).map(|start| reverse_complement(&genome[start..start + 100]))),
    );
    let lines = map(&scratch, "1.fq 2.fq -I 400,22", backend);
    assert!(lines.iter().all(|line| line.has(0x2) && line.template.abs() == 400));
}

fn a_rescued_mate_with_two_places_is_unsure(backend: Backend) {
    let [anchor, unit, spacer] =
        [(300, 4), (100, 5), (20, 6)].map(|(length, seed)| random_bases(length, seed));
    let scratch = with_reference(&[&format!("{anchor}{unit}{spacer}{unit}{spacer}")]);
    scratch.write("1.fq", fastq([&anchor[60..160]]));
    // It has no seed left.
    scratch.write("2.fq", fastq([reverse_complement(&mutated(&unit, (9..95).step_by(12)))]));
    let mate = &map(&scratch, "1.fq 2.fq -I 400,60", backend)[1];
    assert_eq!((mate.has(0x2), mate.quality, mate.tag("AS"), mate.tag("XS")), (true, 0, 60, 60));
    assert!(!mem(&scratch, "1.fq 2.fq -I 400,60 -S", backend)[1].is_mapped());
    assert_eq!(mem(&scratch, "1.fq 2.fq -I 400,60 -P", backend)[1].flag, 145);
}

fn near_equal_places_are_listed_or_written(backend: Backend) {
    let read = random_bases(100, 7);
    let gapped = format!("{}A{}", &read[..50], &read[50..]);
    let copies = [
        read.clone(),
        reverse_complement(&mutated(&read, [30])),
        gapped,
        mutated(&read, (30..65).step_by(5)),
    ];
    let scratch = with_reference(&copies.each_ref().map(String::as_str));
    scratch.write("reads.fq", fastq([&read]));
    let listed =
        |flags| mem(&scratch, &format!("reads.fq {flags}"), backend)[0].tags.get("XA").cloned();
    let both = listed("").unwrap();
    assert!(both.starts_with("c2,-1,100M,1;c3,+1,") && both.matches(';').count() == 2, "{both}");
    assert_eq!((listed("-h 1"), listed("-a")), (None, None));
    assert_eq!(listed("-z 0.95").unwrap(), "c2,-1,100M,1;");

    let lines = mem(&scratch, "reads.fq -a", backend);
    let written: Vec<_> =
        lines.iter().map(|line| (line.flag, &*line.contig, line.bases.len())).collect();
    assert_eq!(written, [(0, "c1", 100), (272, "c2", 1), (256, "c3", 1), (256, "c4", 1)]);
}

fn alt_contigs_do_not_lower_the_primary_s_quality(backend: Backend) {
    let (primary, novel) = (random_bases(1000, 8), random_bases(200, 9));
    let alts: Vec<_> = (0..30).map(|_| mutated(&primary[..600], [450]) + &novel).collect();
    let scratch = with_reference(
        &[&primary].into_iter().chain(&alts).map(String::as_str).collect::<Vec<_>>(),
    );
    scratch.write(
        "ref.fa.alt",
        (2..32).map(|alt| format!("c{alt}\t0\tc1\t1\t60\t600M200S\n")).collect::<String>(),
    );
    scratch.write("reads.fq", fastq([&primary[100..250], &alts[0][380..530], &novel[..150]]));
    let output = |flags| {
        scratch.output_of(PROGRAM, &format!("mem ref.fa reads.fq --verify {flags}"), backend)
    };
    assert_contains(&output(""), "@SQ\tSN:c1\tLN:1000\n@SQ\tSN:c2\tLN:800\tAH:*\n");

    let lines = sam::parse(&output(""));
    assert_eq!(places(&lines[..2]), ["0 c1 101 150M", "0 c1 381 150M"]);
    let found: Vec<_> =
        lines.iter().map(|line| (line.flag, line.contig == "c1", line.quality)).collect();
    assert_eq!(found, [(0, true, 60), (0, true, 60), (2048, false, 0), (0, false, 0)]);
    assert!(lines[0].tags["XA"].matches(';').count() > 5);
    assert_eq!(sam::parse(&output("-j"))[0].quality, 0);
}

on_every_backend!(
    a_tandem_repeat_shares_its_reads_evenly,
    the_copy_that_makes_a_proper_pair_wins,
    a_rescued_mate_with_two_places_is_unsure,
    near_equal_places_are_listed_or_written,
    alt_contigs_do_not_lower_the_primary_s_quality,
);
