"""Runs the code in the README and the docs, one page at a time, and checks them against the product.

A comment on the line before a block changes what is done with it: `<!-- file: NAME -->` saves it under
that name, `<!-- needs data -->` requires the catalogue's files, and `<!-- not run: REASON -->` omits it.
"""

import inspect
import os
import re
import subprocess
import sysconfig
import venv

import pytest

import benchmlml
from benchmlml.cli import main
from benchmlml.registry.discovery import get_registry
from tests.helpers.data import TESTS, get_catalogue_directory

ROOT = TESTS.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ALGORITHM_PAGES = [ROOT / "docs" / f"{name}.md" for name in ("algorithms", "deep-methods", "kernel-stack")]
BLOCK = re.compile(
    r"^(?:<!-- (file|not run|needs data):? ?(.*) -->\n)?```([^\n]*)\n((?s:.*?))^```$", re.MULTILINE
)


def list_runnable_blocks(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        block
        for block in blocks
        if block[0] == "file" or (block[0] != "not run" and block[2] in ("sh", "python"))
    ]


def list_code_fragments(page):
    """Return the lines of the page's code blocks, and its inline code."""
    text = page.read_text(encoding="utf-8")
    lines = [line for *_, code in BLOCK.findall(text) for line in code.replace("\\\n", " ").splitlines()]
    return lines + re.findall(r"`([^`]+)`", BLOCK.sub("", text))


def collect_code_tokens(pages):
    return {
        token for page in pages for code in list_code_fragments(page) for token in re.findall(r"[\w-]+", code)
    }


def create_environment(directory):
    """Create an environment that sees this one's packages, and in which `pip install` harms nothing."""
    venv.create(directory, symlinks=True)
    (site,) = directory.glob("lib/*/site-packages")
    (site / "parent.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    for command in ("benchmlml", "pip", "pytest"):
        script = directory / "bin" / command
        script.write_text(f'#!/bin/sh\nexec "{directory}/bin/python" -P -m {command} "$@"\n')
        script.chmod(0o755)
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "MPLBACKEND": "agg"}
    return os.environ | offline | {"PATH": f"{directory / 'bin'}:{os.environ['PATH']}"}


@pytest.mark.parametrize("page", list(filter(list_runnable_blocks, PAGES)), ids=lambda page: page.name)
def test_doc_examples_run(page, tmp_path):
    environment = create_environment(tmp_path / "environment")
    (directory := tmp_path / "work").mkdir()

    def run_command(*command):
        result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, command[-1] + result.stdout[-2000:] + result.stderr

    script = ""
    for marker, name, language, code in sorted(
        list_runnable_blocks(page), key=lambda block: block[0] != "file"
    ):
        if marker == "needs data":
            environment["BENCHMLML_DATA"] = str(get_catalogue_directory())
        if marker == "file":
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(code, encoding="utf-8")
        elif language == "python":
            script += code
        else:
            run_command("bash", "-euc", code)
    run_command("python", "-c", script)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_doc_links_resolve(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_docs_name_every_algorithm_and_parameter():
    tokens = collect_code_tokens(ALGORITHM_PAGES)
    for record in get_registry().algorithms:
        assert {record.name, *benchmlml.make_algorithm(record.name).get_params(deep=False)} - tokens == set()


@pytest.mark.parametrize("name", main.list_commands(None))
def test_a_commands_options_are_documented_and_the_documented_ones_exist(name):
    invocation = re.compile(rf"\bbenchmlml {name}(?![\w-])([^|;&#>]*)")
    arguments_by_page = {page: invocation.findall("#".join(list_code_fragments(page))) for page in PAGES}
    pages = [page for page, arguments in arguments_by_page.items() if arguments]
    assert pages
    # `sweep` takes the options of `run`, which are described once.
    tokens = collect_code_tokens(pages + [ROOT / "docs/running.md"] * (name == "sweep"))
    options = [set(item.opts) for item in main.get_command(None, name).params if item.opts[0].startswith("-")]
    assert [spellings for spellings in options if not spellings & tokens] == []
    arguments = " ".join(text for page in pages for text in arguments_by_page[page])
    assert (
        set(re.findall(r"(?<![^\s\[])--?[a-z][\w-]*", arguments)) - set().union({"--help"}, *options) == set()
    )


@pytest.mark.parametrize("name", benchmlml.__all__)
def test_each_public_name_is_in_the_reference_with_its_parameters(name):
    assert re.search(
        rf"^\.\. auto\w+:: benchmlml\.{name}$", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE
    )
    if inspect.isfunction(value := getattr(benchmlml, name)):
        entries = re.findall(r"^([\w*\\, ]+?)(?: :.*)?\n {4}\S", inspect.getdoc(value), re.MULTILINE)
        assert set(inspect.signature(value).parameters) <= set(re.findall(r"\w+", " ".join(entries)))
