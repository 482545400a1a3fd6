//! The command line of bwa mem.

use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use seq_align::engine::Backend;
use seq_align::files::fasta;
use seq_align::mapping::{Alternatives, Rules, Threshold};
use seq_align::{Gap, Index, Reads, Scoring, Settings};

use crate::fixtures::{
    PROGRAM, fastq, mem, mutated, places, random_bases, reverse_complement, with_reference,
};
use crate::sam;
use crate::support::{Scratch, assert_contains, expect_exit, outside_data, seeded};

/// Standard output and standard error of `mem ARGUMENTS` on the CPU.
fn outcome(scratch: &Scratch, arguments: &str) -> (String, String) {
    let output =
        scratch.command(PROGRAM, &format!("mem {arguments} --device cpu")).output().unwrap();
    (String::from_utf8_lossy(&output.stdout).into(), expect_exit(&output, 0))
}

fn with_one_read() -> Scratch {
    let genome = random_bases(500, 1);
    let scratch = with_reference(&[&genome]);
    scratch.write("reads.fq", fastq([&genome[..100]]));
    scratch
}

fn each_gap_and_each_end_has_its_own_cost(backend: Backend) {
    let genome = random_bases(400, 2);
    let scratch = with_reference(&[&genome]);
    let (left, noisy_ends) = (&genome[100..150], mutated(&genome[100..200], [1, 98]));
    let gapped =
        [format!("{left}{}", &genome[153..203]), format!("{left}GAT{}", &genome[150..200])];
    scratch.write("gaps.fq", fastq(gapped));
    scratch.write("ends.fq", fastq([reverse_complement(&noisy_ends), noisy_ends]));
    let scores = |flags| -> Vec<_> {
        mem(&scratch, &format!("gaps.fq {flags}"), backend)
            .iter()
            .map(|line| line.tag("AS"))
            .collect()
    };
    assert_eq!(scores(""), [91, 91]);
    assert_eq!(scores("-O 2,11 -E 3,1"), [89, 86]);
    assert_eq!(scores("-A 2"), [182, 182]);
    assert_eq!(scores("-A2 -O1"), [193, 193]);
    assert_eq!(
        places(&mem(&scratch, "ends.fq -L 0,9", backend)),
        ["16 c1 101 98M2S", "0 c1 103 2S98M"]
    );
}

/// Every alignment must earn its score base by base, and be the CPU's.
fn any_rules_give_sound_alignments(backend: Backend) {
    let gap = || (0..=12, 1..=3).prop_map(|(open, extend)| Gap { open, extend });
    let pieces = prop::collection::vec((0..900usize, 1..70usize, any::<bool>()), 1..5);
    let cases = (gap(), gap(), [0..=20, 0..=20], prop::collection::vec(pieces, 8));
    let genome = random_bases(600, 3) + &random_bases(23, 4).repeat(12) + &random_bases(100, 3);
    let (reference, _) = fasta::parse(format!(">c\n{genome}\n").as_bytes()).unwrap();
    let outcome =
        TestRunner::new(seeded(60)).run(&cases, |(deletion, insertion, clips, recipes)| {
            let mut reads = Reads::default();
            for recipe in recipes {
                let piece = |(start, length, is_reverse): (usize, usize, bool)| {
                    let bases = &genome[start..start + length];
                    if is_reverse { reverse_complement(bases) } else { bases.into() }
                };
                reads.push(recipe.into_iter().map(piece).collect::<String>().as_bytes()).unwrap();
            }
            let scoring = Scoring {
                gap_open: deletion.open,
                gap_extend: deletion.extend,
                clip: clips[0],
                ..Scoring::AFFINE
            };
            let settings = Settings {
                scoring,
                threshold: Threshold::Score(18),
                ..Settings::affine(&reference)
            };
            let rules = Rules {
                insertion: Some(insertion),
                clip_3: Some(clips[1]),
                splits: true,
                alternatives: Alternatives::All,
                ..Rules::default()
            };
            let [own, on_cpu] = [backend, Backend::default()].map(|backend| {
                let index = Index::with_rules(&reference, settings, rules, backend).unwrap();
                let mapped = index
                    .mapper()
                    .unwrap()
                    .map(&reads, Some(&"200,80".parse().unwrap()))
                    .unwrap()
                    .clone();
                assert_eq!(index.first_misscored(&reads, &mapped), None);
                mapped
            });
            prop_assert_eq!(own, on_cpu);
            Ok(())
        });
    outcome.unwrap();
}

on_every_backend!(each_gap_and_each_end_has_its_own_cost, any_rules_give_sound_alignments);

#[test]
fn single_reads_may_lie_among_pairs_in_any_batches() {
    let genome = random_bases(3000, 5);
    let scratch = with_reference(&[&genome]);
    let record = |name: String, bases: &str| format!(">{name} BC:Z:{}\n{bases}\n", &bases[..4]);
    let reads = (0..200).map(|number| {
        let start = 10 * number;
        let mate =
            record(format!("p{number}/2"), &reverse_complement(&genome[start + 200..start + 300]));
        record(format!("p{number}/1"), &genome[start..start + 100])
            + if number % 3 == 1 { "" } else { &mate }
    });
    scratch.write("mixed.fa", reads.collect::<String>());
    let records = |flags: &str| {
        let (text, _) = outcome(&scratch, &format!("-p -C {flags} ref.fa mixed.fa"));
        text.split_once("mixed.fa").unwrap().1.to_owned()
    };
    assert_eq!(records("-t 3 --batch-size 1"), records(""));
    let lines = mem(&scratch, "-p -C mixed.fa --log log.json", Backend::default());
    let flags: Vec<_> = lines.iter().map(|line| line.flag).collect();
    assert_eq!(flags, [[99, 147, 0, 99, 147].repeat(66), vec![99, 147, 0]].concat());
    assert_eq!(lines[2].tags["BC"], genome[10..14]);
    assert_eq!(
        (&scratch.json("log.json")["reads"], &scratch.json("log.json")["unknown"]),
        (&333.into(), &0.into())
    );

    scratch.write("bad.fa", ">a\nACGT\n>b\nACGT\n>c\nAC?T\n");
    scratch.expect_refusal(PROGRAM, "mem -v1 -p ref.fa bad.fa", "record 3");
}

