//! The options of plain Avro.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use geoingest_avro::{Design, Framing, Registry, Schema, Schemas};
use geoingest_formats::{Format, PlainAvro};
use geoingest_ingest::Output;

use crate::dated_path;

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
        ensure!(schema.is_some() || !needs_schema, "--avro-framing {name} needs the data's --avro-schema");
        Ok((Some(Framing::named(name, schema.as_ref(), || self.lookup().map(Arc::new))?), schema))
    }

    fn lookup(&self) -> Result<Schemas> {
        let schemas = Schemas::in_folder(self.schemas.as_deref())?;
        Ok(if let Some(url) = &self.schema_registry { schemas.with_registry(Registry::new(url)?) } else { schemas })
    }
}

#[derive(Args)]
#[command(next_help_heading = "An Avro schema that is made for the features")]
#[group(id = "design", multiple = true)]
pub struct AvroDesign {
    /// The record's name [default: the feature type's]
    #[arg(long, value_name = "NAME")]
    record_name: Option<String>,
    /// The record's namespace
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// The record's description
    #[arg(long, value_name = "TEXT")]
    doc: Option<String>,
    /// Whether geometries are bytes or strings [default: wkb]
    #[arg(long, value_name = "ENCODING", value_parser = ["wkb", "wkt"], ignore_case = true)]
    geometry_encoding: Option<String>,
}

impl AvroDesign {
    pub fn design(&self) -> Design {
        Design {
            record_name: self.record_name.clone(),
            namespace: self.namespace.clone(),
            doc: self.doc.clone(),
            is_wkt: self.geometry_encoding.as_ref().is_some_and(|encoding| encoding.eq_ignore_ascii_case("wkt")),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Plain Avro output (avro-plain and avro-json)")]
pub struct AvroWriting {
    /// The Avro schema to write: a file, or a name in ./schemas [default: one that is made for the features]
    #[arg(long, value_name = "FILE", conflicts_with = "design")]
    schema: Option<String>,
    /// Also write the Avro schema to this file
    #[arg(long, value_name = "FILE", value_parser = dated_path::parser())]
    pub schema_out: Option<PathBuf>,
    #[command(flatten)]
    design: AvroDesign,
}

impl AvroWriting {
    fn is_used(&self) -> bool {
        self.schema.is_some() || self.schema_out.is_some() || self.design.design() != Design::default()
    }

    /// These options make `.avro` mean plain Avro, and `.json` its JSON encoding.
    pub fn format(&self, named: Option<&'static Format>, path: Option<&Path>) -> Result<Option<&'static Format>> {
        let by_path = path.and_then(Format::for_path);
        if !self.is_used() {
            return Ok(named.or(by_path));
        }
        let format = named.or_else(|| match by_path.map(|format| format.names[0]) {
            None | Some("avro") => Format::named("avro-plain"),
            Some("geojson" | "geojsonl") => Format::named("avro-json"),
            _ => by_path,
        });
        ensure!(
            format.is_some_and(Format::is_plain_avro),
            "an Avro schema's options need -F avro-plain or -F avro-json"
        );
        Ok(format)
    }

    pub fn options(&self, has_ids: bool) -> Result<PlainAvro> {
        let schema =
            self.schema.as_deref().map(|name| schema_named(name, || Ok(Schemas::in_folder(None)?))).transpose()?;
        if let Some(schema) = &schema {
            schema
                .wishes()
                .and_then(|_| schema.with_mended_defaults())
                .map_err(|reason| anyhow!("--schema: {reason}"))?;
        }
        Ok(PlainAvro { schema, design: self.design.design(), has_ids, ..PlainAvro::default() })
    }

    /// To be called once the output is complete.
    pub fn write_schema(&self, output: &Output) -> Result<()> {
        let Some((path, schema)) = self.schema_out.as_ref().zip(output.options.plain_avro.written.get()) else {
            return Ok(());
        };
        Ok(geoingest_ingest::write_whole(path, indented(schema)?.as_bytes(), output.overwrite)?)
    }
}

pub fn indented(schema: &Schema) -> Result<String> {
    Ok(format!("{:#}\n", serde_json::from_str::<serde_json::Value>(schema.text())?))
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
