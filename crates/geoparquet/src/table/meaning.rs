//! What a file's columns mean, by what GeoParquet, GeoMesa or we put in its footer.

use std::sync::Arc;

use arrow_schema::{Field, Fields};
use geoingest_core::outline::{Holds, Leaf, Outline, Part};
use geoingest_core::{AttributeType, FeatureType, GeometryType, ScalarType};
use parquet::basic::LogicalType;
use parquet::file::metadata::FileMetaData;
use serde_json::Value as Json;

use super::{fields, malformed};
use crate::{Layout, Result, footer};

const WGS84: &str = "OGC:CRS84";

pub(super) struct Column {
    pub name: String,
    /// Its place among the file's columns.
    pub root: usize,
    pub field: Arc<Field>,
    /// The kind matters only where the cells are lists of coordinates.
    pub geometry: Option<GeometryType>,
    /// The column that holds those of its geometries that have M.
    pub measured: Option<usize>,
}

impl Column {
    pub fn roots(&self) -> impl Iterator<Item = usize> {
        [self.root].into_iter().chain(self.measured)
    }

    fn leaf(&self, holds: impl Into<Holds>, part: Part) -> Leaf {
        Leaf { part, ..Leaf::new(vec![self.name.clone()], holds.into()) }
    }
}

pub(super) fn of_file(file: &FileMetaData, fields: &Fields, typed_geometries: bool) -> Result<(Vec<Column>, Outline)> {
    let column = |(root, field): (usize, &Arc<Field>)| Column {
        name: field.name().clone(),
        root,
        field: Arc::clone(field),
        geometry: None,
        measured: None,
    };
    let mut columns: Vec<_> = fields.iter().enumerate().map(column).collect();
    // Another program may have kept a footer while it changed the columns.
    let has_columns_of = |layout: &Layout| {
        layout.schema.fields().iter().map(|field| field.name()).eq(fields.iter().map(|field| field.name()))
    };
    let is_attribute = |column: &Column| !column.name.starts_with("__");
    let geomesa = entry(file, "geomesa.fs.sft.spec").and_then(|spec| FeatureType::from_spec("features", spec).ok());
    let geomesa = geomesa.filter(|own| own.attributes().len() == columns.iter().filter(|c| is_attribute(c)).count());
    let outline = if let Some(layout) = footer::read_layout(file).ok().filter(has_columns_of) {
        as_ours(&mut columns, &layout)
    } else if let Some(feature_type) = geomesa {
        // GeoMesa escapes the attributes' names, but keeps their order.
        let mut outline = as_features(columns.iter_mut().filter(|column| is_attribute(column)), feature_type);
        outline.leaves.extend(own_leaves(&columns));
        outline
    } else if typed_geometries {
        as_geoparquet(&mut columns, file)?
    } else {
        Outline::default()
    };
    Ok((columns, Outline { records: Some(file.num_rows().unsigned_abs()), ..outline }))
}

fn entry<'a>(file: &'a FileMetaData, key: &str) -> Option<&'a str> {
    file.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
}

fn as_features<'c>(columns: impl Iterator<Item = &'c mut Column>, feature_type: FeatureType) -> Outline {
    let leaves = columns.zip(feature_type.attributes()).map(|(column, attribute)| {
        match attribute.kind {
            AttributeType::Geometry(kind) => column.geometry = Some(kind),
            AttributeType::Scalar(ScalarType::Uuid) => column.field = fields::as_uuid(&column.field),
            _ => {}
        }
        Leaf { name: Some(attribute.name.clone()), ..column.leaf(Holds::Type(attribute.kind), Part::Attribute) }
    });
    Outline { leaves: leaves.collect(), feature_type: Some(feature_type), records: None }
}

fn part_named(name: &str) -> Option<Part> {
    match name {
        "__fid__" => Some(Part::Id),
        "__vis__" => Some(Part::Label),
        "__user_data__" => Some(Part::UserData),
        _ => None,
    }
}

fn own_leaves(columns: &[Column]) -> impl Iterator<Item = Leaf> {
    columns.iter().filter_map(|column| Some(column.leaf(ScalarType::String, part_named(&column.name)?)))
}

