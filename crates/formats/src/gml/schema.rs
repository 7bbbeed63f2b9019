//! The XML schema of a feature type.

use std::path::PathBuf;
use std::{fs, io};

use geoingest_core::{AttributeType, ScalarType};

use super::{NAMESPACE, Version, geometry};

/// The names are those of XML elements, so they need no escaping.
pub(super) struct Schema {
    /// Absent if the features do not go to a plain file.
    pub path: Option<PathBuf>,
    pub name: String,
    pub elements: Vec<(String, AttributeType)>,
    pub version: Version,
    pub has_z: bool,
}

impl Schema {
    pub fn write(&self) -> io::Result<()> {
        self.path.as_ref().map_or(Ok(()), |path| fs::write(path, text(self)))
    }
}

fn text(Schema { name, elements, version, has_z, .. }: &Schema) -> String {
    let elements = elements.iter().map(|(name, kind)| {
        // GDAL takes a geometry's CRS from this comment.
        let crs = if kind.is_geometry() { format!("<!-- srsName=\"{}\" -->", version.crs()) } else { String::new() };
        format!(r#"          <xs:element name="{name}" type="{}" minOccurs="0"/>{crs}"#, xml_type(*kind, *has_z))
    });
    let elements = elements.collect::<Vec<_>>().join("\n");
    let gml = if *version == Version::Two { "2.1.2/feature.xsd" } else { "3.1.1/base/gml.xsd" };
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:gml="http://www.opengis.net/gml"
    xmlns:geomesa="{NAMESPACE}" targetNamespace="{NAMESPACE}" elementFormDefault="qualified">
  <xs:import namespace="http://www.opengis.net/gml" schemaLocation="http://schemas.opengis.net/gml/{gml}"/>
  <xs:element name="{name}" type="geomesa:{name}_Type" substitutionGroup="gml:_Feature"/>
  <xs:complexType name="{name}_Type">
    <xs:complexContent>
      <xs:extension base="gml:AbstractFeatureType">
        <xs:sequence>
{elements}
        </xs:sequence>
      </xs:extension>
    </xs:complexContent>
  </xs:complexType>
</xs:schema>
"#
    )
}

fn xml_type(kind: AttributeType, has_z: bool) -> String {
    let simple = match kind {
        // GDAL takes a declared kind of geometry to be flat, and drops Z.
        AttributeType::Geometry(_) if has_z => return "gml:GeometryPropertyType".into(),
        AttributeType::Geometry(kind) => return format!("gml:{}PropertyType", geometry::elements(kind).0),
        AttributeType::Scalar(ScalarType::Integer) => "int",
        AttributeType::Scalar(ScalarType::Long) => "long",
        AttributeType::Scalar(ScalarType::Float) => "float",
        AttributeType::Scalar(ScalarType::Double) => "double",
        AttributeType::Scalar(ScalarType::Boolean) => "boolean",
        AttributeType::Scalar(ScalarType::Date) => "dateTime",
        _ => "string",
    };
    format!("xs:{simple}")
}
