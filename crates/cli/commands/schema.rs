//! `create-schema`, `update-schema`, `remove-schema` and `get-sft-config`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use geoingest_convert::{Catalog, type_as_config};
use geoingest_core::{FeatureType, did_you_mean};
use geoingest_ingest::{Editor, IngestError, Observer, until_not_overtaken};
use geoingest_store::{QueryError, StoreError};

use super::features::{Destroying, count};
use crate::Exit;
use crate::arguments::{Layout, StoreChoice, TypeChoice};
use crate::console::{confirm, counted, say, warning};
use crate::progress::Progress;

#[derive(Args)]
pub struct CreateSchema {
    #[command(flatten)]
    store: StoreChoice,
    /// The feature type, as a name, a file, a spec string or HOCON text
    #[arg(short, long)]
    spec: String,
    /// The name to give the feature type. A spec string needs one
    #[arg(short, long, value_name = "NAME")]
    feature_name: Option<String>,
    /// The default date [default: the first Date]
    #[arg(long, value_name = "ATTRIBUTE")]
    dtg: Option<String>,
    /// A file of named types. May be repeated
    #[arg(long, value_name = "FILE")]
    definitions: Vec<PathBuf>,
    #[command(flatten)]
    layout: Layout,
}

#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true)))]
pub struct UpdateSchema {
    #[command(flatten)]
    source: TypeChoice,
    /// A new attribute, which is null in the stored features. May be repeated
    #[arg(long, value_name = "NAME:TYPE", group = "change")]
    add_attribute: Vec<String>,
    /// May be repeated
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], group = "change")]
    rename_attribute: Vec<String>,
    /// The type's new name
    #[arg(long, value_name = "NAME", group = "change")]
    rename: Option<String>,
    /// Sets an entry of the type's user data. May be repeated
    #[arg(long, value_name = "KEY:VALUE", value_parser = entry, group = "change")]
    add_user_data: Vec<(String, String)>,
    /// May be repeated
    #[arg(long, value_name = "KEY", group = "change")]
    remove_user_data: Vec<String>,
    /// GeoMesa's scripts may pass this. No change loses data, so none asks first
    #[arg(long, hide = true)]
    force: bool,
}

#[derive(Args)]
pub struct GetSftConfig {
    #[command(flatten)]
    source: TypeChoice,
    #[arg(long, value_enum, default_value = "config", ignore_case = true)]
    format: Form,
    /// Print it on one line
    #[arg(long)]
    concise: bool,
    /// Print only the attributes
    #[arg(long)]
    exclude_user_data: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// HOCON, as in a converter file
    Config,
    /// A spec string
    Spec,
}

fn entry(text: &str) -> Result<(String, String), &'static str> {
    text.split_once([':', '=']).map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY:VALUE")
}

pub fn create(arguments: &CreateSchema) -> Result<Exit> {
    let (mut wanted, warnings) =
        Catalog::new(&arguments.definitions)?.feature_type(&arguments.spec, arguments.feature_name.as_deref())?;
    warnings.iter().for_each(warning);
    if let Some(date) = &arguments.dtg {
        wanted = wanted.with_default_date(date)?;
    }
    let (store, wanted) = (arguments.store.open(&arguments.layout)?, Arc::new(wanted));
    let (name, location) = (wanted.name(), store.location());
    let existed = store.feature_type(name)?.is_some();
    let is_as_wanted = until_not_overtaken(|| {
        let writer = store.writer(&wanted, &|| Progress::unseen().waiting_for(location))?;
        Ok(*writer.feature_type() == wanted && writer.commit(&[]).map(|()| true)?)
    })?;
    ensure!(is_as_wanted, "{location} already has a different type named {name:?}: change it with update-schema");
    say(if existed { format!("{location} already has {name}") } else { format!("Created {name} in {location}") });
    Ok(Exit::Success)
}

pub fn update(arguments: &UpdateSchema) -> Result<Exit> {
    let (store, name) = arguments.source.open()?;
    let stored = store.stored_type(&name)?;
    let new_name = arguments.rename.as_deref().map(|name| stored.renamed(name)).transpose()?;
    let new_name = new_name.as_ref().map(FeatureType::name);
    if let Some(new_name) = new_name.filter(|new| store.feature_type(new).is_ok_and(|taken| taken.is_some())) {
        bail!("{} already has a type named {new_name:?}", store.location());
    }
    Editor { store: &*store, type_name: &name, observer: &Progress::unseen() }
        .alter_type(|own| arguments.changed(own))?;
    new_name.map(|new_name| store.rename_type(&name, new_name)).transpose()?;
    let name = new_name.unwrap_or(&name);
    say(format_args!("Updated {name} in {}: {}", store.location(), store.stored_type(name)?.spec()));
    Ok(Exit::Success)
}

impl UpdateSchema {
    fn changed(&self, stored: &FeatureType) -> Result<FeatureType, IngestError> {
        let mut renamed = stored.clone();
        for [old, new] in self.rename_attribute.as_chunks().0 {
            let place = renamed.index_of(old).ok_or_else(|| {
                let hint = did_you_mean(old, renamed.attributes().iter().map(|attribute| attribute.name.as_str()));
                StoreError::from(QueryError::Attribute(format!("{} has no attribute {old:?}{hint}", stored.name())))
            })?;
            renamed = renamed.with_attribute_renamed(place, new)?;
        }
        let (mut attributes, mut user_data) = (renamed.attributes().to_vec(), renamed.user_data().clone());
        for spec in &self.add_attribute {
            let added = FeatureType::from_spec(stored.name(), spec)?;
            let marks_date = added.attributes().iter().any(|own| own.kind.is_date() && own.flag("default"));
            let moves_default = (marks_date && stored.default_date().is_some())
                || (spec.contains('*') && stored.default_geometry().is_some());
            if moves_default {
                let reason =
                    format!("{spec:?} is marked as the default, but the type has one already, which cannot change");
                return Err(StoreError::from(QueryError::Attribute(reason)).into());
            }
            attributes.extend_from_slice(added.attributes());
        }
        user_data.retain(|key, _| !self.remove_user_data.contains(key));
        user_data.extend(self.add_user_data.iter().cloned());
        Ok(FeatureType::new(stored.name(), attributes, user_data)?)
    }
}

pub fn remove(Destroying { source, force }: &Destroying) -> Result<Exit> {
    ensure!(source.feature_name.is_some(), "name the type to remove with --feature-name");
    let (store, name) = source.open()?;
    if !force {
        let features = counted(count(&*store, &name, "INCLUDE")?, "feature");
        confirm(&format!("remove {name} from {}, with its {features} and its receipts", store.location()))?;
    }
    store.remove_type(&name)?;
    say(format_args!("Removed {name} from {}", store.location()));
    Ok(Exit::Success)
}

pub fn print(arguments: &GetSftConfig) -> Result<Exit> {
    let (store, name) = arguments.source.open()?;
    let stored = store.stored_type(&name)?;
    let user_data = if arguments.exclude_user_data { BTreeMap::new() } else { stored.user_data().clone() };
    let shown = FeatureType::new(&name, stored.attributes().to_vec(), user_data)?;
    let text = match arguments.format {
        Form::Config => type_as_config(&shown, arguments.concise),
        Form::Spec => shown.spec(),
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(Exit::Success)
}
