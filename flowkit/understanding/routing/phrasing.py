"""A second opinion on flows that are about the same thing, such as paying a bill and asking when it is due.

What tells those apart is often a small word, which `matching` plays down. Here every word counts, by how few examples
have it, and a word that no example has is passed over. So it can rank flows, but cannot say whether any of them fits.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

Vector = dict[str, float]


class Phrasing:
    def __init__(self, flows: Mapping[str, Sequence[Iterable[str]]]) -> None:
        """Each flow has its examples, and each example its distinct terms."""
        examples = [example for flow in flows.values() for example in flow]
        uses = Counter(term for example in examples for term in example)
        self._weights = {term: 1 + math.log((1 + len(examples)) / (1 + count)) for term, count in uses.items()}
        self._means = {name: unit(total(map(self.vector, flow))) for name, flow in flows.items()}

    def vector(self, terms: Iterable[str]) -> Vector:
        return unit({term: self._weights[term] for term in terms if term in self._weights})

    def likeness(self, vector: Vector, flow: str) -> float:
        return dot(vector, self._means[flow])


def unit(vector: Vector) -> Vector:
    length = math.hypot(*vector.values())
    return {term: weight / length for term, weight in vector.items()}


def total(vectors: Iterable[Vector]) -> Vector:
    sums: Vector = defaultdict(float)
    for vector in vectors:
        for term, weight in vector.items():
            sums[term] += weight
    return sums


def dot(first: Vector, second: Vector) -> float:
    return sum(first[term] * second[term] for term in first.keys() & second.keys())
