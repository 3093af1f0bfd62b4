"""Files as people save them give the same clean rows as a tidy one, or a message that names the cause."""

import datetime as dt
import gzip
import io
import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mcdiarmid.cli.reading.formats import open_data_file
from mcdiarmid.cli.reading.reader import FileColumn, Reader

TIDY = "size,class,city,count\n1.5,yes,Zürich,3\n,no,New York,1200\n-2250.25,no,,5\n4,yes,Oslo,6\n"
ROWS = {
    "size": [1.5, None, -2250.25, 4.0],
    "class": ["yes", "no", "no", "yes"],
    "city": ["Zürich", "New York", None, "Oslo"],
    "count": [3.0, 1200.0, 5.0, 6.0],
}
GERMAN = TIDY.replace(",", ";").replace(".", ",")
ARFF = """% a comment
@RELATION 'a table'

@attribute 'size' real
@ATTRIBUTE class{no,yes}
@attribute "city" string
@attribute count\tinteger
@data
% it's a comment
1.5,yes,Zürich,3
%1.5,yes,Zürich,3
?, no, 'New York', 1200

% so, is this
-2250.25,no,?,5
4,'yes',Oslo,6
"""


def parquet(table):
    pq.write_table(pa.table(table), file := io.BytesIO())
    return file.getvalue()


def json_lines(table):
    return "".join(json.dumps(row) + "\n" for row in pa.table(table).to_pylist())


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", header=True, name="data", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_data_file(str(path), ["class"], encoding, header) as table:
            names = enumerate(table.names.all)
            columns = [FileColumn(index, name, name == "class" or None) for index, name in names if name]
            found = pa.Table.from_batches(list(Reader(table, columns, **options))).to_pydict()
        return {name: [None if v != v else v for v in values] for name, values in found.items()}

    return read


