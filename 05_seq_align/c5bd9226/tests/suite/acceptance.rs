//! The tools that come after a mapper must take its SAM without a word, and find planted variants.

use std::collections::BTreeSet;

use seq_align::engine::Backend;

use crate::fixtures::{PROGRAM, mutated, random_bases, with_golden_data, with_reference};
use crate::support::{Scratch, assert_contains, expect_exit};

/// The output of a tool that must have nothing to complain of.
#[track_caller]
fn quietly(scratch: &Scratch, line: &str) -> String {
    let mut words = line.split(' ');
    let mut command = std::process::Command::new(words.next().unwrap());
    let output = command.args(words).current_dir(scratch.path("")).output().expect(line);
    let is_remark = |line: &&str| {
        line.starts_with("[mpileup]") || line.starts_with("Note: none of --samples-file")
    };
    assert_eq!(expect_exit(&output, 0).lines().find(|line| !is_remark(line)), None, "{line}");
    String::from_utf8(output.stdout).unwrap()
}

/// Maps, sorts and indexes. `calmd` would name any NM or MD that it finds to differ.
fn sorted_statistics(scratch: &Scratch, reads: &str) -> String {
    scratch.output_of(
        PROGRAM,
        &format!("map ref.fa {reads} -R patient -o out.sam"),
        Backend::default(),
    );
    for line in [
        "view -b -o all.bam out.sam",
        "sort -o sorted.bam all.bam",
        "index sorted.bam",
        "calmd sorted.bam ref.fa",
    ] {
        quietly(scratch, &format!("samtools {line}"));
    }
    quietly(scratch, "samtools flagstat sorted.bam")
}

#[test]
#[ignore = "needs samtools"]
fn samtools_takes_the_mixed_reads() {
    assert_contains(&sorted_statistics(&with_golden_data(), "data/mixed.fq.gz"), "1349 + 0 mapped");
}

#[test]
#[ignore = "needs samtools and bcftools"]
fn samtools_and_bcftools_recover_planted_variants() {
    let genome = random_bases(60_000, 1);
    let scratch = with_reference(&[&genome]);
    let (mut patient, mut planted) = (genome.clone(), BTreeSet::new());
    for number in (1..60).rev() {
        let length = 1 + number % 11;
        // A gap that cannot shift to the left has one spelling.
        let place = (1000 * number..)
            .find(|&place| genome.as_bytes()[place] != genome.as_bytes()[place + length])
            .unwrap();
        let (anchor, longer) = (&genome[place..=place], &genome[place..=place + length]);
        let (old, new) = match number % 3 {
            0 => (anchor, mutated(anchor, [0])),
            1 => (longer, anchor.into()),
            _ => (anchor, anchor.to_owned() + &mutated(anchor, [0]).repeat(length)),
        };
        patient.replace_range(place..place + old.len(), &new);
        planted.insert(format!("patient {} {old} {new}", place + 1));
    }
    scratch.write("patient.fa", format!(">p\n{patient}\n"));
    scratch.output_of(
        PROGRAM,
        "gen reads patient.fa --style illumina --count 8000 -o 1.fq --mates 2.fq",
        Backend::default(),
    );
    assert_contains(&sorted_statistics(&scratch, "1.fq 2.fq"), "16000 + 0 mapped");

    quietly(&scratch, "bcftools mpileup -f ref.fa -Ou -o pile.bcf sorted.bam");
    quietly(&scratch, "bcftools call -mv -Ou -o calls.bcf pile.bcf");
    let normalise = ["norm", "-f", "ref.fa", "-o", "calls.vcf", "calls.bcf"];
    expect_exit(
        &std::process::Command::new("bcftools")
            .args(normalise)
            .current_dir(scratch.path(""))
            .output()
            .unwrap(),
        0,
    );
    // The patient has one haplotype, so a variant is in all its reads.
    let calls = quietly(
        &scratch,
        r#"bcftools query -i GT="AA"&&QUAL>=30 -f [%SAMPLE]\t%POS\t%REF\t%ALT\n calls.vcf"#,
    );
    assert_eq!(calls.lines().map(|line| line.replace('\t', " ")).collect::<BTreeSet<_>>(), planted);
}
