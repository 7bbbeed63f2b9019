//! Changing what a store holds without an input: its features by a filter, and its types. Each is one commit.

use std::sync::Arc;

use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, FeatureType, Scratch, Value, ValueError, coerce, date, did_you_mean, json};
use geoingest_filter::Filter;
use geoingest_store::{DataStore, FeatureWriter, QueryError, Receipt, StoreError, assign, matching};

use crate::{IngestError, Observer, until_not_overtaken};

/// A stored type that is to be changed.
pub struct Editor<'a> {
    pub store: &'a dyn DataStore,
    pub type_name: &'a str,
    pub observer: &'a dyn Observer,
}

impl Editor<'_> {
    fn transaction<T>(
        &self,
        work: impl Fn(Box<dyn FeatureWriter>) -> Result<T, IngestError>,
    ) -> Result<T, IngestError> {
        until_not_overtaken(|| {
            let stored = self.store.stored_type(self.type_name)?;
            work(self.store.writer(&stored, &|| self.observer.waiting_for(self.store.location()))?)
        })
    }

    /// Returns how many features matched.
    pub fn delete_features(&self, filter: &str) -> Result<u64, IngestError> {
        self.transaction(|mut writer| {
            let filter = parse_filter(filter, writer.feature_type())?;
            let (count, receipt) = delete_matching(&mut *writer, &filter)?;
            receipt.map(|receipt| writer.commit(&[receipt])).transpose()?;
            Ok(count)
        })
    }

    /// Sets attributes, each given by its name and its value as text. Returns how many features matched.
    pub fn update_features(&self, filter: &str, settings: &[(String, String)]) -> Result<u64, IngestError> {
        self.transaction(|mut writer| {
            let (feature_type, scratch) = (Arc::clone(writer.feature_type()), Scratch::default());
            let values = values_to_set(settings, &feature_type, &scratch)?;
            let rows = matching(&mut *writer, &parse_filter(filter, &feature_type)?)?;
            if !rows.is_empty() {
                assign(&mut *writer, &rows, &values).map_err(IngestError::from_sink)?;
                writer.commit(&[])?;
            }
            Ok(rows.len() as u64)
        })
    }

    /// Finds the faults in such settings without changing anything.
    pub fn check_settings(&self, settings: &[(String, String)]) -> Result<(), IngestError> {
        Ok(values_to_set(settings, &*self.store.stored_type(self.type_name)?, &Scratch::default()).map(drop)?)
    }

    /// `change` gives what [`FeatureWriter::alter`] takes.
    pub fn alter_type(
        &self,
        change: impl Fn(&FeatureType) -> Result<FeatureType, IngestError>,
    ) -> Result<(), IngestError> {
        self.transaction(|mut writer| {
            let target = Arc::new(change(writer.feature_type())?);
            if target != *writer.feature_type() {
                writer.alter(&target)?;
                writer.commit(&[])?;
            }
            Ok(())
        })
    }
}

pub(crate) fn parse_filter(text: &str, feature_type: &Arc<FeatureType>) -> Result<Filter, StoreError> {
    Ok(Filter::parse(text, feature_type).map_err(|error| QueryError::Filter { text: text.into(), error })?)
}

/// Returns how many it deleted and, if any, the receipt that records it.
pub(crate) fn delete_matching(
    writer: &mut dyn FeatureWriter,
    filter: &Filter,
) -> Result<(u64, Option<Receipt>), StoreError> {
    let count = if filter.is_include() {
        writer.clear()?
    } else {
        let rows = matching(writer, filter)?;
        writer.delete(&rows).map(|()| rows.len() as u64)?
    };
    Ok((count, deletion_receipt(count)))
}

pub(crate) fn deletion_receipt(count: u64) -> Option<Receipt> {
    (count > 0).then(|| Receipt { file_name: Receipt::DELETION.into(), loaded_at: date::now(), ..Receipt::default() })
}

/// No text at all is null, and a list or a map is JSON.
fn values_to_set<'a>(
    settings: &'a [(String, String)],
    feature_type: &FeatureType,
    scratch: &'a Scratch,
) -> Result<Vec<(usize, Value<'a>)>, StoreError> {
    let attributes = feature_type.attributes();
    let value_of = |(name, text): &'a (String, String)| {
        let Some(place) = feature_type.index_of(name) else {
            let hint = did_you_mean(name, attributes.iter().map(|attribute| attribute.name.as_str()));
            return Err(format!("--set: {} has no attribute {}{hint}", feature_type.name(), quoted(name)));
        };
        let value = match attributes[place].kind {
            _ if text.is_empty() => Ok(Value::Null),
            kind @ (AttributeType::List(_) | AttributeType::Map(..)) => json::check(text)
                .map_err(|_| ValueError::new(format_args!("{} is not JSON", quoted(text))))
                .and_then(|element| json::read_value(element, kind, scratch)),
            kind => coerce(Value::String(text), kind, scratch),
        };
        value.map(|value| (place, value)).map_err(|error| format!("--set {name}: {error}"))
    };
    Ok(settings.iter().map(value_of).collect::<Result<_, _>>().map_err(QueryError::Attribute)?)
}
