//! What becomes of a job's files when it is redirected, fails or is stopped.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::{Scratch, assert_contains, expect_exit};

const PROGRAM: &str = "trade_planning";
const RUN: &str = "run lanes.csv --device cpu --source s --sink t";

fn with_network() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("lanes.csv", "s,t,5\n");
    scratch
}

#[test]
fn a_redirected_file_holds_both_the_answers_and_the_log() {
    let scratch = with_network();
    expect_exit(
        &scratch.shell(PROGRAM, &format!("(echo first; $0 {RUN}; echo last) > all.txt 2>&1")),
        0,
    );
    let all = String::from_utf8(scratch.read("all.txt")).unwrap();
    assert!(all.starts_with("first\ns t 5\ndevice=") && all.ends_with("\nlast\n"), "{all}");
}

#[test]
fn a_socket_serves_as_input_and_output() {
    let (scratch, (mut ours, theirs)) = (with_network(), UnixStream::pair().unwrap());
    ours.write_all(b"s,t,7\n").and_then(|()| ours.shutdown(Shutdown::Write)).unwrap();
    let end = || OwnedFd::from(theirs.try_clone().unwrap());
    let arguments = RUN.replace("lanes.csv", "/dev/stdin --format csv");
    expect_exit(
        &scratch.command(PROGRAM, &arguments).stdin(end()).stdout(end()).output().unwrap(),
        0,
    );
    drop(theirs);
    let mut answer = String::new();
    ours.read_to_string(&mut answer).unwrap();
    assert_eq!(answer, "s t 7\n");
}

#[test]
fn a_closed_pipe_fails_only_if_a_named_output_is_lost() {
    let scratch = with_network();
    scratch.write("cut.csv", "stale");
    let run = |flags: &str| {
        let (_, closed) = std::io::pipe().unwrap();
        scratch.command(PROGRAM, &format!("{RUN} {flags}")).stdout(closed).output().unwrap()
    };
    assert_eq!(expect_exit(&run(""), 0), "");
    assert_contains(&expect_exit(&run("--cut cut.csv"), 1), "not written: cut.csv");
    assert_eq!(scratch.names(), ["cut.csv", "lanes.csv"]);
}

#[test]
fn a_failing_log_leaves_every_old_file() {
    let scratch = with_network();
    scratch.write("out.txt", "old");
    let arguments = format!("{RUN} -o out.txt --cut cut.csv --log /dev/full");
    assert_contains(
        &expect_exit(&scratch.command(PROGRAM, &arguments).output().unwrap(), 1),
        "No space",
    );
    assert_eq!((scratch.read("out.txt"), scratch.names().len()), (b"old".into(), 2));
}

#[test]
fn a_failing_rename_brings_the_old_files_back() {
    let scratch = with_network();
    scratch.write("cut.csv", "old");
    let mut job = serving(&scratch, "--cut cut.csv --log late");
    fs::create_dir(scratch.path("late")).unwrap();
    drop(job.stdin.take());
    assert_contains(&expect_exit(&job.wait_with_output().unwrap(), 1), "late: Is a directory");
    assert_eq!((scratch.read("cut.csv"), scratch.names().len()), (b"old".into(), 3));
}

#[test]
fn read_only_files_and_redirected_inputs_are_kept() {
    let scratch = with_network();
    fs::set_permissions(scratch.write("kept.txt", "old"), Permissions::from_mode(0o444)).unwrap();
    scratch.expect_refusal(PROGRAM, "run lanes.csv --source s --sink t -o kept.txt", "read-only");
    scratch.write("q.txt", "s t\n");
    let output =
        scratch.shell(PROGRAM, "$0 run lanes.csv --device cpu --queries - -o q.txt < q.txt");
    assert_contains(&expect_exit(&output, 1), "overwrite");
    assert_eq!([scratch.read("kept.txt"), scratch.read("q.txt")], [&b"old"[..], b"s t\n"]);
}

/// A job that has answered one query, and waits for more.
fn serving(scratch: &Scratch, flags: &str) -> std::process::Child {
    let mut command =
        scratch.command(PROGRAM, &format!("run lanes.csv --device cpu --queries - {flags}"));
    let mut job = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    job.stdin.as_mut().unwrap().write_all(b"s t\n").unwrap();
    BufReader::new(job.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    job
}

#[test]
fn a_signal_leaves_no_partial_file() {
    let scratch = with_network();
    let mut job = serving(&scratch, "--cut cut.csv --log log.txt");
    let _open_input = job.stdin.take();
    assert_eq!(scratch.names().len(), 3);
    Command::new("sh").args(["-c", &format!("kill -TERM {}", job.id())]).status().unwrap();
    assert_eq!(
        (job.wait().unwrap().signal(), scratch.names()),
        (Some(15), vec!["lanes.csv".into()])
    );
}

#[test]
fn a_lack_of_memory_is_one_message() {
    let scratch = Scratch::new();
    scratch.write("lanes.txt", "1 2\n".repeat(10_000_000));
    let script = "ulimit -v 400000; $0 run lanes.txt --source 1 --sink 2 --device cpu --threads 2 --log log.txt";
    let stderr = expect_exit(&scratch.shell(PROGRAM, script), 1);
    assert_contains(&stderr, "not enough memory");
    assert_eq!((stderr.lines().count(), scratch.names()), (1, vec!["lanes.txt".into()]));
}
