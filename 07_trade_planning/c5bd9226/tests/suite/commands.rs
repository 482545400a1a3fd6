//! The program, run as a user would.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use flate2::write::GzEncoder;
use trade_planning::engine::Backend;

use crate::fixtures::PROGRAM;
use crate::support::{Scratch, assert_contains, device_flags, expect_exit};

on_every_backend!(
    the_course_s_job_has_its_results_and_its_log,
    a_planner_gets_flows_cut_and_routes,
    a_stream_is_answered_line_by_line
);

const DIMACS: &str = "p max 4 4\nn 1 s\nn 4 t\na 1 2 3\na 1 2 4\na 2 4 5\na 4 3 1\n";

fn succeed(scratch: &Scratch, arguments: &str, backend: Backend) -> String {
    scratch.output_of(PROGRAM, arguments, backend)
}

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

fn the_course_s_job_has_its_results_and_its_log(backend: Backend) {
    let scratch = Scratch::new();
    succeed(&scratch, "gen course -o g.csr --queries q.txt", Backend::default());
    assert_eq!(scratch.read("g.csr").len(), 4 * (3 + 100_000 + 2_000_000));
    succeed(&scratch, "run g.csr --queries q.txt -o r.txt --log log.json --verify", backend);
    let (queries, results) = (text(&scratch, "q.txt"), text(&scratch, "r.txt"));
    assert_eq!(results.lines().count(), 10);
    for (query, result) in queries.lines().zip(results.lines()) {
        assert!(result.strip_prefix(query).unwrap().trim().parse::<u64>().unwrap() > 0);
    }
    let log = scratch.json("log.json");
    let ms = |key: &str| log[format!("{key}_ms")].as_f64().unwrap();
    assert!((ms("T_total") / ms("TPQ") - 10.0).abs() < 0.01 && ms("TTFQ") > ms("T_preprocess"));
    assert_eq!(log["speedup_vs_cpu"].is_f64(), backend.gpu.is_some());
}

fn a_planner_gets_flows_cut_and_routes(backend: Backend) {
    let scratch = Scratch::new();
    scratch.write(
        "g.csv",
        "from,to,capacity\n=A1,\"B, b\",1.5\n=A1,\"B, b\",4\n\"B, b\",C,2.25\nC,=A1,9\n",
    );
    let arguments = "run g.csv --source =A1 --sink C --flows f.csv --cut c.csv --routes r.csv";
    assert_eq!(succeed(&scratch, arguments, backend), "=A1 C 2.25\n");
    assert_eq!(
        text(&scratch, "f.csv"),
        "source,target,lane,from,to,flow,capacity\n'=A1,C,1,'=A1,\"B, b\",1.5,1.5\n\
         '=A1,C,2,'=A1,\"B, b\",0.75,4\n'=A1,C,3,\"B, b\",C,2.25,2.25\n"
    );
    assert_eq!(
        text(&scratch, "c.csv"),
        "source,target,lane,from,to,capacity\n'=A1,C,3,\"B, b\",C,2.25\n"
    );
    assert_eq!(
        text(&scratch, "r.csv"),
        "source,target,amount,route\n'=A1,C,2.25,\"'=A1 > \"\"B, b\"\" > C\"\n"
    );

    scratch.write("g.max", DIMACS);
    assert_eq!(succeed(&scratch, "run g.max --flows g.sol", backend), "1 4 5\n");
    assert_eq!(text(&scratch, "g.sol"), "s 5\nf 1 2 3\nf 1 2 2\nf 2 4 5\nf 4 3 0\n");
}

fn a_stream_is_answered_line_by_line(backend: Backend) {
    let scratch = Scratch::new();
    scratch.write("g.max", DIMACS);
    let mut command =
        scratch.command(PROGRAM, &format!("run g.max --queries - {}", device_flags(backend)));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let endless = format!("{}\n1 3\n", "9".repeat(200_000));
    for (lines, answer) in
        [("1 4\n", "1 4 5"), ("2 2\n1 9\n\n1 2\r\n", "1 2 7"), (&endless, "1 3 1")]
    {
        input.write_all(lines.as_bytes()).unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), answer);
    }
    drop(input);
    let errors = expect_exit(&child.wait_with_output().unwrap(), 1);
    for part in [
        "line 2: the source and the sink",
        "line 3: no node \"9\"",
        "line 6: larger than",
        "3 of the queries",
    ] {
        assert_contains(&errors, part);
    }
}

#[test]
fn a_network_may_be_zipped_renamed_or_undirected() {
    let scratch = Scratch::new();
    let zipped = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let members = [zipped("10 20\n"), zipped("30 20\n")].concat();
    scratch.write("g.TXT.gz", &members);
    scratch.write("cut.txt.gz", &members[..members.len() - 3]);
    scratch.write("g", DIMACS);
    let cpu = Backend::default();
    assert_eq!(succeed(&scratch, "run g.TXT.gz --source 10 --sink 30", cpu), "10 30 0\n");
    assert_eq!(
        succeed(&scratch, "run g.TXT.gz --source 10 --sink 30 --undirected", cpu),
        "10 30 1\n"
    );
    assert_eq!(succeed(&scratch, "run g --format dimacs", cpu), "1 4 5\n");
    scratch.expect_refusal(
        PROGRAM,
        "run cut.txt.gz --source 10 --sink 20",
        "cut.txt.gz: unexpected end",
    );
    scratch.expect_refusal(PROGRAM, "run g", "give --format");
}

