"""A mock of an OpenAI-compatible server, on the loopback interface."""

import base64
import io
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from PIL import Image


def completion(text, finish_reason="stop", **message):
    choice = {"message": {"content": text, **message}, "finish_reason": finish_reason}
    return 200, {"model": "mock-1", "choices": [choice]}


def failure(status, message="It failed.", code=None):
    return status, {"error": {"message": message, "code": code}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        url = body["messages"][0]["content"][0]["image_url"]["url"]
        image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
        key = self.headers["Authorization"]
        # The tests tell pictures apart by their widths.
        request = SimpleNamespace(
            path=self.path, body=body, image=image, width=image.width, key=key
        )
        self.server.requests.append(request)
        status, reply = self.server.reply(request)
        data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        with suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After", "0.01")
            self.send_header("X-Request-Id", str(key))  # a careless server, which echoes the key
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """Set `reply` to a function from a request to a status and a body. `closing` is set at the end."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.requests, server.closing = [], threading.Event()
        server.reply = lambda request: completion(f"A dog of width {request.width}.")
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
