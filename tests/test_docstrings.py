"""The examples in the docstrings run, and every public name has one."""

import doctest
import inspect
import pkgutil
import shutil
from importlib import import_module

import pytest
from workspace import write_workspace

import earlyrisk as er
from earlyrisk import campaign, models
from earlyrisk.features import pictures
from earlyrisk.pseudonymising import Key

pytestmark = pytest.mark.slow

PUBLIC = {
    name: getattr(package, name)
    for package in (er, campaign, models, pictures)
    for name in package.__all__
    if callable(getattr(package, name))
} | {"Key": Key}


def all_examples():
    names = [module.name for module in pkgutil.walk_packages(er.__path__, "earlyrisk.")]
    modules = [import_module(name) for name in names if name != "earlyrisk.__main__"]
    found = [test for module in modules for test in doctest.DocTestFinder().find(module, globs={})]
    return [test for test in found if test.examples]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    write_workspace(folder)
    return folder


@pytest.mark.parametrize("example", all_examples(), ids=lambda example: example.name)
def test_an_example_runs(example, workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "work"))
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example).failed


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_its_parameters_and_an_example(name):
    public = PUBLIC[name]
    docstring = inspect.cleandoc(public.__doc__)
    assert "Examples\n--------" in docstring
    if inspect.isfunction(public):
        assert [
            name for name in inspect.signature(public).parameters if name not in docstring
        ] == []
