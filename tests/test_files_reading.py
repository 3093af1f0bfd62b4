"""Files as people save them give the same clean rows as a tidy one, or a message that names the cause."""

import bz2
import datetime as dt
import gzip
import io
import json
import lzma
import math
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mcdiarmid.cli.reading.column_kinds import check_target
from mcdiarmid.cli.reading.data_file import FileColumn
from mcdiarmid.cli.reading.formats import open_data_file
from mcdiarmid.cli.reading.reader import Reader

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


PLAIN_ARFF = (
    ARFF[: ARFF.index("% it's")] + "1.5,yes,Zürich,3\n?,no,'New York',1200\n-2250.25,no,?,5\n4,yes,Oslo,6\n"
)
ALIGNED = """size class city count
     1.5  yes  Zürich       3
      NA  no   "New York"   1200
-2250.25  no   NA           5
       4  yes  Oslo         6
"""


def parquet(table):
    pq.write_table(pa.table(table), file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def json_lines(table):
    return "".join(json.dumps(row) + "\n" for row in pa.table(table).to_pylist())


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", header=None, name="data", **options):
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
    "separator after each row only": TIDY.replace("\n", ",\n").replace("count,", "count"),
    "separators after some rows": TIDY.replace("3\n", "3,,\n").replace("6\n", "6,\n"),
    "comments": "# by size, class, city, count\n# and so on\n" + TIDY,
    "separator after the header only": TIDY.replace("count", "count,"),
    "spaces before quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in TIDY.splitlines()),
    "aligned with spaces": ALIGNED,
    "row names": "".join(f'"{i}" ' * (i > 0) + line for i, line in enumerate(ALIGNED.splitlines(True))),
    "NA throughout": TIDY.replace("\n,no", "\nNA,no").replace(",,", ",NA,"),
    "zip": zipped({"a/": "", "a/b.csv": TIDY, "__MACOSX/a/._b.csv": "x"}),
    "zip with a hidden file": zipped({"b.csv": TIDY, ".DS_Store": "x"}),
    "bzip2 at another level": bz2.compress(TIDY.encode(), 1),
    "header as numpy writes it": "# " + ALIGNED,
    "aligned with spaces and a tab": ALIGNED.replace(" Oslo", "\tOslo"),
    "zipped Parquet": zipped({"a": parquet(ROWS)}),
    "bzip2": bz2.compress(TIDY.encode()),
    "plain ARFF": PLAIN_ARFF,
    "plain ARFF with tabs": PLAIN_ARFF.replace(",", "\t"),
    "ARFF with spaces": ARFF.replace(",", " "),
    "ARFF with comments after rows": ARFF.replace("\n", " % it's, so\n"),
    "ARFF with values on the next line": ARFF.replace("class{no,", "class\n{no,\n"),
    "ARFF with a long header": "% so\n" * 10 + ARFF.replace("\n\n", "\n%" + " " * 2**21 + "\n", 1),
    "sparse ARFF": ARFF.replace("-2250.25,no,?,5", "{0 -2250.25, 2 ?, 3 5}"),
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
    "'x': it begins with text such as 'unknown'": "x,class\n" + "unknown,a\n" * 12_000 + numbers(200),
    "row 1 has 3 cells": "x,class\n1,5,a\n2,5,b\n",
    "row 201 has 3 cells where the header has 2": "x,class\n" + "1,a,\n" * 200 + "1,5,b\n",
    "row 2 has 1 cells": "x,class\n1,a\n2\n3,b\n",
    "row 2 has an unclosed quote": 'x,class\n1,a\n2,"b\n3,a\n4,b\n',
    "unclosed quote": f'x,class\n1,a\n2,"b\n{numbers(400_000)}',
    "'1,234' could hold decimals or thousands.*--decimal": 'x,class\n"1,234",a\n5,b\n',
    "'1.234' could hold decimals or thousands": "x;class\n1.234;a\n5;b\n",
    "damaged or cut short": gzip.compress(f"x,class\n{numbers(5000)}".encode())[:-500],
    "not a Parquet file": parquet(ROWS)[:-20],
    "not UTF-8": f"x,class\n{numbers(200_000)}1,é\n".encode("cp1252"),
    "line 2 is not one whole JSON object": '{"x": 1}\n{"x": \n',
    "one JSON array": '[\n {"x": 1}]',
    "workbook": zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}),
    "holds 2 files": zipped({"train.csv": TIDY, "test.csv": TIDY}),
    "line 1 is not one whole JSON object": '// export\n{"x": 1}\n',
    "LIBSVM": "+1 1:0.5 7:1\n-1 2:1\n",
    "is LIBSVM": "1" + "\t123:0.5" * 50_000 + "\n",
    "an xz": lzma.compress(TIDY.encode()),
    "tar archive": gzip.compress(tarfile.TarInfo("a.csv").tobuf() + TIDY.encode()),
    "row 1 has an unclosed quote": 'x,class\n1,"a\n2,"b"\n3,"a"\n',
    "row 2, column 'x': 'oops'.*row 1, column 'z': 'nil'.*--missing.*--categorical.*--ignore": (
        "x,z,class\n1,nil,a\noops,2,b\n3,3,a\n"
    ),
    "column 'x': '1,234'.*column 'z': '5,678'.*--decimal.*--ignore": "x;z;class\n1,234;5,678;a\n",
    "row 4, column 'class': 'yse' is not among the declared values": PLAIN_ARFF.replace("4,yes", "4,yse"),
    "row 4 has 3 values where the header has 4": PLAIN_ARFF.replace("Oslo,", ""),
    "row 4 has a weight": PLAIN_ARFF.replace(",6", ",6,{2}"),
    "a quote is not closed": PLAIN_ARFF.replace("York'", "York"),
    "'bag relational' is not numeric": "@relation r\n@attribute bag relational\n@data\n",
    "row 1 is not a sparse row": "@relation r\n@attribute x real\n@data\n{1 1}\n",
    "column 'x': it holds list": parquet({"x": [[1]], "class": ["a"]}),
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


