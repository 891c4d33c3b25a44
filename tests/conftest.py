import pytest
from hypothesis import HealthCheck, settings

from tests.support import run_folder, secondmark

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The finished `secondmark demo` process, its --out and its run folder."""
    out = tmp_path_factory.mktemp("demo") / "out"
    done = secondmark("demo", "--out", out)
    return done, out, run_folder(done)
