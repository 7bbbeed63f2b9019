use crate::run::{converter, load_error, run};

const LOOK_UP: &str = r#"type = delimited-text, format = CSV
    fields = [{ name = v, transform = "mkstring('', cacheLookup('ships', $1, $2))" }]"#;

#[test]
fn a_simple_cache_keeps_the_types_of_its_values() {
    let data = r#"caches.ships { type = simple, data { "7.1" { name = Fram, crew = 4, draught = 4.50 } } }"#;
    let converter = converter("v:String", &format!("{LOOK_UP}\n{data}"));
    assert_eq!(
        run(&converter, "7.1,name\n7.1,crew\n7.1,draught\n7.1,x\n8,name").rows,
        ["Fram", "4", "4.5", "null", "null"]
    );
}

#[test]
fn a_resource_lies_beside_the_converter_and_counts_in_its_fingerprint() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ships.conf");
    let cache = "caches.ships { type = resource, path = ships.csv, columns = [id, name], id-field = id }";
    std::fs::write(&path, format!("{LOOK_UP}\n{cache}")).unwrap();
    let path = path.to_str().unwrap();
    let write = |csv| std::fs::write(folder.path().join("ships.csv"), csv).unwrap();
    assert!(load_error(path).contains("cannot read"));

    write("\u{feff}1,Gjøa\n\n2,old\r\n2,\"Fram, \"\"II\"\"\"\n");
    let first = converter("v:String", path);
    assert_eq!(run(&first, "1,name\n2,name\n2,id").rows, ["Gjøa", "Fram, \"II\"", "2"]);
    write("1,Maud\n");
    assert_ne!(converter("v:String", path).fingerprint(), first.fingerprint());
    write("1,Maud\n2\n");
    assert!(load_error(path).ends_with("line 2: there are 1 cells for 2 columns"));
}

#[test]
fn what_is_unsupported_says_so_only_when_it_is_chosen() {
    assert!(load_error(&format!("{LOOK_UP}\ncaches.ships.type = redis")).contains("Redis cache is unsupported"));
    for kind in ["jdbc", "simple-feature", "osm-nodes", "osm-ways"] {
        assert!(load_error(&format!("{{ type = {kind} }}")).ends_with("are unsupported"), "{kind}");
    }
}
