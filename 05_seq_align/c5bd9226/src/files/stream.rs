//! Reads that can only be had in order, as from gzip or a pipe. A thread of their own unzips and
//! parses them, and passes on whatever has arrived.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use common::{Error, Result, ensure, invalid};

use super::records::Chunk;

/// The longest record, which bounds the memory and the time that a wrong file can take.
pub const MAX_RECORD_BYTES: usize = 4 << 20;
const READ_BYTES: usize = 256 << 10;
/// Enough to go on unzipping for much of the time that a card takes to start.
const CHUNKS_AHEAD: usize = 256;
/// How often a wait for input looks whether the job has failed elsewhere.
const PATIENCE: Duration = Duration::from_millis(100);
/// How long a batch waits to fill. Tiny batches would keep all threads waiting for the card.
const LINGER: Duration = Duration::from_millis(3);

/// Some of a chunk's records.
pub type Share = (Arc<Chunk>, Range<usize>);

pub struct Stream {
    chunks: Receiver<Result<Chunk>>,
    ready: VecDeque<Share>,
    /// The records that are ready, and about their bytes.
    pub records: usize,
    bytes: usize,
    /// Whether no more will come, and the fault that is the reason.
    pub is_over: bool,
    pub fault: Option<Error>,
}

impl Stream {
    /// Starts reading `text`.
    pub fn start(text: Box<dyn Read + Send>) -> Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        // It is not joined: a silent pipe must not keep a failed job from ending.
        std::thread::Builder::new().spawn(move || {
            if let Err(fault) = send_chunks(text, &sender) {
                let _ = sender.send(Err(fault));
            }
        })?;
        Ok(Self {
            chunks,
            ready: VecDeque::new(),
            records: 0,
            bytes: 0,
            is_over: false,
            fault: None,
        })
    }

    /// Waits for `least` records, and takes in up to `bytes` of what comes without delay.
    pub fn gather(&mut self, least: usize, bytes: usize, is_cancelled: &AtomicBool) {
        let deadline = Instant::now() + LINGER;
        while !self.is_over && (self.records < least || self.bytes < bytes) {
            let must_wait = self.records < least && !is_cancelled.load(Relaxed);
            let lingering = deadline.saturating_duration_since(Instant::now());
            match self.chunks.recv_timeout(if must_wait { PATIENCE } else { lingering }) {
                Ok(Ok(chunk)) => {
                    let all = 0..chunk.records.len();
                    self.records += all.len();
                    self.bytes += all.len() * record_bytes(&chunk);
                    self.ready.push_back((Arc::new(chunk), all));
                }
                Ok(Err(fault)) => (self.is_over, self.fault) = (true, Some(fault)),
                Err(RecvTimeoutError::Disconnected) => self.is_over = true,
                Err(RecvTimeoutError::Timeout) if must_wait => {}
                Err(RecvTimeoutError::Timeout) => return,
            }
        }
    }

    /// About how many of the records that are ready make up `bytes`.
    pub fn records_in(&self, bytes: usize) -> usize {
        self.records.min(self.records * bytes / self.bytes.max(1))
    }

    /// The names of those records.
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.ready
            .iter()
            .flat_map(|(chunk, numbers)| numbers.clone().map(|number| chunk.record(number).name))
    }

    /// Hands over `count` of the records that are ready.
    pub fn take(&mut self, mut count: usize) -> Vec<Share> {
        let mut shares = Vec::new();
        self.records -= count;
        while count > 0 {
            let (chunk, rest) = &mut self.ready[0];
            let share = rest.start..rest.end.min(rest.start + count);
            (rest.start, count) = (share.end, count - share.len());
            self.bytes -= share.len() * record_bytes(chunk);
            shares.push((chunk.clone(), share));
            if rest.start == rest.end {
                self.ready.pop_front();
            }
        }
        shares
    }
}

fn record_bytes(chunk: &Chunk) -> usize {
    chunk.text.len() / chunk.records.len()
}

fn send_chunks(mut source: Box<dyn Read + Send>, sender: &SyncSender<Result<Chunk>>) -> Result<()> {
    let (mut buffer, mut rest) = (vec![0; READ_BYTES], Vec::new());
    loop {
        let count = match source.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                return Err(invalid!("the gzip data is cut short"));
            }
            count => count?,
        };
        let mut chunk = Chunk { text: [&rest, &buffer[..count]].concat(), records: Vec::new() };
        let parsed = chunk.parse(count == 0);
        rest = parsed.as_ref().map_or(Vec::new(), |&done| chunk.text.split_off(done));
        let is_unwanted = !chunk.records.is_empty() && sender.send(Ok(chunk)).is_err();
        if parsed.is_err() || count == 0 || is_unwanted {
            return parsed.map(drop);
        }
        ensure!(
            rest.len() <= MAX_RECORD_BYTES,
            "it is longer than the limit of {MAX_RECORD_BYTES} bytes"
        );
    }
}
