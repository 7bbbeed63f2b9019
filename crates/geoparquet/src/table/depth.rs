//! How deeply a file's schema nests, found from the footer's Thrift before the library recurses into it.

use parquet::file::reader::ChunkReader;

/// `None` if the footer is not well formed, which the library then reports.
pub(super) fn of_schema(file: &impl ChunkReader) -> Option<usize> {
    const SCHEMA: u64 = 2;
    const CHILDREN: u64 = 5;
    let end = file.len().checked_sub(8)?;
    let length = u32::from_le_bytes(*file.get_bytes(end, 4).ok()?.first_chunk()?);
    let footer = file.get_bytes(end.checked_sub(length.into())?, length as usize).ok()?;
    let mut thrift = Thrift(&footer);
    let mut field = 0;
    while let kind = thrift.field(&mut field)?
        && field != SCHEMA
    {
        thrift.skip(kind, 0)?;
    }
    // The elements come depth first. This holds how many children each open group still awaits.
    let (mut open, mut deepest) = (Vec::<u64>::new(), 0);
    for _ in 0..thrift.list()?.0 {
        while open.pop_if(|awaited| *awaited == 0).is_some() {}
        if let Some(awaited) = open.last_mut() {
            *awaited -= 1;
        }
        deepest = deepest.max(open.len());
        field = 0;
        while let kind @ 1.. = thrift.field(&mut field)? {
            if field == CHILDREN { open.push(thrift.number()? >> 1) } else { thrift.skip(kind, 0)? }
        }
    }
    Some(deepest)
}

struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn number(&mut self) -> Option<u64> {
        varint(&mut self.0)
    }

    /// Moves `id` on to the next field, and returns its kind, which is 0 at the end of a struct.
    fn field(&mut self, id: &mut u64) -> Option<u8> {
        let head = self.byte()?;
        *id = if matches!(head, 1..16) { self.number()? >> 1 } else { *id + u64::from(head >> 4) };
        Some(head & 15)
    }

    /// The count and the kind of its items.
    fn list(&mut self) -> Option<(u64, u8)> {
        let head = self.byte()?;
        Some((if head >> 4 == 15 { self.number()? } else { (head >> 4).into() }, head & 15))
    }

    /// Parquet uses no maps.
    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            1 | 2 => Some(()),
            3 => self.byte().map(drop),
            4..=6 => self.number().map(drop),
            7 | 8 => {
                let length = if kind == 7 { 8 } else { self.number()?.try_into().ok()? };
                self.0.split_off(..length).map(drop)
            }
            // In a list, a Boolean takes a byte.
            9 | 10 if depth < 64 => {
                let (count, kind) = self.list()?;
                (0..count).try_for_each(|_| self.skip(kind.max(3), depth + 1))
            }
            12 if depth < 64 => {
                while let kind @ 1.. = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
                Some(())
            }
            _ => None,
        }
    }
}

pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let digits = bytes.split_off(..=bytes.iter().position(|byte| *byte < 0x80)?)?;
    Some(digits.iter().rev().fold(0_u64, |sum, byte| sum.saturating_mul(128) | u64::from(byte & 0x7f)))
}