#[test]
fn a_pipeline_s_command_line_is_taken() {
    let scratch = with_one_read();
    scratch.write("lines.txt", "@HD\tVN:1.6\r\n@SQ\tSN:c1\tLN:500\tAS:test\r\n");
    let flags =
        r"-K 100000000 -v 3 -t2 -YM -c 250 -k 19 -R @RG\tID:a\tSM:b -H lines.txt -H @CO\thello";
    let (text, notes) = outcome(&scratch, &format!("{flags} ref reads.fq"));
    assert!(
        text.starts_with(
            "@HD\tVN:1.6\n@SQ\tSN:c1\tLN:500\tAS:test\n@RG\tID:a\tSM:b\n@CO\thello\n@PG\t"
        ),
        "{text}"
    );
    assert_contains(&text, &format!(" mem {flags} ref reads.fq"));
    assert_contains(&notes, "own search and batches: -K -c");
    assert_contains(&notes, "CPU (2 threads)");
    assert_contains(&outcome(&scratch, "ref.fa reads.fq").1, "CPU (1 threads)");
    assert_eq!(outcome(&scratch, "-v 2 -K 1 ref.fa reads.fq").1, "");
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let scratch = with_one_read();
    scratch.write("index.bwt", "");
    scratch.write("other.dict", "@SQ\tSN:c1\tLN:501\n");
    for (arguments, cause) in [
        ("-x pacbio ref.fa", "long reads"),
        ("-V ref.fa", "XR"),
        ("-L 5,50 ref.fa", "clipping must count"),
        ("-H @oops ref.fa", "does not start with @HD"),
        ("-H other.dict ref.fa", "is not contig"),
        ("index", "no FASTA beside it"),
    ] {
        scratch.expect_refusal(PROGRAM, &format!("mem -v1 {arguments} reads.fq -o out.sam"), cause);
    }
    for arguments in
        ["-u ref.fa reads.fq", "-p ref.fa reads.fq reads.fq", "-O 1,2,3 ref.fa reads.fq"]
    {
        expect_exit(&scratch.command(PROGRAM, &format!("mem {arguments}")).output().unwrap(), 2);
    }
}

#[test]
fn names_and_comments_that_sam_forbids_draw_a_warning() {
    let scratch = Scratch::new();
    scratch.write("ref.fa", format!(">chr(1)\n{}\n", random_bases(200, 6)));
    scratch.write("reads.fa", ">a@b 1:N:0:ACGT\nACGT\n");
    let (_, warnings) = outcome(&scratch, "-v2 -C ref.fa reads.fa");
    for cause in ["names of 1 contigs", "names of 1 reads", "comments of 1 reads"] {
        assert_contains(&warnings, cause);
    }
}

/// NA12878's pairs on the 300 kb of chromosome 20 around them, beside bwa.
#[test]
#[ignore = "needs outside data, bwa, samtools, Picard and chromosome 20"]
fn outside_human_reads_lie_where_bwa_puts_them() {
    let (scratch, folder) = (Scratch::new(), outside_data("05_seq_align").join("human"));
    let chromosome = std::env::var("LEARNING_CUDA_CHR20").expect("set LEARNING_CUDA_CHR20");
    let (reference, _) = fasta::read(chromosome.as_ref()).unwrap();
    let first = reference.contigs()[0].start + 9_900_000;
    let bases: String =
        (first..first + 300_000).map(|at| char::from(reference.letter(at))).collect();
    scratch.write("ref.fa", format!(">20\n{bases}\n"));
    ["1", "2"]
        .iter()
        .for_each(|side| scratch.copy(folder.join(format!("na12878_{side}.fq.gz")), side));
    let tool = |line: &str| {
        let mut words = line.split(' ');
        let output = Command::new(words.next().unwrap())
            .args(words)
            .current_dir(scratch.path(""))
            .output()
            .expect(line);
        expect_exit(&output, 0);
        String::from_utf8(output.stdout).unwrap()
    };
    let arguments = r"-t2 -R @RG\tID:1\tSM:1\tPL:ILLUMINA ref.fa 1 2";
    tool("bwa index ref.fa");
    let (ours, theirs) = (outcome(&scratch, arguments).0, tool(&format!("bwa mem {arguments}")));
    scratch.write("ours.sam", &ours);
    tool("samtools faidx ref.fa");
    assert_contains(
        &tool("PicardCommandLine ValidateSamFile -I ours.sam -R ref.fa"),
        "No errors found",
    );

    let [ours, theirs] =
        [ours, theirs].map(|text| sam::parse(&text).into_iter().filter(|line| !line.has(0x900)));
    let sure: Vec<_> = ours.zip(theirs).filter(|(_, theirs)| theirs.quality >= 30).collect();
    let same = sure.iter().filter(|(ours, theirs)| ours.position == theirs.position).count();
    assert!(sure.len() > 50_000 && 1000 * same >= 999 * sure.len(), "{same} of {}", sure.len());
}
