//! A new file that goes to the disk while it is written, so that its sync has little left to wait for.
//!
//! Past its first megabytes it bypasses the page cache, which costs more time than most formats take to encode.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

/// A small file is not worth a thread.
const CACHED_BYTES: u64 = 4 << 20;
const BLOCK_BYTES: usize = 2 << 20;
const MOST_BLOCKS_AWAY: usize = 2;
/// What disks ask of memory that they read themselves.
const ALIGNMENT: usize = 4096;

/// The file holds all that was written only after a flush, and the caller syncs it.
pub struct GrowingFile {
    file: File,
    path: PathBuf,
    length: u64,
    block: Option<Block>,
    disk: Option<Disk>,
}

struct Block {
    offset: u64,
    buffer: Vec<u8>,
    /// Where the buffer is first aligned.
    start: usize,
}

/// The thread that writes whole blocks, and gives their buffers back.
struct Disk {
    blocks: Sender<Block>,
    written: Receiver<io::Result<Vec<u8>>>,
    away: usize,
}

impl GrowingFile {
    pub fn create_new(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create_new(path)?, path: path.into(), length: 0, block: None, disk: None })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    fn start_block(&mut self) -> io::Result<Block> {
        let mut buffer = match &mut self.disk {
            Some(disk) if disk.away >= MOST_BLOCKS_AWAY => disk.take_back()?,
            _ => Vec::with_capacity(BLOCK_BYTES + ALIGNMENT),
        };
        let start = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        buffer.resize(start, 0);
        Ok(Block { offset: self.length, buffer, start })
    }

    fn send(&mut self, block: Block) -> io::Result<()> {
        let disk = self.disk.take().map_or_else(|| Disk::start(self.file.try_clone()?, &self.path), Ok)?;
        let disk = self.disk.insert(disk);
        disk.away += 1;
        // If the thread has ended, taking the buffers back tells why.
        let _ = disk.blocks.send(block);
        Ok(())
    }
}

impl Write for GrowingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let within = usize::try_from(self.length % BLOCK_BYTES as u64).unwrap_or_default();
        let bytes = &bytes[..bytes.len().min(BLOCK_BYTES - within)];
        if self.block.is_none() && within == 0 && self.length >= CACHED_BYTES {
            self.block = Some(self.start_block()?);
        }
        match &mut self.block {
            Some(block) => block.buffer.extend_from_slice(bytes),
            None => self.file.write_all_at(bytes, self.length)?,
        }
        self.length += bytes.len() as u64;
        if let Some(block) = self.block.take_if(|_| within + bytes.len() == BLOCK_BYTES) {
            self.send(block)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        while let Some(disk) = self.disk.as_mut().filter(|disk| disk.away > 0) {
            disk.take_back()?;
        }
        self.block.take().map_or(Ok(()), |block| block.write_to(&self.file))
    }
}

impl Block {
    fn write_to(&self, file: &File) -> io::Result<()> {
        file.write_all_at(&self.buffer[self.start..], self.offset)
    }
}

impl Disk {
    fn start(cached: File, path: &Path) -> io::Result<Self> {
        let flag = rustix::fs::OFlags::DIRECT.bits().cast_signed();
        let direct = OpenOptions::new().write(true).custom_flags(flag).open(path);
        let ((blocks, inbox), (outbox, written)) = (channel::<Block>(), channel());
        thread::Builder::new().spawn(move || {
            for block in inbox {
                // Some file systems refuse to be bypassed, when the file is opened or only now.
                let outcome = match direct.as_ref().map(|file| block.write_to(file)) {
                    Ok(Err(error)) if error.kind() != io::ErrorKind::InvalidInput => Err(error),
                    Ok(Ok(())) => Ok(()),
                    _ => block.write_to(&cached),
                };
                // After a failure no more is written, so no later flush can succeed on a file with a hole.
                let has_failed = outcome.is_err();
                if outbox.send(outcome.map(|()| block.buffer)).is_err() || has_failed {
                    return;
                }
            }
        })?;
        Ok(Self { blocks, written, away: 0 })
    }

    fn take_back(&mut self) -> io::Result<Vec<u8>> {
        let buffer = self.written.recv().map_err(|_| stopped())??;
        self.away -= 1;
        Ok(buffer)
    }
}

fn stopped() -> io::Error {
    io::Error::other("an earlier write to the file failed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_holds_what_was_written_at_each_flush() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let (path, mut expected) = (folder.path().join("file"), Vec::new());
        let mut file = GrowingFile::create_new(&path).unwrap();
        for round in 1..=60_u8 {
            let to_boundary = BLOCK_BYTES - expected.len() % BLOCK_BYTES;
            let bytes = vec![round; [0, 1, to_boundary, random.usize(..2 * BLOCK_BYTES)][random.usize(..4)]];
            file.write_all(&bytes).unwrap();
            expected.extend_from_slice(&bytes);
            if round % 12 == 0 {
                file.flush().unwrap();
                assert!(std::fs::read(&path).unwrap() == expected, "round {round}");
            }
        }
        assert!(file.length() > 4 * CACHED_BYTES);
    }
}
