//! Which features are asked for. A store only narrows the search: what matches is decided here, for all stores alike.

use std::iter;
use std::sync::Arc;

use arrow_array::Array;
use geoingest_core::parallel::in_order;
use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, FeatureBatch, FeatureType, did_you_mean};
use geoingest_filter::{Authorisations, Filter, FilterError, Outline};

use crate::sort::{Order, Sorter};
use crate::{Scan, ScanPart, StoreError, cores};

/// Stands for the feature id among attribute names, unless an attribute has this name.
const ID: &str = "id";

/// A query as it was asked. The default is every feature, whole.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// In ECQL.
    pub filter: Option<String>,
    /// Without these, features are returned whatever their labels.
    pub auths: Option<Authorisations>,
    /// The attributes to return, in this order.
    pub attributes: Option<Vec<String>>,
    pub sort_by: Vec<String>,
    pub descending: bool,
    pub limit: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("{error}, at character {} of the filter", text[..error.span.start].chars().count() + 1)]
    Filter { text: String, error: FilterError },
    #[error("{0}")]
    Attribute(String),
    #[error("cannot sort in the folder for temporary files: {0}; set TMPDIR to one that has room")]
    Sort(String),
}

/// What a store may leave out of a scan. It may also leave out nothing.
#[derive(Clone, Debug)]
pub struct Narrowing {
    /// Every feature that meets this is needed.
    pub outline: Outline,
    /// The attributes that are needed, by name, if not all are.
    pub attributes: Option<Vec<String>>,
}

impl Narrowing {
    pub const NONE: Self = Self { outline: Outline::EVERYTHING, attributes: None };

    /// The needed attributes, by their places in the type, and the type that has only them.
    pub fn needed_of(&self, feature_type: &Arc<FeatureType>) -> (Vec<usize>, Arc<FeatureType>) {
        let is_needed = |index: &usize| {
            self.attributes.as_ref().is_none_or(|names| names.contains(&feature_type.attributes()[*index].name))
        };
        let needed: Vec<_> = (0..feature_type.attributes().len()).filter(is_needed).collect();
        let narrowed = Arc::new(feature_type.projected(&needed));
        (needed, narrowed)
    }
}

/// A query that has been checked against a type.
pub struct Plan {
    filter: Option<Filter>,
    auths: Option<Authorisations>,
    order: Order,
    limit: Option<u64>,
    /// The result's attributes and those that it is sorted by.
    unsorted_type: Arc<FeatureType>,
    result_type: Arc<FeatureType>,
}

impl Query {
    /// Features always come with their ids. This says whether a table of them should show those.
    pub fn lists_id(&self) -> bool {
        self.attributes.as_ref().is_none_or(|names| names.iter().any(|name| name.eq_ignore_ascii_case(ID)))
    }

    pub fn plan(&self, feature_type: &Arc<FeatureType>) -> Result<Plan, QueryError> {
        let filter = self.filter.as_ref().map(|text| {
            Filter::parse(text, feature_type).map_err(|error| QueryError::Filter { text: text.clone(), error })
        });
        let all = feature_type.attributes();
        let mut needed: Vec<_> = match &self.attributes {
            Some(names) => places(names, feature_type)?.into_iter().flatten().collect(),
            None => (0..all.len()).collect(),
        };
        let result_type = Arc::new(feature_type.projected(&needed));
        let mut keys = Vec::new();
        for place in places(&self.sort_by, feature_type)? {
            if let Some(key) = place.map(|place| &all[place]).filter(|a| !matches!(a.kind, AttributeType::Scalar(_))) {
                return Err(QueryError::Attribute(format!("cannot sort by {}: a {} has no order", key.name, key.kind)));
            }
            needed.extend(place.filter(|place| !needed.contains(place)));
            keys.push(needed.iter().position(|&own| Some(own) == place));
        }
        Ok(Plan {
            filter: filter.transpose()?,
            auths: self.auths.clone(),
            order: Order { keys, descending: self.descending },
            limit: self.limit,
            unsorted_type: Arc::new(feature_type.projected(&needed)),
            result_type,
        })
    }
}

/// Where each name is in the type. The id is nowhere.
fn places(names: &[String], feature_type: &FeatureType) -> Result<Vec<Option<usize>>, QueryError> {
    let mut places = Vec::new();
    for name in names {
        let place = feature_type.index_of(name);
        if place.is_none() && !name.eq_ignore_ascii_case(ID) {
            let hint = did_you_mean(name, feature_type.attributes().iter().map(|attribute| attribute.name.as_str()));
            let (type_name, name) = (feature_type.name(), quoted(name));
            return Err(QueryError::Attribute(format!("{type_name} has no attribute {name}{hint}")));
        }
        if places.contains(&place) {
            return Err(QueryError::Attribute(format!("the attribute {} is listed twice", quoted(name))));
        }
        places.push(place);
    }
    Ok(places)
}

