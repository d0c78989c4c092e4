"""Which workers a coordinator finds, and how long it waits for one."""

import time

from tests.box import until, waits_for

IMPATIENT = {"UA_WORKER_SILENCE": "4", "UA_WORKER_PATIENCE": "1"}


def let_minutes_pass(queue):
    """Whatever Redis was to forget within ten minutes, and was not about to hear of again, it forgets now."""
    with queue.client() as client:
        for key in client.scan_iter():
            if 10 < client.ttl(key) < 600:
                client.delete(key)


def waiting_jobs(queue):
    with queue.client() as client:
        return sum(client.llen(key) for key in client.keys("rq:queue:*") if key.count(b":") == 2)


def doctor(box):
    return box.ua("doctor", "--quick", code=None)


def test_a_worker_listens_for_none_of_rqs_commands(box, queue):
    box.configure(queue=queue.url).define("short", "true").publish()
    queue.hire(1)
    assert box.run("short")["status"] == "success"
    with queue.client() as client:
        assert client.pubsub_channels() == []


def test_a_worker_counts_during_a_long_job_and_after_it(box, queue):
    box.configure(queue=queue.url).define("long", waits_for("end")).define("short", "true").publish()
    queue.hire(1, **IMPATIENT)
    long = box.start("workflow", "run", "long", **IMPATIENT)
    box.reached("end")
    let_minutes_pass(queue)
    short = box.start("workflow", "run", "short", **IMPATIENT)
    until(lambda: waiting_jobs(queue))
    time.sleep(4.5)  # longer than the silence and than the patience
    assert "has 1 worker" in doctor(box)
    box.release("end")
    box.finish(long)
    assert "waiting for a worker" not in box.finish(short)
    assert "has 1 worker" in doctor(box)


def test_a_worker_counts_again_after_redis_restarts_and_not_once_it_is_killed(box, queue, monkeypatch):
    monkeypatch.setenv("UA_WORKER_SILENCE", "4")
    box.configure(queue=queue.url)
    queue.hire(1)
    until(lambda: "has 1 worker" in doctor(box))
    queue.stop()
    queue.start()
    until(lambda: "has 1 worker" in doctor(box), 10)
    queue.workers[0].kill()
    until(lambda: "has no worker" in doctor(box), 10)


def test_with_no_worker_the_command_gives_up(box, queue):
    box.configure("a", queue=queue.url)
    assert "no worker has come" in box.ua("loop", code=75, **IMPATIENT).err
    assert box.results() == []
    assert "UA_WORKER_PATIENCE" in box.ua("loop", code=2, UA_WORKER_PATIENCE="soon").err


def test_the_wait_for_a_worker_starts_when_the_last_one_left(box, queue):
    box.settings(queue=queue.url).define("long", waits_for("end")).define("short", "true").publish()
    queue.hire(1, real=True)
    box.start("workflow", "run", "long")
    box.reached("end")
    short = box.start("workflow", "run", "short", UA_WORKER_PATIENCE="4")
    until(lambda: waiting_jobs(queue))
    time.sleep(4)
    queue.workers[0].terminate()
    queue.workers[0].wait()
    box.release("end")
    time.sleep(1)
    assert short.poll() is None


def test_a_worker_in_a_shallow_clone_takes_jobs(either, queue):
    either.configure("a", queue=queue.url)
    queue.hire(1, "--depth=1")
    either.ua("loop", UA_WORKER_PATIENCE="15")
    assert either.results() == ["a done"]


def test_a_coordinator_in_a_shallow_clone_finds_the_workers(box, queue):
    box.add_remote()
    box.settings(queue=queue.url).define("w", "true", "true", "true").publish()
    queue.hire(1)
    assert box.clone("thin", "--depth=1").run("w", UA_WORKER_PATIENCE="15")["status"] == "success"


def test_a_shallow_clone_that_cannot_be_deepened_says_so(box, queue):
    box.configure(queue=queue.url, remote="none")
    thin = box.clone("thin", "--depth=1")
    assert "git fetch --unshallow" in thin.ua("worker", "--burst", code=2).err
    thin.git("fetch", "--unshallow")
    thin.ua("worker", "--burst")
