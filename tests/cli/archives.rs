//! Compressed inputs and archives.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::sandbox::{Sandbox, json_lines};

const POINTS: &[u8] = b"a,1,2\nb,3,4\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p.conf",
        r#"sft { type-name = p, attributes = [{ name = from, type = String }, { name = geom, type = Point }] }
           converter { type = delimited-text, format = CSV, id-field = "$1", fields = [
             { name = from, transform = "$inputFilePath" }
             { name = geom, transform = "point($2::double, $3::double)" }] }"#,
    );
    sandbox
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip_by(CompressionMethod::DEFLATE, members)
}

fn zip_by(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn compressed_points() -> [Vec<u8>; 4] {
    let xz = include_bytes!("../data/two-points.csv.xz").to_vec();
    [gzip(POINTS), bzip2(POINTS), zstd::encode_all(POINTS, 1).unwrap(), xz]
}

#[test]
fn content_decides_on_files_and_pipes() {
    let sandbox = sandbox();
    let nested = zip(&[("inner.zip", &zip(&[("p.csv.gz", &gzip(POINTS))]))]);
    for packed in compressed_points().into_iter().chain([zip(&[("p.csv", POINTS)]), gzip(&nested)]) {
        assert_eq!(sandbox.write("misnamed.csv", &packed).ids("convert -C p.conf misnamed.csv"), ["a", "b"]);
        sandbox.pipe("put -C p.conf --report -", &packed).exits(0).counts(2, 0);
    }
}

#[test]
fn joined_streams_are_all_read() {
    let sandbox = sandbox();
    for packed in compressed_points() {
        assert_eq!(sandbox.write("twice", packed.repeat(2)).ids("convert -C p.conf twice"), ["a", "b", "a", "b"]);
    }
}

#[test]
fn a_cut_off_input_stores_nothing() {
    let sandbox = sandbox();
    let holds_a_zip = zip_by(CompressionMethod::STORE, &[("one.zip", &zip(&[("p.csv", POINTS)])), ("two.csv", POINTS)]);
    for packed in compressed_points().into_iter().chain([zip(&[("p.csv", POINTS)]), holds_a_zip]) {
        for length in [packed.len() / 2, packed.len() - 5] {
            sandbox.write("cut", &packed[..length]).run("put -C p.conf cut").exits(1).says("cut off");
        }
    }
    assert_eq!(sandbox.count("geoingest.gpkg"), 0);
}

#[test]
fn members_have_their_own_names_and_clutter_is_listed() {
    let sandbox = sandbox();
    let members: [(&str, &[u8]); 5] = [
        ("README.txt", b"Hello"),
        ("day/licences.csv", POINTS),
        ("__MACOSX/day/._licences.csv", b"\0\x05"),
        ("LICENSE", b"Free"),
        ("two.txt", b"c,5,6\nd,x,6\n"),
    ];
    let ran = sandbox.write("in.zip", zip(&members)).run("put -C p.conf in.zip --rejects r.jsonl --report -");
    ran.exits(3).counts(3, 1).says("Skipped in in.zip, as not data: README.txt, __MACOSX/day/._licences.csv, LICENSE");
    let from: Vec<_> = sandbox.features("export").iter().map(|feature| feature["properties"]["from"].clone()).collect();
    assert_eq!(from, ["day/licences.csv", "day/licences.csv", "two.txt"]);
    let reject = &json_lines(&sandbox.read("r.jsonl"))[0];
    assert_eq!((reject["input"].as_str(), reject["line"].as_u64()), (Some("in.zip/two.txt"), Some(2)));
    sandbox.run("put -C p.conf in.zip").exits(0).says("already loaded");
    sandbox.write("notes.zip", zip(&members[..1])).run("put -C p.conf notes.zip").exits(1).says("only README.txt");
}

#[test]
fn members_commit_together() {
    let sandbox = sandbox();
    let mut packed = zip_by(CompressionMethod::STORE, &[("one.csv", POINTS), ("two.csv", b"z,5,6\n")]);
    let changed = packed.windows(3).position(|bytes| bytes == b"z,5").unwrap();
    packed[changed] = b'y';
    sandbox.write("in.zip", packed).run("put -C p.conf in.zip").exits(1).says("two.csv: the zip data is damaged");
    assert_eq!(sandbox.count("geoingest.gpkg"), 0);
}

#[test]
fn a_small_file_may_hold_much() {
    let sandbox = sandbox();
    let line = format!("a,1,2,{}\n", "x".repeat(1000));
    sandbox.write("much.zst", zstd::encode_all(line.repeat(6000).as_bytes(), 1).unwrap());
    sandbox.run("put -C p.conf much.zst --report -").exits(0).counts(6000, 0);
}

#[test]
fn geoavro_replays_from_an_archive() {
    let sandbox = sandbox();
    sandbox.write("p.csv", POINTS).run("convert -C p.conf p.csv -o p.avro").exits(0);
    let avro = std::fs::read(sandbox.path("p.avro")).unwrap();
    sandbox.pipe("replay --report -", zip(&[("1.avro", &avro), ("2.avro.gz", &gzip(&avro))])).exits(0).counts(4, 0);
}
