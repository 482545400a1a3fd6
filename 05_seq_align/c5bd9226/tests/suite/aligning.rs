//! Single reads: scores against a plain Smith-Waterman, and the cases that mappers get wrong.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use seq_align::engine::Backend;
use seq_align::files::fasta;
use seq_align::mapping::Threshold;
use seq_align::samples::{Genome, Sequencer, Style};
use seq_align::{Index, Reads, Scoring, Settings};

use crate::fixtures::{
    fastq, map, mutated, number, random_bases, reverse_complement, run, with_reference,
};
use crate::support::seeded;

fn local_score(read: &str, contig: &str, scoring: Scoring) -> i32 {
    let (mut scores, mut deletions) = (vec![0; read.len() + 1], vec![0; read.len() + 1]);
    let mut best = 0;
    for other in contig.chars() {
        let (before, mut insertion) = (scores.clone(), 0);
        for (row, own) in (1..).zip(read.chars()) {
            let pair = match [own, other].iter().all(|&base| "ACGT".contains(base)) {
                false => -1,
                true if own == other => scoring.matched,
                true => -scoring.mismatch,
            };
            deletions[row] =
                deletions[row].max(before[row] - scoring.gap_open) - scoring.gap_extend;
            insertion = insertion.max(scores[row - 1] - scoring.gap_open) - scoring.gap_extend;
            scores[row] = (before[row - 1] + pair).max(deletions[row]).max(insertion).max(0);
            best = best.max(scores[row]);
        }
    }
    best
}

fn any_scoring() -> impl Strategy<Value = Scoring> {
    let scoring = |(matched, mismatch, gap_open, gap_extend, clip)| Scoring {
        matched,
        mismatch,
        gap_open,
        gap_extend,
        clip,
    };
    prop_oneof![
        (1..=3, 1..=4, 0..=3, 1..=2, 0..=20).prop_map(scoring),
        (1..=10, 1..=60, 0..=60, 1..=30, 0..=20).prop_map(scoring),
    ]
}

fn any_scheme_gives_the_textbook_s_score(backend: Backend) {
    let contigs = prop::collection::vec("(A|C|G|T|AAAA|ACAC|[ACGTNR]){1,150}", 1..4);
    let edits = prop::collection::vec((0..200usize, 0..6usize, "[ACGTN]{0,5}"), 0..6);
    let reads = prop::collection::vec((0..300usize, 0..140usize, edits), 1..12);
    let mut runner = TestRunner::new(seeded(150));
    let outcome = runner.run(&(any_scoring(), contigs, reads), |(scoring, contigs, recipes)| {
        let text: String =
            contigs.iter().enumerate().map(|(name, bases)| format!(">{name}\n{bases}\n")).collect();
        let (reference, _) = fasta::parse(text.as_bytes()).unwrap();
        let (mut reads, mut expected) = (Reads::default(), Vec::new());
        for (start, length, edits) in recipes {
            let mut read: String =
                contigs.concat().chars().cycle().skip(start).take(length).collect();
            for (place, removed, added) in edits {
                read.replace_range(
                    place.min(read.len())..(place + removed).min(read.len()),
                    &added,
                );
            }
            let strands = [reverse_complement(&read), read];
            reads.push(strands[start % 2].as_bytes()).unwrap();
            let scores = contigs
                .iter()
                .flat_map(|contig| strands.iter().map(|read| local_score(read, contig, scoring)));
            expected.push(scores.max().unwrap());
        }
        for seeding in [None, Settings::affine(&reference).seeding] {
            let settings =
                Settings { scoring, seeding, threshold: Threshold::Score(1), both_strands: true };
            let [own, on_cpu] = [backend, Backend::default()].map(|backend| {
                Index::new(&reference, settings, backend)
                    .unwrap()
                    .mapper()
                    .unwrap()
                    .map(&reads, None)
                    .unwrap()
                    .clone()
            });
            for (outcome, &best) in own.outcomes.iter().zip(&expected) {
                prop_assert!(outcome.score == best || seeding.is_some() && outcome.score < best);
            }
            prop_assert_eq!(own.first_misscored(&reference, &reads, scoring), None);
            prop_assert_eq!(own, on_cpu);
        }
        Ok(())
    });
    outcome.unwrap();
}

