"""The Python blocks of each page run in order as a notebook's cells, and print what their comments say."""

import csv
import re
from pathlib import Path
from statistics import mean, stdev

import pytest

from tests.notebook import run_cells

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}
NEEDS = {"serving.md": ["fastapi", "onnxruntime", "skl2onnx"]}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_prints_what_it_says(page, capsys, monkeypatch, tmp_path, request):
    for package in NEEDS.get(page, []):
        pytest.importorskip(package)
    if page == "encoder.md":
        request.getfixturevalue("minilm")
    run_cells(PAGES[page], monkeypatch, tmp_path)
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", "\n".join(PAGES[page]), re.MULTILINE)
    printed = iter(capsys.readouterr().out.splitlines())
    assert promised
    assert [line for line in promised if line not in printed] == []


def test_the_tutorials_melon_figures_are_those_of_the_table(data):
    _, *melons = csv.reader((data / "raw" / "watermelon.csv").read_text("utf-8-sig").splitlines())
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    for kind, label in [("good", "是"), ("bad", "否")]:
        own = [melon for melon in melons if melon[-1] == label]
        shares = [f"{sum(melon[j] == melons[0][j] for melon in own)}/{len(own)}" for j in range(1, 7)]
        assert f'"{kind}": multiply({", ".join(f"{share!r}" for share in shares)})'.replace("'", '"') in page
        columns = [[float(melon[j]) for melon in own] for j in (7, 8)]
        bells = [f"NormalDist({mean(column):.3f}, {stdev(column):.3f})" for column in columns]
        assert f'"{kind}": ({", ".join(bells)})' in page
