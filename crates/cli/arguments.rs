//! The command line. Each option is declared once, in the group of those that go with it.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use geoingest_core::did_you_mean;
use geoingest_formats::{FORMATS, Format, HINTS};
use geoingest_ingest::Budget;

use crate::commands::features::{DeleteFeatures, Destroying, UpdateFeatures};
use crate::commands::schema::{CreateSchema, GetSftConfig, UpdateSchema};

use crate::avro_options::{AvroDesign, AvroWriting};
use crate::column_options::{Meaning, Written};
use crate::commands::query::{Selecting, StatsBounds, StatsCount};
use crate::dated_path;

/// Loads CSV, JSON and Avro feeds into geospatial stores, with every record accounted for.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

const AFTER_HELP: &str = "\
Example:
  geoingest put --converter weather.conf examples/weather.csv
  geoingest export -o weather.avro

Exit status: 0 all stored or already there; 3 stored, with rejects; 1 a failure; 2 a command line that does not parse.";

#[derive(Subcommand)]
pub enum Command {
    /// Load files, folders or standard input into a store
    #[command(
        visible_alias = "ingest",
        after_help = "Example:\n  geoingest put -C weather.conf --store weather.gpkg feeds/"
    )]
    Put(Put),
    /// Load GeoAvro files, which carry their own type, into a store
    #[command(after_help = "Example:\n  geoingest replay weather.avro --store copy.gpkg")]
    Replay(Replay),
    /// Read inputs as `put` does, and write the features to a file
    #[command(after_help = "Example:\n  geoingest convert -C weather.conf examples/weather.csv -o weather.geojson")]
    Convert(Convert),
    /// Write a store's features to a file or standard output
    #[command(after_help = "Example:\n  geoingest export -f weather -o weather.avro")]
    Export(Export),
    /// Print the converter that `put` would infer, to save and edit, or an Avro schema
    #[command(after_help = "Example:\n  geoingest infer examples/weather.csv > stations.conf")]
    Infer(Infer),
    /// Count a store's features
    #[command(after_help = "Example:\n  geoingest stats-count -f weather -q 'BBOX(geom, 4, 58, 12, 64)'")]
    StatsCount(StatsCount),
    /// Show the least and the greatest value of each attribute
    #[command(after_help = "Example:\n  geoingest stats-bounds -f weather -a geom")]
    StatsBounds(StatsBounds),
    /// List a store's feature types
    #[command(after_help = "Example:\n  geoingest get-type-names --store weather.gpkg")]
    GetTypeNames(StoreChoice),
    /// Show a feature type's attributes
    #[command(after_help = "Example:\n  geoingest describe-schema -f weather")]
    DescribeSchema(TypeChoice),
    /// Print a feature type's definition
    #[command(after_help = "Example:\n  geoingest get-sft-config -f weather --format spec")]
    GetSftConfig(GetSftConfig),
    /// Add a feature type that has no features yet
    #[command(after_help = "Example:\n  geoingest create-schema -f buoys -s 'name:String,seen:Date,*geom:Point'")]
    CreateSchema(CreateSchema),
    /// Add or rename attributes, rename a feature type, or set its user data
    #[command(after_help = "Example:\n  geoingest update-schema -f weather --add-attribute checked:Boolean")]
    UpdateSchema(UpdateSchema),
    /// Remove a feature type, with its features and receipts
    #[command(after_help = "Example:\n  geoingest remove-schema -f weather")]
    RemoveSchema(Destroying),
    /// Delete the features that match a filter
    #[command(after_help = "Example:\n  geoingest delete-features -f weather -q \"station = 'ENGM'\"")]
    DeleteFeatures(DeleteFeatures),
    /// Set attributes of the features that match a filter
    #[command(
        after_help = "Example:\n  geoingest update-features -f weather -q \"station = 'ENGM'\" --set station=OSL"
    )]
    UpdateFeatures(UpdateFeatures),
    /// List the files that a store has loaded, from its receipts
    #[command(after_help = "Example:\n  geoingest history --store lake/ -f weather")]
    History(TypeChoice),
    /// Merge a file store's small files, sort them in space, and remove the files that are no longer used
    #[command(after_help = "Example:\n  geoingest compact --store lake/ --partition-scheme daily,z2:bits=4")]
    Compact(Compact),
    /// Follow a type in Kafka into another store, files or standard output
    #[cfg(feature = "kafka")]
    #[command(
        after_help = "Example:\n  geoingest consume -c kafka://broker:9092/geomesa-catalog -f ships -g copy --to ships.gpkg"
    )]
    Consume(crate::commands::consume::Consume),
    /// Run the service, which takes data over HTTP and from other sources
    #[cfg(feature = "server")]
    #[command(after_help = "Example:\n  geoingest serve --store weather.gpkg --listen 127.0.0.1:8080")]
    Serve(crate::commands::serve::Serve),
    /// Find the faults in a converter file and, given an input, show its first rows
    #[command(after_help = "Example:\n  geoingest check weather.conf examples/weather.csv")]
    Check(Check),
    /// Try one expression, and print its value and type
    #[command(after_help = "Example:\n  geoingest eval 'dateTime($1)' 2024-01-31T10:00:00Z")]
    Eval(Eval),
    /// Print a script that makes a shell complete commands and options
    #[command(after_help = "Example:\n  geoingest completions bash > /etc/bash_completion.d/geoingest")]
    Completions(crate::commands::manual::Completions),
    /// Write a man page for each command
    #[command(after_help = "Example:\n  geoingest man-pages /usr/local/share/man/man1")]
    ManPages(crate::commands::manual::ManPages),
}

