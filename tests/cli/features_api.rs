//! OGC API Features, and the routes that an operator uses.

use serde_json::{Value, json};

use crate::fixtures::{BAD_ROW, BUOYS, LARGE, buoys, ids, rows};
use crate::sandbox::{STORES, Sandbox, eventually, json_lines};
use crate::service::Service;

const ITEMS: &str = "/collections/buoys/items";

fn serving(rows: &str, store: &str) -> (Sandbox, Service) {
    let sandbox = buoys();
    sandbox.write("in.csv", rows).run(&format!("put in.csv -C buoys.conf -c {store}")).exits(0);
    let service = Service::start(&sandbox, &format!("-c {store}"));
    (sandbox, service)
}

fn link(document: &Value, rel: &str) -> Option<String> {
    let link = document["links"].as_array().unwrap().iter().find(|link| link["rel"] == rel)?;
    link["href"].as_str().map(Into::into)
}

#[track_caller]
fn ids_of(page: &Value) -> Vec<String> {
    let features = page["features"].as_array().unwrap_or_else(|| panic!("{page}"));
    features.iter().map(|feature| feature["id"].as_str().unwrap().into()).collect()
}

#[test]
fn links_lead_from_the_landing_page_to_a_feature() {
    for store in STORES {
        let (_sandbox, service) = serving(&format!("{}it's/#1,7,2024-03-01T00:00:00Z,-3,4\n", rows(0..3)), store);
        let landing = service.request("GET", "/", &["Accept: application/json"], b"").json();
        service.get(&link(&landing, "conformance").unwrap()).says("ogcapi-features-1/1.0/conf/core");
        let collection = &service.get(&link(&landing, "data").unwrap()).json()["collections"][0];
        assert_eq!((&collection["id"], &collection["itemCount"]), (&json!("buoys"), &json!(4)));
        assert_eq!(collection["extent"]["spatial"]["bbox"], json!([[-3.0, 0.25, 14.5, 6.25]]));
        let interval = json!([["2024-02-01T10:00:00.000Z", "2024-03-01T00:00:00.000Z"]]);
        assert_eq!(collection["extent"]["temporal"]["interval"], interval);
        assert_eq!(&service.get(&link(collection, "self").unwrap()).json(), collection);
        assert_eq!(ids_of(&service.get(&link(collection, "items").unwrap()).json()).len(), 4);
        let properties = &service.get("/collections/buoys/queryables").json()["properties"];
        assert_eq!(
            (&properties["depth"], &properties["geom"]),
            (&json!({"type": "integer"}), &json!({"format": "geometry-point"}))
        );

        let feature = service.get(&format!("{ITEMS}/it's%2F%231")).has_status(200).json();
        assert_eq!(feature["properties"], json!({"depth": 7, "seen": "2024-03-01T00:00:00.000Z"}));
        assert_eq!(service.get(&link(&feature, "self").unwrap()).json(), feature);
        for missing in ["buoys/items/b9", "buoys/items/b1','b2", "other", "..%2Fbuoys/items", "%00"] {
            service.get(&format!("/collections/{missing}")).has_status(404);
        }
        assert!(service.get("/collections/%FF/items").has_status(400).json()["error"].is_string());
    }
}

