from io import StringIO

import pytest

from sluice.ingestion.tables import delimited_rows, header_index


def rows_of(text):
    return list(delimited_rows(StringIO(text, newline="")))


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("a,b\n1,2\n", ["1", "2"]),
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["3,5", "4,5"]),
        ("Prices, net\n\na;b\n1,5;2,5\n", ["1,5", "2,5"]),
        ("a,tags\n1,x;y\n2,y;z\n", ["2", "y;z"]),
        ("a\tb\n\tx, y\n", ["", "x, y"]),
        ('a, b\r1, "x, y"\r', ["1", "x, y"]),
        ("sep=;\na,b;c\n1,2;3\n", ["1,2", "3"]),
        ("a\nb\nc\nd\ne; f\n", ["e; f"]),
    ],
)
def test_the_separator_is_found(text, last):
    assert rows_of(text)[-1] == last


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("name,year\nDune,1965\n", 0),
        ("Our books,\n,\nname,year\nDune,1965\n", 2),
        ("# Exported: Monday, at noon\nname,author,city\nDune,Herbert,Tacoma\n", 1),
        ("Exported,Monday\n\nname,author,city\nDune,Herbert,Tacoma\n", 2),
        ("Details,,Values\nname,author,year\nDune,Herbert,1965\n", 1),
        (",name,year\n0,Dune,1965\n1,Emma,1815\n", 0),
        ("name,author,\nDune,Herbert,lent out\nEmma,Austen,\n", 0),
        ("#,name\n1,Dune\n", 0),
        ("name\nDune\n", 0),
        ("", 0),
        ("text\nHello, world\nBye, all\n", 0),
        ("Content\nname,year\nDune,1965\n", 1),
        ("Report:,Stock,\nDate:,2024-03-01,\n,,\nid,name,qty\n1,A,5\n2,B,6\n", 3),
        ("Report,Stock\nDate,2024-03-01\n\nsku,colour,qty\nA,red,5\nB,blue,6\n", 3),
        ("Report:,Stock\nBy:,Anna\nsku,colour\nA,red\nB,blue\n", 2),
        ("Stock list, March 2024\nfile,team\na.txt,x\nb.txt,y\n", 1),
        ("Stock list, final\nid,qty\n1,5\n", 1),
        ("Exported by,Anna,on,2024-03-01\nsku,kind,year,team\n1,A,2020,x\n2,B,2021,y\n", 1),
        ("Exported,Monday\n\ncountry,2022,2023\nFrance,1,2\nSpain,3,4\n", 2),
        ("```csv\nname\nDune\n```\n", 1),
        ("country,2022,2023\nFrance,none,none\nSpain,3,4\nItaly,5,6\n", 0),
        ("item,March 2024\nA,1\nB,2\nC,pending\nD,4\nE,5\n", 0),
        ("column,meaning\nid,The key\nname,What it is called\n", 0),
        ("Name:,Town:\nAnna,Bonn\nBob,Rome\n", 0),
        ("name,qty\n\nA,unknown\n\nB,5\n\nC,6\n", 0),
        (",author,year\n\n0,Herbert,1965\n", 0),
    ],
)
def test_the_header_is_found_below_titles(text, index):
    assert header_index(rows_of(text)) == index


@pytest.mark.parametrize("mark", ",;\t")
def test_an_unclosed_quote_keeps_its_text_and_spares_later_rows(mark):
    rows = [["item", "size", "note"], ["Pipe", '"5 inch', "steel"], *[["Bolt", "3", "a|b"]] * 9]
    assert rows_of("".join(mark.join(row) + "\r\n" for row in rows)) == rows


def test_quotes_that_do_not_end_a_cell_are_text_unless_only_spaces_follow():
    assert rows_of('a,b\n"x" ,"Heroes" by Bowie\n')[1] == ["x ", '"Heroes" by Bowie']


def test_a_cell_longer_than_the_sample_does_not_hide_the_separator():
    text = "A line\n" * 500
    assert rows_of(f'id;text\n1;"{text}"\n') == [["id", "text"], ["1", text]]


def test_stray_quotes_on_every_line_take_linear_time():
    assert len(rows_of("a,b\n" + '5","6\n' * 200_000)) == 200_001  # else half an hour
