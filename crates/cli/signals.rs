//! What Ctrl-C and SIGTERM do to a command that writes a file, and to one that commits a pipe as it arrives.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use geoingest_convert::Stopped;
use geoingest_ingest::{IS_INTERRUPTED, remove_temporary_folders};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// A signal still ends the process, but only once the unfinished output is removed.
pub fn tidy_when_interrupted() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&IS_INTERRUPTED))?;
    }
    thread::spawn(move || {
        signals.forever().next().map(|signal| remove_temporary_folders(|| emulate_default_handler(signal)))
    });
    Ok(())
}

/// A pipe that a signal ends in good order, so that what was read can still be committed.
pub struct Stoppable {
    arrived: Cursor<Vec<u8>>,
    /// An empty message is the end.
    messages: Receiver<io::Result<Vec<u8>>>,
    has_ended: bool,
}

impl Stoppable {
    pub fn new(mut pipe: Box<dyn Read + Send>) -> io::Result<Self> {
        let (sender, messages) = sync_channel(1);
        let (stopper, mut signals) = (sender.clone(), Signals::new([SIGINT, SIGTERM])?);
        thread::spawn(move || {
            let mut signals = signals.forever();
            signals.next();
            thread::spawn(move || stopper.send(Err(io::Error::other(Stopped))));
            // A second signal does not wait for the flush.
            signals.next().map(emulate_default_handler)
        });
        // A blocked read cannot be interrupted, so it is left to a thread that nobody waits for.
        thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                let message = pipe.read(&mut buffer).map(|count| buffer[..count].to_vec());
                let is_last = message.as_ref().map_or(true, Vec::is_empty);
                if sender.send(message).is_err() || is_last {
                    return;
                }
            }
        });
        Ok(Self { arrived: Cursor::default(), messages, has_ended: false })
    }
}

impl Read for Stoppable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.has_ended && self.arrived.position() == self.arrived.get_ref().len() as u64 {
            let message = self.messages.recv().unwrap_or(Ok(Vec::new()));
            self.has_ended = message.as_ref().map_or(true, Vec::is_empty);
            self.arrived = Cursor::new(message?);
        }
        self.arrived.read(buffer)
    }
}
