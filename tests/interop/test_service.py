"""A browser drives the service's page, and GDAL reads its collections."""
import json
import os
import re
import shutil
import subprocess
import time
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync"]
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    """A tab that must meet no script error, break no policy, open no alert and ask no other host."""
    faults = []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS).new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: faults.append(dialog.message))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda sent: re.match(r"http://127\.0\.0\.1:|blob:|file:|data:", sent.url)
               or faults.append(sent.url))
        yield tab
    assert faults == []


def drop(page, name, text):
    files = page.evaluate_handle("""([name, text]) => {
        const files = new DataTransfer();
        files.items.add(new File([text], name));
        return files;
    }""", [name, text])
    page.dispatch_event("#drop", "drop", {"dataTransfer": files})


def test_a_dropped_file_is_loaded_mapped_and_filtered(serve, page):
    page.goto(serve())
    expect(page.locator("#health")).to_have_text("ready")
    expect(page.locator("#types-note")).to_contain_text("none yet")
    # The first is in the middle of the others, and so of the map.
    rows = [f"{MARKUP},9007199254740993,5,0", "Lomvi,2,4,-1", "Teist,3,6,1", f"{MARKUP},4,5,95"]
    drop(page, "ferries.csv", "\n".join(["name,serial,lon,lat", *rows]))
    page.click("#upload-button")
    expect(page.locator("#upload-result")).to_contain_text("failed")
    page.check("#upload-lenient")
    page.click("#upload-button")
    expect(page.locator("#upload-result")).to_have_text("Stored 3 records in ferries, and rejected 1.")
    expect(page.locator("#types .count")).to_have_text("3")
    expect(page.locator("#in-view")).to_have_text("3 features in view")
    newest = page.locator("#loads li").first
    expect(newest).to_contain_text("3 records written to ferries")
    newest.locator("summary").click()
    expect(newest.locator(".reject")).to_contain_text("not on the globe")

    page.click("#map")
    expect(page.locator(".leaflet-popup td").nth(1)).to_have_text(MARKUP)
    expect(page.locator(".leaflet-popup td").nth(2)).to_have_text("9007199254740993")
    page.fill("#filter", "seriall < 9")
    page.press("#filter", "Enter")
    expect(page.locator("#filter-error")).to_contain_text("seriall")
    page.fill("#filter", "serial < 9")
    page.press("#filter", "Enter")
    expect(page.locator("#in-view")).to_have_text("2 features in view")
    with page.expect_download() as download:
        page.select_option("#download", "geojsonl")
    features = map(json.loads, download.value.path().read_text().splitlines())
    assert [feature["properties"]["name"] for feature in features] == ["Lomvi", "Teist"]
    page.click(".leaflet-control-zoom-in", modifiers=["Shift"])
    expect(page.locator("#in-view")).to_have_text("0 features in view")

    drop(page, "events.json", json.dumps([{"id": 1, "message": MARKUP}]))
    page.click("#upload-button")
    expect(page.locator("#table td").last).to_have_text(MARKUP)


def test_a_token_decides_what_the_page_shows(serve, page, geoingest, tmp_path):
    (tmp_path / "sites.csv").write_text("lon,lat,label\n1,2,\n3,4,ops\n")
    geoingest("put sites.csv --visibility-column label")
    (tmp_path / "service.conf").write_text(
        "tokens { a { secret = aa, scope = read }, b { secret = bb, scope = read, authorisations = ops } }")
    page.goto(serve("--config", "service.conf"))
    expect(page.locator("#token-dialog")).to_be_visible()
    for token, count in [("aa", "1"), ("bb", "2")]:
        page.fill("#token", token)
        page.press("#token", "Enter")
        expect(page.locator("#types .count")).to_have_text(count)
        expect(page.locator("#in-view")).to_contain_text(f"{count} feature")
        expect(page.locator("#loads-note")).to_contain_text("may write")
        page.click("#token-button")


def test_an_exported_map_shows_points_and_shapes(page, geoingest, tmp_path):
    (tmp_path / "x.csv").write_text('name,wkt\nsquare,"POLYGON ((0 -1, 2 -1, 2 1, 0 1, 0 -1))"\ndot,POINT (0 1)\n')
    geoingest("convert x.csv -o x.html")
    page.goto((tmp_path / "x.html").as_uri())
    expect(page.locator(".summary")).to_contain_text("2 features")
    page.click("#map")
    expect(page.locator(".leaflet-popup td").nth(1)).to_have_text("square")


@pytest.fixture(params=["geopackage", "files", "s3", "postgis", "kafka"])
def store(request):
    """An empty store of each kind."""
    name = f"s{uuid.uuid4().hex}"
    match request.param:
        case "s3":
            return f"{os.environ['GEOINGEST_TEST_S3']}/{name}"
        case "kafka":
            return f"kafka://{os.environ['GEOINGEST_TEST_KAFKA']}/{name}"
        case "postgis":
            url = os.environ["GEOINGEST_TEST_POSTGIS"]
            subprocess.run(["psql", "-Xq", url, "-c", f"CREATE SCHEMA {name}"], check=True)
            return f"{url}{'&' if '?' in url else '?'}schema={name}"
    return "lake/" if request.param == "files" else "x.gpkg"


def test_gdal_reads_across_pages_what_a_watched_folder_loaded(serve, geoingest, gdal, tmp_path, store):
    places = {n: [n % 360 - 179.5, n % 170 - 84.75] for n in range(2500)}
    rows = (f"f{n},{n},2024-01-{n % 28 + 1:02}T06:00:00Z,{lon},{lat}\n" for n, (lon, lat) in places.items())
    (tmp_path / "sites.csv").write_text("name,n,seen,lon,lat\n" + "".join(rows))
    (tmp_path / "sites.conf").write_text(geoingest("infer sites.csv --id-column name"))
    source = f"OAPIF:{serve('-c', store, '--watch', 'in', '-C', 'sites.conf', '--log-level', 'debug')}"
    (tmp_path / "sites.csv").rename(tmp_path / "in/sites.csv")
    deadline = time.monotonic() + 60
    while not (tmp_path / "in/done/sites.csv").exists():
        assert time.monotonic() < deadline, (tmp_path / "service.log").read_text()
        time.sleep(0.1)

    def read(options):
        lines = gdal(f"ogr2ogr -f GeoJSONSeq /vsistdout/ {source} sites {options}").splitlines()
        return sorted((row["properties"]["n"], row["geometry"]["coordinates"]) for row in map(json.loads, lines))

    assert read("-oo PAGE_SIZE=300") == list(places.items())
    assert (tmp_path / "service.log").read_text().count('/items"') >= 9
    boxed = [(n, [lon, lat]) for n, (lon, lat) in places.items() if 0 <= lon <= 90 and -40 <= lat <= 40]
    assert read("-oo PAGE_SIZE=50 -spat 0 -40 90 40") == boxed
    assert [n for n, _ in read("-where \"n < 100 AND seen >= '2024-01-28T00:00:00Z'\"")] == [27, 55, 83]
    summary = gdal(f"ogrinfo -so {source} sites")
    assert "Feature Count: 2500" in summary
    assert "Extent: (-179.500000, -84.750000) - (179.500000, 84.250000)" in summary
