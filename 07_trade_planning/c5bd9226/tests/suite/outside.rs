//! Against the answers of OR-Tools and hi_pr, from `$LEARNING_CUDA_DATA`.

use std::fs;
use std::path::Path;

use clap::ValueEnum;
use sha2::{Digest, Sha256};
use trade_planning::engine::Backend;
use trade_planning::files::{self, Format, csr};
use trade_planning::samples::Sample;
use trade_planning::{Query, Solver};

use crate::fixtures::{PROGRAM, proved};
use crate::support::{Scratch, device_flags, expect_exit, gpu, gpu_backends, outside_data};

const TOPIC: &str = "07_trade_planning";

fn table(path: &Path) -> Vec<Vec<String>> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

fn check_real_files(backend: Backend) {
    for folder in [outside_data(TOPIC), outside_data(TOPIC).join("more")] {
        let rows = table(&folder.join("expected.tsv"));
        assert!(rows.len() > 20);
        for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
            let path = folder.join(&rows[0][0]);
            let loaded = files::read(&path, Format::of(&path).unwrap()).unwrap();
            let network = &loaded.network;
            let mut solver = Solver::new(network, backend).unwrap();
            for row in rows {
                let Query { source, sink } = network.query(&row[1], &row[2]).unwrap();
                let flow = proved(network, &mut solver, source, sink);
                let count =
                    |side: Vec<bool>| side.iter().filter(|&&is_in| is_in).count().to_string();
                let value = if row[3].contains('.') {
                    row[3].trim_end_matches('0').trim_end_matches('.')
                } else {
                    &row[3]
                };
                assert_eq!(network.amount(flow.value), value, "{row:?}");
                assert_eq!(
                    [count(flow.source_side()), count(flow.sink_side())],
                    row[4..],
                    "{row:?}"
                );
                assert!(!loaded.is_rounded);
            }
        }
    }
    let scratch = Scratch::new();
    let [graph, queries, expected] = ["csr", "queries", "expected"]
        .map(|extension| outside_data(TOPIC).join("chicago_regional").with_extension(extension));
    let mut run = scratch.command(PROGRAM, &format!("run -o out {}", device_flags(backend)));
    expect_exit(&run.arg(graph).arg("--queries").arg(queries).output().unwrap(), 0);
    assert!(scratch.read("out") == fs::read(expected).unwrap());
}

#[test]
#[ignore = "needs the outside data"]
fn outside_real_files_have_their_answers() {
    check_real_files(Backend::default());
}

#[test]
#[ignore = "needs a GPU and the outside data"]
fn gpu_large_outside_real_files_have_their_answers() {
    gpu_backends().into_iter().for_each(check_real_files);
}

/// The generated network is the reference's, byte for byte, and `queries` of it have their answers.
fn check_benchmark(name: &str, backend: Backend, queries: usize) {
    let (network, drawn) = Sample::from_str(name, false).unwrap().generate().unwrap();
    let digest = format!("{:x}  {name}.csr", Sha256::digest(csr::encode(&network).unwrap()));
    assert!(
        fs::read_to_string(outside_data(TOPIC).join("benchmarks.sha256"))
            .unwrap()
            .contains(&digest)
    );
    let rows = table(&outside_data(TOPIC).join("benchmarks.tsv"));
    let rows: Vec<_> = rows.iter().filter(|row| row[0] == name).collect();
    assert_eq!(rows.len(), 10);
    let mut solver = Solver::new(&network, backend).unwrap();
    for (row, query) in rows.into_iter().zip(drawn).rev().take(queries) {
        assert_eq!(network.query(&row[2], &row[3]).unwrap(), query);
        assert_eq!(solver.solve(query).unwrap().value.to_string(), row[4], "{row:?}");
    }
}

const BENCHMARKS: [&str; 4] = ["uniform", "rmat", "grid", "rmf"];

#[test]
#[ignore = "needs the outside data"]
fn outside_generated_networks_are_the_reference_s() {
    BENCHMARKS.into_iter().for_each(|name| check_benchmark(name, Backend::default(), 1));
}

#[test]
#[ignore = "needs a GPU and the outside data"]
fn gpu_large_outside_benchmarks_have_their_answers() {
    let tuned = Backend { gpu: Some(gpu()), ..Backend::default() };
    // The CPU path takes minutes for them all, so it is checked here, on a large machine.
    std::thread::scope(|scope| {
        for name in BENCHMARKS {
            scope.spawn(move || check_benchmark(name, Backend::default(), 10));
            scope.spawn(move || check_benchmark(name, tuned, 10));
        }
    });
}