def test_r_escapes_a_quote_with_a_backslash(read):
    assert read('"c" "class"\n"1" "a \\"b\\" c" "x"\n"2" "\\"" "y"\n')["c"] == ['a "b" c', '"']


def test_a_label_that_looks_missing_is_a_class_only_with_a_warning():
    with pytest.warns(UserWarning, match="'NA' is a class.*--missing"):
        check_target("y", pa.array(["no", "NA", "yes"]))


def test_numbers_among_words_are_categories_only_with_a_warning(read):
    with pytest.warns(UserWarning, match="column 'doors' is read as categories, since it holds 'many'"):
        assert read("doors,class\n" + "2,a\n4,a\nmany,b\n" * 5)["doors"][:3] == ["2", "4", "many"]
    with pytest.warns(UserWarning, match="2024-12-31"):
        read("day,class\n01/02/2024,a\n02/02/2024,b\n")


@pytest.mark.filterwarnings("ignore:column 'x' is read as categories")
@pytest.mark.parametrize(
    "code",
    [
        lambda i: f"{1000 + i}-{chr(65 + i % 26) * 3}",
        lambda i: "C" * (i % 30 == 1) + str(5000 + i),
        lambda i: str(100 + i) + "A" * (i % 3 == 0),
        lambda i: "C" * (i == 50) + str(5000 + i),
        lambda i: "V" * (i % 20 == 1) + str(10 + i / 4),
        "10.0.0.{}".format,
    ],
)
def test_codes_are_categories(read, code):
    codes = [code(i) for i in range(100)]
    assert read("x,class\n" + "".join(f"{text},a\n" for text in codes))["x"] == codes


