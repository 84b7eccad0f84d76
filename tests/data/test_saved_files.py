"""A file as people save it gives the clean file's values, or a message that names the setting."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support.studies import case_of, loans

from secondline.core.errors import BadInput
from secondline.data import delimited, limits
from secondline.data.options import Format, Wanted
from secondline.data.reading import read_table

CLEAN = loans(80).assign(opened=pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(80) * 11, "D"))
CLEAN.loc[[3, 9], "income"] = np.nan
TEXT = CLEAN.to_csv(index=False)
HEADER, *ROWS = TEXT.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def spelled(separator=",", decimal=".", **spellings):
    columns = {name: CLEAN[name].map(spell, na_action="ignore") for name, spell in spellings.items()}
    return CLEAN.assign(**columns).to_csv(index=False, sep=separator, decimal=decimal)


def dates(pattern):
    return spelled(opened=lambda day: day.strftime(pattern))


SAVED = {
    "semicolons and decimal commas": spelled(";", ","),
    "quoted decimal commas": spelled(",", ","),
    "tabs": spelled("\t"),
    "bars": spelled("|"),
    "runs of spaces": CLEAN.to_csv(index=False, sep=" ", na_rep="NA").replace(" 0.", "   0."),
    "declared separator": "sep=;\n" + spelled(";"),
    "byte-order mark": "\ufeff" + TEXT,
    "UTF-16": spelled("\t").encode("utf-16"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "title": lines("Loan book, March", "", HEADER, *ROWS),
    "padded title": lines("Loan book,,,,,,", "Made on:,2024-03-01,,,,,", ",,,,,,", HEADER, *ROWS),
    "units": lines(HEADER, "EUR,,,,,,", *ROWS),
    "empty rows": lines(HEADER, "", *ROWS[:5], ",,,,,,", "  ", *ROWS[5:], ",,,,,,", ""),
    "empty last column": TEXT.replace("\n", ",\n"),
    "separator after the rows only": lines(HEADER, *(row + "," for row in ROWS)),
    "total": lines(HEADER, *ROWS, "Total,12.5,96,,,31,"),
    "remark": lines(HEADER, *ROWS, "", "(80 rows affected)"),
    "two files joined": lines(HEADER, *ROWS[:40], HEADER, *ROWS[40:]),
    "stray spaces": TEXT.replace(",", " , "),
    "capital headings": lines(HEADER.replace("bad", "BAD"), *ROWS),
    "mixed case": lines(HEADER, *(row.replace("rent", "RENT") if n % 5 == 0 else row for n, row in enumerate(ROWS))),
    "single quotes": spelled(home=lambda label: f"'{label}'"),
    "percent": spelled(rate=lambda rate: f"{100 * rate:.2f}%"),
    "currency": spelled(income=lambda amount: f"${amount:,.2f}"),
    "German currency": spelled(";", ",", income=lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,"))),
    "French thousands": spelled(";", ",", income=lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ",")),
    "Swiss thousands": spelled(income=lambda amount: f"CHF {amount:,.2f}".replace(",", "'")),
    "words for a gap": CLEAN.to_csv(index=False, na_rep="#N/A"),
    **{pattern: dates(pattern) for pattern in ("%d.%m.%Y", "%m/%d/%Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y:%H:%M:%S")},
    **{pattern: dates(pattern) for pattern in ("%Y/%m/%d", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ")},
}


def assert_as_clean(folder, source, **more):
    found, clean = case_of(folder, path=source, **more), case_of(folder, path=CLEAN)
    assert [(each.name, each.kind) for each in found.schema] == [(each.name, each.kind) for each in clean.schema]
    assert found.schema["home"].levels == ("own", "rent", "with parents")
    for name, sample in clean.samples.items():
        np.testing.assert_array_equal(found.samples[name].values, sample.values)
        np.testing.assert_array_equal(found.samples[name].y, sample.y)


def table(folder, content, wanted=None, **format):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / "t.csv", Format(**format), wanted)


@pytest.mark.parametrize("how", SAVED)
def test_saved_file_gives_the_clean_values(how, tmp_path):
    (tmp_path / "saved.csv").write_bytes(SAVED[how] if isinstance(SAVED[how], bytes) else SAVED[how].encode())
    assert_as_clean(tmp_path, "saved.csv")


@pytest.mark.parametrize("late", ["7,b,", "7.5,b,", "seven,b,", "7,b,2024-01-31", "7,b", "Total,,"])
def test_a_large_file_reads_as_a_small_one_whatever_its_last_row_holds(late, tmp_path, monkeypatch):
    def read():
        try:
            return table(tmp_path, lines("n,label,day", *(f"{n},a," for n in range(400)), late)).frame.to_csv()
        except BadInput as refusal:
            return str(refusal)

    small = read()
    monkeypatch.setattr(delimited, "_LARGE_BYTES", 100)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    assert read() == small


@pytest.mark.parametrize("block", [64, 71, 77])
def test_characters_and_cells_may_straddle_the_blocks_of_a_file(block, tmp_path, monkeypatch):
    monkeypatch.setattr("secondline.data.content.BLOCK_BYTES", block)
    text = lines("code,note,n", *(f'{n:04},"€€€\nand more",{n}' for n in range(200)))
    whole = table(tmp_path, "\ufeff" + text, Wanted(text=("code",))).frame
    assert whole["note"].eq("€€€\nand more").all() and len(whole) == 200
    start = table(tmp_path, text, Wanted(text=("code",), lines=60)).frame
    assert 29 <= len(start) < 40 and start["code"].equals(whole["code"][: len(start)])
    with pytest.raises(BadInput, match="line 402"):
        table(tmp_path, text.encode() + b"1,caf\xe9,3\n")


@pytest.mark.parametrize(
    ("last", "applicants", "kept"),
    [
        ("Total,FR,40", False, True),
        ("Total,IT,40", True, True),
        ("Total,FR,90", True, False),
        ("Total,,5", True, False),
    ],
)
def test_a_firm_called_total_is_no_total(last, applicants, kept, tmp_path):
    text = lines("firm,country,sales", "Acme,FR,20", "Bolt,DE,30", "Cog,DE,40", last)
    assert len(table(tmp_path, text, Wanted(empty_rows=applicants)).frame) == 3 + kept


@pytest.mark.parametrize(
    ("amounts", "closing"),
    [
        (['"1,200.00"'] * 3, ['Total,EUR,"3,600.00"']),
        (["20", "30", "40"], ["Subtotal,EUR,90", "Grand total,EUR,90"]),
        (["20", "30", "40"], ["Subtotal,EUR,70", "Total,EUR,90"]),
        (["-20", "-30", "-40"], ["Total,EUR,-90"]),
    ],
)
def test_a_total_is_skipped_though_it_repeats_a_label(amounts, closing, tmp_path):
    rows = [f"{name},EUR,{amount}" for name, amount in zip("ABC", amounts, strict=True)]
    assert len(table(tmp_path, lines("loan,currency,amount", *rows, *closing)).frame) == 3


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("book.csv", TEXT)


def write_folder(path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    CLEAN[:50].to_parquet(path / "part-0.parquet", index=False)
    CLEAN[50:].astype({"children": "int32"}).to_parquet(path / "part-1.parquet", index=False)


def write_workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["The loans are on the next sheet."]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="Loans", index=False, startrow=2, startcol=1)


def write_zstandard(path):
    with pa.output_stream(path, compression="zstd") as file:
        file.write(TEXT.encode())


def write_opendocument(path):
    def cell(value):
        if isinstance(value, pd.Timestamp):
            return f'<table:table-cell office:value-type="date" office:date-value="{value.date()}"/>'
        if isinstance(value, bool):
            return f'<table:table-cell office:value-type="boolean" office:boolean-value="{str(value).lower()}"/>'
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = [CLEAN.columns, *CLEAN.itertuples(index=False)]
    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Loans">{table}</table:table>')


FORMATS = {
    "book.csv.zst": write_zstandard,
    "book.ods": write_opendocument,
    "book.csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT.encode())),
    "book.tsv.bz2": lambda path: path.write_bytes(bz2.compress(spelled("\t").encode())),
    "book.csv.xz": lambda path: path.write_bytes(lzma.compress(TEXT.encode())),
    "book.zip": write_zip,
    "book.parquet": lambda path: (
        CLEAN.set_axis(CLEAN.index * 2).assign(home=CLEAN["home"].to_numpy() + "  ").to_parquet(path)
    ),
    "book.feather": CLEAN.to_feather,
    "parts": write_folder,
    "book.XLSX": lambda path: (write_workbook(path.with_suffix(".xlsx")), path.with_suffix(".xlsx").rename(path)),
    "book.dta": lambda path: CLEAN.to_stata(path, write_index=False),
    "book.sas7bdat": lambda path: __import__("pyreadstat").write_sas7bdat(CLEAN.assign(owner=CLEAN["owner"] * 1), path),
    "book.xpt": lambda path: __import__("pyreadstat").write_xport(
        CLEAN.assign(opened=CLEAN["opened"].astype(str), owner=CLEAN["owner"] * 1), path, file_format_version=5
    ),
}


def test_a_binary_workbook_gives_its_numbers_labels_and_dates():
    """Nothing in the tests' environment writes this format, so the file is kept."""
    frame = read_table(Path(__file__).with_name("book.xlsb")).frame
    assert frame.to_csv(index=False).split() == [
        "income,home,opened,bad",
        "1250.5,own,2021-01-31,0",
        ",rent,2021-02-01,1",
        "980.25,rent,2022-12-24,0",
    ]
    assert [dtype.kind for dtype in frame.dtypes] == ["f", "O", "M", "i"]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_clean_values(name, tmp_path):
    FORMATS[name](tmp_path / name)
    assert_as_clean(tmp_path, name)


