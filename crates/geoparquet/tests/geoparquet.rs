#![cfg(test)]

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use fastrand::Rng;
use geoingest_core::{FeatureBatch, FeatureSink, Scratch, Value};
use geoingest_geoparquet::{Codec, Flavor, GeoParquetReader, GeoParquetWriter, Layout};
use geoingest_store::suite::{batch, feature_type, features, geometry, random};
use parquet::basic::{ColumnOrder, Encoding};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::statistics::Statistics;
use serde_json::json;

/// Also returns how many geometries lost their M.
fn write(batches: &[FeatureBatch], codec: Codec) -> (File, u64) {
    let file = tempfile::tempfile().unwrap();
    let mut writer = GeoParquetWriter::new(&file, Arc::clone(batches[0].feature_type()), codec).unwrap();
    let mut dropped = 0;
    for batch in batches {
        let encoded = writer.encoder().encode(batch).unwrap();
        assert_eq!(encoded.refusals, []);
        dropped += encoded.dropped_measures;
        writer.append(encoded.payload).unwrap();
    }
    writer.finish().unwrap();
    (file, dropped)
}

fn read(file: File) -> Vec<FeatureBatch> {
    GeoParquetReader::open(file, None).unwrap().parts().map(|part| part.read().unwrap()).collect()
}

fn footer(file: &File) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(file).unwrap()
}

fn geo(file: &File) -> Option<serde_json::Value> {
    let entries = footer(file).file_metadata().key_value_metadata()?.clone();
    Some(serde_json::from_str(&entries.into_iter().find(|entry| entry.key == "geo")?.value?).unwrap())
}

#[test]
fn random_features_come_back_with_every_codec() {
    let mut compared = 0;
    for (seed, codec) in (0..60).zip(["snappy", "ZSTD", "gzip", "none"].into_iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let feature_type = random::feature_type("random", rng);
        let batches = [rng.usize(1..300), 0, rng.usize(..9)].map(|rows| random::batch(&feature_type, rows, rng));
        let (file, dropped) = write(&batches, Codec::named(codec).unwrap());
        let found = read(file);
        assert_eq!(found[0].feature_type(), &feature_type);
        if dropped == 0 {
            assert_eq!(features(&found), features(&batches), "seed {seed}");
            compared += 1;
        }
    }
    assert!(compared >= 10, "{compared}");
    assert!(Codec::named("lzo").unwrap_err().contains("use snappy"));
}

#[test]
fn dictionaries_of_every_width_keep_runs_and_nulls() {
    let numbers = feature_type("numbers", "n:Integer");
    for width in 0..=17 {
        let rng = &mut Rng::with_seed(width);
        let mut values: Vec<_> = (0..1 << width).map(|n| [Value::Integer(n)]).collect();
        for _ in 0..200 {
            let value = if rng.u8(..5) == 0 { Value::Null } else { Value::Integer(rng.i32(..1 << width).max(0)) };
            values.extend(std::iter::repeat_n([value], rng.usize(..70)));
        }
        let batches: Vec<_> = values.chunks(1001).map(|rows| batch(&numbers, rows)).collect();
        let scratch = Scratch::default();
        let found = read(write(&batches, Codec::None).0);
        let found = found.iter().flat_map(|batch| {
            let column = batch.columns().remove(0);
            (0..batch.len()).map(|row| [column.value(row, &scratch)]).collect::<Vec<_>>()
        });
        assert!(found.eq(values), "width {width}");
    }
}

#[test]
fn a_column_leaves_its_dictionary_when_that_is_full() {
    let notes = feature_type("notes", "kind:String,note:String");
    let texts: Vec<_> = (0..12_000).map(|n| format!("{:01000}", if n < 6000 { n % 7 } else { n })).collect();
    let batches = [batch(&notes, texts.iter().map(|text| [Value::String("memo"), Value::String(text)]))];
    let (file, _) = write(&batches, Codec::Snappy);
    let footer = footer(&file);
    assert_eq!(footer.num_row_groups(), 1);
    let has_dictionary =
        |leaf| footer.row_group(0).column(leaf).encodings().any(|used| used == Encoding::RLE_DICTIONARY);
    assert_eq!([0, 1, 2].map(has_dictionary), [true, true, false]);
    let found = read(file);
    assert!(found.len() >= 3, "twelve megabytes are several parts");
    assert_eq!(features(&found), features(&batches));
}

