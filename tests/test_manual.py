"""The code in the README, the docs and the docstrings runs, and the pages hold together."""

import doctest
import importlib
import re
from pathlib import Path

import pytest
from matplotlib import pyplot

import kdecore
from kdecore import classify, compat

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted((ROOT / "kdecore").rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    for block in re.findall(r"```py(?:thon|con)\n(.*?)```", text, re.DOTALL):
        if block.startswith(">>>"):
            examples = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner().run(examples, clear_globs=False).failed
            names = examples.globs
        else:
            exec(block, names)
    pyplot.close("all")
    links = re.findall(r"\]\(([\w./-]+)\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    """A public class names its package as its module, so examples are traced by their text."""
    module = importlib.import_module(module)
    source, runner = Path(module.__file__).read_text(encoding="utf-8"), doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(module, module=False, globs=vars(module)):
        if all(f">>> {example.source.splitlines()[0]}" in source for example in test.examples):
            runner.run(test)
    assert runner.tries >= source.count(">>> ") and not runner.failures


def test_the_api_reference_has_every_public_name():
    listed = set(re.findall(r"::: (\S+)", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))
    for module in kdecore, classify, compat:
        assert {f"{module.__name__}.{name}" for name in module.__all__} <= listed
