//! Units that follow each other in one parent, and the queue in which they wait for a value that may come after them.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

#[derive(Default)]
pub(super) struct Run {
    pub line: u64,
    pub units: usize,
    /// Whether it is one unit that lacks a tag. That gets a section to itself, where its end needs no finding.
    pub is_broken: bool,
    pub bytes: Vec<u8>,
    /// The envelope, as far out as it has been put together.
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    /// How many of the kept children of the next element out lie before it, and how many not after it.
    /// They differ by the one that holds the run.
    pub between: [usize; 2],
}

pub(super) type Runs = Box<dyn Iterator<Item = io::Result<Run>> + Send>;

/// In memory while it is small, and then on disk.
pub(super) struct Queue {
    file: BufWriter<SpooledTempFile>,
    runs: usize,
}

impl Default for Queue {
    fn default() -> Self {
        Self { file: BufWriter::with_capacity(1 << 10, SpooledTempFile::new(1 << 20)), runs: 0 }
    }
}

impl Queue {
    pub fn push(&mut self, Run { line, units, is_broken, bytes, before, after, between }: &Run) -> io::Result<()> {
        self.runs += 1;
        self.file.write_all(&line.to_ne_bytes())?;
        for number in [*units, usize::from(*is_broken), between[0], between[1], bytes.len(), before.len(), after.len()]
        {
            self.file.write_all(&number.to_ne_bytes())?;
        }
        [bytes, before, after].iter().try_for_each(|part| self.file.write_all(part))
    }

    pub fn drain(self) -> io::Result<Runs> {
        let mut file = self.file.into_inner()?;
        file.rewind()?;
        let mut file = BufReader::new(file);
        Ok(Box::new((0..self.runs).map(move |_| read_run(&mut file))))
    }
}

fn read_run(file: &mut impl Read) -> io::Result<Run> {
    let (mut line, mut numbers) = ([0; 8], [[0; size_of::<usize>()]; 7]);
    file.read_exact(&mut line)?;
    file.read_exact(numbers.as_flattened_mut())?;
    let [units, is_broken, earlier, not_later, lengths @ ..] = numbers.map(usize::from_ne_bytes);
    let mut parts = lengths.map(|length| vec![0; length]);
    parts.iter_mut().try_for_each(|part| file.read_exact(part))?;
    let [bytes, before, after] = parts;
    Ok(Run {
        line: u64::from_ne_bytes(line),
        units,
        is_broken: is_broken > 0,
        bytes,
        before,
        after,
        between: [earlier, not_later],
    })
}
