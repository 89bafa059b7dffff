"""A table saved in each of the ways in which people save tables."""

import gzip

import pandas as pd
import xlwt


def _text(encoding="utf-8", above="", edit=lambda text: text, suffix="csv", **options):
    def save(frame, stem):
        text = above + edit(frame.to_csv(**{"index": False, **options}))
        (file := stem.with_suffix(f".{suffix}")).write_bytes(text.encode(encoding))
        return file

    return save


def _binary(suffix, write):
    def save(frame, stem):
        write(frame, file := stem.with_suffix(f".{suffix}"))
        return file

    return save


def _old_excel(frame, file):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    book.add_sheet("empty")
    for row, cells in enumerate([list(frame), *frame.astype(object).to_numpy()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, None if pd.isna(cell) else cell)
    book.save(file)


def _r_table(frame, file):
    """What R's write.table gives: spaces, quotes, and row names without a heading."""
    frame.set_axis(map(str, range(1, len(frame) + 1))).to_csv(
        file, sep=" ", quoting=2, index_label=False, na_rep="NA"
    )


FORMS = {
    "semicolons and decimal commas": _text(sep=";", decimal=","),
    "quoted decimal commas": _text(decimal=","),
    "tabs": _text(sep="\t", suffix="tsv"),
    "tabs under the wrong suffix": _text(sep="\t"),
    "spaces": _text(sep=" ", na_rep="NA", suffix="txt"),
    "byte-order mark and CRLF": _text("utf-8-sig", lineterminator="\r\n"),
    "Excel's Unicode text": _text("utf-16", sep="\t", lineterminator="\r\n", suffix="txt"),
    "Windows-1252": _text("cp1252"),
    "all quoted": _text(quoting=1),
    "padded": _text(edit=lambda text: text.replace(",", " , ")),
    "blank rows": _text(edit=lambda text: "\n" + text.replace("\n", "\n\n", 5) + ",,\n\n"),
    "a title": _text(above="Study of 2019, final export\n\n"),
    "question marks": _text(na_rep="?"),
    "n/a": _text(na_rep="n/a"),
    "NaN": _text(na_rep="NaN"),
    "row names": _text(index=True, na_rep="NA"),
    "R's write.table": _binary("txt", _r_table),
    "gzip": _binary("csv.gz", lambda f, to: to.write_bytes(gzip.compress(f.to_csv().encode()))),
    "xlsx": _binary("xlsx", lambda frame, to: frame.to_excel(to, index=False, startrow=2)),
    "xls": _binary("xls", _old_excel),
    "Feather": _binary("feather", pd.DataFrame.to_feather),
    "Parquet": _binary("parquet", pd.DataFrame.to_parquet),
}
