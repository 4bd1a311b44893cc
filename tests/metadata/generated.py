"""Documents and filters drawn from a small stock of awkward values, so that they often meet."""

from hypothesis import strategies as st

from sluice.metadata.filters.parsing import OPERATORS, RANGES

KEYS = ["a", "A ", "b", "a.b", "id", "title"]
VALUES = [
    *(0, 1, -1, 2.5, -0.25, 2020, 2**53, 2**53 + 1, 10**30, True, False),
    *(
        "1",
        "1.0",
        "01",
        "2.50",
        "2020",
        "true",
        "x",
        "X",
        "xy",
        "y x",
        "x, y",
        "x、1",
        "é",
        "e",
        "😀",
    ),
    *("2020-01-01", "1 Jan 2020", "2020-01-01T12:00:00Z", "2020-06", "2021/2/3; x", "%", "*", "\\"),
]
keys, scalars = st.sampled_from(KEYS), st.sampled_from(VALUES)
stored = st.recursive(
    scalars | st.sampled_from([None, "", " "]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)
metadata = st.dictionaries(keys, stored, max_size=4)


@st.composite
def conditions(draw):
    condition = {"key": draw(keys), "op": draw(st.sampled_from(OPERATORS))}
    if "empty" in condition["op"]:
        return condition
    if condition["op"] in ("in", "not in"):
        return condition | {"value": draw(st.lists(scalars, max_size=12))}
    if condition["op"] in RANGES:
        return condition | {"value": draw(scalars.filter(lambda v: not isinstance(v, bool)))}
    return condition | {"value": draw(scalars)}


filters = st.recursive(
    conditions(),
    lambda inner: (
        st.fixed_dictionaries({"not": inner})
        | st.fixed_dictionaries({"and": st.lists(inner, max_size=3)})
        | st.fixed_dictionaries({"or": st.lists(inner, max_size=3)})
    ),
    max_leaves=4,
)
_names = st.sampled_from("pqrstuv")
_write = st.one_of(
    st.tuples(st.just("put"), st.dictionaries(_names, metadata, min_size=1, max_size=5)),
    st.tuples(st.just("delete"), _names),
    st.tuples(st.just("declare"), st.sampled_from([None, "keyword", "text", "list"])),
)
steps = st.lists(
    _write | st.tuples(st.sampled_from(["commit", "roll back"]), st.lists(_write, max_size=2)),
    min_size=1,
    max_size=6,
)
questions = st.lists(st.tuples(filters, keys, st.booleans()), min_size=2, max_size=4)
