//! The options of plain Avro.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use geoingest_avro::{Framing, Registry, Schema, Schemas};

#[derive(Args)]
#[command(next_help_heading = "How Avro input is written")]
pub struct AvroInput {
    /// The Avro schema of bare or JSON records, or the one to read any others as: a file, or a name in --schemas
    #[arg(long, value_name = "SCHEMA")]
    avro_schema: Option<String>,
    /// How Avro records come outside a container [default: confluent with --schema-registry, bare with --avro-schema]
    #[arg(long, value_name = "FRAMING", value_parser = Framing::NAMES)]
    avro_framing: Option<String>,
    /// A folder of .avsc files, in which to look up fingerprints, ids and names [default: ./schemas]
    #[arg(long, value_name = "FOLDER")]
    schemas: Option<PathBuf>,
    /// A Confluent schema registry. Give user:password in the URL or in $GEOINGEST_REGISTRY_AUTH
    #[arg(long, value_name = "URL")]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    schema_registry: Option<String>,
}

impl AvroInput {
    /// The framing, and the schema that records are read as.
    pub fn settings(&self) -> Result<(Option<Framing>, Option<Arc<Schema>>)> {
        let schema = self.avro_schema.as_deref().map(|name| schema_named(name, || self.lookup())).transpose()?;
        let implied = match (&self.schema_registry, &schema, &self.schemas) {
            (Some(_), ..) => Some("confluent"),
            (None, Some(_), _) => Some("bare"),
            (None, None, folder) => folder.as_ref().map(|_| "single-object"),
        };
        let Some(name) = self.avro_framing.as_deref().or(implied) else { return Ok((None, None)) };
        let needs_schema = Framing::NAMES[..2].contains(&name);
        anyhow::ensure!(schema.is_some() || !needs_schema, "--avro-framing {name} needs the data's --avro-schema");
        Ok((Some(Framing::named(name, schema.as_ref(), || self.lookup().map(Arc::new))?), schema))
    }

    fn lookup(&self) -> Result<Schemas> {
        let schemas = Schemas::in_folder(self.schemas.as_deref())?;
        Ok(if let Some(url) = &self.schema_registry { schemas.with_registry(Registry::new(url)?) } else { schemas })
    }
}

/// A file, the JSON itself, or a name to look up.
fn schema_named(name: &str, lookup: impl FnOnce() -> Result<Schemas>) -> Result<Arc<Schema>> {
    if name.trim_start().starts_with(['{', '[', '"']) {
        return Ok(Arc::new(Schema::parse(name).map_err(|reason| anyhow!(reason))?));
    }
    if !Path::new(name).exists() || Path::new(name).is_dir() {
        return lookup()?.by_name(name).with_context(|| format!("there is no file {name}"));
    }
    let text = std::fs::read_to_string(name).with_context(|| format!("cannot read {name}"))?;
    Ok(Arc::new(Schema::parse(&text).map_err(|reason| anyhow!("{name}: {reason}"))?))
}
