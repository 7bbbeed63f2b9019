//! Changes that would lose or misplace something if they were taken at face value.

use serde_json::json;

use crate::sandbox::Sandbox;

fn with_type(spec: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("create-schema -f t -s '{spec}'")).exits(0);
    sandbox
}

#[test]
fn a_modify_rejects_a_record_with_no_id() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "id,v\n,1\na,2\n");
    for _ in 0..2 {
        sandbox.run("put t.csv --id-column id --mode modify --report -").exits(3).counts(1, 1);
    }
    assert_eq!(sandbox.ids("export"), ["a"]);
}

#[test]
fn a_patch_refuses_a_composite_whose_members_fill_different_attributes() {
    let member = |more: &str| {
        format!(
            r#"{{ type = delimited-text, format = CSV, id-field = "$2", fields = [{{ name = v, transform = "$2" }}{more}] }}"#
        )
    };
    let (fix, alarm) = (member(r#", { name = flag, transform = "'NL'" }"#), member(""));
    let choices =
        r#"[{ converter = fix, predicate = "substr($0, 0, 1) == 'F'" }, { converter = alarm, predicate = "1 == 1" }]"#;
    let sandbox = with_type("v:Int,flag:String");
    sandbox.write("c.conf", format!("type = composite-converter, converters = {choices}, fix {fix}, alarm {alarm}"));
    sandbox.pipe("put -C c.conf -f t", "F,1\n").exits(0);
    sandbox.pipe("put -C c.conf -f t --mode patch", "A,1\n").exits(1).says("would erase \"flag\"");
    assert_eq!(sandbox.features("export")[0]["properties"]["flag"], "NL");
}

#[test]
fn a_position_goes_into_the_stored_geometry_whatever_its_name() {
    let feature = r#"{"type":"Feature","properties":{"k":"A"},"geometry":{"type":"Point","coordinates":[1,2]}}"#;
    for input in ["k,lon,lat\nA,1,2\n", feature] {
        let sandbox = with_type("k:String,*pos:Point");
        sandbox.pipe("put -f t --schema-compatibility existing", input).exits(0);
        assert_eq!(sandbox.features("export")[0]["geometry"]["coordinates"], json!([1.0, 2.0]));
    }
}

#[test]
fn an_update_widens_a_float_and_a_geometry_of_another_kind() {
    let sandbox = with_type("f:Float,*geom:Point");
    sandbox
        .pipe("put -f t --schema-compatibility update", "f,geom\n0.123456789012,\"LINESTRING (1 2, 3 4)\"\n")
        .exits(0);
    let feature = &sandbox.features("export")[0];
    assert_eq!(
        (&feature["properties"]["f"], &feature["geometry"]["type"]),
        (&json!(0.123_456_789_012), &json!("LineString"))
    );
}

#[test]
fn a_second_default_is_refused() {
    for attribute in ["e:Date:default=true", "*other:Point"] {
        with_type("d:Date,*geom:Point")
            .run(&format!("update-schema --add-attribute '{attribute}'"))
            .exits(1)
            .says("has one already");
    }
}
