import numpy as np
import pytest
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st

from secondmark.flows.cluster import Cluster
from secondmark.schemas.form import ClusterOptions


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), ClusterOptions(workers=3)) as cluster:
        yield cluster


@given(st.lists(st.integers(-9, 9), max_size=9))
def test_results_come_in_the_order_of_the_shards(cluster, shards):
    for function, given_shards in ((abs, shards), (str, shards), (abs, iter(shards))):
        assert list(cluster(function, given_shards)) == list(map(function, shards))


def test_only_a_few_shards_of_an_iterator_are_made_ahead(cluster):
    made = []
    shards = (made.append(number) or np.arange(number) for number in range(40))
    ahead = [len(made) - done for done, _ in enumerate(cluster(len, shards))]
    assert len(ahead) == 40 and 3 <= max(ahead) <= 7


def test_they_take_work_from_this_run_alone(cluster):
    assert list(cluster(sum, [(1, 2), (3, 4)])) == [3, 7]
    with pytest.raises(OSError):
        Client(cluster._client.scheduler.address.replace("tls://", "tcp://"), timeout=1)
