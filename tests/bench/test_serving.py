import json
import signal
import subprocess
import sys

import pytest

from tests.support.benchmarks import COPY, SPEED, bench, change, classed, config, verdicts
from tests.support.processes import lines_of, still_running, wait_until
from tests.support.repo import PAWL

PYTHON = f"{sys.executable} -S"
# It is still loading when first asked whether it is ready, and notes every other request.
SERVER = r"""
    import os, socket
    print(os.getpid(), file=open(os.environ["PIDS"], "a"), flush=True)
    listener = socket.create_server(("127.0.0.1", int(os.environ["PAWL_PORT"])))
    status = b"503"
    while True:
        with listener.accept()[0] as client:
            request = client.recv(1000).decode()
            if "/health" not in request:
                print(os.getpid(), request, file=open(os.environ["REQUESTS"], "a"), flush=True)
            client.sendall(b"HTTP/1.0 " + status + b" X\r\n\r\n")
            status = b"200"
"""
CLIENT = """
    import os, socket, sys
    with socket.create_connection(("127.0.0.1", os.environ["PAWL_PORT"])) as server:
        server.sendall(f"{sys.argv[1]} {os.environ['PAWL_SEED']}".encode())
        assert b"200" in server.recv(1000)
"""
SERVE = f"""
    [bench.demo.server]
    command = "{PYTHON} server.py {{args}}"
    ready = "/health"
"""


