"""Stands in for vLLM and for Dynamo's frontend: OpenAI's chat API, with made-up tokens."""

import itertools
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.standins.programs.hardware import this_node

_SOUND_AT_FIRST = 4


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._begin(200, "text/plain")

    def do_POST(self):
        request, node = (
            json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
            self.server.hardware(),
        )
        number = next(self.server.numbers)
        if node.fails_requests and number > _SOUND_AT_FIRST and number % 2:
            self._begin(500, "application/json")
            self.wfile.write(b'{"error": {"message": "simulated failure"}}')
        elif request.get("stream"):
            self._stream(request, node)
        else:
            self._begin(200, "application/json")
            self.wfile.write(json.dumps({"choices": [{"message": {"content": "Hello"}}]}).encode())

    def _stream(self, request, node):
        """As a real model, it stops early unless it is told not to."""
        tokens = request["max_completion_tokens"] if request.get("ignore_eos") else 8
        usage = {"prompt_tokens": 128, "completion_tokens": tokens, "total_tokens": 128 + tokens}
        chunks = [{"choices": [{"index": 0, "delta": {"content": " a"}}]}] * tokens
        chunks += [{"choices": [], "usage": usage}] * bool(request.get("stream_options"))
        time.sleep(node.seconds_to_answer)
        self._begin(200, "text/event-stream")
        for chunk in chunks:
            self.wfile.write(f"data: {json.dumps({'object': 'chat.completion.chunk'} | chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def _begin(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()


def make_server(address, hardware=this_node):
    server = ThreadingHTTPServer(address, Handler)
    server.hardware, server.numbers = hardware, itertools.count()
    return server


if __name__ == "__main__":
    died = Path("/dev/shm/died")  # The pod's volume outlives its container.
    if this_node().server_dies_once and not died.exists():
        died.touch()
        raise SystemExit("simulated crash")
    make_server(("", 8000)).serve_forever()
