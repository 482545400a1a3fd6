//! Files as people save them, and files that are damaged.

use proptest::prelude::*;
use seq_align::engine::Backend;
use seq_align::files::fasta;
use seq_align::mapping::InsertSize;

use crate::fixtures::{
    PROGRAM, bgzf, fastq, gzip, map, random_bases, reverse_complement, with_reference,
};
use crate::support::{Scratch, assert_contains, expect_exit, message, seeded};

/// A reference, and the FASTQ of 400 reads of it.
fn job() -> (Scratch, String, String) {
    let genome = random_bases(5000, 1);
    let reads = (0..400).map(|number| &genome[10 * number..][..40 + number % 90]);
    let text = fastq(reads.enumerate().map(|(number, read)| {
        if number % 2 == 0 { read.into() } else { reverse_complement(read) }
    }));
    (with_reference(&[&genome]), genome, text)
}

fn output(scratch: &Scratch, arguments: &str) -> String {
    scratch.output_of(PROGRAM, arguments, Backend::default())
}

#[test]
fn a_cut_between_bgzf_blocks_and_utf_16_are_named() {
    let (scratch, genome, text) = job();
    let without_end = |text: &str| {
        let whole = bgzf(text, 5000);
        whole[..whole.len() - bgzf("", 1).len()].to_vec()
    };
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (reads, cause) in [(without_end(&text), "end-of-file block is missing"), (utf16, "UTF-16")]
    {
        scratch.write("reads.fq", reads);
        scratch.expect_refusal(PROGRAM, "map ref.fa reads.fq -o out.sam", cause);
    }
    let reference = scratch.write("cut.fa.gz", without_end(&format!(">one\n{genome}\n")));
    assert_contains(&message(fasta::read(&reference)), "end-of-file block is missing");
}

#[test]
fn sam_keeps_its_header_in_a_file_that_takes_the_log_too() {
    let (scratch, _, text) = job();
    scratch.write("reads.fq", text);
    expect_exit(
        &scratch.shell(PROGRAM, "$0 map ref.fa - --device cpu < reads.fq > all.txt 2>&1"),
        0,
    );
    let all = String::from_utf8(scratch.read("all.txt")).unwrap();
    assert!(all.starts_with("@HD\t") && all.contains("\ndevice="));
    assert_eq!(all.lines().filter(|line| line.matches('\t').count() > 9).count(), 400);
}

#[test]
fn commas_part_the_numbers_of_an_insert_size() {
    let size = |text: &str| text.parse::<InsertSize>();
    assert_eq!(
        size("300,30,500,100").unwrap(),
        InsertSize { mean: 300.0, deviation: 30.0, proper: 100..=500 }
    );
    assert_eq!(size("300,30,500").unwrap().proper, 180..=500);
    assert_contains(&message(size("1,000,100")), "positive");
    assert_contains(&message(size("300,30,200")), "the mean must be from MIN to MAX");
}

/// `text` with `change` made to line `line` of every four.
fn with_lines(text: &str, line: usize, change: impl Fn(&str) -> String) -> String {
    let lines = text.lines().enumerate();
    lines
        .map(|(number, old)| if number % 4 == line { change(old) } else { old.into() } + "\n")
        .collect()
}

#[test]
fn reads_are_the_same_however_they_are_saved() {
    let (scratch, _, text) = job();
    assert!(
        text.contains("+\n@") && text.contains("+\n+"),
        "some qualities must look like other lines"
    );
    scratch.write("reads", &text);
    let expected = output(&scratch, "map ref.fa reads");
    let forms = [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into(),
        text.trim_end().into(),
        format!("\u{feff}# 样本\n\n{text}\n\n").into(),
        with_lines(&text, 0, |name| format!("{name}/1 a\tcomment")).into(),
        with_lines(&text, 1, |bases| bases.to_lowercase().replace('t', "u") + " ").into(),
        with_lines(&text, 2, |_| "+again".into()).into(),
        with_lines(&text, 3, |qualities| format!("{qualities}\n")).into(),
        gzip(&text),
        bgzf(&text, 60_000),
        bgzf(&text, 100),
        [bgzf(&text[..9000], 999), gzip(&text[9000..20_000]), bgzf(&text[20_000..], 999)].concat(),
        text.as_bytes().chunks(777).flat_map(gzip).chain(gzip("")).collect(),
    ];
    for (number, form) in forms.iter().enumerate() {
        scratch.write("reads", form);
        for flags in ["", "--batch-size 1"] {
            assert!(
                output(&scratch, &format!("map ref.fa reads {flags}")) == expected,
                "form {number}"
            );
        }
    }
}

