import os

import pytest

pytest.register_assert_rewrite("support")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests go to whichever worker is free, but those that share a module's fixture go to one."""
    for item in items if config.pluginmanager.hasplugin("xdist") else []:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        shared = [name for name, definitions in item._fixtureinfo.name2fixturedefs.items()
                  if definitions[-1].scope == "module"]
        if shared:
            variants = [str(params[name]) for name in shared if name in params]
            item.add_marker(pytest.mark.xdist_group("-".join([item.module.__name__, *variants])))


@pytest.fixture(autouse=True)
def no_saved_settings(tmp_path_factory, monkeypatch):
    """The developer's own settings neither reach a test nor are changed by one."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "config"))


@pytest.fixture
def tree(tmp_path):
    """An empty saved sysfs tree."""
    from support.tree import Tree

    return Tree(tmp_path / "sys")


@pytest.fixture
def without_sanitizer(monkeypatch):
    """For a sweep of hundreds of runs, each of which would spend most of its time starting one."""
    import support

    monkeypatch.setattr(support, "RDMATOP", str(support.ROOT / "build/release/rdmatop"))


@pytest.fixture
def inject(without_sanitizer):
    """inject(NAME=VALUE) gives an environment with these faults of shims/faults.c.

    The shim has a malloc, as the sanitizer does.
    """
    import support

    return lambda **faults: {**os.environ, "LD_PRELOAD": support.FAULTS_SHIM, **faults}
