//! Mates: insert sizes, rescue, and what each says of the other.

use approx::assert_abs_diff_eq;
use seq_align::engine::Backend;
use seq_align::mapping::InsertSize;

use crate::fixtures::{
    PROGRAM, fastq, map, mutated, random_bases, reverse_complement, with_reference,
};
use crate::support::{Scratch, assert_contains, expect_exit};

fn write_pairs(scratch: &Scratch, pairs: &[[String; 2]]) {
    scratch.write("1.fq", fastq(pairs.iter().map(|pair| &pair[0])));
    scratch.write("2.fq", fastq(pairs.iter().map(|pair| reverse_complement(&pair[1]))));
}

fn mates_find_and_describe_each_other(backend: Backend) {
    let (genome, other) = (random_bases(6000, 1), random_bases(500, 2));
    let scratch = with_reference(&[&genome, &format!("{other}{}", &genome[3000..3100])]);
    let at = |start: usize| genome[start..start + 100].to_owned();
    let pairs = [
        [at(100), at(300)],
        // The second has no seed left.
        [at(1000), mutated(&at(1200), (9..95).step_by(12))],
        // The second has a copy on the other contig.
        [at(2800), at(3000)],
        [at(100), at(5000)],
        [at(100), other[..100].to_owned()],
        [at(100), random_bases(100, 3)],
        [random_bases(100, 4), at(300)],
        [at(300), at(100)],
        [String::new(), String::new()],
    ];
    write_pairs(&scratch, &pairs);
    for mode in ["", "--exhaustive"] {
        let lines = map(&scratch, &format!("1.fq 2.fq -I 300,30 {mode}"), backend);
        let found = lines
            .chunks(2)
            .map(|pair| format!("{}, {}, {}", pair[0].place(), pair[1].place(), pair[0].template));
        assert_eq!(
            found.collect::<Vec<_>>(),
            [
                "99 c1 101 100M, 147 c1 301 100M, 300",
                "99 c1 1001 100M, 147 c1 1201 100M, 300",
                "99 c1 2801 100M, 147 c1 3001 100M, 300",
                "97 c1 101 100M, 145 c1 5001 100M, 5000",
                "97 c1 101 100M, 145 c2 1 100M, 0",
                "73 c1 101 100M, 133 c1 101 *, 0",
                "101 c1 301 *, 153 c1 301 100M, 0",
                "97 c1 301 100M, 145 c1 101 100M, -300",
                "77 * 0 *, 141 * 0 *, 0",
            ]
        );
        assert_eq!((lines[5].quality, lines[5].tag("XS"), &*lines[16].bases), (60, 100, "*"));
    }
    assert!(!map(&scratch, "2.fq", backend)[1].is_mapped());
}

fn a_fragment_in_a_repeat_stays_together_and_unsure(backend: Backend) {
    let unit = random_bases(400, 5);
    let genome: String =
        (0..40).map(|copy| format!("{unit}{}", random_bases(600, 10 + copy))).collect();
    let scratch = with_reference(&[&genome]);
    let pairs: Vec<_> = (0..30)
        .map(|start| [&unit[start..start + 100], &unit[start + 200..start + 300]].map(String::from))
        .collect();
    write_pairs(&scratch, &pairs);
    let lines = map(&scratch, "1.fq 2.fq -I 300,30", backend);
    assert!(
        lines.iter().all(|line| line.has(0x2) && line.template.abs() == 300 && line.quality == 0)
    );
    assert!(lines.iter().any(|line| line.position / 1000 != lines[0].position / 1000));
}

fn the_insert_size_is_estimated(backend: Backend) {
    let scratch = with_reference(&[&random_bases(50_000, 6)]);
    scratch.output_of(
        PROGRAM,
        "gen reads ref.fa --style illumina --count 3000 -o 1.fq --mates 2.fq",
        backend,
    );
    let lines = map(&scratch, "1.fq 2.fq --log log.json", backend);
    assert!(lines.iter().filter(|line| !line.has(0x2)).count() <= 6);
    let log = scratch.json("log.json");
    assert_abs_diff_eq!(log["insert_mean"].as_f64().unwrap(), 450.0, epsilon = 4.0);
    assert_abs_diff_eq!(log["insert_deviation"].as_f64().unwrap(), 45.0, epsilon = 3.0);
}

on_every_backend!(
    mates_find_and_describe_each_other,
    a_fragment_in_a_repeat_stays_together_and_unsure,
    the_insert_size_is_estimated
);

#[test]
fn outliers_do_not_move_the_estimate() {
    let insert = InsertSize::estimate((280..=320).chain([1, 5000, 1 << 40]).collect()).unwrap();
    assert_abs_diff_eq!(insert.mean, 300.0);
    assert!(insert.proper.contains(&340) && !insert.proper.contains(&500));
}

#[test]
fn a_few_pairs_get_a_broad_size_and_a_warning() {
    let genome = random_bases(2000, 7);
    let scratch = with_reference(&[&genome]);
    write_pairs(&scratch, &[[genome[..100].into(), genome[800..900].into()]]);
    let output = scratch.command(PROGRAM, "map ref.fa 1.fq 2.fq --device cpu").output().unwrap();
    assert_contains(&expect_exit(&output, 0), "too few pairs to estimate the insert size");
    assert_contains(&String::from_utf8_lossy(&output.stdout), "r1\t99\tc1\t1\t");
}
