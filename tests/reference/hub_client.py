"""Record how huggingface_hub waits and reads its variables, and the caches that it and Wick's first release leave.

The argument is the first release's `infer`. Every request goes to a server that this script runs.
"""

import hashlib
import importlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from unittest import mock

OUT = Path("tests/testdata/hub")
MODEL, COMMIT = "owner/model", f"{1:040}"

Answer = tuple[int, dict[str, str]]
OUTAGES: dict[str, list[Answer]] = {
    "429 with Retry-After": [(429, {"Retry-After": "3"})],
    "429 with RateLimit": [(429, {"RateLimit": '"resolvers";r=0;t=55', "Retry-After": "3"})],
    "429 with requests left": [(429, {"RateLimit": '"resolvers";r=7;t=55'})],
    "503 with Retry-After": [(503, {"Retry-After": "2"}), (503, {})],
    "408": [(408, {})],
    "five failures": [(500, {}), (502, {}), (503, {}), (504, {}), (429, {})],
    "six failures": [(503, {})] * 6,
    "400": [(400, {})],
}
ENVIRONMENTS = [
    {},
    {"XDG_CACHE_HOME": "/xdg"},
    {"XDG_CACHE_HOME": "/xdg", "HF_HOME": "~/hf"},
    {"HF_HOME": "/hf", "HUGGINGFACE_HUB_CACHE": "$HOME/older"},
    {"HUGGINGFACE_HUB_CACHE": "/older", "HF_HUB_CACHE": "/newer/$UNSET"},
    {"HUGGING_FACE_HUB_TOKEN": "older\n"},
    {"HUGGING_FACE_HUB_TOKEN": "older", "HF_TOKEN": "newer"},
    {"TRANSFORMERS_OFFLINE": "1"},
    {"TRANSFORMERS_OFFLINE": "1", "HF_HUB_OFFLINE": "0"},
    {"HF_HUB_OFFLINE": "Yes"},
]


class Hub(BaseHTTPRequestHandler):
    files: dict[str, bytes] = {}
    failures: list[Answer] = []

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        name = path.partition("/resolve/")[2].partition("/")[2]
        headers = {"X-Repo-Commit": COMMIT}
        if self.failures:
            self.answer(*self.failures.pop(0))
        elif "/tree/" in path and not path.partition("/tree/")[2].partition("/")[2]:
            tree = [{"type": "file", "path": n, "size": len(b), "oid": git_hash(b)} for n, b in self.files.items()]
            self.answer(200, {}, json.dumps(tree).encode())
        elif path.startswith(f"/api/models/{MODEL}") and "/tree/" not in path:
            model = {"id": MODEL, "sha": COMMIT, "siblings": [{"rfilename": n} for n in self.files]}
            self.answer(200, {}, json.dumps(model).encode())
        elif name in self.files:
            self.answer(200, headers | {"ETag": f'"{git_hash(self.files[name])}"'}, self.files[name])
        else:
            self.answer(404, headers | {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for key, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def git_hash(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def record_outage(answers: list[Answer]) -> dict[str, Any]:
    from huggingface_hub.utils import http_backoff

    Hub.files, Hub.failures = {"config.json": b"{}"}, list(answers)
    with mock.patch("time.sleep") as sleep:
        try:
            url = f"{os.environ['HF_ENDPOINT']}/{MODEL}/resolve/main/config.json"
            succeeds = http_backoff("HEAD", url).status_code == 200
        except OSError:
            succeeds = False
    return {
        "answers": [{"status": status, "headers": headers} for status, headers in answers],
        "waits": [call.args[0] for call in sleep.call_args_list],
        "succeeds": succeeds,
    }


def record_environment(variables: dict[str, str]) -> dict[str, Any]:
    from huggingface_hub import constants, get_token

    with mock.patch.dict(os.environ, variables | {"HOME": "/nobody"}, clear=True):
        importlib.reload(constants)
        found = {"cache": constants.HF_HUB_CACHE, "token": get_token() or "", "offline": constants.HF_HUB_OFFLINE}
    importlib.reload(constants)
    return {"variables": variables} | found


def record_cache(model: str, fill: Callable[[str], object], whole: bool) -> dict[str, Any]:
    """Describe each file as a link, as a copy of one of the model's files, or by its text."""
    folder = Path("weights", model)
    Hub.files = {str(p.relative_to(folder)): p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file()}
    names, entries = {data: name for name, data in Hub.files.items()}, {}
    with tempfile.TemporaryDirectory() as cache:
        fill(cache)
        for path in sorted(Path(cache).glob("models--*/**/*")):
            key = str(path.relative_to(cache))
            if path.is_symlink():
                entries[key] = f"link {path.readlink()}"
            elif path.is_file():
                data = path.read_bytes()
                entries[key] = f"copy {names[data]}" if data in names else f"text {data.decode()}"
    return {"model": model, "whole": whole, "files": entries}


def record_caches(release: str) -> dict[str, Any]:
    from huggingface_hub import hf_hub_download, snapshot_download
    from sentence_transformers import SentenceTransformer
    from transformers import AutoModelForCausalLM, AutoTokenizer

    def infer(*args: str) -> Callable[[str], object]:
        return lambda cache: subprocess.run(
            [release, *args, "-m", MODEL], env=os.environ | {"HF_HUB_CACHE": cache}, check=True, capture_output=True
        )

    def download(cache: str) -> object:
        return snapshot_download(MODEL, cache_dir=cache)

    def download_weights(cache: str) -> object:
        names = ["config.json", "model.safetensors", "tokenizer.json"]
        return [hf_hub_download(MODEL, name, cache_dir=cache) for name in names]

    def transformers(cache: str) -> object:
        return [auto.from_pretrained(MODEL, cache_dir=cache) for auto in (AutoModelForCausalLM, AutoTokenizer)]

    caches = {
        "the first release's run": record_cache("tiny-llama", infer("run", "-n", "1", "hi"), True),
        "the first release's embed": record_cache("tiny-bert", infer("embed", "hi"), True),
        "the first release's rerank": record_cache("tiny-bert-reranker", infer("rerank", "--query", "a", "b"), True),
        "transformers": record_cache("tiny-llama", transformers, True),
        "sentence-transformers": record_cache("tiny-bert", lambda c: SentenceTransformer(MODEL, cache_folder=c), True),
    }
    for model in ("tiny-llama", "tiny-bert"):
        caches[f"the first release's pull of {model}"] = record_cache(model, infer("pull"), True)
        caches[f"hf download of {model}"] = record_cache(model, download, True)
        caches[f"three files of {model}"] = record_cache(model, download_weights, False)
    return caches


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # huggingface_hub reads these as it is imported.
    os.environ |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    OUT.mkdir(exist_ok=True)
    for name, record in {
        "outages": {name: record_outage(answers) for name, answers in OUTAGES.items()},
        "environments": [record_environment(variables) for variables in ENVIRONMENTS],
        "caches": record_caches(sys.argv[1]),
    }.items():
        (OUT / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
