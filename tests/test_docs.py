"""The Python blocks of each page run in order, and print what their comments say."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_prints_what_it_says(page, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    exec(PAGES[page], {})
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", PAGES[page], re.MULTILINE)
    printed = iter(capsys.readouterr().out.splitlines())
    assert promised
    assert [line for line in promised if line not in printed] == []
