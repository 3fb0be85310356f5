from types import SimpleNamespace

from cachetally.analysis.batches import group_days


def days(numbers, rows):
    return {number: SimpleNamespace(rows=rows, columns=set()) for number in numbers}


def nothing_built(batch):
    return False


def test_a_small_store_is_one_batch_with_its_untimed_rows():
    assert group_days(days([-1, 20_000, 20_400], 100), nothing_built) == [(-1, 20_000, 20_400)]


def test_a_first_build_takes_settled_days_together_and_the_newest_alone():
    assert group_days(days(range(15, 34), 100_000), nothing_built) == [
        (15, 16, 17, 18),
        (19, 20, 21, 22),
        (23, 24, 25, 26),
        (27, 28, 29, 30),
        (31,),
        (32,),
        (33,),
    ]


def test_each_night_builds_only_the_new_day():
    built = set(group_days(days(range(30), 100_000), nothing_built))
    for night in range(30, 70):
        batches = group_days(days(range(night + 1), 100_000), built.__contains__)
        assert [number for batch in batches for number in batch] == list(range(night + 1))
        assert set(batches) - built == {(night,)}
        built = set(batches)
