"""The plan on workloads drawn at random.

To look into a failure: python -m benchmarks.accuracy_simulated --draws 120 --each --keep FOLDER
"""

import pytest

from tests.simulation.draws import PROMISED, UNPROMISED, run_draws


@pytest.fixture(scope="module")
def draws(tmp_path_factory):
    return run_draws(tmp_path_factory.mktemp("draws"), 120)


def advised(draws, group):
    found = [draw for draw in draws if draw.group == group and draw.plan(["firm"])]
    assert len(found) >= 15
    return found


def test_no_firm_finding_names_a_fault_that_is_not_there(draws):
    assert {str(draw): row["kind"] for draw in draws for row in draw.wrong_findings()} == {}


def test_each_plan_is_within_5_percent_of_a_rerun_where_hits_are_promised(draws):
    errors = {str(draw): draw.error(draw.plan()) for draw in advised(draws, PROMISED)}
    assert {name: round(error, 3) for name, error in errors.items() if abs(error) > 0.05} == {}


def test_the_plans_together_are_within_5_percent_where_hits_are_luck(draws):
    lucky = advised(draws, UNPROMISED)
    promised = sum(row["saving_usd"] for draw in lucky for row in draw.plan())
    assert promised == pytest.approx(sum(draw.real_saving(draw.plan()) for draw in lucky), rel=0.05)