@pytest.fixture
def serving(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PIDS", str(tmp_path / "pids"))
    monkeypatch.setenv("REQUESTS", str(tmp_path / "requests"))
    repo.write({"server.py": SERVER, "client.py": CLIENT, "result.json": '{"speed": 1}'})
    yield repo
    assert still_running(tmp_path / "pids") == []


def client(kind):
    return f"{PYTHON} client.py {kind} && {COPY}"


def requests_by_server(tmp_path):
    servers = {}
    for pid, kind, seed in map(str.split, lines_of(tmp_path / "requests")):
        servers.setdefault(pid, []).append((kind, seed))
    return list(servers.values())


def test_each_sample_boots_once_for_its_warming_and_all_its_workloads(serving, tmp_path):
    workloads = "\n".join(f"workloads.{kind}.command = {json.dumps(client(kind))}" for kind in ("short", "long"))
    teardown = f'teardown = "echo $PAWL_PORT >> {tmp_path}/teardowns"'
    serving.commit({"pawl.toml": f"[bench.demo]\n{SPEED}\n{teardown}\n{workloads}\n{SERVE}"})
    status, benchmark = bench(serving)
    assert (status, verdicts(benchmark)) == (0, {"short/speed": "same", "long/speed": "same"})
    servers = requests_by_server(tmp_path)
    assert benchmark["boots"] == len(servers) == len(lines_of(tmp_path / "teardowns")) == 6
    for warming, short, long in servers:
        assert (short[0], long[0]) == ("short", "long")
        assert warming[1] != short[1] == long[1]
    (plan,) = serving.pawl("bench", "--plan", "--format", "json").json["plan"]
    assert (plan["runs"][0], plan["boots"][0]) == (benchmark["runs"], 6) == (18, 6)


def test_a_reused_server_is_reset_before_each_run_and_each_boot_is_one_sample(serving, tmp_path):
    reuse = f'reuse = true\nreset = "{PYTHON} client.py reset"\nwarm = "{PYTHON} client.py warm"'
    serving.commit({"pawl.toml": config(SPEED, SERVE, reuse, command=client("run"))})
    status, benchmark = bench(serving)
    assert (status, benchmark["boots"], benchmark["pairs"], benchmark["runs"]) == (0, 6, 3, 24)
    assert [[kind for kind, _ in seen] for seen in requests_by_server(tmp_path)] == [
        ["warm", *["reset", "run"] * 3]
    ] * 6


def test_a_server_that_crashes_fails_with_its_own_log(serving):
    serving.change({"pawl.toml": config(SPEED, SERVE, command=client("run"))}, {"server.py": "raise KeyError('rope')"})
    status, benchmark = bench(serving)
    assert (status, classed(benchmark)) == (1, ("head", "boot", "exit", "change"))
    assert "KeyError: 'rope'" in benchmark["failure"]["excerpt"]


def test_a_server_may_detach_but_not_just_exit(serving):
    detached = SERVE.replace(" {args}", " &")
    serving.change({"pawl.toml": config(SPEED, detached, command=client("run"))}, {"server.py": "pass"})
    assert classed(bench(serving)[1]) == ("head", "boot", "exit", "change")


def test_a_server_that_is_never_ready_times_out_and_is_torn_down(repo, tmp_path):
    server = 'server = { command = "sleep 300", ready-timeout = "100ms" }'
    change(repo, {}, {}, server, f'teardown = "touch {tmp_path}/torn-down"')
    status, benchmark = bench(repo)
    assert (status, classed(benchmark)) == (2, ("base", "boot", "timeout", "harness"))
    assert (tmp_path / "torn-down").exists()


@pytest.mark.parametrize(("setup", "command"), [("exit 1", "true"), ("true", "exit 1")])
def test_teardown_follows_a_failure(repo, tmp_path, setup, command):
    change(repo, {}, {}, f'setup = "{setup}"', f'teardown = "touch {tmp_path}/torn-down; exit 9"', command=command)
    assert "status 1" in bench(repo)[1]["failure"]["message"]
    assert (tmp_path / "torn-down").exists()


def test_a_teardown_that_fails_is_an_error(repo):
    change(repo, {}, {}, 'teardown = "exit 1"', command="true")
    status, benchmark = bench(repo)
    assert (status, classed(benchmark)) == (2, ("base", "teardown", "exit", "environment"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_cancelling_keeps_the_samples_and_leaves_nothing(serving, tmp_path, number):
    hang = f"echo >> {tmp_path}/runs; if [ $(wc -l < {tmp_path}/runs) = 4 ]; then echo $$ >> $PIDS; exec sleep 300; fi"
    teardown = f'teardown = "echo >> {tmp_path}/teardowns"'
    serving.commit({"pawl.toml": config(SPEED, "warmup = 0", teardown, SERVE, command=f"{COPY}; {hang}")})
    with subprocess.Popen([*PAWL, "bench", "--format", "json"], cwd=serving.path, stdout=subprocess.PIPE) as pawl:
        wait_until(lambda: len(lines_of(tmp_path / "pids")) == 5)
        pawl.send_signal(number)
        result = json.load(pawl.stdout)
    (benchmark,) = result["benchmarks"]
    assert (pawl.returncode, result["cancelled"], benchmark["metrics"][0]["head_samples"]) == (2, True, [1])
    assert (benchmark["samples"][-1]["role"], benchmark["samples"][-1]["values"]) == ("discarded", {"speed": 1})
    assert len(lines_of(tmp_path / "teardowns")) == 4


@pytest.mark.parametrize(("setup", "command"), [("test $PAWL_SIDE = base", "true"), ("true", "exit 1")])
def test_a_side_that_was_set_up_but_never_ran_is_torn_down(repo, tmp_path, setup, command):
    change(repo, {}, {}, f'setup = "{setup}"', f'teardown = "echo $PAWL_SIDE >> {tmp_path}/down"', command=command)
    bench(repo)
    assert sorted(lines_of(tmp_path / "down")) == ["base", "head"]


def test_a_health_check_may_be_slow(serving, monkeypatch):
    monkeypatch.setattr("pawlbot.runner.readiness._PROBE_SECONDS", 0.02)
    slow = """
        import os, time, http.server as http
        class Handler(http.BaseHTTPRequestHandler):
            def do_GET(self):
                time.sleep(0.1); self.send_response(200); self.end_headers()
        print(os.getpid(), file=open(os.environ["PIDS"], "a"), flush=True)
        http.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PAWL_PORT"])), Handler).serve_forever()
    """
    files = {"pawl.toml": config(SPEED, 'budget.time = "1ms"', SERVE, 'ready-timeout = "60s"'), "server.py": slow}
    serving.commit(files)
    assert bench(serving)[1]["pairs"] == 1


def test_a_second_signal_does_not_lose_the_result(repo, tmp_path):
    change(repo, {}, {}, command=f"touch {tmp_path}/started; sleep 300")
    script = """if True:
        import signal, pawlbot.cli.bench as cli, pawlbot.cli.main, pawlbot.runner.cancelling as cancelling
        cancelling._WRITING_SECONDS, finish = 300, cli.finish
        cli.finish = lambda *args, **options: (signal.raise_signal(signal.SIGTERM), finish(*args, **options))
        pawlbot.cli.main.main()
    """
    with subprocess.Popen([sys.executable, "-c", script, "bench"], cwd=repo.path, stdout=subprocess.PIPE) as pawl:
        wait_until((tmp_path / "started").exists)
        pawl.send_signal(signal.SIGINT)
        assert pawl.stdout.readline() == b"Benchmarks: cancelled\n"