#[derive(Args)]
pub struct Put {
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub storing: Storing,
    #[command(flatten)]
    pub converting: Converting,
}

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    pub reading: Reading,
    /// Give the features new ids
    #[arg(long)]
    pub new_ids: bool,
    #[command(flatten)]
    pub storing: Storing,
}

#[derive(Args)]
pub struct Convert {
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub selecting: Selecting,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub converting: Converting,
}

#[derive(Args)]
pub struct Infer {
    /// Files, folders, patterns or URLs. With none, or with -, standard input is read
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The name to give the feature type [default: the file's]
    #[arg(short, long, value_name = "NAME")]
    pub feature_name: Option<String>,
    #[arg(short = 'F', long, alias = "format", value_enum, value_name = "FORM", default_value = "conf")]
    pub output_format: InferredForm,
    /// Look at only the first N records of each input [default: all]
    #[arg(long, value_name = "N")]
    pub sample: Option<NonZeroU64>,
    /// Print an Avro schema on one line
    #[arg(long)]
    pub compact: bool,
    #[command(flatten)]
    pub threads: Threads,
    #[command(flatten)]
    pub written: Written,
    #[command(flatten)]
    pub meaning: Meaning,
    #[command(flatten)]
    pub design: AvroDesign,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum InferredForm {
    /// A converter file with its feature type
    Conf,
    /// The feature type as a spec string
    Spec,
    /// The Avro schema that `convert -F avro-plain` would write
    Avsc,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub source: TypeChoice,
    #[command(flatten)]
    pub selecting: Selecting,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub threads: Threads,
}

#[derive(Args)]
pub struct Compact {
    #[command(flatten)]
    pub source: TypeChoice,
    #[command(flatten)]
    pub layout: Layout,
    /// How long a file must have been out of use before it is removed. A query or a load that takes longer fails
    #[arg(long, value_name = "TIME", value_parser = age, default_value = "7d")]
    pub safe_age: Duration,
}

#[derive(Args)]
pub struct Check {
    /// A converter file, a name from --definitions, or a bundled converter
    #[arg(value_name = "CONF")]
    pub file: String,
    /// An input whose first rows are to be shown
    pub input: Option<PathBuf>,
    /// Check only this one of the file's converters
    #[arg(short = 'C', long, value_name = "NAME")]
    pub converter: Option<String>,
    /// The feature type [default: the one that the converter's fields fit best]
    #[arg(short, long)]
    pub spec: Option<String>,
    /// A file of named converters and types. May be repeated
    #[arg(long, value_name = "FILE")]
    pub definitions: Vec<PathBuf>,
    /// Sets $NAME for the converter. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, String)>,
    /// How many records to show
    #[arg(short = 'n', long, value_name = "N", default_value = "5")]
    pub rows: NonZeroUsize,
}

#[derive(Args)]
pub struct Eval {
    /// Sets $NAME. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, String)>,
    #[arg(allow_negative_numbers = true)]
    pub expression: String,
    /// The text of $1, $2 and so on. Put -- before a cell that starts with - and is not a number
    #[arg(value_name = "CELL", allow_negative_numbers = true)]
    pub cells: Vec<String>,
}

#[derive(Args, Clone, Default)]
pub struct Layout {
    /// How a file store partitions the type, such as daily,z2:bits=4
    #[arg(long, value_name = "SCHEME")]
    pub partition_scheme: Option<String>,
    /// The size at which a file store cuts its files, such as 64MB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub target_file_size: Option<u64>,
}

#[derive(Args)]
pub struct StoreChoice {
    /// A GeoPackage file, a folder ending in / or an s3:// prefix for a file store, or a postgresql:// database
    #[arg(
        short = 'c',
        long,
        alias = "catalog",
        env = "GEOINGEST_STORE",
        hide_env_values = true,
        default_value = "geoingest.gpkg"
    )]
    pub store: PathBuf,
    #[arg(
        long = "kafka-option",
        value_name = "KEY=VALUE",
        help = "A setting for a Kafka store, such as compression.type=lz4. May be repeated, and adds to the lines of \
                GEOINGEST_KAFKA_OPTIONS"
    )]
    pub kafka_options: Vec<String>,
}

