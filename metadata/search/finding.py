"""Asks the index, ranks its hits, and checks them against the database."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sluice.metadata.filtering import still_matches
from sluice.metadata.filters.tree import Equals, Node, all_of, negate
from sluice.metadata.indexes import get_index
from sluice.metadata.indexes.base import View
from sluice.metadata.search.index import Hit, Hits, PassageQuery
from sluice.metadata.search.local import following, scoring
from sluice.metadata.search.ranking import rank
from sluice.metadata.search.results import Result, read_results
from sluice.metadata.standing import Standing, read_standing
from sluice.metadata.values.reading import Lane

GROUP = 3  # passages shown of a document
TRIES = 3

Scored = tuple[float, Hit]


@dataclass
class Finder:
    standing: Standing
    view: View
    query: PassageQuery
    similarities: tuple[float, float] | None
    min_score: float
    terms: list[str]  # the query's, even in a search by vector

    def passages(self, tree: Node, limit: int) -> list[Result]:
        def choose(ranked: list[Scored]) -> list[Scored]:
            return ranked[:limit]

        return self._find(tree, choose)[0]

    def documents(self, tree: Node, limit: int) -> list[Result]:
        """A few long documents may fill the hits, so this asks again without them."""

        def choose(ranked: list[Scored]) -> list[Scored]:
            groups: dict[int, list[Scored]] = {}
            for scored in ranked:
                groups.setdefault(scored[1].number, []).append(scored)
            wanted = list(groups.values())[: limit - len(best)]
            return [scored for group in wanted for scored in group[:GROUP]]

        best: dict[str, Result] = {}
        rest, more = tree, True
        while more and len(best) < limit:
            results, more = self._find(rest, choose)
            for result in results:
                if (first := best.setdefault(str(result.document.id), result)) is not result:
                    first.others.append(result)
            more &= bool(results)
            rest = all_of([tree, negate(Equals("$id", Lane.KEYWORD, frozenset(best)))])
        return sorted(best.values(), key=lambda result: -result.score)

    def _find(
        self, tree: Node, choose: Callable[[list[Scored]], list[Scored]]
    ) -> tuple[list[Result], bool]:
        """The chosen results, and whether the index may have further hits."""
        for tries_left in reversed(range(TRIES)):
            found = self._ask(tree)
            if found.unembedded and self.terms and not self.query.terms:
                self.query = replace(self.query, terms=self.terms)
                found = self._ask(tree)
            ranked = [each for each in rank(found, self.similarities) if each[0] >= self.min_score]
            chosen = choose(ranked)
            results = self._read(tree, [hit for _, hit in chosen])
            if len(results) == len(chosen) or not tries_left:
                break
            # A document has changed under the search, and its new version may match too.
            self.standing = read_standing(self.standing.tenant)
            self.view = get_index().view(self.standing.tenant, self.standing.head)
        scored = [(results[hit.id], score) for score, hit in chosen if hit.id in results]
        for result, score in scored:
            result.score = score
        return [result for result, _ in scored], len(ranked) >= self.query.depth

    def _ask(self, tree: Node) -> Hits:
        tenant, head = self.standing.tenant, self.standing.head
        if find_passages := getattr(get_index(), "find_passages", None):
            found: Hits = find_passages(tenant, tree, self.query)
            return found
        if not len(stack := following.current(tenant, head)):
            return Hits(hits=[], passages=0, frequencies={})
        key = head.position, self.view.position, tree
        allowed = stack.remembered(key, lambda: self.view.numbers(tree))
        return scoring.find(stack, allowed, self.query)

    def _read(self, tree: Node, hits: list[Hit]) -> dict[int, Result]:
        return {
            id_: result
            for id_, result in read_results(self.standing, hits, frozenset(self.terms)).items()
            if still_matches(self.view, tree, result.document)
        }