#[test]
fn fasta_reads_have_no_qualities() {
    let (scratch, genome, _) = job();
    scratch.write(
        "reads.fa",
        format!(
            ">a first\r\n{}\r\n\r\n; note\r\n{}\r\n>empty\n>b\n{}",
            &genome[..30],
            &genome[30..70],
            &genome[5..55]
        ),
    );
    let lines = map(&scratch, "reads.fa", Backend::default());
    let found: Vec<_> = lines
        .iter()
        .map(|line| format!("{} {} {}", line.name, line.place(), line.qualities))
        .collect();
    assert_eq!(found, ["a 0 c1 1 70M *", "empty 4 * 0 * *", "b 0 c1 6 50M *"]);
}

#[test]
fn qualities_turn_with_their_read() {
    let (scratch, _, text) = job();
    scratch.write("reads.fq", &text);
    for (line, qualities) in
        map(&scratch, "reads.fq", Backend::default()).iter().zip(text.lines().skip(3).step_by(4))
    {
        assert_eq!(
            line.qualities,
            if line.has(0x10) { qualities.chars().rev().collect() } else { qualities.to_owned() }
        );
    }
}

#[test]
fn no_reads_give_a_header() {
    let (scratch, ..) = job();
    for empty in [Vec::new(), b"\n".to_vec(), gzip("")] {
        scratch.write("reads", empty);
        assert!(map(&scratch, "reads", Backend::default()).is_empty());
        let ran = scratch.command(PROGRAM, "run ref.fa reads --device cpu").output().unwrap();
        assert_contains(&expect_exit(&ran, 0), "warning: reads: it holds no reads");
        assert_eq!(ran.stdout, b"");
    }
}

#[test]
fn a_damaged_record_is_refused_by_its_number() {
    let (scratch, _, text) = job();
    let lines: Vec<_> = text.lines().collect();
    let with_line = |number: usize, new: &str| {
        [&lines[..number], &[new], &lines[number + 1..]].concat().join("\n").into_bytes()
    };
    let bases = lines[4 * 299 + 1];
    let cases = [
        (text[..text.len() - 9].into(), "record 400: it has 79 bases but 71 qualities"),
        (lines[..4 * 399 + 2].join("\n").into(), "record 400: the file ends in the middle of it"),
        (lines[..4 * 399 + 3].join("\n").into(), "record 400: it has 79 bases but 0 qualities"),
        (with_line(4 * 299, "r300"), "record 300: expected a FASTQ or FASTA header"),
        (with_line(4 * 299, &format!("@{}", "x".repeat(255))), "record 300: its name is longer"),
        (with_line(4 * 299, "@@SQ"), "record 300: its name starts with @"),
        (with_line(4 * 299 + 1, &bases.replacen('A', "E", 1)), "record 300: 'E' is no DNA base"),
        (
            with_line(4 * 299 + 1, &format!("{}\n{}", &bases[..9], &bases[9..])),
            "record 300: its third line",
        ),
        (
            with_line(4 * 299 + 3, &bases.replacen('A', "\t", 1).replacen('C', "é", 1)[1..]),
            "record 300: it",
        ),
        (b"BAM\x01".to_vec(), "record 1: expected a FASTQ or FASTA header"),
    ];
    for (content, cause) in cases {
        for content in [gzip(&content), content] {
            scratch.write("reads", content);
            for flags in ["", "--batch-size 1"] {
                scratch.expect_refusal(
                    PROGRAM,
                    &format!("map ref.fa reads -o out.sam {flags}"),
                    &format!("reads: {cause}"),
                );
            }
        }
    }
}

