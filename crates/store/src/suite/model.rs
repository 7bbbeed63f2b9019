//! Random changes, made both to a store and to a plain list of features.

use std::sync::Arc;

use fastrand::Rng;
use geoingest_core::{
    Attribute, AttributeType, BatchBuilder, FeatureBatch, FeatureType, Geometry, GeometryType, ScalarType, Scratch,
    Value, coerce,
};
use geoingest_filter::Filter;

use super::{Site, append, assert_same, feature_type, read, sorted_features};
use crate::{DataStore, FeatureWriter, MergeOptions, Merger, Query, assign, matching};

/// The places of the first attributes, whatever they come to be called.
const KEY: usize = 0;
const DATE: usize = 1;
const LEVEL: usize = 2;
const PLACE: usize = 3;

#[derive(Clone)]
struct Feature<'a> {
    id: String,
    label: Option<&'static str>,
    values: Vec<Value<'a>>,
}

impl Feature<'_> {
    fn date(&self) -> Option<i64> {
        if let Value::Date(millis) = self.values[DATE] { Some(millis) } else { None }
    }

    fn is_west_of(&self, longitude: f64) -> bool {
        matches!(self.values[PLACE], Value::Geometry(point) if point.bounds().unwrap().min_x < longitude)
    }
}

#[derive(Clone)]
struct Model<'a> {
    feature_type: Arc<FeatureType>,
    features: Vec<Feature<'a>>,
    scratch: &'a Scratch,
}

impl<'a> Model<'a> {
    fn name(&self, attribute: usize) -> &str {
        &self.feature_type.attributes()[attribute].name
    }

    fn batch(&self, features: &[Feature<'_>]) -> FeatureBatch {
        let mut builder = BatchBuilder::new(Arc::clone(&self.feature_type), 0);
        for Feature { id, label, values } in features {
            builder.push_stored(Some(id), values, *label, None);
        }
        builder.finish()
    }

    fn value(&self, attribute: usize, rng: &mut Rng) -> Value<'a> {
        let value = match attribute {
            _ if rng.u8(..10) == 0 => Value::Null,
            DATE => Value::Date(rng.i64(0..5) * 50_000_000),
            LEVEL => Value::Float(rng.choice([0.1, -2.5, f32::NAN]).unwrap()),
            PLACE => {
                let [x, y] = [170.0, 80.0].map(|most| (rng.f64() * 2.0 - 1.0) * most);
                Value::Geometry(Geometry::point(x, y, None, None, self.scratch).unwrap())
            }
            _ => Value::Integer(rng.i32(0..200)),
        };
        coerce(value, self.feature_type.attributes()[attribute].kind, self.scratch).unwrap()
    }

