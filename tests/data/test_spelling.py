"""Encodings, wide characters, and headers that differ only in case."""

# ruff: noqa: RUF001

import numpy as np
import pandas as pd
import pytest

from stratafit.data.sheets.delimited import sniff
from stratafit.spec.config import Source
from stratafit.spec.errors import InputError

WORDS = {
    "gbk": ["北京,上海,广州", "男,女", "办公用品,家具,技术"],
    "cp932": ["東京,大阪,名古屋", "男性,女性", "コーヒー,パン"],
    "cp949": ["서울,부산,대구"],
    "cp1252": ["Größe,Straße", "SÃO PAULO,GOIÂNIA", "Nestlé®", "£5,£7", "Não,Sim", "Québec"],
}


def table(words, rows):
    rng = np.random.default_rng(rows)
    cells = {"price": rng.uniform(0, 9, rows).round(2), "x": rng.choice(words.split(","), rows)}
    return pd.DataFrame(cells).assign(y=rng.normal(size=rows).round(1))


@pytest.mark.parametrize("encoding", WORDS)
def test_a_few_words_among_many_digits_are_decoded(read, encoding):
    for words in WORDS[encoding]:
        for rows in (30, 600):
            text = table(words, rows).to_csv(index=False)
            file = read.write(text.encode(encoding))
            assert file.read_bytes().decode(sniff(file, Source(), ["y"]).encoding) == text


def test_a_guess_is_named_and_encoding_overrides_it(read):
    found = read.text("x,y\n北京,1\n上海,0\n".encode("gbk"))
    assert found["x"] == ["北京", "上海"]
    assert "Read as gb18030" in found.messages
    polish = "x,wartość\nŁódź,1\nPoznań,0\n".encode("cp1250")
    with pytest.raises(InputError, match="`encoding`"):
        read.text(polish, target="wartość")
    assert read.text(polish, target="wartość", encoding="cp1250")["x"] == ["Łódź", "Poznań"]


def test_wide_characters_are_the_ordinary_ones(read):
    trained = read.text("city,x,day,y\nNew York,1.5,2024-03-25,1\nＡ１,2,2024-03-26,0\n")
    rows = "city,x,day\nNew\u00a0York,１．５,２０２４-０３-２５\nA1,２,2024-03-26\n"
    found = read.batch(trained, rows)
    assert all(found[name] == trained[name] for name in ("city", "x", "day"))
    # The levels of an earlier release's model are as they were written.
    trained.dataset.formats["city"].is_narrowed = False
    assert read.batch(trained, rows)["city"][0] == "New\u00a0York"


def test_headers_that_differ_only_in_case_are_matched_exactly(read):
    trained = read.text("amount,Amount,y\n1,2,0\n3,4,1\n")
    swapped = pd.DataFrame({"Amount": [2], "amount": [1]})
    swapped.to_parquet(parquet := read.folder / "rows.parquet")
    lines = read.write('{"Amount": 2, "amount": 1}', "rows.jsonl")
    for rows in (swapped.to_csv(index=False), swapped, parquet, lines):
        found = read.batch(trained, rows)
        assert (found["amount"], found["Amount_2"]) == ([1], [2])
    with pytest.raises(InputError, match="needs the column 'amount'"):
        read.batch(trained, "Amount\n2\n")
