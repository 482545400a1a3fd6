//! Handing batches to workers as they come, and taking their results in order.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, PoisonError};
use std::thread;

use common::{Result, invalid};

/// Runs `work` on all that `next` gives, with a thread for each of the `workers`, and passes the
/// results to `finish` on the calling thread in their order. The first error ends the run.
///
/// Only twice as many jobs as workers are under way at once. `next` may wait for input, and is told
/// when that has become pointless.
pub fn in_order<W: Send, J, R: Send>(
    workers: &mut [W],
    next: impl FnMut(&AtomicBool) -> Option<J> + Send,
    work: impl Fn(&mut W, J) -> R + Sync,
    mut finish: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let (tickets, results) = sync_channel(2 * workers.len());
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