#[test]
fn a_small_job_does_not_wait_for_a_gpu() {
    let scratch = Scratch::new();
    scratch.write("g.max", DIMACS);
    let log = expect_exit(&scratch.command(PROGRAM, "run g.max").output().unwrap(), 0);
    assert!(log.starts_with("using the CPU: it is done with so little input"), "{log}");
    assert_contains(&log, "\ndevice=CPU");
}

#[test]
fn doubtful_input_draws_a_warning() {
    let scratch = Scratch::new();
    scratch.write("g.csv", "Earth,Mars,1e-30\nMARS,Io,2\n");
    let run = scratch.command(PROGRAM, "run g.csv --source Earth --sink Io").output();
    let notes = expect_exit(&run.unwrap(), 0);
    assert_contains(&notes, "g.csv: \"MARS\" and \"Mars\" are two different nodes");
    assert_contains(&notes, "g.csv: capacities are rounded to 18 decimals");
    scratch.write("wide.csv", "Earth,Mars,1\nＭａｒｓ。,Io,2\n");
    let run = scratch.command(PROGRAM, "run wide.csv --source Earth --sink Io").output();
    assert_contains(&expect_exit(&run.unwrap(), 0), "are two different nodes");
}

#[test]
fn mistakes_cost_nothing() {
    let scratch = Scratch::new();
    scratch.write("g.max", DIMACS);
    scratch.write("open.txt", "1 2 5\n2 3 inf\n");
    scratch.write("old", "kept");
    for (name, lines) in
        [("same", "1 4\n3 3\n"), ("range", "0 4\n"), ("none", "# no\n"), ("late", "1 3\n2 3\n")]
    {
        scratch.write(name, lines);
    }
    for (arguments, cause) in [
        (
            "run g.max --queries same -o old",
            "same: line 2: the source and the sink are the same node",
        ),
        ("run g.max --queries range -o old", "range: line 1: no node \"0\": they are 1 to 4"),
        ("run g.max --queries none -o old", "none: there is no query"),
        ("run open.txt --queries late -o old --cut c.csv", "query 2 3: the flow is unbounded"),
        ("run open.txt", "open.txt: it names no terminals"),
        ("run open.txt --source 1 --sink 4", "no lane touches a node \"4\""),
        ("run absent.max", "absent.max"),
        ("run g.max -o g.max", "would overwrite"),
        ("run g.max --cut old --routes old", "would overwrite"),
        ("gen course -o g.mtx", "must end in .csr or .max"),
    ] {
        scratch.expect_refusal(PROGRAM, arguments, cause);
    }
    assert_eq!(text(&scratch, "old"), "kept");
    for arguments in ["run g.max --source 1", "run g.max --source 1 --sink 2 --queries same"] {
        expect_exit(&scratch.command(PROGRAM, arguments).output().unwrap(), 2);
    }
}

#[test]
fn the_demo_draws_the_flow_and_its_cut() {
    let scratch = Scratch::new();
    assert_contains(&succeed(&scratch, "", Backend::default()), "Earth can send 30 to Triton");
    let picture = text(&scratch, "trade_planning_demo.svg");
    assert_eq!(
        (picture.matches("<circle").count(), picture.matches("stroke=\"#c62828\"").count()),
        (8, 5)
    );
}

#[test]
fn bench_times_a_case() {
    let scratch = Scratch::new();
    succeed(&scratch, "bench --case course --json b.json", Backend::default());
    assert_eq!(scratch.json("b.json")["rows"][0]["kernel"], "cpu");
}

#[test]
fn a_network_of_any_size_is_generated_from_its_seed() {
    let scratch = Scratch::new();
    for (name, seed) in [("a", 1), ("b", 1), ("c", 2)] {
        let arguments =
            format!("gen --nodes 1k --arcs 7e3 --seed {seed} -o {name}.csr --queries {name}");
        succeed(&scratch, &arguments, Backend::default());
    }
    assert_eq!(scratch.read("a.csr"), scratch.read("b.csr"));
    assert_ne!(scratch.read("a.csr"), scratch.read("c.csr"));
    succeed(&scratch, "run a.csr --queries a -o r --verify --log log.json", Backend::default());
    let log = scratch.json("log.json");
    assert_eq!([&log["nodes"], &log["arcs"], &log["queries"]], [1000, 7000, 10]);
    scratch.expect_refusal(PROGRAM, "gen --nodes 1 -o d.csr", "two nodes");
    scratch.expect_refusal(PROGRAM, "gen --nodes 1e15 -o d.csr", "nodes");
}
