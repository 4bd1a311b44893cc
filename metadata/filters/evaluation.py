"""The plain evaluator: what a filter means for one document."""

from sluice.ingestion.models import Document
from sluice.metadata.filters.tree import EVERYTHING, And, Equals, Holds, Node, Not, Or, Present
from sluice.metadata.values.fields import fields_of
from sluice.metadata.values.reading import Reading, read_document


def matches(node: Node, document: Document) -> bool:
    """Tests a document, saved or not, whose `source` is loaded."""
    if node == EVERYTHING:
        return True
    source = document.source
    return evaluate(node, read_document(document, source.code, fields_of(source.fields)))


def evaluate(node: Node, reading: Reading) -> bool:
    if isinstance(node, And):
        return all(evaluate(child, reading) for child in node.children)
    if isinstance(node, Or):
        return any(evaluate(child, reading) for child in node.children)
    if isinstance(node, Not):
        return not evaluate(node.child, reading)
    if isinstance(node, Present):
        return any(key == node.key or key.startswith(node.key + ".") for key, _ in reading)
    terms = reading.get((node.key, node.lane), ())
    if isinstance(node, Equals):
        return not node.terms.isdisjoint(terms)
    if isinstance(node, Holds):
        test = {"anywhere": str.__contains__, "start": str.startswith, "end": str.endswith}
        return any(test[node.where](term, node.text) for term in terms)
    return any(
        (low is None or low <= term) and (high is None or term < high)
        for term in terms
        for low, high in node.spans
    )
