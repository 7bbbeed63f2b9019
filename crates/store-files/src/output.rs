//! Rows into staged data files, cut at the target size.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::RecordBatch;
use geoingest_geoparquet::{Codec, FileWriter, Layout};
use geoingest_store::GrowingFile;

use crate::fault::{At, Result};
use crate::log::statistics;
use crate::regroup::Regrouper;
use crate::staging::{StagedFile, Staging};

/// What all the files of one commit share.
pub(crate) struct Output {
    pub staging: Staging,
    pub layout: Arc<Layout>,
    pub target_size: u64,
}

impl Output {
    pub fn write_partitions(&self, regrouper: Regrouper) -> Result<Vec<StagedFile>> {
        let files = regrouper.finish(|partition, batches| {
            let mut files = PartitionFiles::new(partition);
            for rows in batches {
                files.write(rows?, self)?;
            }
            files.finish(self)
        })?;
        Ok(files.into_iter().flatten().collect())
    }
}

/// The files of one partition, of which the last may be open.
pub(crate) struct PartitionFiles {
    partition: String,
    open: Option<(PathBuf, FileWriter<GrowingFile>)>,
    closed: Vec<StagedFile>,
}

impl PartitionFiles {
    pub fn new(partition: &str) -> Self {
        Self { partition: partition.into(), open: None, closed: Vec::new() }
    }

    pub fn write(&mut self, mut rows: RecordBatch, output: &Output) -> Result<()> {
        while rows.num_rows() > 0 {
            let (path, writer) = if let Some(open) = &mut self.open {
                open
            } else {
                let (path, file) = output.staging.create_file()?;
                let writer = FileWriter::new(file, Arc::clone(&output.layout), Codec::Snappy, Some(output.target_size));
                let writer = writer.at(&path)?;
                self.open.insert((path, writer))
            };
            let taken = writer.write(&rows).at(path)?;
            if taken == rows.num_rows() {
                break;
            }
            rows = rows.slice(taken, rows.num_rows() - taken);
            self.close(output)?;
        }
        Ok(())
    }

    fn close(&mut self, output: &Output) -> Result<()> {
        if let Some((path, writer)) = self.open.take() {
            let statistics = statistics::of_file(&output.layout, &writer.finish().at(&path)?);
            self.closed.push(StagedFile { path, partition: self.partition.clone(), statistics });
        }
        Ok(())
    }

    pub fn finish(mut self, output: &Output) -> Result<Vec<StagedFile>> {
        self.close(output)?;
        Ok(self.closed)
    }
}