SAME = {
    "tidy": TIDY,
    "tabs": TIDY.replace(",", "\t"),
    "pipes": TIDY.replace(",", "|"),
    "decimal commas": GERMAN,
    "grouped with points": GERMAN.replace("2250", "2.250").replace("1200", "1.200"),
    "grouped with spaces": GERMAN.replace("2250", "2\u202f250"),
    "grouped with commas": TIDY.replace("-2250.25", '"-2,250.25"').replace("1200", '"1,200"'),
    "semicolons and points": TIDY.replace(",", ";"),
    "byte-order mark": "\ufeff" + TIDY,
    "CRLF": TIDY.replace("\n", "\r\n"),
    "CR": TIDY.replace("\n", "\r"),
    "no last newline": TIDY.strip(),
    "blank rows": TIDY.replace("\n", "\n\n,,,\n  \n , , , \n,\n"),
    "title": "Résumé of sales, 2024\n\n" + TIDY,
    "padded title": "Sales,,,\ntarget,class,,\n,,,\n" + TIDY,
    "title with commas": "a, b, c, d, e\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "spaces": TIDY.replace(",", " , "),
    "NA": TIDY.replace("\n,no", "\nNA,no"),
    "question marks": TIDY.replace("\n,no", "\n?,no").replace(",,", ", ?,"),
    "minus sign": TIDY.replace("-", "−"),
    "trailing separator": TIDY.replace("\n", ",\n"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in TIDY.splitlines()),
    "gzip": gzip.compress(TIDY.encode()),
    "gzip in two members": gzip.compress(TIDY[:30].encode()) + gzip.compress(TIDY[30:].encode()),
    "ARFF": ARFF,
    "ARFF with CRLF": ARFF.replace("\n", "\r\n"),
    "ARFF as MOA writes it": ARFF.replace(",3\n", ",3,\n")
    .replace("00\n", "00,\n")
    .replace(",5\n", ",5,\n")[:-1]
    + ",",
    "JSON Lines": json_lines(ROWS),
    "JSON Lines with NA and an absent key": json_lines(ROWS)
    .replace("null", '"NA"', 1)
    .replace('"city": null,', ""),
    "gzipped JSON Lines": gzip.compress(json_lines(ROWS).encode()),
    "Parquet": parquet(ROWS),
    "gzipped Parquet": gzip.compress(parquet(ROWS)),
    "Parquet of other types": parquet(
        ROWS
        | {
            "size": pa.array(ROWS["size"], pa.float32()),
            "city": pa.array(ROWS["city"]).dictionary_encode(),
            "count": pa.array([3, 1200, 5, 6], pa.uint16()),
            "__index_level_0__": [7, 8, 9, 10],
        }
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_rows(read, form):
    assert read(SAME[form]) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(ValueError, match="--encoding"):
        read(TIDY.encode(encoding))
    assert read(TIDY.encode(encoding), encoding) == ROWS


def test_a_path_is_never_a_pattern(read, tmp_path):
    (tmp_path / "a1.csv").write_text("other,class\n1,x\n")
    assert read(TIDY, name="a[1].csv") == read(TIDY, name="a*.csv") == ROWS


def numbers(count):
    return "".join(f"{i}.5,{'ab'[i % 2]}\n" for i in range(count))


REFUSED = {
    "the file is empty": " \n\n",
    "row 2, column 'x': 'oops' is not a number": "x,class\n1,a\noops,b\n3,a\n",
    "row 200,001, column 'x': '1O' is not a number": f"x,class\n{numbers(200_000)}1O,a\n",
    r"row 1, column 'x': '\$0.5' is not a number": "x,class\n$" + numbers(50).replace("\n", "\n$")[:-1],
    "row 3, column 'x': '2024-13-01'": "x,class\n2024-01-01,a\n2024-01-02,a\n2024-13-01,b\n",
    "row 200,001 has 3 cells where the header has 2": f"x,class\n{numbers(200_000)}1,a,b\n",
    "'x' begins with text such as 'unknown'": "x,class\n" + "unknown,a\n" * 12_000 + numbers(200),
    "row 2 has 1 cells": "x,class\n1,a\n2\n3,b\n",
    "row 2, column 'class': a quote opens": 'x,class\n1,a\n2,"b\n3,a\n4,b\n',
    "unclosed quote": f'x,class\n1,a\n2,"b\n{numbers(400_000)}',
    "'1,234' could hold decimals or thousands; pass --decimal": 'x,class\n"1,234",a\n5,b\n',
    "'1.234' could hold decimals or thousands": "x;class\n1.234;a\n5;b\n",
    "damaged or cut short": gzip.compress(f"x,class\n{numbers(5000)}".encode())[:-500],
    "the file is damaged": parquet(ROWS)[:-20],
    "not UTF-8": f"x,class\n{numbers(200_000)}1,é\n".encode("cp1252"),
    "line 2 is not one whole JSON object": '{"x": 1}\n{"x": \n',
    "one JSON array": '[\n {"x": 1}]',
    "workbook": b"PK\x03\x04....",
    "sparse ARFF": "@relation r\n@attribute x real\n@data\n{0 1}\n",
    "column 'x' holds list": parquet({"x": [[1]], "class": ["a"]}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(read, message):
    with pytest.raises(ValueError, match=message):
        read(REFUSED[message])


def test_options_settle_what_the_file_leaves_open(read):
    assert read("x;class\n1,234;a\n", decimal="comma")["x"] == [1.234]
    assert read("x;class\n1,234;a\n", decimal="point")["x"] == [1234]
    assert read("x,class\n1,a\nnil,a\n-999.0,b\n", missing=["nil", "-999"])["x"] == [1, None, None]
    assert read("1,a\n2,b\n", header=False) == {"1": [1, 2], "2": ["a", "b"]}


def test_labels_and_categories_stay_as_written(read):
    found = read('c,class\nNA,007\nNone,1.0\n"two\nlines",NA\n')
    assert found == {"c": ["NA", "None", "two\nlines"], "class": ["007", "1.0", "NA"]}
    assert read('{"x": true, "class": 1.50}\n') == {"x": ["true"], "class": ["1.50"]}


def test_numbers_among_words_are_categories_only_with_a_warning(read):
    with pytest.warns(UserWarning, match="column 'doors' is read as categories, since it holds 'many'"):
        assert read("doors,class\n" + "2,a\n4,a\nmany,b\n" * 5)["doors"][:3] == ["2", "4", "many"]
    with pytest.warns(UserWarning, match="2024-12-31"):
        read("day,class\n01/02/2024,a\n02/02/2024,b\n")


def test_a_column_with_no_value_in_the_sample_is_numeric(read):
    assert read("x,class\n" + "NA,a\n" * 20_000 + "inf,b\n")["x"][-2:] == [None, math.inf]


def test_declared_categories_stay_categories(read):
    assert read("@relation r\n@attribute x {1,2}\n@attribute class {a}\n@data\n1,a\n")["x"] == ["1"]
    assert read(parquet({"x": pa.array(["1"]).dictionary_encode(), "class": [1]})) == {
        "x": ["1"],
        "class": ["1"],
    }


def test_times_are_seconds_in_every_format(read):
    times = [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, 0, 0, 1, 250_000), None]
    seconds = [1704067200.0, 1704067201.25, None]
    assert read("t,class\n2024-01-01,a\n2024-01-01T01:00:01.25+01:00,a\n,a\n")["t"] == seconds
    assert read(parquet({"t": pa.array(times, pa.timestamp("ns", "UTC"))}))["t"] == seconds
    assert read(parquet({"t": [dt.date(2024, 1, 1)]}))["t"] == seconds[:1]
