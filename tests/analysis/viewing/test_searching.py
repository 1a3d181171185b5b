from contextlib import closing
from random import Random

import pytest

from rewardlab.analysis.viewing import searching
from rewardlab.analysis.viewing.storage import Spool


@pytest.mark.parametrize("sample", [4, 1 << 16], ids=["by pattern where it can", "by bytes"])
def test_a_search_agrees_with_python_across_every_boundary_and_as_texts_are_added(monkeypatch, sample):
    for name, size in {"_STRIDE": 7, "_TEXTS_A_TASK": 9, "_SAMPLE": sample}.items():
        monkeypatch.setattr(searching, name, size)
    random, texts = Random(0), []

    def text(shortest, longest):
        return "".join(random.choices("aAbÉé.\\\n", [4, 4, 4, 1, 1, 1, 1, 1], k=random.randint(shortest, longest)))

    queries = [text(1, 5) for _ in range(8)]
    with closing(Spool()) as spool:
        for new in (["", ""], *([text(0, 20) for _ in range(20)] for _ in range(3))):
            texts += new
            for one in new:
                spool.add(searching.folded(one.encode()))
            for query in (*queries, "A.", "\\", "éa"):
                assert spool.search(query).tolist() == [query.lower() in one.lower() for one in texts]