def test_parquet_folder_keeps_partitions_and_late_columns(tmp_path):
    for month, columns in {"1": {"a": [1]}, "2": {"a": [2.5], "b": ["x"]}}.items():
        (tmp_path / f"month={month}").mkdir()
        pd.DataFrame(columns).to_parquet(tmp_path / f"month={month}" / "part.parquet")
    assert read_table(tmp_path).frame.fillna("").to_dict("list") == {"a": [1, 2.5], "month": [1, 2], "b": ["", "x"]}


@pytest.mark.parametrize(
    ("content", "setting", "value", "first"),
    [
        ("x,bad\n01/02/2024,0\n03/04/2024,1\n", "day_first", True, pd.Timestamp("2024-02-01").timestamp()),
        ("x;bad\n1.234;0\n12.500;1\n", "decimal", ",", 1234),
        ("x;bad\n1,234;0\n12,500;1\n", "decimal", ".", 1234),
        ("x,bad\n12%,0\n14,1\n", "percent", "points", 12),
        ("7,0\n8,1\n9,0\n", "columns", ["x", "bad"], 7),
        ("x,bad,town\n7,0,Köln\n8,1,Bonn\n".encode("cp1252"), "encoding", "cp1252", 7),
        ("x,bad\n" + "".join(f"{n}.5,{n % 2}\n" for n in range(30)) + "tbd,0\n", "na_values", "tbd", 0.5),
    ],
)
def test_ambiguity_names_the_setting_that_settles_it(content, setting, value, first, tmp_path):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    (tmp_path / "f.py").write_text("def p(frame):\n    return [0.5] * len(frame)\n")
    model = {"function": "f.py:p"}
    with pytest.raises(BadInput, match=f"format.{setting}"):
        case_of(tmp_path, model, test="t.csv")
    assert case_of(tmp_path, model, test="t.csv", format={setting: value}).test.column("x")[0] == first


