//! `delete-features` and `update-features`.

use anyhow::Result;
use clap::Args;
use geoingest_ingest::Editor;
use geoingest_store::{DataStore, Query};

use crate::Exit;
use crate::arguments::{TypeChoice, variable};
use crate::console::{confirm, counted, say};
use crate::progress::Progress;

#[derive(Args)]
pub struct Destroying {
    #[command(flatten)]
    pub source: TypeChoice,
    /// Do not ask first. Needed when there is no terminal
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct DeleteFeatures {
    #[command(flatten)]
    target: Destroying,
    /// The features to delete, in ECQL. INCLUDE is all of them
    #[arg(short = 'q', long, value_name = "FILTER")]
    cql: String,
}

#[derive(Args)]
pub struct UpdateFeatures {
    #[command(flatten)]
    target: Destroying,
    /// The features to change, in ECQL
    #[arg(short = 'q', long, value_name = "FILTER", default_value = "INCLUDE")]
    cql: String,
    /// An attribute and its new value; nothing after = is null. May be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable, required = true)]
    set: Vec<(String, String)>,
}

pub fn delete(DeleteFeatures { target, cql }: &DeleteFeatures) -> Result<Exit> {
    let (store, name) = target.source.open()?;
    target.confirm("delete", &*store, &name, cql)?;
    let count = Editor { store: &*store, type_name: &name, observer: &Progress::unseen() }.delete_features(cql)?;
    say(format_args!("Deleted {} of {name} in {}", counted(count, "feature"), store.location()));
    Ok(Exit::Success)
}

pub fn update(UpdateFeatures { target, cql, set }: &UpdateFeatures) -> Result<Exit> {
    let (store, name) = target.source.open()?;
    let editor = Editor { store: &*store, type_name: &name, observer: &Progress::unseen() };
    editor.check_settings(set)?;
    target.confirm("change", &*store, &name, cql)?;
    let count = editor.update_features(cql, set)?;
    say(format_args!("Updated {} of {name} in {}", counted(count, "feature"), store.location()));
    Ok(Exit::Success)
}

impl Destroying {
    fn confirm(&self, verb: &str, store: &dyn DataStore, type_name: &str, filter: &str) -> Result<()> {
        if self.force {
            return Ok(());
        }
        let features = counted(count(store, type_name, filter)?, "feature");
        confirm(&format!("{verb} {features} of {type_name} in {}", store.location()))
    }
}

pub fn count(store: &dyn DataStore, type_name: &str, filter: &str) -> Result<u64> {
    let query = Query { filter: Some(filter.into()), attributes: Some(Vec::new()), ..Query::default() };
    store.query(type_name, &query)?.parts.map(|part| Ok(part?()?.len() as u64)).sum()
}