#[derive(Args)]
pub struct TypeChoice {
    #[command(flatten)]
    pub store: StoreChoice,
    /// The feature type, if the store has several
    #[arg(short, long, value_name = "NAME")]
    pub feature_name: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = None)]
pub struct Threads {
    /// How many threads convert [default: one for each core]
    #[arg(short, long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Threads {
    pub fn count(&self) -> usize {
        const MOST: usize = 256;
        self.threads.map_or_else(geoingest_store::cores, NonZeroUsize::get).min(MOST)
    }
}

#[derive(Args)]
pub struct Reading {
    /// Files, folders or patterns such as 'feeds/*.csv', here or at s3://, or https:// addresses. With none, or with -, standard input is read
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The name to give the feature type
    #[arg(short, long, value_name = "NAME")]
    pub feature_name: Option<String>,
    /// Where rejected records are added, as JSON Lines [default: a new file in STORE.rejects/ or OUTPUT.rejects/]
    #[arg(long, value_name = "PATH")]
    pub rejects: Option<PathBuf>,
    /// Fail an input that has more rejects than this count or share, such as 0, 100 or 0.5%
    #[arg(long, value_name = "N|P%")]
    pub max_rejects: Option<Budget>,
    /// Overrides the converter's error mode
    #[arg(long, value_enum, value_name = "MODE", ignore_case = true)]
    pub converter_error_mode: Option<ErrorMode>,
    /// The inputs are lists of paths, one to a line
    #[arg(long)]
    pub src_list: bool,
    /// GeoMesa's scripts may pass this. There is no other mode
    #[arg(long, hide = true, value_parser = ["local"], ignore_case = true)]
    run_mode: Option<String>,
    /// The inputs are rejects files: convert their records again
    #[arg(long)]
    pub from_rejects: bool,
    /// Write the counts as JSON to this file, or with - to standard output
    #[arg(long, value_name = "FILE|-")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub threads: Threads,
}

#[derive(Args)]
#[command(next_help_heading = None)]
pub struct Converting {
    /// A converter file, a name from --definitions, a file in ./converters, a bundled converter, or HOCON text
    /// [default: inferred]
    #[arg(short = 'C', long, conflicts_with = "meanings")]
    pub converter: Option<String>,
    /// The feature type, as a name, a file, a spec string or HOCON text [default: the converter's]
    #[arg(short, long, requires = "converter")]
    pub spec: Option<String>,
    /// A file of named converters and types. May be repeated
    #[arg(long, value_name = "FILE")]
    pub definitions: Vec<PathBuf>,
    /// Sets $NAME for the converter. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, String)>,
    #[command(flatten)]
    pub written: Written,
    #[command(flatten)]
    pub meaning: Meaning,
}