@pytest.mark.parametrize(
    "first",
    ["2024/01/13", "2024.1.13", "13/01/2024", "1/13/2024 12:00 AM", "13 Jan 2024", "2024-01-13 00:00:00 UTC"],
)
def test_dates_that_can_be_read_only_one_way_are_times(read, first):
    assert read(f"t,class\n{first},a\n,a\n")["t"] == [1705104000.0, None]


def test_a_date_in_any_order_keeps_its_fraction_of_a_second(read):
    rows, seconds = "'13.01.1970 00:00:01.250',a\n'13.01.1970 00:00:02',a\n?,a\n", [1036801.25, 1036802, None]
    header = "@relation r\n@attribute t date 'dd.MM.yyyy HH:mm:ss.SSS'\n@attribute class {a}\n@data\n"
    assert read(header + rows)["t"] == read("t,class\n" + rows.replace("'", ""))["t"] == seconds


@pytest.mark.parametrize(("text", "target"), [("7,3,0\n1,2,1\n", "3"), ("5.1,a\n4.9,b\n4.7,b\n", "b")])
def test_data_is_not_taken_for_a_header(tmp_path, text, target):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match="--no-header"), open_data_file(str(path), [target]):
        pass
    with open_data_file(str(path), [target], header=True) as file:
        assert target in file.names.all


@pytest.mark.parametrize("lines", [5, 5000])
def test_a_quoted_cell_may_look_like_rows_and_cross_blocks(read, lines):
    address = "1 Mill Lane" + "\nNorth End, Exshire, 001" * lines
    rows = 100_000 // lines
    assert read("x,at,class\n" + f'1,"{address}",a\n' * rows)["at"] == [address] * rows


def test_arff_has_escapes_dates_and_only_a_bare_question_mark_is_missing(read):
    text = r"""@relation r
@attribute 'fat \%' string
@attribute t date
@attribute u date "ddMMyyyy 'at' HH"
@attribute class {'?',"it's"}
@data
'\%5 off',1970-01-01T00:01:00,'02011970 at 01','?'
% note,'tis,an,odd one
'a\tb\'',?,?,'it\'s'
{0 ''}
?,?,?,?
"""
    assert read(text) == {
        "fat %": ["%5 off", "a\tb'", "", None],
        "t": [60, None, 0, None],
        "u": [90_000, None, 0, None],
        "class": ["?", "it's", "?", None],
    }


@pytest.mark.parametrize("gap", ["", "\n"], ids=["by Arrow", "line by line"])
def test_nested_keys_are_columns(read, gap):
    lines = ['{"m": {"t": 1.5, "k": {"on": true}}, "class": 1.0}', '{"m": null, "class": -2}']
    found = read(f"\n{gap}".join(lines))
    assert found == {"m.t": [1.5, None], "m.k.on": ["true", None], "class": ["1.0", "-2"]}


def test_json_lines_may_change_after_the_sample(read):
    first = '{"x": 1, "class": "a"}\n' * 100_000
    with pytest.warns(UserWarning, match="not used: 'late'"):
        assert read(first + '{"x": "NA", "late": 2, "class": 7}\n')["class"][-2:] == ["a", "7"]
    with pytest.raises(ValueError, match="line 100,001 is not"):
        read(first + "null\n")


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


@pytest.mark.parametrize("again", ["city,class", "\ufeffcity,class", '"city", "class"'])
def test_a_repeated_header_is_named_unless_the_user_vouches_for_it(again, tmp_path):
    def rows(text, header=None):
        (path := tmp_path / "joined.csv").write_text(text, encoding="utf-8")
        with open_data_file(str(path), ["class"], header=header) as file:
            return sum(map(len, Reader(file, [FileColumn(0, "city"), FileColumn(1, "class")])))

    joined = f"city,class\nOslo,yes\n{again}\nBern,no\n"
    with pytest.raises(ValueError, match="row 2 repeats the header"):
        rows(joined)
    assert rows(joined, header=True) == 3
    assert rows("city,class\ncity,yes\nBern,class\n") == 2
