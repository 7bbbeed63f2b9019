"""Python's own TLS client posts to the service."""
import http.client
import json
import ssl
import subprocess
import urllib.parse

import pytest


def test_a_post_goes_over_tls_and_nothing_goes_without(serve, tmp_path):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out",
                    "chain.pem"], cwd=tmp_path, check=True, capture_output=True)
    config = tmp_path / "tls.conf"
    config.write_text("tls { certificate = chain.pem, key = key.pem }, tokens.a { secret = s, scope = write }")
    url = urllib.parse.urlsplit(serve("--config", config))
    assert url.scheme == "https"

    secure = http.client.HTTPSConnection(url.netloc, context=ssl.create_default_context(cafile=tmp_path / "chain.pem"))
    for rows in (1, 600_000):
        secure.request("POST", "/ingest/t", "n\n" + "1\n" * rows, {"Authorization": "Bearer s"})
        assert json.load(secure.getresponse())["written"] == rows

    plain = http.client.HTTPConnection(url.netloc)
    plain.request("GET", "/health")
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        plain.getresponse()
