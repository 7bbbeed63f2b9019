//! Keeps the statistics of floats usable.
//!
//! The `parquet` crate always declares them to be in IEEE 754 total order. Arrow C++, and with it GDAL and pyarrow,
//! ignores statistics in that order, so the box column would prune nothing. Ours hold in the ordinary order too.

use std::io::{self, Write};

/// One column's order in compact Thrift: a union's field header, an empty struct and the union's end.
const ORDINARY: [u8; 3] = [0x1c, 0, 0];
const TOTAL: [u8; 3] = [0x2c, 0, 0];
/// The orders are the footer's last field. After them come its end, its length and the magic number.
const TRAILER_BYTES: usize = 1 + 4 + 4;

/// An output that can hold the footer back.
pub(crate) struct OrderFixer<W> {
    out: W,
    footer: Option<Vec<u8>>,
}

impl<W: Write> OrderFixer<W> {
    pub fn new(out: W) -> Self {
        Self { out, footer: None }
    }

    pub fn begin_footer(&mut self) {
        self.footer = Some(Vec::new());
    }

    pub fn end_footer(&mut self, leaves: usize) -> io::Result<()> {
        let mut footer = self.footer.take().unwrap_or_default();
        let end = footer.len().saturating_sub(TRAILER_BYTES);
        let orders = footer[..end].as_rchunks_mut().1.iter_mut().rev().take(leaves);
        for order in orders.take_while(|order| [ORDINARY, TOTAL].contains(order)) {
            *order = ORDINARY;
        }
        self.out.write_all(&footer)?;
        self.out.flush()
    }
}

impl<W: Write> Write for OrderFixer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.footer {
            Some(footer) => footer.write(bytes),
            None => self.out.write(bytes),
        }
    }

    /// Only the end of the footer flushes the output.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
