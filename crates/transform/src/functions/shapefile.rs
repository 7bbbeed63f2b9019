//! A shapefile's record. The converter puts it after the last slot, as a record that is named for its id.

use geoingest_core::text::quoted;
use geoingest_core::{RecordValue, Value, ValueError, did_you_mean};

use super::{Family, Function};
use crate::failure::failure;
use crate::{Program, Row, operand};

pub(super) const FAMILY: Family = Family {
    title: "Shapefiles",
    introduction: "These work only in a `shp` converter. In the examples, the record has the id `Report` and a column `at`.",
    ignores_surplus: true,
    functions: &[
        Function {
            names: &["shp"],
            params: &["name"],
            returns: "any",
            summary: "The column of exactly this name. The geometry is `the_geom`.",
            examples: &[("shp('at')", r#"{"x":5.0,"y":60.0}"#)],
            bind: |call| {
                Ok(Program::new(call.unfolded().programs(), |[name], row| {
                    let (record, name) = (record(row)?, operand::string(name.eval(row)?)?);
                    record.member(name).ok_or_else(|| {
                        let hint = did_you_mean(name, record.members.iter().map(|(name, _)| *name));
                        failure!("the shapefile has no column {}{hint}", quoted(name))
                    })
                }))
            },
        },
        Function {
            names: &["shpFeatureId"],
            params: &[],
            returns: "String",
            summary: "The record's id: the file's name and the record's number, as in `roads.1`.",
            examples: &[("shpFeatureId()", "'Report'")],
            bind: |call| call.unfolded().lazily(|_, row| Ok(Value::String(record(row)?.name))),
        },
    ],
};

fn record<'a>(row: &Row<'a, '_>) -> Result<&'a RecordValue<'a>, ValueError> {
    let last =
        row.slots.iter().rev().find_map(|slot| if let Value::Record(record) = slot { Some(*record) } else { None });
    last.ok_or_else(|| failure!("this is not a shapefile's record, or the converter reads a $n beyond its columns"))
}
