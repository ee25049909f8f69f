//! A pipe whose rows are wanted as they come, and not only once there are megabytes of them.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use super::source::Bytes;

/// How long bytes wait for others to join them.
const PATIENCE: Duration = Duration::from_millis(250);
const CHUNK_BYTES: usize = 64 << 10;

/// Fails with [`WouldBlock`](io::ErrorKind::WouldBlock), once, when bytes have waited and no more are there.
pub(super) struct Live {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    /// When the first byte after the last pause came.
    since: Option<Instant>,
}

impl Live {
    pub fn new(mut pipe: Bytes) -> Self {
        let (sender, chunks) = sync_channel(16);
        std::thread::spawn(move || {
            let mut buffer = vec![0; CHUNK_BYTES];
            loop {
                let read = pipe.read(&mut buffer).map(|count| buffer[..count].to_vec());
                if read.as_ref().is_ok_and(Vec::is_empty) || sender.send(read).is_err() {
                    break;
                }
            }
        });
        Self { chunks, chunk: Cursor::default(), since: Some(Instant::now()) }
    }
}

impl Read for Live {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            match self.chunks.recv_timeout(self.since.map_or(Duration::MAX, |since| since + PATIENCE - Instant::now()))
            {
                Ok(chunk) => self.chunk = Cursor::new(chunk?),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
                Err(RecvTimeoutError::Timeout) => {
                    self.since = None;
                    return Err(io::ErrorKind::WouldBlock.into());
                }
            }
            self.since.get_or_insert_with(Instant::now);
        }
        self.chunk.read(buffer)
    }
}
