"""CSV as spreadsheets, Windows and pandas save it again."""
import csv
import gzip
import io
import re


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\r\n", **dialect}).writerows(rows)
    return text.getvalue()


def variants(text):
    header, *rows = [row for row in csv.reader(io.StringIO(text, newline="")) if row]
    table, blank = [header, *rows], [""] * len(header)
    with_commas = [[re.sub(r"^(\d+)\.(\d+(e[+-]\d+)?)$", r"\1,\2", cell) for cell in row] for row in rows]
    return {
        "excel": written(table).encode("utf-8-sig"),
        "german": written([header, *with_commas], delimiter=";").encode(),
        "tabs": written(table, delimiter="\t").encode(),
        "old-mac": written(table, lineterminator="\r").encode().rstrip(),
        "all-quoted": written(table, quoting=csv.QUOTE_ALL).encode(),
        "titled": ('sep=,\r\n[run 3] 12" model\r\n' + written([blank, header, blank, *rows, blank])).encode(),
        "padded": written([[*row, "", ""] for row in table]).encode(),
        "pandas": written([["", *header], *([index, *row] for index, row in enumerate(rows))]).encode(),
        "reversed": written([row[::-1] for row in table]).encode(),
        "gzip": gzip.compress(text.encode()),
    }
