"""What import-linter cannot see: it takes each file for a node, and so misses a folder and its own subfolder."""

from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import grimp

from tests.manual import ROOT


def folder_of(module):
    return module if ROOT.joinpath(*module.split(".")).is_dir() else module.rpartition(".")[0]


def test_no_folders_import_each_other():
    graph = grimp.build_graph("runner", cache_dir=None)
    needs = defaultdict(set)
    for module in graph.modules - {"runner.__main__"}:
        imported = {folder_of(other) for other in graph.find_modules_directly_imported_by(module)}
        needs[folder_of(module)] |= imported - {folder_of(module)}
    order = list(TopologicalSorter(needs).static_order())
    assert order.index("runner.core") < order.index("runner.cli")


def test_no_folder_has_more_files_than_a_newcomer_can_take_in():
    files = Counter(path.parent for path in ROOT.glob("runner/**/[!_]*.py"))
    assert [folder.name for folder, number in files.items() if number > 21] == ["cli"]