fn reads_of_every_length_keep_their_gaps(backend: Backend) {
    let genome = random_bases(3000, 1);
    let scratch = with_reference(&[&genome]);
    // Around each word of bases and each class of kernel.
    let lengths =
        [63, 64, 65, 96, 112, 113, 152, 153, 256, 257, 320, 321, 512, 513, 1000, 1023, 1024];
    let reads =
        lengths.map(|length| format!("{}{}", &genome[100..130], &genome[133..103 + length]));
    let both = reads.iter().flat_map(|read| [read.clone(), reverse_complement(read)]);
    scratch.write("reads.fq", fastq(both));
    for mode in ["", "--exhaustive"] {
        for (lines, length) in
            map(&scratch, &format!("reads.fq {mode}"), backend).chunks(2).zip(lengths)
        {
            assert_eq!(
                (lines[0].position, lines[0].tag("AS"), lines[0].tag("NM")),
                (101, length as i64 - 9, 3)
            );
            assert_eq!((lines[0].flag, lines[1].flag, lines[1].quality), (0, 16, 60));
            assert_eq!((&lines[0].cigar, &lines[0].bases), (&lines[1].cigar, &lines[1].bases));
        }
    }
}

fn few_and_many_mismatches_are_all_named(backend: Backend) {
    let genome = random_bases(1200, 21);
    // The second contig has an ambiguous base where its reads have an A.
    let [left, right] = [22, 23].map(|seed| random_bases(80, seed));
    let scratch = with_reference(&[&genome, &format!("{left}R{right}")]);
    // At the edges of words and of the longest read, and past the five that an engine lists.
    let places = [1015, 8, 31, 32, 511, 512, 991];
    let reads = (0..=7).map(|count| mutated(&genome[100..1124], places[..count].to_vec()));
    let reads = reads.chain([mutated(&format!("{left}A{right}"), [40])]);
    scratch.write("reads.fq", fastq(reads.flat_map(|read| [reverse_complement(&read), read])));
    let lines = map(&scratch, "reads.fq", backend);
    let found: Vec<_> = lines.iter().map(|line| (line.cigar.as_str(), line.tag("NM"))).collect();
    let expected = (0..=7).map(|count| ("1024M", count)).chain([("161M", 2)]);
    assert_eq!(found, expected.flat_map(|both| [both; 2]).collect::<Vec<_>>());
    assert_eq!(lines[2].tags["MD"], format!("1015{}8", &genome[1115..1116]));
    assert_eq!(lines[16].tags["MD"], format!("40{}39R80", &left[40..41]));
}

fn gaps_are_leftmost_on_both_strands(backend: Backend) {
    let (left, right) = (random_bases(59, 2) + "G", "G".to_owned() + &random_bases(59, 3));
    let scratch = with_reference(&[&format!("{left}ACACACACAC{right}")]);
    let reads = ["ACACACAC", "ACACACACACAC"].map(|middle| format!("{left}{middle}{right}"));
    scratch.write(
        "reads.fq",
        fastq(reads.iter().flat_map(|read| [read.clone(), reverse_complement(read)])),
    );
    let places: Vec<_> =
        map(&scratch, "reads.fq", backend).iter().map(|line| line.place()).collect();
    assert_eq!(
        places,
        ["0 c1 1 60M2D68M", "16 c1 1 60M2D68M", "0 c1 1 60M2I70M", "16 c1 1 60M2I70M"]
    );
}

fn an_end_is_clipped_only_for_a_gain_of_five(backend: Backend) {
    let genome = random_bases(400, 4);
    let scratch = with_reference(&[&genome]);
    let places: [&[usize]; 5] = [&[0], &[99], &[0, 4], &[95, 99], &[95, 99, 0, 5]];
    let mut reads = places.map(|places| mutated(&genome[100..200], places.to_vec())).to_vec();
    reads.push(mutated(&genome[100..200], [0, 1, 98, 99]));
    scratch.write("reads.fq", fastq(reads));
    let found = |flags| -> Vec<_> {
        let lines = map(&scratch, &format!("reads.fq {flags}"), backend);
        lines.iter().map(|line| format!("{} {}", line.cigar, line.tag("AS"))).collect()
    };
    assert_eq!(found(""), ["100M 99", "100M 99", "5S95M 95", "95M5S 95", "95M5S 89", "2S96M2S 96"]);
    assert_eq!(found("--clip 0")[..2], ["1S99M 99", "99M1S 99"]);
}