impl Plan {
    /// The type of what [`Self::take`] gives, and a sorter takes.
    pub fn unsorted_type(&self) -> &Arc<FeatureType> {
        &self.unsorted_type
    }

    pub fn result_type(&self) -> &Arc<FeatureType> {
        &self.result_type
    }

    /// The rows that match the filter and may be seen.
    pub fn matching_rows(&self, batch: &FeatureBatch) -> Vec<usize> {
        let mut rows = self.filter.as_ref().map_or_else(|| (0..batch.len()).collect(), |own| own.matching_rows(batch));
        if let Some(auths) = self.auths.as_ref().filter(|_| batch.has_labels()) {
            rows.retain(|&row| batch.labels().is_null(row) || auths.can_see(batch.labels().value(row)));
        }
        rows
    }

    /// These rows of a batch, with the attributes that are still needed. `None` if it lacks one.
    pub fn take(&self, batch: FeatureBatch, rows: &[usize]) -> Option<FeatureBatch> {
        Some(batch.arranged_as(&self.unsorted_type)?.select(rows))
    }

    /// `None` if no order is asked for. The sorter also applies the limit.
    pub fn sorter(&self) -> Option<Sorter> {
        (!self.order.keys.is_empty())
            .then(|| Sorter::new(self.order.clone(), self.limit, Arc::clone(&self.result_type)))
    }

    pub(crate) fn narrowing(&self) -> Narrowing {
        let kept = self.unsorted_type.attributes().iter().map(|attribute| attribute.name.as_str());
        Narrowing {
            outline: self.filter.as_ref().map_or(Outline::EVERYTHING, Filter::outline),
            attributes: Some(kept.chain(self.filter.iter().flat_map(Filter::attributes)).map(Into::into).collect()),
        }
    }

    /// The result of the query, from a scan that was narrowed for it.
    pub(crate) fn answer(self, scan: Scan, store: &str) -> Scan {
        let (feature_type, sorter, limit) = (Arc::clone(&self.result_type), self.sorter(), self.limit);
        let shared = Arc::new((self, store.to_owned()));
        let matching = scan.parts.map(move |part| {
            let (part, shared) = (part?, Arc::clone(&shared));
            Ok(Box::new(move || {
                let ((plan, store), batch) = (&*shared, part()?);
                let rows = plan.matching_rows(&batch);
                plan.take(batch, &rows).ok_or_else(|| StoreError::Overtaken { store: store.clone() })
            }) as ScanPart)
        });
        let matching = Scan { feature_type, parts: Box::new(matching) };
        let feature_type = Arc::clone(&matching.feature_type);
        let batches: Batches = match (sorter, limit) {
            (Some(sorter), _) => sorted(matching, sorter),
            (None, Some(limit)) => limited(matching, limit),
            (None, None) => return matching,
        };
        Scan {
            feature_type,
            parts: Box::new(batches.map(|batch| batch.map(|batch| Box::new(|| Ok(batch)) as ScanPart))),
        }
    }
}

type Batches = Box<dyn Iterator<Item = Result<FeatureBatch, StoreError>> + Send>;

impl Scan {
    /// Reads the parts and works on their batches, on all cores. The results come in order.
    pub(crate) fn map<T: Send + 'static>(
        self,
        work: impl Fn(FeatureBatch) -> T + Send + Sync + 'static,
    ) -> impl Iterator<Item = Result<T, StoreError>> {
        in_order(self.parts, cores(), move |part| part().map(&work))
    }
}

fn limited(scan: Scan, mut room: u64) -> Batches {
    let mut batches = scan.map(|batch| batch);
    Box::new(iter::from_fn(move || {
        Some((room > 0).then(|| batches.next())??.map(|batch| {
            let rows: Vec<_> = (0..batch.len()).take(room.try_into().unwrap_or(usize::MAX)).collect();
            room -= rows.len() as u64;
            batch.select(&rows)
        }))
    }))
}

/// Nothing is read until the first batch is asked for.
fn sorted(scan: Scan, mut sorter: Sorter) -> Batches {
    Box::new(
        iter::once_with(move || -> Batches {
            let gathered = scan.map(|batch| batch).try_for_each(|batch| Ok(sorter.push(&batch?)?));
            match gathered.and_then(|()| Ok(sorter.finish()?)) {
                Ok(pieces) => Box::new(pieces.map(|piece| Ok(piece?.features))),
                Err(error) => Box::new(iter::once(Err(error))),
            }
        })
        .flatten(),
    )
}
