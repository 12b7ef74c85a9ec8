"""Threads, forks, Ctrl-C, the limits on sizes, and very many rows."""

import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import kdecore as kc
import oracle
from kdecore._native.threads import Runner

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")
# Seconds of processor time, which other programs on a busy machine do not add to. The promise is
# one second. The loops are many times slower under `make sanitize`.
ANSWER_TIME = 120 if "libasan" in os.environ.get("LD_PRELOAD", "") else 1
PATIENCE = 600  # until a child counts as hung


def kill(process):
    if sys.platform == "win32":  # which has no forks, and no groups of processes
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def child(code):
    """A new interpreter that runs `code`. It is ended, with its forks, if it hangs."""
    code = "import numpy as np, kdecore as kc\nrng = np.random.default_rng(0)\n" + dedent(code)
    with subprocess.Popen(
        [sys.executable, "-P", "-u", "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        watchdog = threading.Timer(PATIENCE, kill, (process,))
        watchdog.start()
        try:
            yield process
            process.communicate()
        except BaseException:
            kill(process)
            raise
        finally:
            watchdog.cancel()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("d", "options"),
    [
        (1, {}),
        (1, {"kernel": "epanechnikov"}),
        (1, {"bounds": (-6, None), "weights": np.linspace(1, 2, 5000)}),
        (2, {"bandwidth": 0.3}),
        (5, {"bandwidth": 0.5}),
    ],
)
def test_threads_that_share_an_estimate_get_the_same_results(d, options):
    data, x = oracle.normal(5000, d), oracle.normal(300, d, seed=1)
    calls = [
        lambda kde: kde.pdf(x),
        lambda kde: kde.logpdf(3 * x),
        lambda kde: kde.cdf(x[:20]),
        lambda kde: kde.sample(100, rng=0),
        lambda kde: kde.loo_logpdf(),
        lambda kde: kde.marginal([0]).ppf([0.1, 0.5]),
        lambda kde: kde.marginal([0]).confidence_band([0, 1], n_resamples=100, rng=0).upper,
    ]
    expected = [call(kc.KDE(data, **options)) for call in calls]
    shared, threads = kc.KDE(data, **options), 4  # unused, so that the threads race to fill caches
    start = threading.Barrier(threads)

    def work(thread):
        start.wait()
        order = np.roll(np.arange(len(calls)), thread // 2 * 3)  # two threads to each order
        return {i: calls[i](shared) for i in order}

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(threads) as pool:
            answers = list(pool.map(work, range(threads)))
    finally:
        sys.setswitchinterval(interval)
    for answer in answers:
        for i, values in answer.items():
            assert_array_equal(values, expected[i], f"call {i}")


@linux
def test_an_estimate_works_after_a_fork():
    code = """
        import multiprocessing

        data, x = rng.normal(size=1_000_000), rng.normal(size=1000)
        kde = kc.KDE(data, workers=2)
        exact = kc.KDE(data[:10_000], method="direct", workers=2)

        def answers(_=None):
            return kde.pdf(x), exact.pdf(x), kc.KDE(data, workers=2).cdf(x)

        before = answers()  # threads have run in the parent
        with multiprocessing.get_context("fork").Pool(2) as pool:
            after = [*pool.map_async(answers, range(2)).get(timeout=100), answers()]
        print(all(np.array_equal(before, each) for each in after))
    """
    with child(code) as process:
        assert process.stdout.read() == "True\n"


@pytest.mark.parametrize("progress", ["auto", True])
def test_a_progress_bar_leaves_no_trace_in_the_process(progress):
    code = f"""
        import multiprocessing, threading

        kc.KDE(iter([rng.normal(size=100)]), {progress=})
        print(multiprocessing.get_start_method(allow_none=True), threading.active_count())
    """
    with child(code) as process:
        assert process.stdout.read() == "None 1\n"


@pytest.mark.parametrize("progress", ["auto", True])
def test_a_stream_is_read_without_standard_error(progress, monkeypatch):
    with open(os.devnull, "w") as closed:
        pass
    for stream in (None, closed):
        monkeypatch.setattr(sys, "stderr", stream)
        assert kc.KDE(iter([oracle.normal(100)]), progress=progress).n == 100


def test_a_thread_that_outlives_the_main_one_can_use_workers():
    code = """
        import threading

        data = rng.normal(size=5000)

        def densities(workers):
            return kc.KDE(data, 1, method="direct", workers=workers).pdf(data)

        def late():
            threading.main_thread().join()
            print(np.allclose(densities(2), densities(1)))

        threading.Thread(target=late).start()
    """
    with child(code) as process:
        assert process.stdout.read() == "True\n"


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_any_thread_reaches_the_caller(failing):
    def work(chunk):
        if chunk.start == failing:
            raise MemoryError

    before = set(threading.enumerate())
    with pytest.raises(MemoryError):
        Runner(2, False).map(work, 100, 1e8)
    assert set(threading.enumerate()) <= before


def processor_time(process):
    """The seconds that all of its threads have run: utime and stime in proc(5)."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@linux
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_a_long_call_and_the_estimate_still_works(workers):
    calls = ["kde.pdf(data)", "kde.loo_logpdf()", f"kc.core.pair_sums(data, 1, {workers=})"]
    code = f"""
        import signal, threading

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        data = rng.normal(size=1_000_000)  # 1e12 pairs: many minutes for each call
        kde = kc.KDE(data, 1, method="direct", {workers=}, progress=False)
        before = kde.pdf([0, 1])
        for call in [{", ".join("lambda: " + call for call in calls)}]:
            try:
                print("started")
                call()
            except KeyboardInterrupt:
                print("interrupted")
            input()  # idle, while the parent reads the processor time
            running = sum(not thread.daemon for thread in threading.enumerate())
            print(np.array_equal(kde.pdf([0, 1]), before), running)
    """
    with child(code) as process:
        for call in calls:
            assert process.stdout.readline() == "started\n"
            started = processor_time(process)
            while processor_time(process) < started + 0.5 and process.poll() is None:
                time.sleep(0.01)  # until the call is well under way
            process.send_signal(signal.SIGINT)
            sent = processor_time(process)
            assert process.stdout.readline() == "interrupted\n", call
            assert processor_time(process) - sent < ANSWER_TIME, call
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "True 1\n", call


@pytest.fixture(scope="module")
def capped():
    """Evaluate an expression in a process that may grow by 256 MiB, and return its error."""
    code = """
        import resource, sys

        def table(d, n=20):
            return rng.normal(size=(n, d))

        line, plane = kc.KDE(table(1)), kc.KDE(table(2))
        with open("/proc/self/statm") as status:
            cap = int(status.read().split()[0]) * resource.getpagesize() + 2**28
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for call in sys.stdin:
            try:
                eval(call)
                print("no error")
            except Exception as error:
                print(repr(error))
    """
    with child(code) as process:

        def error_of(call):
            print(call, file=process.stdin, flush=True)
            return process.stdout.readline()

        yield error_of


@linux
@pytest.mark.parametrize(
    ("call", "limit"),
    [
        ("line.grid(2**27 + 1)", "134,217,728"),
        ("line.grid(10**30)", "134,217,728"),
        ("plane.grid(2**14)", "134,217,728"),
        ("plane.grid(np.array([2**32, 2**32]))", "134,217,728"),
        ("kc.density(table(1), size=2**27 + 1)", "134,217,728"),
        ("kc.core.bin_counts(table(3), 0, 1, 513)", "134,217,728"),
        ("kc.KDE(table(5)).grid(100)", "at most 4 axes"),
        ("kc.KDE(table(10_001))", "10,000"),
        ("kc.KDE(np.broadcast_to(0.0, (2, 10**7)))", "10,000"),
        ("kc.KDE(table(7), 'sj')", "at most 6 columns"),
        ("kc.KDE(table(33), 'ucv')", "at most 32 columns"),
        ("kc.KDE(table(101), 1, bounds=(-9, None))", "limit is 100"),
        ("line.confidence_band(n_resamples=100_001)", "100,000"),
        ("line.sample(2**30 + 1)", "1,073,741,824"),
        ("plane.sample(2**29 + 1)", "536,870,912"),
        ("kc.Histogram(table(1)).sample(2**30 + 1)", "1,073,741,824"),
        ("kc.Histogram(table(1), 2**26 + 1)", "67,108,864"),
        ("kc.Histogram(table(2), 2**14)", "67,108,864"),
        ("kc.Histogram(table(2), 2**26)", "67,108,864"),
        ("kc.Histogram(table(11), 2)", "at most 10 axes"),
    ],
)
def test_sizes_past_a_limit_are_refused_before_allocating(capped, call, limit):
    error = capped(call)
    assert error.startswith("ValueError")
    assert limit in error


@linux
def test_the_memory_cap_holds(capped):
    assert "MemoryError" in capped("np.empty(2**26)")


@pytest.mark.parametrize("d", [1, 2])
def test_weighted_rows_build_no_square_array(d):
    n = 30_000
    data, weights = oracle.normal(n, d), np.random.default_rng(1).random(n)
    tracemalloc.start()
    try:
        kde = kc.KDE(data, weights=weights, workers=2)
        kde.pdf(data)
        kde.loo_logpdf()
        kde.confidence_band(data[:20], n_resamples=100, rng=0)
        kc.select_bandwidth(data, "ucv", weights=weights, workers=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n * n / 4  # bytes: a quarter of the smallest square array


@linux
class TestRowsBeyond32Bits:
    ZEROS, ONES = 2**31 + 5, 2**20

    @pytest.fixture
    def rows(self):
        """More zeros than an int32 can count, then ones. Pages never written take no memory."""
        rows = np.zeros(self.ZEROS + self.ONES, np.int8)
        rows[self.ZEROS :] = 1
        return rows

    def test_density(self, rows):
        x, density = kc.density(rows, 0.1, size=2, range=(0, 1))
        exact = (self.ZEROS * norm.pdf(x, 0, 0.1) + self.ONES * norm.pdf(x, 1, 0.1)) / len(rows)
        assert_allclose(density, exact, atol=1e-6 * exact.max(), rtol=0)

    def test_histogram(self, rows):
        assert_array_equal(kc.Histogram(rows, [-0.5, 0.5, 1.5]).counts, [self.ZEROS, self.ONES])
