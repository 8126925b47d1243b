"""Packaging, notebooks and docs."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import nbformat
import papermill
import pytest
import yaml

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def test_conda_and_pip_list_the_same_dependencies():
    pip = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    *conda, editable = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    renamed = {re.sub(r"\[woff\]", "", re.sub("^torch", "pytorch", name)) for name in pip}
    assert set(conda) == renamed | {"python>=3.11", "pip", "brotli-python"}
    assert editable == {"pip": ["--editable ."]}


def test_imports_run_one_way():
    graph = {}
    for path in ROOT.glob("helpers/**/*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        graph[module] = {node.module for node in nodes if isinstance(node, ast.ImportFrom)} - {
            module
        }
    assert len(list(TopologicalSorter(graph).static_order())) > len(graph)  # raises on a cycle
    for module, imported in graph.items():
        if not module.startswith(("helpers.views", "helpers.studies", "helpers.cli")):
            assert not [
                name for name in imported if name.startswith(("helpers.views", "helpers.studies"))
            ]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_has_parameters_outputs_and_a_checked_number(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    tags = [tag for cell in code for tag in cell.metadata.get("tags", [])]
    assert tags.count("parameters") == 1
    assert {"dataset", "output_dir", "seed"} <= papermill.inspect_notebook(str(path)).keys()
    assert any("# NBVAL_CHECK_OUTPUT" in cell.source and cell.outputs for cell in code)
    assert all(cell.execution_count for cell in code)
    assert notebook.metadata.kernelspec.name == "python3"
    assert path.stat().st_size < 1e6


def test_nbval_fails_on_a_wrong_number(tmp_path):
    notebook = nbformat.read(NOTEBOOKS[0], 4)
    last = next(i for i, cell in enumerate(notebook.cells) if "# NBVAL_CHECK_OUTPUT" in cell.source)
    del notebook.cells[last + 1 :]
    output = notebook.cells[last].outputs[0]
    output.text = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), output.text, count=1)
    (folder := tmp_path / "notebooks").mkdir()
    nbformat.write(notebook, folder / "wrong.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "wrong.ipynb"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert "1 failed" in result.stdout
    assert "Cell outputs differ" in result.stdout


def test_parameters_change_the_result_and_are_validated(tmp_path):
    def run(**parameters):
        papermill.execute_notebook(
            NOTEBOOKS[0], None, {"output_dir": str(tmp_path)} | parameters, progress_bar=False
        )

    run(visible_count=7)
    assert json.loads((tmp_path / "metrics.json").read_text())["visible_count"] == 7
    with pytest.raises(papermill.PapermillExecutionError, match="visible_count must be"):
        run(visible_count="7")


@pytest.mark.parametrize("page", ["own-energy.md", "fonts.md"])
def test_the_python_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
    )
    exec(code, names := {})
    if page == "own-energy.md":
        assert names["error"] < 0.1 * names["unseen"].var()
    else:
        assert (tmp_path / "my-font.ttf").exists()


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
