"""A loopback proxy in front of the test's S3 server, which can misbehave as networks and other servers do."""
import hashlib
import hmac
import http.client
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit


def send(method, target, body=b"", headers=None):
    """Makes a signed request of the real server, and returns its status, headers and body."""
    host = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {**(headers or {}), "host": host, "x-amz-date": now,
               "x-amz-content-sha256": hashlib.sha256(body).hexdigest()}
    signed = sorted(name for name in headers if name == "host" or name.startswith("x-amz-"))
    path, _, query = target.partition("?")
    pairs = sorted(parse_qsl(query, keep_blank_values=True))
    request = "\n".join([method, path, "&".join(f"{quote(k, safe='')}={quote(v, safe='')}" for k, v in pairs),
                         *(f"{name}:{headers[name]}" for name in signed), "", ";".join(signed),
                         headers["x-amz-content-sha256"]])
    scope = [now[:8], os.environ["AWS_REGION"], "s3", "aws4_request"]
    text = "\n".join(["AWS4-HMAC-SHA256", now, "/".join(scope), hashlib.sha256(request.encode()).hexdigest()])
    key = b"AWS4" + os.environ["AWS_SECRET_ACCESS_KEY"].encode()
    for part in [*scope, text]:
        key = hmac.digest(key, part.encode(), "sha256")
    headers["authorization"] = (f"AWS4-HMAC-SHA256 Credential={os.environ['AWS_ACCESS_KEY_ID']}/{'/'.join(scope)}, "
                                f"SignedHeaders={';'.join(signed)}, Signature={key.hex()}")
    connection = http.client.HTTPConnection(host)
    connection.request(method, target, body, headers)
    reply = connection.getresponse()
    answer = reply.status, dict(reply.getheaders()), reply.read()
    connection.close()
    return answer


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.fields = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(self)
        answer = self.server.rule(self)
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def forward(self):
        return send(self.command, self.path, self.body, self.fields)

    def is_commit(self):
        return self.command == "PUT" and self.path.endswith(".json")


class Proxy(ThreadingHTTPServer):
    """`rule` takes a request and gives the answer, or None to hang up."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.rule, self.seen = Request.forward, []
        self.settings = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_port}", "AWS_MAX_ATTEMPTS": "3"}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that has given up is no fault."""
