"""The result folder."""

from pathlib import Path

from secondline.core.files import replacing, write_text
from secondline.report.html import render_html
from secondline.report.record import Record

RESULTS, REPORT, ROWS = "results.json", "report.html", "rows"


def write_folder(record: Record, folder: Path) -> None:
    for check, result in record.outcome.results.items():
        for name, table in result.row_tables.items():
            with replacing(folder / ROWS / f"{check}.{name}.parquet") as scratch:
                table.to_parquet(scratch, index=False)
    write_text(folder / RESULTS, record.to_json())
    write_text(folder / REPORT, render_html(record))
