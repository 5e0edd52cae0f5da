"""What a fit adds to X, how much is free, and what happens when that runs out."""

import platform

import numpy as np
import pytest
import samples
from estimators import ESTIMATORS, VARIANTS, bits, make, rows_for
from numpy.testing import assert_array_equal
from process import on_linux, run_python

from kmeans._algorithms import memory
from kmeans._algorithms.memory import MEBIBYTE

# Otherwise glibc keeps freed blocks, which hides what a call takes.
NO_MALLOC_CACHE = {"MALLOC_MMAP_THRESHOLD_": "16384", "MALLOC_TRIM_THRESHOLD_": "0"}


@on_linux
@pytest.mark.parametrize(
    ("dtype", "order", "share"),
    [("f4", "C", 0.7), ("f4", "F", 0.7), (">f4", "F", 0.7), ("f2", "C", 0.9), ("u1", "C", 1.6)],
)
def test_no_fit_makes_a_widened_copy(dtype, order, share):
    code = f"""
        import numpy as np, kmeans
        from estimators import VARIANTS, make
        from kmeans._algorithms.variants import medoids
        from process import peak_growth
        medoids._FINAL_DISTANCES /= 20  # Far quicker, and storing even these would show.
        rng, n = np.random.default_rng(0), 120_000 // np.dtype("{dtype}").itemsize
        X = rng.integers(9, size=(n, 200), dtype="u1")
        X += rng.integers(200, size=(10, 200), dtype="u1")[np.arange(n) % 10]
        X = X.astype("{dtype}", "{order}")
        for cls in kmeans.KMeans, *VARIANTS:
            model = make(cls, 10, n, max_iter=2, n_threads=2)
            print(cls.__name__, peak_growth(lambda: model.fit(X)) / X.nbytes)
    """
    shares = dict(map(str.split, run_python(code, **NO_MALLOC_CACHE).splitlines()))
    assert len(shares) == 1 + len(VARIANTS)
    assert {name: added for name, added in shares.items() if float(added) > share} == {}


@on_linux
def test_the_silhouette_and_soft_fits_hold_no_matrix_of_distances():
    code = """
        import numpy as np, kmeans
        from process import peak_growth
        X = np.random.default_rng(0).random((12_000, 2))
        fuzzy = kmeans.FuzzyCMeans(2000, init=X[:2000], max_iter=1, n_threads=2)
        labels = np.arange(len(X)) % 2000
        silhouette = lambda: kmeans.metrics.silhouette_score(X, labels, n_threads=2)
        print(max(peak_growth(silhouette), peak_growth(lambda: fuzzy.fit(X))))
    """
    assert int(run_python(code, **NO_MALLOC_CACHE)) < 16 * MEBIBYTE


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_a_read_only_memory_map_gives_the_bits_of_an_array(cls, tmp_path):
    X = rows_for(cls, samples.blobs(np.random.default_rng(0), 5000, 40)).astype("f4")
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    model, expected = make(cls, 12, len(X)).fit(mapped), make(cls, 12, len(X)).fit(X)
    assert bits(model) == bits(expected)
    assert_array_equal(model.predict(mapped), expected.predict(X), strict=True)


@on_linux
def test_a_file_larger_than_the_memory_allowed_gives_the_same_bits(tmp_path):
    code = f"""
        import resource, numpy as np, kmeans, samples
        from estimators import bits
        from process import bytes_in
        path = "{tmp_path / "rows.npy"}"
        np.save(path, samples.blobs(np.random.default_rng(0), 400_000, 128, 50).astype("f4"))
        X = np.load(path, mmap_mode="r")
        def result():
            model = kmeans.KMeans(50, random_state=0, n_threads=2).fit(X)
            return bits(model, "history_", "algorithm_"), model.predict(X).tobytes()
        expected = result()
        resource.setrlimit(resource.RLIMIT_DATA, (bytes_in("VmData") + X.nbytes // 5, -1))
        print(result() == expected)
    """
    assert run_python(code, **NO_MALLOC_CACHE) == "True"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc what is allocated")
def test_a_failed_allocation_raises_and_leaks_nothing():
    code = """
        import ctypes, gc, resource, numpy as np, kmeans, samples
        from functools import partial
        from estimators import ESTIMATORS, bits, make, rows_for
        from process import bytes_in
        X = samples.blobs(np.random.default_rng(0), 20_000, 24, 30)
        def fit(cls, rows, **params):
            model = make(cls, 30, len(rows), n_threads=2, **params).fit(rows)
            return bits(model, "history_"), model.transform(rows[:5000]).tobytes()
        jobs = [partial(fit, cls, rows_for(cls, X)) for cls in ESTIMATORS]
        jobs.append(partial(fit, kmeans.KMeans, X[:, :3], algorithm="filtering"))
        jobs.append(partial(kmeans.metrics.silhouette_score, X[:8000], np.arange(8000) % 5))
        def failures(job, expected):
            padding, size = [], bytes_in("VmData")
            while bytes_in("VmData") <= size + 300_000:  # fills the holes in the heap
                padding.append(bytearray(15_000))
            for step in range(100):
                cap = bytes_in("VmData") + int(30_000 * (1.25**step - 1))
                resource.setrlimit(resource.RLIMIT_DATA, (cap, -1))
                try:
                    result = job()
                except MemoryError:
                    continue
                finally:
                    resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))
                assert result == expected, job
                return step
        mallinfo = ctypes.CDLL(None).mallinfo2
        class Info(ctypes.Structure):
            _fields_ = [("fields", ctypes.c_size_t * 10)]
        mallinfo.restype = Info
        def allocated():
            gc.collect()
            return mallinfo().fields[4] + mallinfo().fields[7]  # mapped, and in the heap
        for job in jobs:
            expected = job()
            assert failures(job, expected) > 3, job  # this also fills NumPy's caches
            before = allocated()
            failures(job, expected)
            assert allocated() - before < 20_000, (allocated() - before, job)
        print("ok")
    """
    assert run_python(code, **NO_MALLOC_CACHE) == "ok"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "900", "memory.stat": "anon 200\nfile 500\nshmem 100"}),
        (
            "0::/pod/job",
            {
                "pod/job/memory.max": "max",
                "pod/job/memory.stat": "anon 5",
                "pod/memory.max": "1000",
                "pod/memory.stat": "anon 400",
            },
        ),
        (
            "5:cpu,cpuacct:/\n4:memory:/as/the/host/sees/it",
            {
                "memory/memory.limit_in_bytes": "800",
                "memory/memory.stat": "total_cache 550\ntotal_rss 200",
            },
        ),
        ("0::/", {"memory.max": "max", "memory.high": "700", "memory.stat": "anon 100"}),
        ("0::/", {"memory.max": "700", "memory.high": "900", "memory.stat": "anon 100"}),
    ],
    ids=["version 2", "nested", "version 1", "high", "high above max"],
)
def test_a_cgroup_limit_bounds_the_free_memory(membership, files, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.free_bytes() == 600
