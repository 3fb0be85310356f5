"""The plan on workloads drawn at random.

To look into a failure: python -m benchmarks.accuracy_simulated --each --keep FOLDER
"""

import pytest

from tests.simulation.draws import run_draws

NUMBER = 100


@pytest.fixture(scope="module")
def draws(tmp_path_factory):
    return run_draws(tmp_path_factory.mktemp("draws"), NUMBER)


def test_no_firm_finding_names_a_fault_that_is_not_there(draws):
    wrong = {str(draw): row["kind"] for draw in draws for row in draw.wrong_findings()}
    assert wrong == {}


def test_the_firm_plan_saves_within_5_percent_of_a_rerun(draws):
    errors = {str(draw): draw.error(plan) for draw in draws if (plan := draw.plan(["firm"]))}

    assert len(errors) > NUMBER / 3
    assert {name: round(error, 3) for name, error in errors.items() if abs(error) > 0.05} == {}
