//! Computing on the CPU or a card from Python, with the interpreter's lock released.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cudarc::driver::{CudaStream, result};
use pyo3::Python;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::gpu::{Gpu, card_count};
use crate::{Result, invalid};

/// Where a call computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// On the CPU.
    Cpu,
    /// On a card, with arrays that are copied there and back.
    FromHost {
        /// Which.
        card: usize,
    },
    /// On the card that has the arrays.
    Card {
        /// Which.
        card: usize,
        /// The handle of their framework's current stream.
        stream: usize,
    },
}

impl Place {
    pub(super) fn named(device: &str) -> Result<Self> {
        let card = match device {
            "cpu" => return Ok(Self::Cpu),
            "cuda" => Some(0),
            _ => device.strip_prefix("cuda:").and_then(|number| number.parse().ok()),
        };
        card.map(|card| Self::FromHost { card })
            .ok_or_else(|| invalid!("device is {device:?}, but must be cpu, cuda or cuda:N"))
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work` with all threads. A forked process has lost its parent's, so it starts its own.
pub fn on_cpu<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let (mut shared, process) = (lock(&POOL), std::process::id());
    let pool = match *shared {
        Some((owner, pool)) if owner == process => pool,
        _ => {
            let pool = ThreadPoolBuilder::new().build().map_err(std::io::Error::other)?;
            shared.insert((process, Box::leak(Box::new(pool)))).1
        }
    };
    drop(shared);
    py.detach(|| pool.install(work))
}

/// Does `work` with that card, which stays open. The thread's current card is left as it was.
pub fn card<T: Send>(
    py: Python,
    ordinal: usize,
    work: impl FnOnce(&'static Gpu) -> Result<T> + Send,
) -> Result<T> {
    static OPENED: Mutex<BTreeMap<usize, &Gpu>> = Mutex::new(BTreeMap::new());
    py.detach(|| {
        let known = lock(&OPENED).get(&ordinal).copied();
        if known.is_none() {
            card_count()?;
        }
        let current = result::ctx::get_current()?;
        let open = || {
            let gpu = Gpu::open_as_guest(ordinal)?;
            Ok(*lock(&OPENED).entry(ordinal).or_insert_with(|| Box::leak(Box::new(gpu))))
        };
        let outcome = known.map_or_else(open, Ok).and_then(work);
        // SAFETY: the driver gave this context a moment ago.
        current.map_or(Ok(()), |context| unsafe { result::ctx::set_current(context) })?;
        outcome
    })
}

/// The same with the `stream` of a [`Place::Card`].
pub fn on_card<T: Send>(
    py: Python,
    ordinal: usize,
    stream: usize,
    work: impl FnOnce(&'static Gpu, &CudaStream) -> Result<T> + Send,
) -> Result<T> {
    card(py, ordinal, |gpu| {
        // SAFETY: a framework's current stream outlives the call, and is of the card's primary context.
        let stream =
            unsafe { gpu.context().wrap_borrowed_stream(std::ptr::without_provenance_mut(stream)) };
        work(gpu, &stream)
    })
}

/// The operators that have been built, by their card and a key `K` that settles their type.
#[derive(Debug)]
pub struct Operators<K>(Mutex<Option<HashMap<(usize, K), Operator>>>);

type Operator = Arc<dyn Any + Send + Sync>;

impl<K: Eq + Hash> Operators<K> {
    /// None yet.
    #[allow(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// The one for `key`, which `build` makes the first time.
    pub fn get<T: Any + Send + Sync>(
        &self,
        gpu: &Gpu,
        key: K,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let key = (gpu.context().ordinal(), key);
        let known = lock(&self.0).get_or_insert_default().get(&key).cloned();
        if let Some(operator) = known.and_then(|operator| operator.downcast().ok()) {
            return Ok(operator);
        }
        let operator = Arc::new(build()?);
        lock(&self.0).get_or_insert_default().insert(key, operator.clone());
        Ok(operator)
    }
}
