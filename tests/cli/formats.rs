//! What each format refuses or reports, and the options that shape the output.

use std::fmt::Write;
use std::fs;
use std::io::Read;

use flate2::read::MultiGzDecoder;

use crate::sandbox::Sandbox;

/// `in.csv` holds these rows, as an export of that type would.
fn with(spec: &str, rows: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", format!("id,{spec}\n{rows}\n"));
    sandbox
}

fn with_points(count: usize) -> Sandbox {
    let (mut random, mut rows) = (fastrand::Rng::with_seed(1), String::new());
    for id in 0..count {
        writeln!(rows, "{id},{},POINT ({} {})", random.u64(..), random.i8(..), random.i8(-90..90)).unwrap();
    }
    let sandbox = with("name:String,*geom:Point", &rows);
    sandbox.run("put in.csv").exits(0);
    sandbox
}

fn bytes(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    fs::read(sandbox.path(name)).unwrap()
}

fn gunzipped(sandbox: &Sandbox, name: &str) -> String {
    let mut text = String::new();
    MultiGzDecoder::new(&bytes(sandbox, name)[..]).read_to_string(&mut text).unwrap();
    text
}

#[test]
fn gzip_is_asked_for_by_option_or_by_name() {
    let sandbox = with_points(12_000);
    let plain = sandbox.run("export -F json").exits(0).stdout.clone();
    assert!(plain.len() > 1 << 20);
    sandbox.run("export -o named.geojson.GZ").exits(0).says("as geojson");
    sandbox.shell("geoingest export -F json --gzip 1 > fast").exits(0);
    assert!(gunzipped(&sandbox, "named.geojson.GZ") == plain && gunzipped(&sandbox, "fast") == plain);
    assert!(bytes(&sandbox, "named.geojson.GZ").len() < bytes(&sandbox, "fast").len());
    sandbox.run("export -F null -o nothing.gz").exits(0);
    assert_eq!(gunzipped(&sandbox, "nothing.gz"), "");

    sandbox.run("export -o 1.avro").exits(0);
    sandbox.run("export -o 9.avro --gzip 9").exits(0);
    assert!(bytes(&sandbox, "9.avro").len() < bytes(&sandbox, "1.avro").len());
    assert_eq!(sandbox.ids("convert 9.avro").len(), 12_000);
    sandbox.run("export -o x.avro --gzip 9 --codec zstd").exits(1).says("another --codec");
    sandbox.run("export -o x.shp --gzip 9").exits(1).says("cannot be gzipped");
    sandbox.run("export --gzip 0").exits(2);
}

#[test]
fn chunks_are_whole_files_of_about_the_size() {
    let sandbox = with_points(10_000);
    let all = sandbox.ids("export");
    for extension in ["csv", "avro", "geojson", "csv.gz", "arrow"] {
        fs::create_dir(sandbox.path(extension)).unwrap();
        let export = format!("export -o {extension}/x.{extension} --chunk-size 40KB");
        sandbox.run(&export).exits(0).says(&format!("x_000.{extension} to"));
        let names: Vec<_> = sandbox.names(extension).iter().map(|name| format!("{extension}/{name}")).collect();
        let sizes: Vec<_> = names.iter().map(|name| bytes(&sandbox, name).len()).collect();
        assert!(
            sizes.len() > 2 && sizes[..sizes.len() - 1].iter().all(|size| (30_000..52_000).contains(size)),
            "{sizes:?}"
        );
        assert!(sandbox.ids(&format!("convert -f x {}", names.join(" "))) == all, "{extension}");
        sandbox.run(&export).exits(1).says("--overwrite");
    }
    sandbox.run("export -o csv/x.csv --chunk-size 1MB --overwrite").exits(0).says("x_001.csv and any later chunks");
    sandbox.run("export -o x.shp --chunk-size 400KB").exits(0).says("x_000.shp to x_001.shp");
    assert!(sandbox.path("x_001.dbf").exists());
    sandbox.run("export -o x.html --chunk-size 1KB").exits(1).says("raise --chunk-size");
    sandbox.run("export -o - --chunk-size 1KB").exits(1).says("--output");
}

#[test]
fn no_features_make_a_valid_file_unless_it_is_suppressed() {
    let sandbox = with_points(3);
    for format in ["arrow", "avro", "csv", "fgb", "geojson", "gml", "gpkg", "html", "shp"] {
        let before = sandbox.names(".");
        sandbox.run(&format!("export -q EXCLUDE -o x.{format} --suppress-empty")).exits(0).says("no output was made");
        assert_eq!(sandbox.names("."), before);
        sandbox.run(&format!("export -q EXCLUDE -o x.{format}")).exits(0);
        sandbox.run(&format!("export -o y.{format} --suppress-empty")).exits(0);
        assert!(sandbox.path(&format!("y.{format}")).exists() && !bytes(&sandbox, &format!("x.{format}")).is_empty());
    }
    assert_eq!(sandbox.run("export -q EXCLUDE -F arrow --gzip 1 --suppress-empty").exits(0).stdout, "");
}

#[test]
fn an_unknown_extension_is_csv_and_the_header_is_optional() {
    let sandbox = with("v:Integer", "a,1");
    sandbox.run("convert in.csv -o x.dat --no-header").exits(0).says("No format has the extension .dat, so it is CSV");
    assert_eq!(sandbox.read("x.dat"), "a,1\r\n");
    assert_eq!(sandbox.run("convert in.csv -F NULL").exits(0).says("Wrote 1 feature").stdout, "");
}

