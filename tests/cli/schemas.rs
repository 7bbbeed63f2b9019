//! Types that change, with a load or by a command.

use crate::changing::{loaded, values};
use crate::fixtures::{BAD_ROW, BUOYS, rows};
use crate::sandbox::{STORES, Sandbox};

/// The converter, with this type of depth and with the id as a further attribute.
fn named(depth: &str) -> String {
    let attributes = BUOYS.replace("type = Integer }", &format!("type = {depth} }}, {{ name = name, type = String }}"));
    attributes.replace("fields = [", "fields = [{ name = name, transform = \"$1\" },")
}

fn spec(sandbox: &Sandbox, store: &str) -> String {
    sandbox.run(&format!("get-sft-config -c {store} --format spec")).exits(0).stdout.trim().into()
}

#[test]
fn update_changes_the_type_with_the_data_or_not_at_all() {
    for store in STORES {
        let sandbox = loaded(store);
        sandbox
            .write("new.conf", named("Double"))
            .write("new.csv", "n,0.5,2024-03-01T00:00:00Z,1,1\n".to_owned() + BAD_ROW);
        let put = format!("put -C new.conf -c {store} new.csv");
        sandbox.run(&put).exits(1).says("name: absent in the store").says("--schema-compatibility update");
        sandbox.run(&format!("{put} --schema-compatibility update --max-rejects 0")).exits(1);
        assert_eq!(spec(&sandbox, store), "depth:Integer,seen:Date,*geom:Point");

        sandbox.run(&format!("{put} --schema-compatibility update")).exits(3).says("depth:Double, name:String");
        assert_eq!(spec(&sandbox, store), "depth:Double,seen:Date,*geom:Point,name:String");
        sandbox.pipe(&format!("put -C buoys.conf -c {store} --schema-compatibility update"), rows(5..6)).exits(0);
        assert_eq!(values(&sandbox, store, "depth")[4..], ["b4=4.0", "b5=5.0", "n=0.5"]);
        assert_eq!(values(&sandbox, store, "name")[4..], ["b4=null", "b5=null", "n=\"n\""]);
        sandbox.run(&format!("put -C buoys.conf -c {store} first.csv")).exits(0).says("Skipped");
    }
}

#[test]
fn existing_keeps_the_type_and_rejects_what_does_not_fit() {
    for store in STORES {
        let sandbox = loaded(store);
        sandbox.write("new.conf", named("String")).write("new.csv", rows(5..6) + BAD_ROW);
        let put = format!("put -C new.conf -c {store} new.csv --report - --schema-compatibility");
        sandbox.run(&format!("{put} update")).exits(1).says("depth: Integer in the store, String in the input");
        sandbox.run(&format!("{put} existing")).exits(3).counts(1, 1).says("no attribute for: name").says("12m");
        assert_eq!(spec(&sandbox, store), "depth:Integer,seen:Date,*geom:Point");
        assert_eq!(values(&sandbox, store, "depth")[5..], ["b5=5"]);
    }
}

#[test]
fn a_type_is_created_printed_and_created_again_from_the_print() {
    for store in STORES {
        let sandbox = Sandbox::new();
        let create = format!("create-schema -c {store} -s 'a:Date,b:Date:index=true,c:List[Long],*geom:Point'");
        sandbox.run(&create).exits(1).says("--feature-name");
        sandbox.run(&format!("{create} -f 'my.type' --dtg b")).exits(0).says("Created");
        sandbox.run(&format!("{create} -f 'my.type'")).exits(1).says("update-schema");
        for (form, copy) in [("", "long.gpkg"), ("--concise", "short.gpkg")] {
            sandbox.write("type.conf", &sandbox.run(&format!("get-sft-config -c {store} {form}")).exits(0).stdout);
            sandbox.run(&format!("create-schema -c {copy} -s type.conf")).exits(0).says("Created my.type");
            assert_eq!(spec(&sandbox, copy), "a:Date,b:Date:index=true,c:List[Long],*geom:Point;geomesa.index.dtg='b'");
        }
    }
}

#[test]
fn a_type_is_altered_renamed_and_removed() {
    for store in STORES {
        let sandbox = loaded(store);
        let update = format!("update-schema -c {store}");
        sandbox.run(&format!("{update} --add-attribute depth:Long")).exits(1).says("two attributes named");
        let changes =
            "--rename floats --rename-attribute depth metres --add-attribute ok:Boolean --add-user-data by:me";
        sandbox.run(&format!("{update} {changes}")).exits(0);
        assert_eq!(spec(&sandbox, store), "metres:Integer,seen:Date,*geom:Point,ok:Boolean;by='me'");
        assert_eq!(values(&sandbox, store, "metres")[4], "b4=4");

        let remove = format!("remove-schema -c {store} -f floats");
        sandbox.run(&remove).exits(1).says("5 features");
        sandbox.run(&format!("{remove} --force")).exits(0);
        sandbox.run(&format!("put -C buoys.conf -c {store} -f floats first.csv")).exits(0).says("Stored 5");
    }
}
