"""Work spread over a cluster of processes, on loopback, equals serial work."""

import os
import signal
from functools import partial

import pytest
import torch
from distributed import Client, LocalCluster
from helpers import assert_close
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from sktexstats import (
    ContrastiveStatSelector,
    HeegerBergenSynthesizer,
    StatisticsSynthesizer,
    SteerableStatsTransformer,
    TextureKFold,
    extract_crop_statistics,
)
from sktexstats._utils.parallel import run_tasks
from sktexstats.datasets import make_planted_table

# A killed worker leaves sockets for the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **settings
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_results_equal_the_serial_ones(client, textures):
    X, y = make_planted_table(random_state=0)

    def work():
        selector = ContrastiveStatSelector(max_epochs=20, n_runs=2, random_state=0)
        search = GridSearchCV(selector, {"dropout": [0.2, 0.5]}, cv=TextureKFold(2)).fit(X, y)
        matcher = StatisticsSynthesizer("brown", include="pixel", random_state=0)
        return (
            extract_crop_statistics(textures, random_state=0, verbose=1)[0],
            HeegerBergenSynthesizer(random_state=0).transform(textures[:4]),
            matcher.transform(textures[:2, :64, :64]),
            search.cv_results_["mean_test_score"],
            search.best_estimator_.feature_importances_,
        )

    with parallel_config(backend="dask", n_jobs=-1):
        spread = work()
    serial = work()
    assert_close(spread[0], serial[0], SteerableStatsTransformer())
    for result, expected in zip(spread[1:], serial[1:], strict=True):
        assert_allclose(result, expected, rtol=1e-3, atol=1e-6)


def test_workers_are_other_processes_with_one_thread_each(client):
    with parallel_config(backend="dask"):
        found = run_tasks([lambda: (os.getpid(), torch.get_num_threads())] * 4, n_jobs=-1)
    assert all(process != os.getpid() and threads == 1 for process, threads in found)


def test_a_killed_worker_loses_nothing(client, textures, tmp_path):
    def kill_once(marker, image):
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return image
        return os.kill(os.getpid(), signal.SIGKILL)

    killer = partial(kill_once, tmp_path / "killed")
    with parallel_config(backend="dask"):
        X, y = extract_crop_statistics(textures, preprocess=killer, random_state=0, n_jobs=-1)
    assert (tmp_path / "killed").exists()
    expected, expected_y = extract_crop_statistics(textures, random_state=0)
    assert_array_equal(y, expected_y)
    assert_close(X, expected, SteerableStatsTransformer())