#[test]
fn the_footer_describes_the_geometries_and_m_is_counted() {
    let (shapes, scratch) = (feature_type("shapes", "geom_bbox:String,*geom:Geometry"), Scratch::default());
    let rows = |texts: [&'static str; 4]| {
        let rows = texts.map(|wkt| [Value::Null, geometry(wkt, &scratch)]);
        [batch(&shapes, rows.into_iter().chain([[Value::Null; 2]]))]
    };
    let given = ["POINT M (1 2 3)", "LINESTRING ZM (-0.1 0 1 2, 4 8.1 1 2)", "POLYGON EMPTY", "POINT (2 -3)"];
    let (file, dropped) = write(&rows(given), Codec::Snappy);
    assert_eq!(dropped, 2);
    let side = |name| json!(["geom_bbox_2", name]);
    let column = json!({
        "encoding": "WKB",
        "geometry_types": ["Point", "LineString Z", "Polygon"],
        "covering": {"bbox": {"xmin": side("xmin"), "ymin": side("ymin"), "xmax": side("xmax"), "ymax": side("ymax")}},
        "bbox": [f64::from(-0.1_f32), -3.0, 4.0, f64::from(8.1_f32)],
    });
    assert_eq!(geo(&file).unwrap(), json!({"version": "1.1.0", "primary_column": "geom", "columns": {"geom": column}}));
    let kept = ["POINT (1 2)", "LINESTRING Z (-0.1 0 1, 4 8.1 1)", "POLYGON EMPTY", "POINT (2 -3)"];
    assert_eq!(features(&read(file)), features(&rows(kept)));
}

#[test]
fn a_box_is_the_smallest_that_holds_its_point() {
    let (points, scratch, rng) = (feature_type("points", "*geom:Point"), Scratch::default(), &mut Rng::with_seed(1));
    let random = std::iter::repeat_with(|| rng.f64() * 360.0 - 180.0).take(100);
    for x in [0.0, -0.0, 1e-60, -1e-60, 180.0, -180.0].into_iter().chain(random) {
        let wkt = format!("POINT ({x:e} 0)");
        let extent = &geo(&write(&[batch(&points, [[geometry(&wkt, &scratch)]])], Codec::None).0).unwrap();
        let [min, max] = [0, 2].map(|side| extent["columns"]["geom"]["bbox"][side].as_f64().unwrap());
        assert!(min <= x && x <= max && max - min <= x.abs() / 8e6 + 2e-45, "{min} {x} {max}");
    }
}

#[test]
fn statistics_hold_the_extremes_unless_there_is_a_nan() {
    let readings = feature_type("readings", "n:Long,mean:Double,peak:Double,name:String");
    let row = |n, mean, peak, name| [Value::Long(n), Value::Double(mean), Value::Double(peak), Value::String(name)];
    let rows =
        [row(5, 0.5, 1.0, "station é"), [Value::Null; 4], row(-7, -2.5, f64::NAN, "station 10"), row(0, 0.0, 2.0, "t")];
    let (file, _) = write(&[batch(&readings, rows)], Codec::Snappy);
    assert_eq!(geo(&file), None);
    let footer = footer(&file);
    let found = [0, 1, 2, 3].map(|leaf| footer.row_group(0).column(leaf).statistics().unwrap());
    assert_eq!(found.map(Statistics::null_count_opt), [Some(1); 4]);
    let orders = footer.file_metadata().column_orders().unwrap();
    assert!(orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))), "{orders:?}");
    let (long, double) = (i64::to_le_bytes, f64::to_le_bytes);
    assert_eq!(
        found.map(Statistics::min_bytes_opt),
        [Some(&long(-7)[..]), Some(&double(-2.5)), None, Some(b"station 10")]
    );
    assert_eq!(found.map(Statistics::max_bytes_opt), [Some(&long(5)[..]), Some(&double(0.5)), None, Some(b"t")]);
}

#[test]
fn delta_columns_have_safe_names_that_a_later_attribute_cannot_move() {
    let names = |spec| {
        let layout = Layout::new(feature_type("names", spec), Flavor::Delta);
        layout.schema().fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        names("t(c):Double,T_c_:Double,__fid__:String,*g:Point,g_bbox:String"),
        "t_c_ T_c__2 __fid___2 g g_bbox_2 __fid__ __vis__ __user_data__ g_bbox g_measured"
    );
}

#[test]
fn a_file_with_no_features_or_no_footer_is_told_apart() {
    let (mut file, _) = write(&[batch(&feature_type("none", "*geom:Point"), [[Value::Null]; 0])], Codec::Snappy);
    assert!(read(file.try_clone().unwrap()).is_empty());
    file.write_all(b"more").unwrap();
    file.set_len(file.metadata().unwrap().len() - 5).unwrap();
    assert!(GeoParquetReader::open(file, None).is_err());
}

#[test]
fn a_failed_write_gives_the_error_of_the_output() {
    let mut full = [0; 16];
    let writer = GeoParquetWriter::new(&mut full[..], feature_type("none", "n:Integer"), Codec::Snappy).unwrap();
    assert_eq!(writer.finish().unwrap_err().downcast::<io::Error>().unwrap().kind(), io::ErrorKind::WriteZero);
}
