//! From gzip to a finished BAM. samtools and Picard judge.

use std::collections::BTreeSet;
use std::process::Command;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use seq_align::engine::Backend;

use crate::fixtures::{
    PROGRAM, fastq, gzip, mutated, random_bases, reverse_complement, text_of, with_reference,
};
use crate::sam;
use crate::support::{Scratch, assert_contains, expect_exit};

const GROUP: &str = r"-R @RG\tID:1\tSM:s\tLB:a\tPL:ILLUMINA";
const SHEET: &str = "fastq_1,fastq_2,sample,library,platform\r\n1.fq,2.fq,s,a,ILLUMINA\r\n\
    3.fq,4.fq,s,a,ILLUMINA\r\n5.fq,6.fq,s,b,ILLUMINA\r\n7.fq,,s,a,ILLUMINA\r\n";

/// What another program prints.
#[track_caller]
fn tool(scratch: &Scratch, line: &str) -> String {
    let mut words = line.split(' ');
    let output = Command::new(words.next().unwrap())
        .args(words)
        .current_dir(scratch.path(""))
        .output()
        .expect(line);
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn run(scratch: &Scratch, arguments: &str) -> String {
    scratch.output_of(PROGRAM, arguments, Backend::default())
}

/// Four lanes whose fragments often share their ends, with clips, split reads and lone mates. No two
/// have the same sum of qualities.
fn with_lanes() -> Scratch {
    let contigs = [random_bases(70_000, 1), random_bases(20_000, 2)];
    let scratch = with_reference(&[&contigs[0], "ACGT", &contigs[1]]);
    let (mut rng, mut number) = (StdRng::seed_from_u64(1), 0);
    for lane in 0..4 {
        let mut files = [String::new(), String::new()];
        for _ in 0..900 {
            let (contig, start) =
                (&contigs[rng.random_range(0..5) / 4], 160 * rng.random_range(0..400));
            let (start, span) = (start % (contig.len() - 800), 300 + 10 * rng.random_range(0..2));
            let mut mates = [
                contig[start..start + 101].to_owned(),
                reverse_complement(&contig[start + span - 100..start + span]),
            ];
            match rng.random_range(0..12) {
                0 => mates[0] = mutated(&mates[0], 0..7),
                1 => mates[1] = mutated(&mates[1], 0..9),
                2 => mates[rng.random_range(0..2)] = random_bases(100, 100 + number),
                3 => mates[0].replace_range(60.., &contigs[0][69_000..69_041]),
                4 if number % 9 == 0 => mates = ["N".repeat(100), random_bases(100, 7)],
                _ => {}
            }
            mates.rotate_left(rng.random_range(0..2));
            number += 1;
            for (file, bases) in files.iter_mut().zip(mates) {
                let extra = (number * 1009 % 3607) as usize;
                let quality = |at: usize| {
                    if at < 100 {
                        char::from(b'5' + (extra / 100 + usize::from(at < extra % 100)) as u8)
                    } else {
                        '#'
                    }
                };
                *file += &format!(
                    "@t{number}\n{bases}\n+\n{}\n",
                    (0..bases.len()).map(quality).collect::<String>()
                );
            }
        }
        (1..)
            .zip(files)
            .for_each(|(side, text)| _ = scratch.write(&format!("{}.fq", 2 * lane + side), text));
    }
    scratch.write("lanes.csv", SHEET);
    scratch
}

#[test]
#[ignore = "needs samtools"]
fn samtools_reads_the_records_of_our_sam_in_every_container() {
    let scratch = with_lanes();
    let tags = "XA:A:x\tXB:i:-70000\tXC:f:0.5\tXD:H:1A\tXE:B:s,-3,4\tXF:i:300\tBC:Z:AC GT";
    scratch.write(
        "odd.fa",
        format!(">a {tags}\n{}RYn\n>b\n\n>c\nA\n", &random_bases(70_000, 1)[..60]),
    );
    for job in [
        &*format!("mem {GROUP} ref.fa 1.fq 2.fq"),
        "mem -aYM ref.fa 7.fq",
        "mem -C ref.fa odd.fa",
        "map ref.fa 1.fq 2.fq",
    ] {
        ["out.sam", "out.bam", "out.sam.gz"]
            .iter()
            .for_each(|name| _ = run(&scratch, &format!("{job} -o {name}")));
        let expected = tool(&scratch, "samtools view out.sam");
        assert!(
            ["out.bam", "out.sam.gz"]
                .iter()
                .all(|name| tool(&scratch, &format!("samtools view {name}")) == expected),
            "{job}"
        );
        tool(&scratch, "samtools quickcheck out.bam");
    }
}

#[test]
#[ignore = "needs samtools"]
fn samtools_sorts_and_indexes_as_we_do() {
    let scratch = with_lanes();
    run(&scratch, "mem ref.fa --lanes lanes.csv -o out.sam");
    run(&scratch, "mem -t3 ref.fa --lanes lanes.csv --sort -o ours.bam");
    tool(&scratch, "samtools sort --write-index -o theirs.bam out.sam");
    assert_contains(&tool(&scratch, "samtools view -H ours.bam"), "@HD\tVN:1.6\tSO:coordinate\n");
    let regions =
        ["c1:16300-16400", "c1:1-1", "c1:32769-49152", "c1:69000", "c2", "c3:9000-9001", "*"];
    let queries = regions.iter().map(|region| format!("view FILE {region}"));
    for query in queries.chain(["view FILE".into(), "idxstats FILE".into()]) {
        let [ours, theirs] = ["ours.bam", "theirs.bam"]
            .map(|file| tool(&scratch, &format!("samtools {}", query.replace("FILE", file))));
        assert!(ours == theirs && (!ours.is_empty() || query.contains("c2")), "{query}");
    }
}

#[test]
#[ignore = "needs samtools"]
fn samtools_finds_reads_on_a_long_contig_by_our_csi() {
    let (bases, gap) = (random_bases(4000, 3), 1 << 29);
    let scratch = Scratch::new();
    let padding = gzip("N".repeat(1 << 20)).repeat(gap >> 20);
    scratch.write(
        "ref.fa.gz",
        [gzip(format!(">long\n{}", &bases[..2000])), padding, gzip(&bases[2000..])].concat(),
    );
    scratch.write("reads.fq", fastq([3000, 100, 2500].map(|start| &bases[start..start + 100])));
    run(&scratch, "map ref.fa.gz reads.fq --stride 64 --sort -o out.bam");
    assert!(scratch.path("out.bam.csi").exists() && !scratch.path("out.bam.bai").exists());
    let names = |region: String| -> Vec<_> {
        sam::parse(&tool(&scratch, &format!("samtools view out.bam long:{region}")))
            .into_iter()
            .map(|line| line.name)
            .collect()
    };
    assert_eq!(names(format!("{}", gap + 2550)), ["r3", "r1"]);
    assert_eq!(names("1-1000".into()), ["r2"]);
}

#[test]
#[ignore = "needs samtools and Picard"]
fn samtools_and_picard_agree_on_the_duplicates() {
    let scratch = with_lanes();
    run(&scratch, "mem ref.fa --lanes lanes.csv -o out.sam");
    run(&scratch, "mem ref.fa --lanes lanes.csv --mark-duplicates --metrics ours.txt -o ours.bam");
    // Only on reads in the mapper's order does Picard also flag lone mates and supplementary records.
    tool(
        &scratch,
        "PicardCommandLine MarkDuplicates -I out.sam -O theirs.bam -M theirs.txt --ASSUME_SORT_ORDER queryname --READ_NAME_REGEX null",
    );
    let [ours, theirs] = ["ours.bam", "theirs.bam"].map(|file| -> BTreeSet<_> {
        let lines = sam::parse(&tool(&scratch, &format!("samtools view -f 0x400 {file}")));
        lines.into_iter().map(|line| (line.name, line.flag)).collect()
    });
    assert_eq!(ours, theirs);
    for flag in [0x4, 0x8, 0x800] {
        assert!(ours.iter().filter(|(_, own)| own & flag != 0).count() > 20, "{flag}");
    }
    let [ours, theirs] = ["ours.txt", "theirs.txt"].map(|file| -> Vec<_> {
        let text = text_of(scratch.path(file));
        let rows = text.lines().skip_while(|line| !line.starts_with("LIBRARY")).take(3);
        rows.flat_map(|row| row.split('\t'))
            .map(|cell| cell.parse::<f64>().map_or(cell.into(), |number| number.to_string()))
            .collect()
    });
    assert_eq!(ours, theirs);

    tool(&scratch, "samtools faidx ref.fa");
    assert_contains(
        &tool(&scratch, "PicardCommandLine ValidateSamFile -I ours.bam -R ref.fa"),
        "No errors found",
    );
}

#[test]
#[ignore = "needs samtools"]
fn samtools_import_s_bam_is_read_with_its_groups() {
    let scratch = with_lanes();
    tool(&scratch, r"samtools import -r ID:1 -r SM:s -r LB:a -1 1.fq -2 2.fq -o reads.bam");
    let records = |arguments: &str| run(&scratch, &format!("map ref.fa {arguments}"));
    let expected = records(r"1.fq 2.fq -R ID:1\tSM:s\tLB:a");
    assert!(records("reads.bam") == expected);
    assert_contains(&records("reads.bam -R other"), "\tRG:Z:other\n");

    // An aligned file is turned back into its reads, if its mates are together.
    run(&scratch, r"mem ref.fa 1.fq 2.fq -R ID:1\tSM:s\tLB:a -o aligned.bam");
    assert!(records("aligned.bam") == expected);
    tool(&scratch, "samtools sort -o sorted.bam aligned.bam");
    scratch.expect_refusal(PROGRAM, "mem -v1 ref.fa sorted.bam -o out.sam", "samtools collate");
    let whole = scratch.read("reads.bam");
    scratch.write("cut.bam", &whole[..whole.len() - 28]);
    scratch.expect_refusal(PROGRAM, "mem -v1 ref.fa cut.bam -o out.sam", "cut short");
}

/// The bytes of a BAM's header and records.
fn unzipped(scratch: &Scratch, name: &str) -> Vec<u8> {
    let (mut bytes, zipped) = (Vec::new(), scratch.read(name));
    std::io::Read::read_to_end(&mut flate2::read::MultiGzDecoder::new(&zipped[..]), &mut bytes)
        .unwrap();
    bytes
}

fn any_memory_gives_the_same_records(backend: Backend) {
    let scratch = with_lanes();
    let job = "map ref.fa --lanes lanes.csv --split --mark-duplicates";
    run(&scratch, &format!("{job} --metrics whole.txt -o whole.bam --threads 1"));
    let flags = "--metrics spilled.txt -o spilled.bam --memory 1M --batch-size 16 --log log.json";
    scratch.output_of(PROGRAM, &format!("{job} {flags}"), backend);
    assert!(scratch.json("log.json")["spilled_runs"].as_u64().unwrap() > 5);
    assert!(unzipped(&scratch, "whole.bam") == unzipped(&scratch, "spilled.bam"));
    assert_eq!(scratch.read("whole.txt"), scratch.read("spilled.txt"));
}

on_every_backend!(any_memory_gives_the_same_records);

#[test]
fn a_full_disk_leaves_nothing() {
    let scratch = with_lanes();
    let before = scratch.names();
    for memory in ["1M", "1G"] {
        let job = format!(
            "ulimit -f 100; $0 map ref.fa --lanes lanes.csv --sort --memory {memory} -o out.bam --device cpu"
        );
        assert_contains(&expect_exit(&scratch.shell(PROGRAM, &job), 1), "File too large");
        assert_eq!(scratch.names(), before);
    }
}

#[test]
fn what_cannot_be_written_or_read_is_named() {
    let scratch = with_lanes();
    scratch.write("twice.csv", "reads,sample\n1.fq,s\n1.fq,s\n");
    scratch.write("clash.csv", "reads,id,sample\n1.fq,x,s\n3.fq,x,t\n");
    scratch.write("lost.csv", "reads,sample\n1.fq,s\nlost.fq,s\n");
    scratch.write("nameless.csv", "reads,mates\n1.fq,2.fq\n");
    scratch.write("comment.fa", ">a 1:N:0:ACGT\nACGT\n");
    scratch.write("text.bam", ">a\nACGT\n");
    for (arguments, cause) in [
        ("1.fq -o out.cram", "samtools view -C"),
        ("1.fq --sort -o out.sam", "only BAM is sorted"),
        ("1.fq --sort --temp-dir nowhere -o out.bam", "a temporary file in nowhere"),
        ("--lanes twice.csv -o out.bam", "1.fq twice"),
        ("--lanes clash.csv -o out.bam", "have the ID"),
        ("--lanes lost.csv -o out.bam", "lost.fq"),
        ("--lanes nameless.csv -o out.bam", "`sample`"),
        ("-C comment.fa -o out.bam", "record 1: its comment"),
        ("text.bam -o out.bam", "not BAM"),
    ] {
        scratch.expect_refusal(PROGRAM, &format!("mem -v1 ref.fa {arguments}"), cause);
    }
}

#[test]
fn a_large_gzip_is_shared_among_threads_and_still_checked() {
    let scratch = with_reference(&[&random_bases(1000, 4)]);
    let text = fastq((0..30_000).map(|seed| random_bases(120, seed)));
    let zipped = gzip(&text);
    assert!(zipped.len() > 1 << 20);
    scratch.write("reads.fq", text);
    scratch.write("reads.gz", &zipped);
    assert!(
        run(&scratch, "map ref.fa reads.gz --threads 4") == run(&scratch, "map ref.fa reads.fq")
    );

    let flipped = |at: usize| [&zipped[..at], &[!zipped[at]], &zipped[at + 1..]].concat();
    let length = zipped.len();
    for damaged in [
        zipped[..length - 1].to_vec(),
        zipped[..length - 9000].to_vec(),
        flipped(length / 2),
        flipped(length - 6),
    ] {
        scratch.write("reads.gz", damaged);
        scratch.expect_refusal(
            PROGRAM,
            "map ref.fa reads.gz --threads 4 -o out.sam",
            "reads.gz: record",
        );
    }
}
