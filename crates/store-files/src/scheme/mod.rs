//! GeoMesa's partition schemes, such as `daily,z2:bits=4`. Each comma adds a level of folders.

pub(crate) mod curve;
mod level;
mod parse;

use foldhash::HashMap;
use geoingest_core::{FeatureBatch, Scratch};

use self::level::{Cell, Level};

/// Two spellings of one scheme are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scheme {
    levels: Vec<Level>,
}

/// The partitions of a batch's rows.
pub(crate) struct Placement {
    /// Paths within the table, each ending in a slash.
    pub folders: Vec<String>,
    /// For each row, its place in `folders`.
    pub of_row: Vec<usize>,
}

impl Scheme {
    pub fn is_partitioned(&self) -> bool {
        !self.levels.is_empty()
    }

    pub fn place(&self, batch: &FeatureBatch) -> Placement {
        let (columns, scratch) = (batch.columns(), Scratch::default());
        let mut placement = Placement { folders: Vec::new(), of_row: Vec::with_capacity(batch.len()) };
        let mut places = HashMap::<Vec<Cell<'_>>, usize>::default();
        let mut cells = Vec::new();
        for row in 0..batch.len() {
            cells.clear();
            let cell = |level: &Level| level.cell(columns[level.attribute].value(row, &scratch), &scratch);
            cells.extend(self.levels.iter().map(cell));
            let place = places.get(&cells).copied().unwrap_or_else(|| {
                places.insert(cells.clone(), placement.folders.len());
                placement
                    .folders
                    .push(self.levels.iter().zip(&cells).map(|(level, cell)| level.folder(*cell)).collect());
                placement.folders.len() - 1
            });
            placement.of_row.push(place);
        }
        placement
    }

    /// Whether this is one of this scheme's folders. Their names say which scheme made them.
    pub fn made(&self, folder: &str) -> bool {
        let keys = folder.split_terminator('/').map(|part| part.split_once('=').map(|(key, _)| key));
        keys.eq(self.levels.iter().map(|level| Some(level.key.as_str())))
    }
}
