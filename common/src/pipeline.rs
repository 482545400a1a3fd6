//! Overlapping the stages of a stream of jobs, in bounded memory.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, PoisonError};
use std::thread;

use rayon::prelude::*;

use crate::{Result, invalid};

/// `0..len` in spans of `step`.
pub fn spans(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}

/// Runs `work` on each job, with one thread per worker, and passes the results to `finish` on the
/// calling thread in the order of `jobs`.
///
/// A worker that owns a CUDA stream reads, uploads, launches and downloads while the others are at
/// other stages and `finish` writes. There is one result for each worker at most. The first error in job
/// order ends the run.
pub fn overlap<W: Send, J: Sync, R: Send>(
    workers: &mut [W],
    jobs: &[J],
    work: impl Fn(&mut W, &J) -> Result<R> + Sync,
    mut finish: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    assert!(!workers.is_empty(), "a pipeline needs a worker");
    let (ahead, mut jobs) = (workers.len(), jobs.iter());
    in_order(workers, ahead, |_| jobs.next(), work, |result| finish(result?))
}

/// Runs `work` on all that `next` gives, with a thread for each of the `workers`, and passes the
/// results to `finish` on the calling thread in their order. The first error ends the run.
///
/// Only `ahead` jobs are under way beyond the one that is being finished. `next` may wait for input, and is told
/// when that has become pointless.
pub fn in_order<W: Send, J, R: Send>(
    workers: &mut [W],
    ahead: usize,
    next: impl FnMut(&AtomicBool) -> Option<J> + Send,
    work: impl Fn(&mut W, J) -> R + Sync,
    mut finish: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let (tickets, results) = sync_channel(ahead);
    let (feed, is_cancelled) = (Mutex::new(Some((next, tickets))), AtomicBool::new(false));
    let take = || {
        let mut feed = feed.lock().unwrap_or_else(PoisonError::into_inner);
        // It is put back only with a job. Dropping it ends the results.
        let (mut next, tickets) = feed.take()?;
        let (job, (sender, ticket)) = (next(&is_cancelled)?, sync_channel(1));
        tickets.send(ticket).ok()?;
        *feed = Some((next, tickets));
        Some((job, sender))
    };
    thread::scope(|scope| {
        let (take, work) = (&take, &work);
        let run = || {
            for worker in workers {
                thread::Builder::new().spawn_scoped(scope, move || {
                    while let Some((job, sender)) = take() {
                        let _ = sender.send(work(worker, job));
                    }
                })?;
            }
            let lost = |_| invalid!("a worker has failed");
            results.into_iter().try_for_each(|ticket| finish(ticket.recv().map_err(lost)?))
        };
        let finished = run();
        is_cancelled.store(true, Relaxed);
        finished
    })
}

/// The `pieces` one after another, copied by all threads.
pub fn joined<T: Send>(pieces: Vec<Vec<T>>) -> Vec<T> {
    let len = pieces.iter().map(Vec::len).sum();
    let mut all = Vec::with_capacity(len);
    let mut room = all.spare_capacity_mut();
    let places =
        pieces.iter().map(|piece| room.split_off_mut(..piece.len()).expect("it has room for all"));
    (places.collect::<Vec<_>>(), pieces).into_par_iter().for_each(|(place, piece)| {
        place.iter_mut().zip(piece).for_each(|(slot, value)| _ = slot.write(value));
    });
    // SAFETY: the places cover so many values, and each is as long as its piece.
    unsafe { all.set_len(len) };
    all
}
