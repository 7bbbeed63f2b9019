//! Reading statistics back, to tell whether a file or a row group can be skipped.

use geoingest_core::{AttributeType, Bounds, ScalarType, Scratch, date};
use geoingest_geoparquet::Layout;
use geoingest_store::{Key, Summary};
use serde_json::Value as Json;

/// Other Delta writers cut longer text short.
const LONGEST_EXACT_TEXT: usize = 31;

/// In the form that the Delta log has them. Whatever is missing or malformed is unknown.
pub(crate) struct Statistics<'a> {
    pub layout: &'a Layout,
    pub json: Json,
}

impl Statistics<'_> {
    fn extremes(&self, column: usize) -> [&Json; 2] {
        ["minValues", "maxValues"].map(|end| &self.json[end][self.layout.schema().field(column).name()])
    }
}

/// JSON holds a Float's shortest digits or its exact ones, and either rounds to it.
#[expect(clippy::cast_possible_truncation, reason = "the number was a Float")]
fn float(number: &Json) -> Option<f64> {
    Some((number.as_f64()? as f32).into())
}

impl Summary for Statistics<'_> {
    fn range(&self, attribute: &str) -> (Option<Key>, Option<Key>) {
        let feature_type = self.layout.feature_type();
        let Some(column) = feature_type.index_of(attribute) else { return (None, None) };
        let AttributeType::Scalar(kind) = feature_type.attributes()[column].kind else { return (None, None) };
        let [least, most] = self.extremes(column).map(|value| match kind {
            ScalarType::Integer | ScalarType::Long => value.as_i64().map(Key::Whole),
            ScalarType::Date => date::parse_iso(value.as_str()?, &Scratch::default()).map(Key::Whole),
            ScalarType::Float => float(value).map(Key::Real),
            ScalarType::Double => value.as_f64().map(Key::Real),
            ScalarType::String => value.as_str().map(|text| Key::Text(text.into())),
            ScalarType::Boolean | ScalarType::Uuid | ScalarType::Bytes => None,
        });
        (least, most.filter(|most| !matches!(most, Key::Text(text) if text.len() > LONGEST_EXACT_TEXT)))
    }

    fn bounds(&self, attribute: &str) -> Option<Bounds> {
        let [least, most] = self.extremes(self.layout.bbox_column_of(self.layout.feature_type().index_of(attribute)?)?);
        Some(Bounds {
            min_x: float(&least["xmin"])?,
            min_y: float(&least["ymin"])?,
            max_x: float(&most["xmax"])?,
            max_y: float(&most["ymax"])?,
        })
    }

    fn may_have_nulls(&self, attribute: &str) -> bool {
        let feature_type = self.layout.feature_type();
        let Some(place) = feature_type.index_of(attribute) else { return true };
        let nulls = |column| &self.json["nullCount"][self.layout.schema().field(column).name()];
        match (feature_type.attributes()[place].kind, self.layout.bbox_column_of(place)) {
            (AttributeType::Scalar(_), _) => *nulls(place) != 0,
            // A null geometry has no box.
            (_, Some(column)) => nulls(column)["xmin"] != 0,
            _ => true,
        }
    }
}