#[test]
fn a_box_a_time_and_a_filter_choose_features() {
    let places =
        "west,1,2024-02-01T10:00:00Z,179.5,5\neast,2,2024-02-02T23:59:59Z,-179.5,5\nmid,3,2024-02-03T00:00:00Z,0,5\n";
    for store in STORES {
        let (_sandbox, service) = serving(places, store);
        for (query, expected) in [
            ("bbox=179,0,-179,10", "east west"),
            ("bbox=-179,0,179,10", "mid"),
            ("bbox=-1e-9,5,-9,0,5,9", "mid"),
            ("datetime=2024-02-01T11:00:00+01:00", "west"),
            ("datetime=2024-02-02", "east"),
            ("datetime=../2024-02-02", "east west"),
            ("datetime=2024-02-02T23:59:59Z/", "east mid"),
            ("datetime=2024-02-01T10:00:00Z/2024-02-03T00:00:00Z", "east mid west"),
            ("filter=depth = 1 OR depth = 3&bbox=179,0,-179,10", "west"),
            ("depth=2", "east"),
            ("filter=depth > 9", ""),
        ] {
            let page = service.get(&format!("{ITEMS}?{query}")).json();
            let mut found = ids_of(&page);
            found.sort();
            assert_eq!((found.join(" ").as_str(), &page["numberMatched"]), (expected, &json!(found.len())), "{query}");
        }
        for (query, complaint) in [
            ("bbox=1,2,3", "four numbers"),
            ("bbox=NaN,0,1,1", "not on the globe"),
            ("bbox=0,9,1,1", "above its north"),
            ("datetime=yesterday", "not a time"),
            ("datetime=2024-02-02/2024-02-01", "ends before"),
            ("filter=dept = 1", "at character 1"),
            ("filter=depth = 1) OR (depth = 2", "filter:"),
            ("depth=deep", "depth:"),
            ("limt=5", "limit"),
            ("limit=0", "1 or more"),
            ("limit=1&limit=2", "twice"),
            ("f=cvs", "csv"),
            ("f=csv&offset=1", "pages"),
        ] {
            service.get(&format!("{ITEMS}?{query}")).has_status(400).says(complaint);
        }
    }
}

#[test]
fn a_feature_with_no_place_matches_every_box_and_one_with_no_time_every_time() {
    for store in STORES {
        let sandbox = Sandbox::new();
        let service = Service::start(&sandbox, &format!("-c {store}"));
        let names = |query: &str| {
            let page = service.get(&format!("{ITEMS}?{query}")).json();
            let features = page["features"].as_array().unwrap().iter();
            let mut names: Vec<_> = features.map(|own| own["properties"]["name"].as_str().unwrap()).collect();
            names.sort_unstable();
            names.join(" ")
        };
        let load = |rows: &str| {
            sandbox.pipe(&format!("put -f buoys -c {store}"), format!("name,time,lon,lat\n{rows}")).exits(0);
        };
        load("near,2024-02-01T00:00:00Z,1,1\nfar,2025-02-01T00:00:00Z,50,50\n");
        assert_eq!([names("bbox=0,0,2,2"), names("datetime=2024-02-01")], ["near", "near"]);
        // Nothing else in these loads matches, so an index or a file's statistics could rule them out.
        load("nowhere,2025-02-01T00:00:00Z,,\nfar,2025-02-01T00:00:00Z,50,50\n");
        load("never,,50,50\nfar,2025-02-01T00:00:00Z,50,50\n");
        assert_eq!([names("bbox=0,0,2,2"), names("datetime=2024-02-01")], ["near nowhere", "near never"]);
        assert_eq!([names("bbox=0,0,2,2&datetime=2024-02-01"), names("strict-bbox=0,0,2,2")], ["near", "near"]);
    }
}

#[test]
fn a_request_by_id_writes_nothing() {
    let (sandbox, service) = serving(&rows(0..3), "store.gpkg");
    service.get(&format!("{ITEMS}/b1")).has_status(200);
    assert_eq!(ids_of(&service.get(&format!("{ITEMS}?filter=IN ('b2')")).json()), ["b2"]);
    service.stop();
    let store = rusqlite::Connection::open(sandbox.path("store.gpkg")).unwrap();
    assert!(!store.prepare("SELECT 1 FROM pragma_index_list('buoys')").unwrap().exists([]).unwrap());
}