fn contigs_end_where_they_end(backend: Backend) {
    let [first, second, short] =
        [(300, 5), (300, 6), (40, 7)].map(|(length, seed)| random_bases(length, seed));
    let scratch = with_reference(&[&first, &second, &short, "ACGT"]);
    let reads = [
        first[..100].to_owned(),
        second[200..].to_owned(),
        format!("{}{}", &first[230..], &second[..30]),
        reverse_complement(&format!("{}{}", &first[298..], &second[..98])),
        format!("{}{short}ACGT", &second[290..]),
    ];
    scratch.write("reads.fq", fastq(reads));
    for mode in ["", "--exhaustive"] {
        let places: Vec<_> = map(&scratch, &format!("reads.fq {mode}"), backend)
            .iter()
            .map(|line| line.place())
            .collect();
        assert_eq!(
            places,
            ["0 c1 1 100M", "0 c2 201 100M", "0 c1 231 70M30S", "16 c2 1 2S98M", "0 c3 1 10S40M4S"]
        );
    }
}

fn ambiguous_bases_never_match(backend: Backend) {
    let (left, right) = (random_bases(50, 8), random_bases(47, 9));
    let scratch =
        with_reference(&[&format!("{left}NrG{right}"), &"N".repeat(200), &"G".repeat(200)]);
    let reads = [
        format!("{left}NRN{right}"),
        reverse_complement(&format!("{left}GAK{right}")).to_lowercase(),
        "N".repeat(100),
    ];
    scratch.write("reads.fq", fastq(reads));
    let lines = map(&scratch, "reads.fq", backend);
    for (line, middle) in lines.iter().zip(["NRN", "GAK"]) {
        assert_eq!(
            (line.tag("AS"), &*line.tags["MD"], &line.bases[50..53]),
            (94, "50N0R0G47", middle)
        );
    }
    assert!(!lines[2].is_mapped());
}

fn repeats_have_no_quality(backend: Backend) {
    let [unit, spacer, tandem, long] = [(200, 10), (500, 11), (31, 12), (1000, 13)]
        .map(|(length, seed)| random_bases(length, seed));
    let near_copy = mutated(&spacer[..200], [100]);
    let copies = format!("{unit}{spacer}{}{near_copy}", reverse_complement(&unit));
    let scratch =
        with_reference(&[&copies, &tandem.repeat(8), &"A".repeat(20_000), &long.repeat(3)]);
    let reads = [
        &unit[20..170],
        &tandem.repeat(4),
        &"A".repeat(150),
        &"T".repeat(1024),
        &long,
        &spacer[30..180],
        &spacer[300..450],
    ];
    scratch.write("reads.fq", fastq(reads));
    for mode in ["", "--stride 4"] {
        let lines = map(&scratch, &format!("reads.fq {mode}"), backend);
        assert!(lines.iter().zip(reads).all(|(line, read)| line.tag("AS") == read.len() as i64));
        assert!(lines[..5].iter().all(|line| line.tag("XS") == line.tag("AS")));
        assert_eq!(
            lines.iter().map(|line| line.quality).collect::<Vec<_>>(),
            [0, 0, 0, 0, 0, 25, 60]
        );
    }
}

fn a_gap_or_a_mate_does_not_make_a_tandem_repeat_unique(backend: Backend) {
    let (flank, array) = (random_bases(400, 16), random_bases(43, 17).repeat(30));
    let scratch = with_reference(&[&format!("{array}{flank}")]);
    scratch.write("gapped.fq", fastq([format!("{}{}", &array[..80], &array[82..152])]));
    let gapped = &map(&scratch, "gapped.fq", backend)[0];
    assert_eq!((gapped.tag("AS"), gapped.quality), (142, 0));
    scratch.write("1.fq", fastq([&array[..150]]));
    scratch.write("2.fq", fastq([reverse_complement(&flank[100..250])]));
    let pair = map(&scratch, "1.fq 2.fq -I 500,50", backend);
    assert_eq!((pair[0].has(0x2), pair[0].quality, pair[1].quality), (true, 0, 60));
}