def test_other_cells_settle_an_ambiguous_one(tmp_path):
    frame = table(tmp_path, "a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n850;1,5;03/04/2024;01/01/2024\n").frame
    assert frame["a"].tolist() == [1234, 850] and frame["c"][0] == pd.Timestamp("2024-02-01")
    late = table(tmp_path, "a;b\n" + "1;2\n" * 2000 + "1.234;0,5\n")
    assert late.frame.iloc[-1].tolist() == [1234, 0.5]


def test_negative_amounts_in_their_usual_spellings(tmp_path):
    frame = table(tmp_path, 'a,b\n"($1,200.50)",1\n−3,1\n4-,1\n-$5,1\n"1,23,456",1\n').frame
    assert frame["a"].tolist() == [-1200.5, -3, -4, -5, 123456]


def test_none_and_na_are_levels_and_gaps_are_not(tmp_path):
    rows = "".join(
        f"{region},{n % 2},{size}\n"
        for n, (region, size) in enumerate([("NA", 1), ("None", "NA"), ("EU", 2), ("", 3), ("NULL", 4)])
    )
    (tmp_path / "t.csv").write_text("region,bad,size\n" + rows)
    case = case_of(tmp_path, train="t.csv", test="t.csv")
    assert case.schema["region"].levels == ("EU", "NA", "None")
    assert np.isnan(case.test.values).sum(axis=0).tolist() == [2, 1]
    assert any("'NULL' counts as an empty cell" in note for note in case.notes)