#[test]
fn pages_hold_every_feature_once() {
    for store in STORES {
        let (_sandbox, service) = serving(&rows(0..LARGE), store);
        let (mut next, mut found, mut links) =
            (Some(format!("{ITEMS}?limit=99999&filter=depth >= 5000")), Vec::new(), Vec::new());
        while let Some(path) = next {
            let page = service.get(&path).json();
            assert_eq!(
                (&page["numberMatched"], &page["numberReturned"]),
                (&json!(35_000), &json!(ids_of(&page).len()))
            );
            found.extend(ids_of(&page));
            links.push(path);
            next = link(&page, "next");
        }
        assert_eq!(links.len(), 4);
        // Its cursor is spent, so this page is found by its offset.
        assert_eq!(ids_of(&service.get(&links[2]).json()), found[20_000..30_000]);
        found.sort_by_key(|id| id[1..].parse::<usize>().unwrap());
        assert_eq!(found, ids(5000..LARGE));
        service.stop();
    }
}

#[test]
fn a_paused_scan_neither_sees_nor_delays_a_change() {
    for store in STORES {
        let (sandbox, service) = serving(&rows(0..30), store);
        let all = ids_of(&service.get(ITEMS).json());
        let third = link(&service.get(&format!("{ITEMS}?limit=10&offset=10")).json(), "next").unwrap();
        sandbox.run(&format!("delete-features -c {store} -q 'depth < 15' --force")).exits(0);
        assert_eq!(ids_of(&service.get(&third).json()), all[20..]);
    }
}

#[test]
fn a_download_is_what_export_writes() {
    let (sandbox, service) = serving(&rows(0..LARGE), "store.gpkg");
    for format in ["csv", "geojsonl"] {
        let reply = service.get(&format!("{ITEMS}?f={format}"));
        assert!(
            !reply.is_cut_short && reply.text() == sandbox.run(&format!("export -c store.gpkg -F {format}")).stdout
        );
    }
    let expected = sandbox.features("export -c store.gpkg -m 3 -q 'depth > 6' -a depth,geom");
    let parquet = cfg!(feature = "files").then_some(("parquet", "parquet"));
    for (format, extension) in
        [("avro", "avro"), ("gpkg", "gpkg"), ("arrow", "arrow"), ("shp", "shp.zip")].into_iter().chain(parquet)
    {
        let reply = service.get(&format!("{ITEMS}?f={format}&limit=3&filter=depth > 6"));
        assert!(reply.header("content-disposition").unwrap().ends_with(&format!("buoys.{extension}")));
        let read =
            sandbox.write(&format!("got.{extension}"), &reply.body).features(&format!("convert got.{extension}"));
        let facts = |all: &[Value]| {
            all.iter().map(|own| json!([own["properties"]["depth"], own["geometry"]])).collect::<Vec<_>>()
        };
        assert_eq!(facts(&read), facts(&expected), "{format}");
    }
    let map = service.get(&format!("{ITEMS}?f=html&limit=1"));
    assert!(map.header("content-security-policy").unwrap().starts_with("sandbox"));
}

#[test]
fn a_download_that_fails_does_not_pass_for_a_whole_one() {
    let sandbox = Sandbox::new();
    let sound = "a name that is long enough to fill the first chunks,1,2\n".repeat(LARGE);
    sandbox.write("late.csv", format!("name,lon,lat\n{sound}bell \u{7},1,2\n")).write("plain.csv", "n\n1\n");
    sandbox.run("put late.csv").exits(0);
    sandbox.run("put plain.csv").exits(0);
    let service = Service::start(&sandbox, "");
    assert!(service.get("/collections/late/items?f=gml").is_cut_short);
    service.get("/collections/plain/items?f=html").has_status(422).says("needs a geometry");
    assert_eq!(service.get("/collections/plain/items?bbox=0,0,1,1&datetime=2024-01-01").json()["numberReturned"], 1);
}

const TOKENS: &str = "tokens {
  public { secret = p, scope = read }
  staff { secret = s, scope = [read, write], authorisations = [ops] }
  device { secret = d, scope = write }
}";

