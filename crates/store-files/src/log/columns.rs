//! Changing a table's columns. The kernel can only add one, so the entry gets its new metadata on the way to the log.

use std::sync::Arc;

use arrow_array::{RecordBatch, StringArray};
use delta_kernel::actions::LOG_METADATA_SCHEMA;
use delta_kernel::committer::{CommitMetadata, CommitResponse, Committer, FileSystemCommitter, PublishMetadata};
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::{Engine, FilteredEngineData, KernelResult, KernelResultIterator};
use geoingest_geoparquet::Layout;
use serde_json::json;

use super::{Version, statistics};
use crate::fault::Result;

/// Holds the JSON of the action.
pub(super) struct WithColumns(String);

impl WithColumns {
    pub fn new(latest: &Version, layout: &Layout) -> Result<Self> {
        let mut metadata = serde_json::to_value(latest.snapshot.table_configuration().metadata())?;
        metadata["schemaString"] = serde_json::to_string(&statistics::table_schema(layout)?)?.into();
        Ok(Self(json!({ "metaData": metadata }).to_string()))
    }
}

impl Committer for WithColumns {
    fn commit(
        &self,
        engine: &dyn Engine,
        actions: KernelResultIterator<'_, FilteredEngineData>,
        entry: CommitMetadata,
    ) -> KernelResult<CommitResponse> {
        let text = RecordBatch::try_from_iter([("json", Arc::new(StringArray::from(vec![&*self.0])) as _)])?;
        let action =
            engine.json_handler().parse_json(Box::new(ArrowEngineData::new(text)), LOG_METADATA_SCHEMA.clone());
        let actions = actions.chain([Ok(FilteredEngineData::with_all_rows_selected(action?))]);
        FileSystemCommitter::new().commit(engine, Box::new(actions), entry)
    }

    fn is_catalog_committer(&self) -> bool {
        false
    }

    fn publish(&self, engine: &dyn Engine, commits: PublishMetadata) -> KernelResult<()> {
        FileSystemCommitter::new().publish(engine, commits)
    }
}
