//! The columns that a schema's records have.

use geoingest_core::outline::{Holds, Leaf, Outline, Part};
use geoingest_core::{Attribute, AttributeType, FeatureType, GeometryType, ScalarType, limits};

use super::node::{Field, Logical, Node, Record, stored, without_null};
use super::properties::{DEFAULT_GEOMETRY, LABEL, Meaning, as_options};
use super::schema::Schema;

/// A record that is nested deeper is one column.
const DEEPEST: usize = 8;

impl Schema {
    /// It has no columns unless the schema describes a record, and a feature type if GeoMesa's properties are used.
    pub fn outline(&self) -> Result<Outline, String> {
        let mut outline = Outline::default();
        let Some(record) = self.record() else { return Ok(outline) };
        let meanings = self.meanings(record)?;
        let outer = &mut vec![without_null(&self.nodes, self.root)];
        for (Field { name, node, .. }, meaning) in record.fields.iter().zip(&meanings) {
            let path = vec![name.clone()];
            let leaf = |kind, part| Leaf { part, ..Leaf::new(path.clone(), Holds::Type(kind)) };
            match meaning.kind {
                _ if meaning.is_label => {
                    outline.leaves.push(leaf(AttributeType::Scalar(ScalarType::String), Part::Label));
                }
                _ if meaning.is_excluded => {}
                Some(kind) if meaning.is_default_geometry => outline.leaves.push(leaf(kind, Part::DefaultGeometry)),
                Some(kind) => outline.leaves.push(leaf(kind, Part::Attribute)),
                None => self.gather(*node, &path, outer, &mut outline.leaves),
            }
        }
        if meanings.iter().any(Meaning::says_anything) {
            outline.feature_type = Some(self.feature_type(record, &meanings)?);
        }
        Ok(outline)
    }

    pub(super) fn meanings(&self, record: &Record) -> Result<Vec<Meaning>, String> {
        let meaning = |field: &Field| Meaning::of(field, stored(&self.nodes, without_null(&self.nodes, field.node)));
        let meanings: Vec<_> = record.fields.iter().map(meaning).collect::<Result<_, _>>()?;
        let is_twice = |has: fn(&Meaning) -> bool| meanings.iter().filter(|meaning| has(meaning)).count() > 1;
        let twice =
            [(DEFAULT_GEOMETRY, is_twice(|own| own.is_default_geometry)), (LABEL, is_twice(|own| own.is_label))];
        match twice.iter().find(|(_, is_twice)| *is_twice) {
            Some((key, _)) => Err(format!("in the Avro schema, only one field may have {key}")),
            None => Ok(meanings),
        }
    }

    /// Fields whose type only their values can tell are left to inference.
    fn feature_type(&self, record: &Record, meanings: &[Meaning]) -> Result<FeatureType, String> {
        let (mut attributes, mut user_data) = (Vec::new(), as_options(&record.properties));
        for (field, meaning) in record.fields.iter().zip(meanings) {
            let holds = meaning.kind.map_or_else(|| self.holds(field.node, 0), Holds::Type);
            let (Holds::Type(kind), false) = (holds, meaning.is_excluded) else { continue };
            let mut options = as_options(&field.properties);
            options.extend(kind.is_geometry().then(|| ("srid".into(), "4326".into())));
            options.extend(meaning.is_default_geometry.then(|| ("default".into(), "true".into())));
            if meaning.is_default_geometry && kind == AttributeType::Geometry(GeometryType::Geometry) {
                user_data.insert("geomesa.mixed.geometries".into(), "true".into());
            }
            user_data.extend(meaning.is_label.then(|| (LABEL.into(), field.name.clone())));
            attributes.push(Attribute { name: field.name.clone(), kind, options });
        }
        FeatureType::new(&record.name.short, attributes, user_data).map_err(|error| error.to_string())
    }

    fn gather(&self, node: usize, path: &[String], outer: &mut Vec<usize>, leaves: &mut Vec<Leaf>) {
        let node = without_null(&self.nodes, node);
        match &self.nodes[node] {
            // A few records that name each other can describe more columns than any memory holds.
            _ if leaves.len() > limits::ATTRIBUTES => {}
            Node::Record(record) if !record.fields.is_empty() && outer.len() <= DEEPEST && !outer.contains(&node) => {
                outer.push(node);
                for field in &record.fields {
                    self.gather(field.node, &[path, std::slice::from_ref(&field.name)].concat(), outer, leaves);
                }
                outer.pop();
            }
            _ => leaves.push(Leaf::new(path.into(), self.holds(node, 0))),
        }
    }

    pub(super) fn holds(&self, node: usize, depth: usize) -> Holds {
        match &self.nodes[without_null(&self.nodes, node)] {
            Node::Boolean => ScalarType::Boolean.into(),
            Node::Int => ScalarType::Integer.into(),
            Node::Long => ScalarType::Long.into(),
            Node::Float => ScalarType::Float.into(),
            Node::Double => ScalarType::Double.into(),
            Node::Bytes | Node::Fixed(..) => ScalarType::Bytes.into(),
            Node::String | Node::Enum(_) | Node::Logical(Logical::TimeOfDay(_) | Logical::Duration, _) => {
                ScalarType::String.into()
            }
            Node::Logical(Logical::Date | Logical::Timestamp { .. }, _) => ScalarType::Date.into(),
            Node::Logical(Logical::Uuid, _) => ScalarType::Uuid.into(),
            Node::Logical(Logical::Decimal(decimal), _) => decimal.holds(),
            Node::Array(items) if depth == 0 => Holds::list_of(self.holds(*items, 1)),
            Node::Map(values) if depth == 0 => Holds::map_of(ScalarType::String.into(), self.holds(*values, 1)),
            _ => Holds::Anything,
        }
    }
}