#[derive(Args)]
pub struct Storing {
    #[command(flatten)]
    pub store: StoreChoice,
    #[command(flatten)]
    pub layout: Layout,
    /// How to write. Needed when a path that was loaded before has new content
    #[arg(long, value_enum)]
    pub mode: Option<Mode>,
    /// The attribute by which modify and patch find a feature [default: the feature id]
    #[arg(long, value_name = "ATTRIBUTE", requires = "mode")]
    pub key: Option<String>,
    /// With modify or patch, a record that is older than its feature changes nothing
    #[arg(long, requires = "mode")]
    pub newer_only: bool,
    /// Delete the features that match, and load all the inputs in the same commit. Rows that do not match are rejected
    #[arg(long, value_name = "CQL", conflicts_with_all = ["key", "newer_only", "flush_interval"])]
    pub replace_where: Option<String>,
    /// What to do when an input's type differs from the stored one
    #[arg(long, value_enum, value_name = "HOW", default_value = "exact", ignore_case = true)]
    pub schema_compatibility: SchemaCompatibility,
    /// Load a file even if the store has a receipt for it
    #[arg(long)]
    pub force: bool,
    /// Do everything but commit
    #[arg(long)]
    pub dry_run: bool,
    /// Commit what has waited this long, such as 500ms or 2s. A pipe then commits as it goes, and not once at its end
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub flush_interval: Option<Duration>,
    /// Commit small files, or such a pipe, as soon as this many records wait [default: 100000]
    #[arg(long, value_name = "N")]
    pub flush_size: Option<NonZeroUsize>,
    /// Close a cached writer that has had nothing to write for this long [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub idle_timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ErrorMode {
    /// Keep rejects, and go on
    #[value(aliases = ["skip-bad-records", "return-errors"])]
    LogErrors,
    /// Fail an input at its first reject
    RaiseErrors,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Mode {
    /// Add every record as a new feature
    Append,
    /// Replace the feature with the same id or --key, or add one if there is none
    Modify,
    /// Set only the input's columns, on the feature with the same id or --key
    Patch,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum SchemaCompatibility {
    /// Fail the input
    Exact,
    /// Add attributes to the stored type, and widen them where nothing can be lost
    Update,
    /// Keep the stored type, leave out other columns, and reject rows that do not fit
    Existing,
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Writing {
    /// The file to write, here or at s3://. In its name, {yyyyMMdd} or another pattern stands for the time in UTC
    /// [default: standard output]
    #[arg(short, long, value_name = "FILE", value_parser = dated_path::parser())]
    pub output: Option<PathBuf>,
    #[arg(short = 'F', long, alias = "format", value_name = "FORMAT", value_parser = format, help = format_help())]
    pub output_format: Option<&'static Format>,
    /// The compression, for a format that has a choice, such as none or deflate
    #[arg(long)]
    pub codec: Option<String>,
    /// Replace the file if it exists
    #[arg(long)]
    pub overwrite: bool,
    /// In CSV and TSV, do not put ' before text that a spreadsheet would run
    #[arg(long)]
    pub verbatim: bool,
    /// Gzip the output at this level, as a name that ends in .gz does at level 6. For Avro, the deflate level
    #[arg(long, value_name = "1..9", value_parser = clap::value_parser!(u8).range(1..=9))]
    pub gzip: Option<u8>,
    /// In CSV and TSV, leave out the header row. With --schema, the input has none, and its columns go by position
    #[arg(long)]
    pub no_header: bool,
    /// If there are no features, write nothing at all
    #[arg(long)]
    pub suppress_empty: bool,
    /// Write numbered files of about this size, such as 10MB
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "output")]
    pub chunk_size: Option<u64>,
    #[arg(long, value_name = "HINTS", value_parser = hint, value_delimiter = ';', help = HINTS_HELP)]
    pub hints: Vec<(String, String)>,
    #[command(flatten)]
    pub avro: AvroWriting,
}

const HINTS_HELP: &str =
    "The attributes of a BIN record, such as 'BIN_TRACK=mmsi;BIN_LABEL=name'. Also BIN_GEOM and BIN_DTG";

fn hint(text: &str) -> Result<(String, String), String> {
    let (name, attribute) = variable(text)?;
    let known = HINTS.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
    Ok((known.ok_or_else(|| format!("the hints are {}", HINTS.join(", ")))?.into(), attribute.trim().into()))
}

fn format_names() -> String {
    FORMATS.iter().map(|format| format.names[0]).collect::<Vec<_>>().join(", ")
}

fn format_help() -> String {
    format!("One of {} [default: by the file's extension, or csv]", format_names())
}

fn format(name: &str) -> Result<&'static Format, String> {
    let names = FORMATS.iter().flat_map(|format| format.names).copied();
    Format::named(name).ok_or_else(|| format!("the formats are {}{}", format_names(), did_you_mean(name, names)))
}

pub fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

fn size(text: &str) -> Result<u64, &'static str> {
    geoingest_core::number::parse_size(text).ok_or("give a size such as 500KB or 64MB")
}

fn age(text: &str) -> Result<Duration, &'static str> {
    let whole_days = jiff::SpanRelativeTo::days_are_24_hours();
    let span = text.parse::<jiff::Span>().and_then(|span| span.to_duration(whole_days));
    span.ok().and_then(|span| span.try_into().ok()).ok_or("give a time with its unit, such as 500ms, 2s, 5m or 7d")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    Some(age(text)?).filter(|duration| !duration.is_zero()).ok_or("the time must be above zero")
}