/// Its sixth column is the label.
fn labelled_converter() -> String {
    BUOYS.replace("id-field", "user-data { geomesa.feature.visibility = \"$6\" }\n  id-field")
}

#[test]
fn labelled_features_are_hidden_from_every_read() {
    for store in STORES {
        let sandbox = Sandbox::new();
        let rows = "open,1,2024-02-01T00:00:00Z,1,2,\nhidden,77,2030-01-01T00:00:00Z,50,60,ops\n";
        sandbox.write("in.csv", rows).write("buoys.conf", labelled_converter()).write("tokens.conf", TOKENS);
        sandbox.run(&format!("put in.csv -C buoys.conf -c {store}")).exits(0);
        let service = Service::start(&sandbox, &format!("-c {store} --config tokens.conf"));
        for (token, count, east) in [("s", 2, 50.0), ("p", 1, 1.0)] {
            let collection = service.get_as(token, "/collections/buoys").json();
            assert_eq!(
                (&collection["itemCount"], &collection["extent"]["spatial"]["bbox"][0][2]),
                (&json!(count), &json!(east))
            );
            assert_eq!(service.get_as(token, &format!("{ITEMS}?limit=1")).json()["numberMatched"], count);
            assert_eq!(service.get_as(token, &format!("{ITEMS}?f=geojsonl")).text().lines().count(), count);
            let avro = service.get_as(token, &format!("{ITEMS}?f=avro")).body;
            assert_eq!(sandbox.write("got.avro", avro).ids("convert got.avro --auths ops").len(), count);
            service.get_as(token, &format!("{ITEMS}/hidden")).has_status(if count == 2 { 200 } else { 404 });
        }
        for path in [
            "/collections",
            "/collections/buoys",
            "/collections/buoys/queryables",
            ITEMS,
            "/collections/buoys/items/open",
            "/metrics",
        ] {
            service.get(path).has_status(401);
            service.get_as("d", path).has_status(403);
        }
        service.stop();
        assert_eq!(ids_of(&Service::start(&sandbox, &format!("-c {store}")).get(ITEMS).json()), ["open"]);
    }
}

#[test]
fn one_token_cannot_take_up_the_pages_of_another() {
    let sandbox = Sandbox::new();
    let rows = rows(0..9).replace('\n', ",ops\n");
    sandbox.write("in.csv", rows).write("buoys.conf", labelled_converter()).write("tokens.conf", TOKENS);
    sandbox.run("put in.csv -C buoys.conf").exits(0);
    let service = Service::start(&sandbox, "--config tokens.conf");
    let next = link(&service.get_as("s", &format!("{ITEMS}?limit=2&offset=2")).json(), "next").unwrap();
    assert_eq!(service.get_as("p", &next).json()["features"], json!([]));
    assert_eq!(ids_of(&service.get_as("s", &next).json()), ids(4..6));
}

