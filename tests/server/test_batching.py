"""Requests share the models, and each gets what it would get alone."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.requests import ClientDisconnect

from fairseq_pivot.server.batching import TURN_CHARACTERS, Batcher


def at_once(*requests, abandoned=False):
    """Each request's outcome, and the batches that one worker got."""
    batches = []

    def work(lines):
        batches.append(lines)
        if "bad" in lines:
            raise ValueError
        return [line.upper() for line in lines]

    async def is_abandoned():
        return abandoned

    async def main():
        batcher = Batcher(workers=1)
        runs = (batcher.run(work, lines, len, is_abandoned) for lines in requests)
        return await asyncio.gather(*runs, return_exceptions=True)

    return asyncio.run(main()), batches


def test_the_longest_waiting_sentence_takes_those_of_its_length_along():
    outcomes, batches = at_once(["a"], ["bb"], ["c"], ["dd"], ["e", "f", "e"], ["g", "hh"], [])
    assert batches == [["a"], ["bb", "dd"], ["c"], ["e", "f", "g", "hh"]]
    assert outcomes == [["A"], ["BB"], ["C"], ["DD"], ["E", "F", "E"], ["G", "HH"], []]


def test_one_requests_error_is_its_own():
    outcomes, batches = at_once(["a"], ["one"], ["bad"], ["two"])
    assert ["one", "bad", "two"] in batches
    assert outcomes[1::2] == [["ONE"], ["TWO"]] and isinstance(outcomes[2], ValueError)


@pytest.fixture
def many():
    return [f"x{number:099}" for number in range(3 * TURN_CHARACTERS // 100)]


def test_a_sentence_does_not_wait_for_a_whole_file(many):
    outcomes, batches = at_once(many, ["a"])
    assert (len(batches), batches[1]) == (4, ["a"])
    assert outcomes[0] == [line.upper() for line in many]


def test_the_work_of_a_client_that_has_gone_is_dropped(many):
    [outcome], batches = at_once(many, abandoned=True)
    assert isinstance(outcome, ClientDisconnect) and len(batches) == 1


def test_concurrent_clients_get_what_translate_gives(client, sentences):
    lines = [" ".join(line.split()[start:]) for line in sentences for start in range(5)]
    asked = [(line, target) for line in lines for target in ("en", "de")]

    def ask(line, target):
        fields = {"q": line, "source": "fr", "target": target}
        return client.post("/translate", json=fields).json()["translatedText"]

    with ThreadPoolExecutor(32) as pool:
        found = list(pool.map(ask, *zip(*asked, strict=True)))
    for place, target in enumerate(("en", "de")):
        assert found[place::2] == client.directions.find("fr", target).translator.translate(lines)