    fn records(&self, rng: &mut Rng) -> Vec<Feature<'a>> {
        let most = rng.choice([3, 10, 150]).unwrap();
        let records = (0..rng.usize(..most)).map(|_| Feature {
            id: rng.u8(..150).to_string(),
            label: rng.choice([None, None, Some("ops"), Some("eu")]).unwrap(),
            values: (0..self.feature_type.attributes().len()).map(|attribute| self.value(attribute, rng)).collect(),
        });
        records.collect()
    }

    /// A filter on place, since that goes through a spatial index, and the longitude that it ends at.
    fn west(&self, rng: &mut Rng) -> (String, f64) {
        let longitude = f64::from(rng.i16(-175..0));
        (format!("BBOX({}, -180, -90, {longitude}, 90)", self.name(PLACE)), longitude)
    }

    fn change(&mut self, writer: &mut dyn FeatureWriter, rng: &mut Rng) {
        match rng.u8(..9) {
            0 | 1 => {
                let records = self.records(rng);
                assert_eq!(append(writer, &self.batch(&records)), []);
                self.features.extend(records);
            }
            2..6 => self.merge(writer, rng),
            6 | 7 => {
                let (filter, longitude) = self.west(rng);
                let rows = matching(writer, &Filter::parse(&filter, &self.feature_type).unwrap()).unwrap();
                if rng.bool() {
                    writer.delete(&rows).unwrap();
                    return self.features.retain(|feature| !feature.is_west_of(longitude));
                }
                let attribute = rng.usize(..self.feature_type.attributes().len());
                let value = self.value(attribute, rng);
                assign(writer, &rows, &[(attribute, value)]).unwrap();
                let west = self.features.iter_mut().filter(|feature| feature.is_west_of(longitude));
                west.for_each(|feature| feature.values[attribute] = value);
            }
            _ => self.alter(writer, rng),
        }
    }

    fn merge(&mut self, writer: &mut dyn FeatureWriter, rng: &mut Rng) {
        let (by_key, newer_only, is_patch) = (rng.bool(), rng.bool(), rng.bool());
        let given: Vec<_> = (0..self.feature_type.attributes().len())
            .map(|place| !is_patch || (by_key && place == KEY) || (newer_only && place == DATE) || rng.bool())
            .collect();
        let records = self.records(rng);
        let options = MergeOptions { key: by_key.then(|| self.name(KEY).into()), newer_only, auths: None };
        let is_given = |name: &str| given[self.feature_type.index_of(name).unwrap()];
        let merger = if is_patch { Merger::patching } else { Merger::modifying };
        let merger = merger(&self.feature_type, &options, &is_given).unwrap();
        let outcome = merger.apply(writer, &self.batch(&records)).unwrap();

        let (mut inserted, mut updated, mut late, mut refused) = (0, 0, 0, Vec::new());
        for (row, record) in records.into_iter().enumerate() {
            let has_its_key =
                |own: &Feature<'_>| if by_key { own.values[KEY] == record.values[KEY] } else { own.id == record.id };
            let stored: Vec<_> = self.features.iter().filter(|own| has_its_key(own)).map(Feature::date).collect();
            if (by_key && (record.values[KEY].is_null() || stored.len() > 1))
                || (is_patch && stored.is_empty())
                || (newer_only && record.date().is_none())
            {
                refused.push(row);
            } else if newer_only && stored.iter().any(|date| *date > record.date()) {
                late += 1;
            } else if is_patch {
                updated += 1;
                for own in self.features.iter_mut().filter(|own| has_its_key(own)) {
                    own.label = record.label.or(own.label);
                    (0..given.len()).filter(|&at| given[at]).for_each(|at| own.values[at] = record.values[at]);
                }
            } else {
                *(if stored.is_empty() { &mut inserted } else { &mut updated }) += 1;
                self.features.retain(|own| !has_its_key(own));
                self.features.push(record);
            }
        }
        assert_eq!((outcome.inserted, outcome.updated, outcome.outdated), (inserted, updated, late));
        assert_eq!(outcome.refusals.iter().map(|refusal| refusal.row).collect::<Vec<_>>(), refused);
    }

    fn alter(&mut self, writer: &mut dyn FeatureWriter, rng: &mut Rng) {
        let mut attributes = self.feature_type.attributes().to_vec();
        let (place, name) = (rng.usize(..attributes.len()), format!("n{}", rng.u32(..)));
        match (rng.u8(..3), place) {
            (0, _) => attributes.push(Attribute::new(name, AttributeType::Scalar(ScalarType::Integer))),
            (1, _) | (_, DATE) => attributes[place].name = name,
            (_, KEY) => attributes[place].kind = AttributeType::Scalar(ScalarType::Long),
            (_, PLACE) => attributes[place].kind = AttributeType::Geometry(GeometryType::Geometry),
            _ => attributes[place].kind = AttributeType::Scalar(ScalarType::Double),
        }
        for feature in &mut self.features {
            feature.values.resize(attributes.len(), Value::Null);
            feature.values[place] = coerce(feature.values[place], attributes[place].kind, self.scratch).unwrap();
        }
        let user_data = self.feature_type.user_data().clone();
        self.feature_type = Arc::new(FeatureType::new(self.feature_type.name(), attributes, user_data).unwrap());
        writer.alter(&self.feature_type).unwrap();
    }

    fn assert_held_by(&self, store: &dyn DataStore, rng: &mut Rng) {
        let name = self.feature_type.name();
        assert_eq!(store.stored_type(name).unwrap(), self.feature_type);
        assert_same(&sorted_features(&read(store, name)), &sorted_features(&[self.batch(&self.features)]));
        let (filter, longitude) = self.west(rng);
        let found = store.query(name, &Query { filter: Some(filter), ..Query::default() }).unwrap().parts;
        let expected = self.features.iter().filter(|feature| feature.is_west_of(longitude));
        assert_eq!(found.map(|part| part.unwrap()().unwrap().len()).sum::<usize>(), expected.count());
    }
}

pub fn random_changes_agree_with_a_model(site: &Site<'_>) {
    // Only the file store heeds the scheme.
    for (seed, user_data) in (0..4).zip(["", ";geomesa.fs.scheme='xz2:bits=2'"].iter().cycle()) {
        let (rng, scratch, mut store) = (&mut Rng::with_seed(seed), Scratch::default(), site.open());
        let spec = format!("key:Integer,seen:Date,level:Float,*place:Point{user_data}");
        let feature_type = feature_type(&format!("seed{seed}"), &spec);
        store.writer(&feature_type, &|| {}).unwrap().commit(&[]).unwrap();
        let mut committed = Model { feature_type, features: Vec::new(), scratch: &scratch };
        for _ in 0..30 {
            let mut model = committed.clone();
            let mut writer = store.writer(&model.feature_type, &|| {}).unwrap();
            for _ in 0..rng.u8(1..5) {
                model.change(&mut *writer, rng);
            }
            if rng.u8(..5) == 0 {
                drop(writer);
            } else {
                writer.commit(&[]).unwrap();
                committed = model;
            }
            if rng.u8(..4) == 0 {
                store = site.open();
            }
            committed.assert_held_by(&*store, rng);
        }
    }
}
