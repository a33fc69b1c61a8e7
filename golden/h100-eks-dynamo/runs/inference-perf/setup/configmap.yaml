apiVersion: v1
kind: ConfigMap
metadata:
  name: aicr-inference
  namespace: aicr-inference-15e9676f
  labels:
    aicr-compile/check: inference-perf
    app.kubernetes.io/managed-by: aicr-compile
data:
  client.py: |
    """Waits for a real completion from a server whose workers are all ready, and then runs aiperf."""

    import json, os, signal, socket, subprocess, sys, tempfile, time
    from pathlib import Path
    from urllib.request import ProxyHandler, Request, build_opener

    url, model = os.environ["URL"], os.environ["MODEL"]
    ready_seconds, probe_seconds, benchmark_seconds = map(int, os.environ["PHASE_SECONDS"].split())
    fetch = build_opener(ProxyHandler({})).open


    def say(text):
        print(f"\naicr-inference: {text}", flush=True)


    def workers_are_ready():
        """A headless Service has an address for each worker that is ready."""
        if "WORKERS" in os.environ:
            service, wanted = os.environ["WORKERS"].split()
            found = {entry[4][0] for entry in socket.getaddrinfo(service, 80)}
            if len(found) < int(wanted):
                raise OSError(f"{len(found)} of {wanted} workers are ready")
        fetch(f"{url}/health", timeout=10).close()


    def it_completes():
        ask = {"model": model, "max_tokens": 4, "messages": [{"role": "user", "content": "Hello"}]}
        request = Request(f"{url}/v1/chat/completions", json.dumps(ask).encode(), {"Content-Type": "application/json"})
        answer = json.load(fetch(request, timeout=min(120, probe_seconds)))["choices"][0]["message"]
        if not any(answer.get(key) for key in ("content", "reasoning_content", "reasoning")):
            raise OSError("its answer is empty")


    def wait_until(holds, seconds, otherwise):
        end = time.monotonic() + seconds
        while True:
            try:
                return holds()
            except Exception as error:
                if time.monotonic() > end:
                    say(f"no server: {otherwise} after {seconds} s: {error}")
                    sys.exit(1)
            time.sleep(2)


    wait_until(workers_are_ready, ready_seconds, "it was not ready")
    wait_until(it_completes, probe_seconds, "it gave no completion")
    say("the benchmark begins")
    folder = tempfile.mkdtemp()
    command = [*sys.argv[1:], f"--url={url}", f"--output-artifact-dir={folder}"]
    aiperf = subprocess.Popen(command, cwd=folder, start_new_session=True)
    try:
        status = aiperf.wait(benchmark_seconds)
    except subprocess.TimeoutExpired:
        os.killpg(aiperf.pid, signal.SIGKILL)
        say(f"the benchmark passed its deadline of {benchmark_seconds} s")
        sys.exit(124)
    for export in Path(folder).glob("profile_export_aiperf.json"):  # Those below it are of single phases.
        print("", "===AIPERF-RESULT===", export.read_text(), "===AIPERF-RESULT===", sep="\n", flush=True)
    try:
        wait_until(workers_are_ready, 0, "it was no longer ready")
    finally:
        say(f"aiperf exited with {status}")
    sys.exit(status)
  model.py: |
    """Makes one revision of a model the one that its name gives, in the cache at HF_HOME."""

    import os, signal, sys, time
    from pathlib import Path

    how, model, revision, seconds = sys.argv[1:]
    name = "models--" + model.replace("/", "--")
    folder = Path(os.environ["HF_HOME"], "hub", name)
    ready = folder / "ready"


    def give_up(why):
        print(f"aicr-inference: no model: {model} at {revision}: {why}", flush=True)
        os._exit(1)  # A download's threads would hold up a plain exit.


    def download():
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(model, revision=revision)).name


    def link():
        copies = [Path("/model-copy", *above, name) for above in (["hub"], [])]
        copy = next((path for path in copies if path.is_dir()), copies[0])
        branch = copy / "refs" / revision
        commit = branch.read_text().strip() if branch.is_file() else revision
        if not (copy / "snapshots" / commit).is_dir():
            give_up(f"modelPath has no hub/{name}/snapshots/{commit}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "snapshots").unlink(missing_ok=True)
        (folder / "snapshots").symlink_to(copy / "snapshots")
        return commit


    if how == "await":  # Another pod downloads it, and has the deadline.
        while not ready.exists():
            time.sleep(1)
        sys.exit()
    signal.signal(signal.SIGALRM, lambda *_: give_up(f"not there after {seconds} s"))
    signal.alarm(int(seconds))
    try:
        commit = download() if how == "download" else link()
        (folder / "refs").mkdir(exist_ok=True)
        (folder / "refs/main").write_text(commit)
        ready.touch()
    except Exception as error:
        said = " ".join(str(error).split()).replace(os.environ.get("HF_TOKEN", "").strip() or "\0", "TOKEN")
        give_up(f"{type(error).__name__}: {said[:200]}")
    print(f"aicr-inference: the model is {model} at {commit}")
