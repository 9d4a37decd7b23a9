from hypothesis import given
from hypothesis import strategies as st

from unswap.core import engine


def summing(service, rounds):
    total = 0
    for items in rounds:
        try:
            total += sum((yield engine.Request(service, items)))
        except engine.ServiceError as error:
            return str(error)
    return total


@given(st.lists(st.lists(st.lists(st.integers(0, 9)))), st.integers(1, 8))
def test_many_in_flight_equal_one_at_a_time(scripts, width):
    def squares(items):
        assert len(set(items)) == len(items)
        return [item**2 for item in items]

    found = engine.run((summing(squares, script) for script in scripts), width=width)
    assert sorted(found) == sorted(sum(item**2 for items in script for item in items) for script in scripts)


def test_searches_share_calls_and_start_only_when_there_is_room():
    calls = []

    def service(items):
        calls.append(len(items))
        return items

    list(engine.run((summing(service, [[number]]) for number in range(1000)), width=400))
    assert calls == [400, 400, 200]


def test_an_error_reaches_only_the_search_that_caused_it():
    def service(items):
        return [6 // item for item in items]

    found = list(engine.run(summing(service, [[number]]) for number in (1, 0, 2, 3)))
    assert sorted(map(str, found)) == ["2", "3", "6", "ZeroDivisionError: integer division or modulo by zero"]
