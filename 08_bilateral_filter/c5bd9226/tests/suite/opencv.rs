use std::fs;
use std::path::Path;

use bilateral_filter::engine::Backend;
use bilateral_filter::{Border, Image, Settings, definition};
use clap::ValueEnum;

use crate::fixtures::{deviation, filter, read, settings};
use crate::support::outside_data;

/// Checks `count` cases of a folder's `cases.tsv`: no error above 1, and a pooled mean of 1e-3.
fn check_cases(folder: &Path, count: usize, filter: impl Fn(&Image, &Settings) -> Image) {
    let table = fs::read_to_string(folder.join("cases.tsv")).unwrap();
    assert_eq!(table.lines().count(), 1 + count);
    let (mut errors, mut samples) = (0, 0);
    for line in table.lines().skip(1) {
        let cells: Vec<_> = line.split('\t').collect();
        let number = |column: usize| cells[column].parse::<f64>().unwrap();
        let border = Border::from_str(cells[4], false).unwrap();
        let settings = Settings { border, ..settings(number(1) as usize, number(2), number(3)) };
        let filtered = filter(&read(folder.join(cells[0])), &settings);
        let deviation = deviation(&filtered, &read(folder.join(cells[5])));
        assert!(deviation.max <= 1, "{line}: {deviation:?}");
        errors += deviation.sum as usize;
        samples += deviation.samples;
    }
    println!("{errors} of {samples} samples differ from OpenCV's");
    assert!(1000 * errors <= samples);
}

fn small_cases(backend: Backend) {
    check_cases(Path::new("tests/data"), 14, |image, settings| {
        filter(backend, image, settings, None)
    });
}

fn all_cases(backend: Backend) {
    let folder = outside_data("08_bilateral_filter");
    check_cases(&folder, 28, |image, settings| filter(backend, image, settings, None));
}

on_every_backend!(small_cases);

#[test]
fn the_definition_is_opencvs() {
    check_cases(Path::new("tests/data"), 14, |image, settings| {
        definition::filter(image, settings, None)
    });
}

#[test]
#[ignore = "needs LEARNING_CUDA_DATA"]
fn outside_answers_on_the_cpu() {
    all_cases(Backend::default());
}

#[test]
#[ignore = "needs a GPU and LEARNING_CUDA_DATA"]
fn outside_answers_with_gpu_kernels() {
    crate::support::gpu_backends().into_iter().for_each(all_cases);
}