#[test]
fn a_shapefile_appears_whole_or_not_at_all() {
    let sandbox = with("v:String,*geom:Geometry", "a,x,POINT (1 2)\nb,y,\"LINESTRING (0 0, 1 1)\"");
    sandbox.run("put in.csv").exits(0);
    sandbox.run("export -o x.shp").exits(1).says("feature \"b\"").says("one type of geometry");
    sandbox.run("export -F shp").exits(1).says("--output");
    assert_eq!(sandbox.names("."), ["geoingest.gpkg", "in.csv"]);

    sandbox.write("x.dbf", "mine").run("convert in.csv -o x.shp --rejects r").exits(1).says("x.dbf already exists");
    assert!(sandbox.read("x.dbf") == "mine" && !sandbox.path("x.shp").exists() && !sandbox.path("x.prj").exists());
    sandbox.write("x.shp", "old").write("x.qix", "its index");
    sandbox.run("convert in.csv -o x.shp --overwrite --rejects r --report -").exits(3).counts(1, 1);
    assert_eq!(sandbox.names("."), ["geoingest.gpkg", "in.csv", "r", "x.cpg", "x.dbf", "x.prj", "x.shp", "x.shx"]);
}

#[test]
fn what_a_format_cannot_hold_is_refused() {
    let long = "é".repeat(128);
    for (format, kind, cell, reason) in [
        ("shp", "String", &*long, "256 bytes"),
        ("shp", "Double", "NaN", "cannot hold the Double NaN"),
        ("shp", "Geometry", "GEOMETRYCOLLECTION (POINT (1 2))", "GeometryCollection"),
        ("gml", "String", "a\u{1}b", "U+0001"),
        ("gml", "String", "a\u{ffff}b", "U+FFFF"),
        ("fgb", "Point", "POINT Z (1 2 3)", "cannot mix"),
        ("bin", "Point", "POINT EMPTY", "no position"),
    ] {
        let first = if kind == "Point" { "POINT (1 2)" } else { "" };
        let sandbox = with(&format!("v:{kind}"), &format!("a,{first}\nb,{cell}"));
        sandbox.run(&format!("convert in.csv -o x.{format} --report -")).exits(3).counts(1, 1).says(reason);
    }
}

#[test]
fn what_a_format_changes_is_reported() {
    let sandbox = with(
        "temperature_max:Long,temperature_min:String,temperatur:Integer,id:Integer,*geom:Point",
        "a,9223372036854775807,\"\",1,2,POINT EMPTY",
    );
    let ran = sandbox.run("convert in.csv -o x.shp");
    ran.exits(0).says(r#""temperature_max" to "temperat_2", "temperature_min" to "temperat_3""#);
    ran.says("\"temperat_2\" as text").says("Empty text").says("empty geometries").says("column \"id_2\"");
    with("2<x:String", "a,b").run("convert in.csv -F gml").exits(0).says(r#""2<x" to "_2_x""#);
}

#[test]
fn text_stays_text_in_markup() {
    let sandbox = with("</script>:String,*geom:Point", "\"<a \"\">\",</script><!--<img src=x>]]>&amp;,POINT (1 2)");
    let gml = sandbox.run("convert in.csv -F xml").exits(0).stdout.clone();
    assert!(gml.contains(r#"gml:id="&lt;a &quot;&gt;""#), "{gml}");
    assert!(gml.contains(">&lt;/script&gt;&lt;!--&lt;img src=x&gt;]]&gt;&amp;amp;<"), "{gml}");
    let page = sandbox.run("convert in.csv -F html").exits(0).stdout.clone();
    let block = page.split_once("class=\"features\">").unwrap().1.split_once('<').unwrap().0;
    assert_eq!(serde_json::from_str::<serde_json::Value>(block).unwrap()[0][2], "</script><!--<img src=x>]]>&amp;");
    assert_eq!(page.matches("</script>").count(), 6);
}

#[test]
fn bin_has_geomesas_records() {
    let sandbox = with(
        "name:String,n:Integer,dtg:Date,*geom:Point",
        "a1,Ferry number 7,5,2024-01-02T03:04:05.999Z,POINT (2.25 48.5)",
    );
    sandbox.run("convert in.csv -o x.bin").exits(0).says("BIN keeps only");
    let record = [0xf0, 0x0b, 0, 0, 0x25, 0x7d, 0x93, 0x65, 0, 0, 0x42, 0x42, 0, 0, 0x10, 0x40];
    assert_eq!(bytes(&sandbox, "x.bin"), record);
    sandbox.run("convert in.csv -o y.bin --hints 'BIN_TRACK=n;BIN_LABEL=name'").exits(0).says("Cut labels");
    assert_eq!(bytes(&sandbox, "y.bin"), [&[5, 0, 0, 0], &record[4..], b"Ferry nu"].concat());
    sandbox.run("convert in.csv -F bin --hints BIN_DTG=name").exits(1).says("which is a String");

    let times = "\"1970-01-01T00:00:01Z,1970-01-01T00:00:02Z\"";
    let line = with("at:List[Date],*geom:LineString", &format!("a,{times},\"LINESTRING (0 0, 2 2)\""));
    line.run("convert in.csv -o x.bin").exits(0);
    assert_eq!(
        bytes(&line, "x.bin").chunks(16).map(|record| (record[4], record[11])).collect::<Vec<_>>(),
        [(1, 0), (2, 0x40)]
    );
}