def test_as_text_keeps_codes_and_case_apart(tmp_path):
    (tmp_path / "t.csv").write_text("zip,grade,bad\n007,a,0\n07,A,1\n")
    case = case_of(tmp_path, train="t.csv", test="t.csv", format={"as_text": ["zip", "grade"]})
    assert (case.schema["zip"].levels, case.schema["grade"].levels) == (("007", "07"), ("A", "a"))


def test_scales_and_references_stay_labels(tmp_path):
    rows = "".join(f"{['1', '2', '3+'][n % 3] if n > 40 else 1},{n if n else 'A1'}\n" for n in range(50))
    found = table(tmp_path, "children,loan_id\n" + rows)
    assert not found.doubts and set(found.frame.dtypes.astype(str)) == {"str"}


def test_unreadable_column_that_nothing_needs_is_set_aside(tmp_path):
    frame = CLEAN.assign(score=0.3, rate=CLEAN["rate"].astype(object).mask(CLEAN.index == 4, "ask Sam"))
    case = case_of(tmp_path, {"scores": "score"}, test=frame)
    assert "rate" in case.private and "Sam" not in str(case.describe()) and "read: rate" in str(case.notes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no rows"),
        (HEADER, "has no rows"),
        (lines(HEADER, *ROWS[:9], ROWS[9] + ",secret", *ROWS[10:]), "Line 11 of t.csv has 8 cells"),
        (lines(HEADER, *ROWS[:-1]) + ROWS[-1][:4], "Line 81 of t.csv has 1 cell"),
        ("a,b\n" + "1,x\n" * 200 + '2,"y\n3,z\n4,w\n', "quote in row 201.*not closed"),
        ("a,b,a\n1,2,3\n", "2 columns called 'a'"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8"),
    ],
    ids=range(7),
)
def test_broken_files_name_their_fault(content, cause, tmp_path):
    with pytest.raises(BadInput, match=cause) as refusal:
        table(tmp_path, content, Wanted(("a", "bad")))
    assert "secret" not in str(refusal.value)


def test_mixed_currencies_and_date_orders_are_doubted(tmp_path):
    doubts = table(tmp_path, "a,b\n$5,13/01/2024\n€6,01/13/2024\n").doubts
    assert "mixes currencies" in doubts["a"] and "day first in some" in doubts["b"]


def test_workbook_with_two_tables_asks_for_the_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        CLEAN[:9].to_excel(book, sheet_name="Old", index=False)
        CLEAN.to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(BadInput, match=r"Old and 2024.*format.sheet"):
        case_of(tmp_path, path="book.xlsx")
    assert_as_clean(tmp_path, {"path": "book.xlsx", "format": {"sheet": 2024}})


def test_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(BadInput, match="10,001 columns, and the limit is 10,000"):
        table(tmp_path, ",".join(f"c{n}" for n in range(10_001)) + "\n" + ",".join("1" * 10_001) + "\n")
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(limits.MOST_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 16 GiB"):
        read_table(tmp_path / "huge.csv")
    (tmp_path / "huge.csv").unlink()
    monkeypatch.setattr(limits, "MOST_BYTES", 2**20)
    (tmp_path / "small.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**20))
    with pytest.raises(BadInput, match="more than the limit"):
        read_table(tmp_path / "small.csv.gz")


def test_no_row_of_a_headless_file_passes_for_a_header_or_a_title(tmp_path):
    content = "7,,,\n1,2,3,good\n4,5,6,bad\n7,8,9,bad\n1,5,9,good\n"
    with pytest.raises(BadInput, match="no header"):
        table(tmp_path, content, Wanted(("bad",)))
    assert len(table(tmp_path, content, header=False).frame) == 5


def test_percent_signs_in_one_table_only(tmp_path):
    signed = CLEAN.assign(rate=CLEAN["rate"].map("{:.2%}".format))
    case = case_of(tmp_path, train=CLEAN, test=signed)
    np.testing.assert_array_equal(case.test.values, case.train.values)
    with pytest.raises(BadInput, match=r"format.percent"):
        case_of(tmp_path, train=CLEAN.assign(rate=CLEAN["rate"] * 100), test=signed)
