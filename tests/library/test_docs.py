"""The examples of docs/python.md do what the page says, and every link in the docs leads somewhere."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())
FILE_NAME = re.compile(r"# (\w+\.py)\n")


def python(*arguments, folder):
    run = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_the_examples_print_what_their_comments_say(tmp_path):
    program = "\n".join(block for block in BLOCKS if not FILE_NAME.match(block))
    (tmp_path / "examples.py").write_text(program)
    promised = re.findall(r"(?m)^(?: *print\(.*\)  )?# (.*)", program)
    assert len(promised) > 10
    assert python("-X", "utf8", "examples.py", folder=tmp_path).splitlines() == promised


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
