import itertools
import os

import pytest

from tests.postgres.server import find_programs, new_database, running_server

numbers = itertools.count()


@pytest.fixture(scope="session")
def postgres_port():
    if not (programs := find_programs()):
        outcome = pytest.fail if os.environ.get("CACHETALLY_REQUIRE_POSTGRES") else pytest.skip
        outcome("PostgreSQL's server is not installed")
    with running_server(programs) as port:
        yield port


@pytest.fixture
def database(postgres_port):
    with new_database(postgres_port, f"litellm{next(numbers)}") as database:
        yield database