#[test]
fn damaged_gzip_is_refused() {
    let (scratch, _, text) = job();
    for whole in [gzip(&text), bgzf(&text, 5000)] {
        for cut in [5, whole.len() / 2, whole.len() - 8, whole.len() - 1] {
            scratch.write("reads.gz", &whole[..cut]);
            scratch.expect_refusal(
                PROGRAM,
                "map ref.fa reads.gz -o out.sam",
                ": the gzip data is cut short",
            );
        }
        scratch.expect_refusal(PROGRAM, "run ref.fa reads.gz -o out", "reads.gz: record 401: ");
        let checksum = whole.len() - 6;
        scratch.write(
            "reads.gz",
            [&whole[..checksum], &[!whole[checksum]], &whole[checksum + 1..]].concat(),
        );
        scratch.expect_refusal(PROGRAM, "run ref.fa reads.gz -o out", "checksum");
    }
    scratch.write("reads.fq", text);
    scratch.write("ref.gz", &gzip(scratch.read("ref.fa"))[..500]);
    scratch.expect_refusal(
        PROGRAM,
        "run ref.gz reads.fq -o out",
        "ref.gz: it is damaged or cut short",
    );
}

#[test]
fn mates_out_of_step_are_refused() {
    let (scratch, _, text) = job();
    let records: Vec<_> =
        text.split_inclusive('\n').collect::<Vec<_>>().chunks(4).map(<[_]>::concat).collect();
    scratch.write("all.fq", &text);
    scratch.write("short.fq", records[..399].concat());
    scratch.write("gap.fq", [&records[..250], &records[251..]].concat().concat());
    scratch.write("odd.fq", records[0].repeat(3));
    let cases = [
        ("all.fq short.fq", "short.fq: record 400: it is missing"),
        ("short.fq all.fq", "short.fq: record 400: it is missing"),
        (
            "all.fq gap.fq",
            r#"gap.fq: record 251: the mates are out of step: "r252" is paired with "r251""#,
        ),
        ("all.fq --interleaved", "all.fq: record 2: the mates are out of step"),
        ("odd.fq --interleaved", "odd.fq: record 4: it is missing"),
    ];
    for (files, cause) in cases {
        for flags in ["", "--batch-size 1"] {
            scratch.expect_refusal(
                PROGRAM,
                &format!("map ref.fa {files} -o out.sam {flags}"),
                cause,
            );
        }
    }
}

#[test]
fn a_long_read_is_refused_or_listed() {
    let (scratch, genome, _) = job();
    scratch.write(
        "reads.fq",
        fastq([&genome[..100], &genome[..1025], &genome.repeat(20), &genome[..100]]),
    );
    scratch.expect_refusal(
        PROGRAM,
        "map ref.fa reads.fq -o out.sam",
        "record 2: its 1025 bases are more than the limit of 1024",
    );
    let lines = map(&scratch, "reads.fq --skip-long --batch-size 1", Backend::default());
    let found: Vec<_> = lines.iter().map(|line| (line.is_mapped(), line.bases.len())).collect();
    assert_eq!(found, [(true, 100), (false, 1025), (false, 100_000), (true, 100)]);
    scratch.write("genome.fa", format!(">chromosome\n{}", genome.repeat(1000)));
    scratch.expect_refusal(
        PROGRAM,
        "run ref.fa genome.fa -o out",
        "record 1: it is longer than the limit",
    );
}