fn the_best_of_many_copies_wins_wherever_it_is(backend: Backend) {
    let unit = random_bases(150, 14);
    let copy = |number: usize| {
        mutated(&unit, [number % 75, 75 + number / 4]) + &random_bases(100, 100 + number as u64)
    };
    let genome: String = (0..300).map(copy).collect::<String>() + &unit;
    let scratch = with_reference(&[&genome]);
    scratch.write("reads.fq", fastq([&unit]));
    assert_eq!(map(&scratch, "reads.fq", backend)[0].place(), "0 c1 75001 150M");
}

fn the_course_s_job_has_one_strand_and_three_classes(backend: Backend) {
    let genome = random_bases(2000, 15);
    let scratch = with_reference(&[&genome]);
    let read = &genome[700..800];
    let reads = [
        mutated(read, [10, 20, 30, 40, 50]),
        mutated(read, [10, 20, 30, 40, 50, 60]),
        reverse_complement(read),
        format!("{}{}", &read[..70], "N".repeat(30)),
        format!("{}{}", &read[..69], "N".repeat(31)),
        format!("{}{}", &read[..36], "N".repeat(14)),
        "ACGT".into(),
        String::new(),
    ];
    scratch.write("reads.fq", fastq(reads));
    let classes = |flags| -> Vec<_> {
        run(&scratch, &format!("reads.fq {flags}"), backend)
            .iter()
            .map(|row| row["class"].clone())
            .collect()
    };
    let [similar, placed, unknown] = ["highly_similar", "placed", "unknown"];
    assert_eq!(
        classes("--summary sums.tsv"),
        [similar, placed, unknown, placed, unknown, unknown, unknown, unknown]
    );
    assert!(scratch.read("results.txt").starts_with(b"r1 c1 700\nr2 c1 700\nr3 unknown_origin\n"));
    assert_eq!(
        scratch.read("sums.tsv"),
        b"contig\tlength\treads\thighly_similar\nc1\t2000\t3\t1\nunknown_origin\t0\t5\t0\n"
    );
    let lenient =
        classes("--both-strands --threshold 0.69 --similar-identity 0.9 --similar-coverage 0.7");
    assert_eq!(lenient[..6], [similar, similar, similar, similar, placed, similar]);
    let row = &run(&scratch, "reads.fq --both-strands", backend)[2];
    assert_eq!(
        (&*row["strand"], number(row, "end"), number(row, "score"), &*row["identity"]),
        ("-", 800, 200, "1.0000")
    );
}

fn quality_keeps_its_promise_among_repeats(backend: Backend) {
    let reference =
        Genome { length: 2_000_000, contigs: 3, repeats: 0.5, seed: 1 }.generate().unwrap();
    let index = Index::new(&reference, Settings::affine(&reference), backend).unwrap();
    let (mut mapper, mut sure, mut wrong) = (index.mapper().unwrap(), 0, 0);
    let grade = |sample: seq_align::samples::Sample| {
        for (outcome, origin) in
            mapper.map(&sample.reads()?, None)?.outcomes.iter().zip(sample.origins)
        {
            let placement = outcome.placement.as_ref().unwrap();
            sure += usize::from(placement.quality >= 30);
            wrong += usize::from(
                placement.quality >= 30
                    && !origin.unwrap().is_near(placement.contig, placement.start),
            );
        }
        Ok(())
    };
    Sequencer::new(&reference, Style::Illumina).run(20_000, grade).unwrap();
    assert!(sure > 12_000 && 1000 * wrong < sure, "{wrong} of {sure}");
}

on_every_backend!(
    any_scheme_gives_the_textbook_s_score,
    reads_of_every_length_keep_their_gaps,
    few_and_many_mismatches_are_all_named,
    gaps_are_leftmost_on_both_strands,
    an_end_is_clipped_only_for_a_gain_of_five,
    contigs_end_where_they_end,
    ambiguous_bases_never_match,
    repeats_have_no_quality,
    a_gap_or_a_mate_does_not_make_a_tandem_repeat_unique,
    the_best_of_many_copies_wins_wherever_it_is,
    the_course_s_job_has_one_strand_and_three_classes,
    quality_keeps_its_promise_among_repeats,
);
