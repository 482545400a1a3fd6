//! Against parasail's exact scores, bwa mem's answers, and the origins of simulated reads.

use std::path::Path;

use seq_align::engine::Backend;

use crate::fixtures::{Row, map, number, rows, run, text_of, with_golden_data};
use crate::support::{Scratch, outside_data};

fn table(scratch: &Scratch, name: &str) -> Vec<Row> {
    rows(&text_of(scratch.path(name)))
}

fn check_exhaustive(scratch: &Scratch, reads: &str, exact: &str, backend: Backend) {
    let (exact, arguments) = (table(scratch, exact), format!("{reads} --exhaustive"));
    let column = |name| exact.iter().map(|row| number(row, name)).collect::<Vec<_>>();
    let affine: Vec<_> =
        map(scratch, &arguments, backend).iter().map(|line| line.tag("AS")).collect();
    assert_eq!(affine, column("affine_score"));
    let course: Vec<_> =
        run(scratch, &arguments, backend).iter().map(|row| number(row, "score")).collect();
    assert_eq!(course, column("course_score"));
}

/// Whatever reaches the threshold is found, and a tie has no quality.
fn check_seeded(scratch: &Scratch, reads: &str, exact: &str, backend: Backend) {
    for (line, exact) in map(scratch, reads, backend).iter().zip(table(scratch, exact)) {
        let best = number(&exact, "affine_score");
        assert_eq!(
            line.is_mapped().then(|| line.tag("AS")),
            (best >= 30).then_some(best),
            "{line:?}"
        );
        assert!(number(&exact, "affine_second") < best || line.quality == 0, "{line:?}");
    }
}

fn exhaustive_scores_are_parasail_s(backend: Backend) {
    let scratch = with_golden_data();
    for set in ["course", "mixed"] {
        check_exhaustive(
            &scratch,
            &format!("data/{set}.fq.gz"),
            &format!("data/{set}.exact.tsv.gz"),
            backend,
        );
    }
}

fn seeds_find_the_exact_scores(backend: Backend) {
    let scratch = with_golden_data();
    for set in ["course", "mixed"] {
        check_seeded(
            &scratch,
            &format!("data/{set}.fq.gz"),
            &format!("data/{set}.exact.tsv.gz"),
            backend,
        );
    }
}

fn the_course_s_reads_are_placed_or_unknown(backend: Backend) {
    let scratch = with_golden_data();
    let found = run(&scratch, "data/course.fq.gz", backend);
    let [results, truth] =
        ["results.txt", "data/course.truth.txt.gz"].map(|name| text_of(scratch.path(name)));
    assert_eq!(results.lines().count(), 1500);
    let mut elsewhere = 0;
    for ((row, exact), (result, truth)) in found
        .iter()
        .zip(table(&scratch, "data/course.exact.tsv.gz"))
        .zip(results.lines().zip(truth.lines()))
    {
        let [_, contig, start] = truth.split(' ').collect::<Vec<_>>()[..] else {
            assert_eq!(result, truth);
            continue;
        };
        assert_eq!(result, format!("{} {} {}", exact["read"], row["contig"], row["start"]));
        assert_eq!(row["score"], exact["course_score"]);
        let is_near =
            row["contig"] == contig && number(row, "start").abs_diff(start.parse().unwrap()) <= 20;
        assert!(is_near || row["mapq"] == "0", "{row:?}");
        elsewhere += usize::from(!is_near);
    }
    assert!(elsewhere <= 14, "only 14 reads tie with another place, but {elsewhere} are elsewhere");
}

fn mixed_reads_fare_as_well_as_with_bwa(backend: Backend) {
    let scratch = with_golden_data();
    let truth = table(&scratch, "data/mixed.truth.tsv.gz");
    // Those at their origin, those that are sure of a place, and those that are wrongly so.
    let grade = |places: Vec<(String, i64, i64)>| {
        let mut counts = [0; 3];
        for ((contig, position, quality), origin) in places.into_iter().zip(&truth) {
            if ["random", "foreign"].contains(&&*origin["kind"]) {
                assert_eq!(contig, "*");
                continue;
            }
            // A clip moves the start, but not off the origin.
            let span = number(origin, "start") - 20..number(origin, "end");
            let is_right = contig == origin["contig"] && span.contains(&position);
            for (count, holds) in
                counts.iter_mut().zip([is_right, quality >= 30, quality >= 30 && !is_right])
            {
                *count += usize::from(holds);
            }
        }
        counts
    };
    let ours = map(&scratch, "data/mixed.fq.gz", backend).into_iter();
    let ours = grade(ours.map(|line| (line.contig, line.position, line.quality.into())).collect());
    let peer = table(&scratch, "data/mixed.bwa.tsv.gz").into_iter();
    let peer = grade(
        peer.map(|row| (row["rname"].clone(), number(&row, "pos"), number(&row, "mapq"))).collect(),
    );
    assert!(ours[0] >= peer[0] && ours[1] >= peer[1] && ours[2] == 0, "{ours:?} against {peer:?}");
}

/// The two sets of real reads: each folder with its reference, and the ending of its tables.
fn real_sets() -> [(Scratch, &'static str); 2] {
    let folder = outside_data("05_seq_align");
    let set = |folder: &Path, reference: &str, ending| {
        let scratch = Scratch::new();
        scratch.copy(folder.join(reference), "ref.fa");
        for name in crate::support::names_in(folder).iter().filter(|name| name.contains('.')) {
            scratch.copy(folder.join(name), name);
        }
        (scratch, ending)
    };
    [set(&folder, "ref.fa", "tsv"), set(&folder.join("more"), "small.fa", "tsv.gz")]
}

fn real_reads_fare_as_with_parasail_and_bwa(backend: Backend) {
    let sets = real_sets();
    for (scratch, ending) in &sets {
        let exact = format!("real_1.exact.{ending}");
        check_exhaustive(scratch, "real_1.fq.gz", &exact, backend);
        check_seeded(scratch, "real_1.fq.gz", &exact, backend);
        let (ours, peer) = (
            map(scratch, "real_1.fq.gz real_2.fq.gz", backend),
            table(scratch, &format!("real.bwa.{ending}")),
        );
        assert_eq!(ours.len(), peer.len());
        for (line, row) in ours.iter().zip(peer) {
            // bwa also gives an unmapped read the strand of its mate.
            let flags = if line.has(0xc) { 0xcf } else { 0xff };
            assert_eq!(i64::from(line.flag) & flags, number(&row, "flag") & flags, "{line:?}");
            assert_eq!(
                (&line.name, &line.contig, line.position),
                (&row["qname"], &row["rname"], number(&row, "pos"))
            );
        }
    }
    for reads in ["real_2", "small_course"] {
        check_exhaustive(
            &sets[1].0,
            &format!("{reads}.fq.gz"),
            &format!("{reads}.exact.tsv.gz"),
            backend,
        );
    }
}

on_every_backend!(
    exhaustive_scores_are_parasail_s,
    seeds_find_the_exact_scores,
    the_course_s_reads_are_placed_or_unknown,
    mixed_reads_fare_as_well_as_with_bwa,
);

#[test]
#[ignore = "needs LEARNING_CUDA_DATA"]
fn outside_real_reads() {
    real_reads_fare_as_with_parasail_and_bwa(Backend::default());
}

#[test]
#[ignore = "needs a GPU and LEARNING_CUDA_DATA"]
fn gpu_outside_real_reads() {
    crate::support::gpu_backends().into_iter().for_each(real_reads_fare_as_with_parasail_and_bwa);
}
