from hypothesis import given, settings
from hypothesis import strategies as st

from sluice.ingestion.parsing import read

PIECES = [
    *("word ", "A sentence ends. ", "\n", "\n\n", "\n# Title\n", "\n## Part\n", "x" * 70, "港。"),
    *("\n| a | b |\n|---|---|\n", "| 1 | 2 |\n", "\n```\n", "\n===\n", "e\u0301", ", ", "  "),
]


def texts(text, size=50, overlap=0):
    return [chunk.text for chunk in read(text, "a", chunk_size=size, chunk_overlap=overlap).chunks]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=80), st.integers(50, 200), st.integers(0, 25))
def test_passages_fit_advance_and_lose_nothing(pieces, size, overlap):
    text = "Start " + "".join(pieces)
    done = 0
    for chunk in read(text, "a", chunk_size=size, chunk_overlap=overlap).chunks:
        assert 0 < len(chunk.text) <= size
        assert chunk.text.endswith(text[chunk.start : chunk.end])
        assert not text[done : chunk.start].strip()
        assert done - overlap <= chunk.start and done < chunk.end
        done = chunk.end
    assert not text[done:].strip()


def test_a_passage_ends_at_a_sentence_rather_than_an_abbreviation_or_a_line_end():
    assert texts("The lock opens at six. Ask Dr. Quay\nabout the fees for barges.") == [
        "The lock opens at six.",
        "Ask Dr. Quay\nabout the fees for barges.",
    ]


def test_overlap_starts_at_a_word():
    first, second = texts(" ".join(f"w{number}" for number in range(10, 30)), overlap=10)
    assert first.endswith("w20 w21") and second.startswith("w20 w21 w22")


def test_headings_nest_join_their_text_and_are_not_found_in_code():
    text = "# Guide\n## *Fees*\nPay.\n```\n# comment\n```\n\nRules\n-----\nObey."
    assert [(chunk.headings, chunk.text[:7]) for chunk in read(text, "a").chunks] == [
        (["Guide", "Fees"], "# Guide"),
        (["Guide", "Rules"], "Rules\n-"),
    ]


def test_a_table_is_cut_between_rows_and_repeats_its_header():
    header, rows = "| a | b |\n|---|---|\n", [f"| {n} | row |" for n in range(30)]
    passages = texts(header + "\n".join(rows), size=80, overlap=20)
    assert all(passage.startswith(header) for passage in passages)
    assert [row for passage in passages for row in passage.splitlines()[2:]] == rows