#[test]
fn recent_loads_show_rejects_unless_they_may_be_labelled() {
    let flows = "flows.open { source { type = folder, path = open, settle = 20ms }, converter = buoys.conf }
        flows.closed { source { type = folder, path = closed, settle = 20ms }, converter = labelled.conf, type = closed }";
    let sandbox = buoys();
    sandbox.write("labelled.conf", labelled_converter()).write("service.conf", format!("{TOKENS}\n{flows}"));
    sandbox.write("open/a.csv", rows(0..2) + BAD_ROW);
    sandbox.write("closed/b.csv", "b,1,2024-02-01T00:00:00Z,1,2,eu\nc,classified,2024-02-01T00:00:00Z,1,2,eu\n");
    let service = Service::start(&sandbox, "--config service.conf");
    eventually(|| service.get_as("s", "/loads").json()["loads"][1].is_object());

    let reply = service.get_as("s", "/loads");
    let of_type = |name: &str| {
        reply.json()["loads"].as_array().unwrap().iter().find(|load| load["type"] == name).unwrap()["details"].clone()
    };
    let reject = json!({"count": 1, "line": 3, "field": "depth", "reason": "\"12m\" does not fit the type Integer"});
    assert_eq!((&of_type("buoys")["written"], &of_type("buoys")["rejects"]), (&json!(2), &json!([reject])));
    assert!(of_type("closed").is_null() && !reply.text().contains("classified"));
    service.get_as("p", "/loads").has_status(403);
    assert_eq!(service.get_as("d", "/loads").json(), json!({"loads": []}));

    let metrics = service.get_as("p", "/metrics");
    metrics.says("geoingest_records_written_total{source=\"folder\",type=\"buoys\"} 2\n");
    metrics.says("geoingest_http_requests_total{route=\"/loads\",status=\"403\"} 1\n");
    let counted = |line: &&str| line.starts_with("geoingest_records_") && !line.ends_with(" 0");
    assert!(metrics.text().lines().filter(counted).all(|line| line.contains("type=\"buoys\"")), "{}", metrics.text());
    let log = json_lines(service.log().split_once('\n').unwrap().1);
    let stored = log.iter().find(|line| line["input"] == "a.csv").unwrap();
    assert_eq!((&stored["message"], &stored["written"], &stored["rejected"]), (&json!("stored"), &json!(2), &json!(1)));
}

#[test]
fn a_type_of_another_store_has_the_stores_name_unless_a_flow_sends_it_there() {
    let sandbox = buoys();
    sandbox.write("service.conf", "stores { a = a.gpkg, b = b.gpkg }\nflows.routed { store = b }");
    for (store, name, count) in [("a", "buoys", 1), ("b", "buoys", 2), ("b", "routed", 3)] {
        sandbox.pipe(&format!("put -C buoys.conf -c {store}.gpkg -f {name}"), rows(0..count)).exits(0);
    }
    let service = Service::start(&sandbox, "--config service.conf");
    let all = service.get("/collections").json();
    let found = all["collections"].as_array().unwrap().iter().map(|collection| {
        json!([collection["id"], service.get(&link(collection, "items").unwrap()).json()["numberReturned"]])
    });
    assert_eq!(found.collect::<Value>(), json!([["buoys", 1], ["b:buoys", 2], ["routed", 3]]));
}

#[test]
fn the_page_the_document_and_health_need_no_token() {
    let sandbox = Sandbox::new();
    let service = Service::start(sandbox.write("tokens.conf", TOKENS), "--config tokens.conf");
    let page = service.get("/");
    assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none'; script-src 'self';"));
    for asset in page.text().split('"').filter(|word| word.starts_with("assets/")) {
        service.get(&format!("/{asset}")).has_status(200);
    }
    let proxied = service.request("GET", "/?f=json", &["X-Forwarded-Proto: https", "X-Forwarded-Prefix: /geo"], b"");
    assert_eq!(link(&proxied.json(), "data").unwrap(), format!("https://{}/geo/collections", service.address));

    let document = service.get("/openapi.json");
    assert!(document.json()["paths"]["/collections/{collectionId}/items"]["get"].is_object());
    for reference in document.text().split('"').filter(|word| word.starts_with("#/")) {
        assert!(document.json().pointer(&reference[1..]).is_some(), "{reference}");
    }
    service.get("/health").has_status(200);
}

#[test]
#[cfg(feature = "files")]
fn the_service_is_not_ready_while_its_store_cannot_be_read() {
    let (sandbox, service) = serving(&rows(0..1), "lake/");
    std::fs::rename(sandbox.path("lake"), sandbox.path("away")).unwrap();
    sandbox.write("lake", "a file is in the way");
    eventually(|| service.get("/health").status == 503);
    std::fs::remove_file(sandbox.path("lake")).unwrap();
    std::fs::rename(sandbox.path("away"), sandbox.path("lake")).unwrap();
    eventually(|| service.get("/health").status == 200);
}
