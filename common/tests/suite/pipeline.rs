use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use common::pipeline::overlap;
use common::{ensure, invalid};

use crate::support::message;

#[test]
fn workers_overlap_and_results_stay_ordered_and_few() {
    let jobs: Vec<usize> = (0..99).collect();
    let (together, started, mut finished) = (Barrier::new(3), AtomicUsize::new(0), Vec::new());
    let work = |(): &mut (), &job: &usize| {
        started.fetch_add(1, SeqCst);
        together.wait();
        Ok(job)
    };
    overlap(&mut [(); 3], &jobs, work, |job| {
        finished.push(job);
        assert!(started.load(SeqCst) <= finished.len() + 3);
        Ok(())
    })
    .unwrap();
    assert_eq!(finished, jobs);
}

#[test]
fn the_first_error_stops_everything() {
    let jobs: Vec<usize> = (0..1000).collect();
    let mut done = [0; 3];
    let work = |done: &mut usize, &job: &usize| {
        *done += 1;
        ensure!(job < 10, "job {job}");
        Ok(())
    };
    assert_eq!(message(overlap(&mut done, &jobs, work, Ok)), "job 10");
    assert!(done.iter().sum::<usize>() <= 14);
    assert_eq!(message(overlap(&mut done, &jobs, work, |()| Err(invalid!("disk")))), "disk");
}