#[test]
fn a_reference_is_the_same_however_it_is_saved() {
    let expected = fasta::parse(b">a\nACGTNRACGT\n>b\nTTGA\n").unwrap().0;
    let forms = [
        ">a first\r\nacgtn\r\nrACGT\r\n\r\n>b\tsecond\r\nTTGA",
        ">a\rACGTNRACGT\r>b\rTTGA\r",
        "\u{feff}# 注释 >c\n\n> a x>y;z\nACGTX RACGT \n;note\n\u{feff}>b\n\tUUGA\n",
        "@a\nACGTNRACGT\n+\n@IIIIIIIII\n@b\nTTGA\n+\n>III\n",
    ];
    for form in forms {
        assert_eq!(fasta::parse(form.as_bytes()).unwrap().0, expected, "{form:?}");
    }
    let (reference, warnings) = fasta::parse(b">none\n>a\nACGTNRACGT\n>b\nTTGA\n").unwrap();
    assert_eq!(
        (reference, &*warnings[0]),
        (expected, r#"contig "none" has no bases, and is left out"#)
    );
}

#[test]
fn a_wrong_reference_is_refused() {
    let cases = [
        ("", "it holds no bases"),
        (">a\n", "it holds no bases"),
        ("\nACGT\n>a\nACGT", "line 2: expected a FASTA header"),
        (">a\nACGT\n>a x\nACGT", r#"two contigs are named "a""#),
        (">a\nACGT\n>\nACGT", "line 3: the contig has no name"),
        (">=\nACGT", "line 1: SAM cannot hold"),
        (">a\r\nACGT\r\nAC-T", "line 3: '-' is no DNA base"),
        (">a\nACGT>b\nACGT", "line 2: '>' is no DNA base"),
        (">protein\nMKVLE", "line 2: 'L' is no DNA base"),
        ("@a\nACGT\n+\nII", "record 1: it has 4 bases but 2 qualities"),
    ];
    for (text, cause) in cases {
        assert_contains(&message(fasta::parse(text.as_bytes())), cause);
    }
}

#[test]
fn names_stay_text_in_tables() {
    let (scratch, genome, _) = job();
    scratch.write("ref.fa", format!(">+cmd\n{genome}"));
    scratch.write("reads.fa", format!(">=1+\"1\n{}", &genome[..100]));
    let table = output(&scratch, "run ref.fa reads.fa -o results --extended - --summary sums");
    assert_contains(&table, "\n\"'=1+\"\"1\"\thighly_similar\t'+cmd\t0\t100\t+\t200\t");
    assert_contains(&String::from_utf8_lossy(&scratch.read("sums")), "\n'+cmd\t");
    assert_eq!(scratch.read("results"), b"=1+\"1 +cmd 0\n");
}

#[test]
fn a_read_group_is_in_the_header_and_on_every_record() {
    let (scratch, _, text) = job();
    scratch.write("reads.fq", text);
    for (flag, line) in
        [(r"@RG\tID:x\tSM:y", "@RG\tID:x\tSM:y\n@PG"), ("x", "@RG\tID:x\tSM:x\n@PG")]
    {
        let sam = output(&scratch, &format!("map ref.fa reads.fq -R {flag}"));
        assert_contains(&sam, line);
        assert_eq!(sam.matches("\tRG:Z:x\n").count(), 400);
    }
    for wrong in [r"@RG\tSM:y", "ID:x\n@SQ", r"ID:x\tsample", ""] {
        expect_exit(
            &scratch.command(PROGRAM, "map ref.fa reads.fq -R").arg(wrong).output().unwrap(),
            2,
        );
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    /// The lengths make the pieces that are packed in parallel end anywhere in a line and a word.
    #[test]
    fn every_letter_of_a_reference_is_kept(length in 500_000..700_000usize, width in prop_oneof![1..100usize, Just(1 << 20)], seed: u64) {
        let bases = random_bases(length, seed).replace("ACGTA", "NNYNN");
        let lines = bases.as_bytes().chunks(width).collect::<Vec<_>>().join(&b"\r\n"[..]);
        let reference = fasta::parse(&[b">a\nACG\n>b\n", &lines[..]].concat()).unwrap().0;
        let contig = &reference.contigs()[1];
        prop_assert!((contig.start..contig.start + contig.length).map(|at| reference.letter(at)).eq(bases.bytes()));
    }
}
