"""The docs' Python examples do what they say, on a folder and on a server. Every link leads somewhere."""

import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

import transom
from tests.recorded import enrolment_frames, walk_frames
from tests.served import serving

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: re.findall(r"(?s)```python\n(.*?)```", page.read_text())
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
BLOCKS = PAGES["python.md"]
FILE_NAME = re.compile(r"# (\w+\.py)\n")


def python(*arguments, folder):
    run = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.fixture(params=["a folder", "a server"])
def site(request, tmp_path, monkeypatch):
    """From here on, `transom.open` gives this kind."""
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path / "data") as served, transom.open("data") as site:
        token = site.tokens.create("examples", admin=True)
        monkeypatch.setenv("TRANSOM_URL", served.url)
        monkeypatch.setenv("TRANSOM_TOKEN", token)
        if request.param == "a server":
            monkeypatch.setattr(transom, "open", lambda *_, **__: transom.connect(served.url, token))
        yield site
        assert any(entry.actor for entry in site.audit()) is (request.param == "a server")


def promised(program):
    return re.findall(r"(?m)^(?: *print\(.*\)  )?# (.*)", program)


def test_the_examples_print_what_their_comments_say(site, capsys):
    program = "\n".join(block for block in BLOCKS if not FILE_NAME.match(block))
    exec(program, {})
    assert len(promised(program)) > 10
    assert capsys.readouterr().out.splitlines() == promised(program)


def test_the_other_pages_examples_of_a_site_do_too(site, capsys):
    site.access.add_door("front door")
    given = {"transom": transom, "datetime": datetime}
    given |= {"frames": enrolment_frames("sim-a"), "camera_frames": walk_frames("sim-a")}
    others = [(page, block) for page in PAGES.keys() - {"python.md"} for block in PAGES[page]]
    examples = sorted((page, block) for page, block in others if "transom.open(" in block)
    assert {"README.md", "access.md"} <= {page for page, _ in examples}
    for page, program in examples:
        exec(program, dict(given))
        assert capsys.readouterr().out.splitlines() == promised(program), page


def test_the_fixtures_example_passes_in_a_project_of_its_own(tmp_path):
    files = {}
    for block in BLOCKS:
        if name := FILE_NAME.match(block):
            files.setdefault(name[1], block)  # A later one of that name needs the reader's own receiver.
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "1 passed" in python("-m", "pytest", "-o", "addopts=", folder=tmp_path)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_pages_leads_to_a_heading():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
