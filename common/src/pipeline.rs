//! Overlapping the stages of a stream of jobs, in bounded memory.

use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use crate::Result;

/// `0..len` in spans of `step`.
pub fn spans(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}

/// Runs `work` on each job, with one thread per worker, and passes the results to `finish` on the
/// calling thread in the order of `jobs`.
///
/// A worker that owns a CUDA stream reads, uploads, launches and downloads while the others are at
/// other stages and `finish` writes. Each worker holds one result at most. The first error in job
/// order ends the run.
pub fn overlap<W: Send, J: Sync, R: Send>(
    workers: &mut [W],
    jobs: &[J],
    work: impl Fn(&mut W, &J) -> Result<R> + Sync,
    mut finish: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let (count, work) = (workers.len(), &work);
    assert!(count > 0, "a pipeline needs a worker");
    thread::scope(|scope| {
        let mut results = Vec::new();
        for (index, worker) in workers.iter_mut().enumerate() {
            let (sender, receiver) = mpsc::sync_channel(0);
            results.push(receiver);
            // Sending fails once the receivers are dropped, which stops the worker.
            thread::Builder::new().spawn_scoped(scope, move || {
                let mut own_jobs = jobs.iter().skip(index).step_by(count);
                own_jobs.try_for_each(|job| sender.send(work(worker, job))).ok()
            })?;
        }
        let in_order = results.iter().cycle().take(jobs.len());
        in_order.map_while(|receiver| receiver.recv().ok()).try_for_each(|result| finish(result?))
    })
}