/// The attributes get their own names back, and the boxes, which only repeat the geometries, are left out.
fn as_ours(columns: &mut Vec<Column>, layout: &Layout) -> Outline {
    columns.truncate(layout.id_column() + 3);
    for (column, attribute) in columns.iter_mut().zip(layout.feature_type.attributes()) {
        column.name.clone_from(&attribute.name);
    }
    for geometry in &layout.geometries {
        columns[geometry.wkb].measured = geometry.measured;
    }
    let mut outline = as_features(columns.iter_mut(), (*layout.feature_type).clone());
    let own = columns[layout.id_column()..].iter().zip([Part::Id, Part::Label, Part::UserData]);
    outline.leaves.extend(own.map(|(column, part)| column.leaf(ScalarType::String, part)));
    outline
}

fn as_geoparquet(columns: &mut [Column], file: &FileMetaData) -> Result<Outline> {
    let geo = entry(file, "geo").map(serde_json::from_str::<Json>).transpose();
    let geo = geo.map_err(|error| malformed(format!("its GeoParquet entry is not JSON: {error}")))?.unwrap_or_default();
    let described = geo["columns"].as_object().into_iter().flatten();
    let boxes: Vec<_> = described.filter_map(|(_, column)| column["covering"]["bbox"]["xmin"][0].as_str()).collect();
    let mut leaves = Vec::new();
    for (column, stored) in columns.iter_mut().zip(file.schema().get_fields()) {
        let described = &geo["columns"][&column.name];
        let crs = match (described.get("crs"), stored.get_basic_info().logical_type_ref()) {
            (Some(crs), _) => Some(crs_name(crs)),
            (None, _) if described.is_object() => Some(Some(WGS84.into())),
            (None, Some(LogicalType::Geometry(kind))) => Some(annotated_crs(kind.crs.as_deref(), file)),
            (None, Some(LogicalType::Geography(kind))) => Some(annotated_crs(kind.crs.as_deref(), file)),
            (None, _) => None,
        };
        if let Some(crs) = crs {
            let native = described["encoding"].as_str().and_then(GeometryType::named);
            column.geometry = Some(native.unwrap_or(GeometryType::Geometry));
            let kind = native.or(only_kind(&described["geometry_types"])).unwrap_or(GeometryType::Geometry);
            let part = if geo["primary_column"] == column.name { Part::DefaultGeometry } else { Part::Attribute };
            leaves.push(Leaf { crs, ..column.leaf(Holds::Type(AttributeType::Geometry(kind)), part) });
        } else if let Some(part) = part_named(&column.name) {
            // A label must not become a mere attribute because another program has written the file again.
            leaves.push(column.leaf(ScalarType::String, part));
        } else if !boxes.contains(&column.name.as_str()) {
            fields::gather_leaves(&column.field, &[], &mut leaves);
        }
    }
    Ok(Outline { leaves, ..Outline::default() })
}

fn only_kind(names: &Json) -> Option<GeometryType> {
    let mut kinds = names.as_array()?.iter().map(|name| GeometryType::named(name.as_str()?.split(' ').next()?));
    let first = kinds.next()?;
    first.filter(|_| kinds.all(|kind| kind == first))
}

/// From PROJJSON. One with no id gives its name, which is refused unless the user names the CRS.
fn crs_name(crs: &Json) -> Option<String> {
    let id = crs.get("id").unwrap_or(&crs["ids"][0]);
    match (crs, id["authority"].as_str(), crs["components"].get(0)) {
        (Json::Null, ..) => None,
        (Json::String(name), ..) => Some(name.clone()),
        (_, _, Some(horizontal)) => crs_name(horizontal),
        (_, Some(authority), _) => Some(format!("{authority}:{}", id["code"].to_string().trim_matches('"'))),
        _ if crs["type"] == "GeographicCRS" && crs["name"].as_str()?.starts_with("WGS 84") => Some(WGS84.into()),
        _ => Some(format!("the CRS {} of the file", crs["name"])),
    }
}

/// As Parquet's own geometry types give it.
fn annotated_crs(crs: Option<&str>, file: &FileMetaData) -> Option<String> {
    let Some(crs) = crs.filter(|crs| !crs.is_empty()) else { return Some(WGS84.into()) };
    let text = crs.strip_prefix("projjson:").and_then(|key| entry(file, key)).unwrap_or(crs);
    match text.strip_prefix("srid:") {
        Some(code) => (code != "0").then(|| format!("EPSG:{code}")),
        None => crs_name(&serde_json::from_str(text).unwrap_or_else(|_| text.into())),
    }
}
