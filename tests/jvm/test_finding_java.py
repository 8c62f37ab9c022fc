import sys

import pytest

from tales.errors import Unavailable
from tales_jvm.java import JavaEngine, find_java

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the broken Javas here are shell scripts")


def java_home(folder, script):
    java = folder / "bin" / "java"
    java.parent.mkdir(parents=True)
    java.write_text(script)
    java.chmod(0o755)
    return folder


def test_java_home_comes_before_path(tmp_path, monkeypatch):
    first, second = (java_home(tmp_path / name, "#!/bin/sh\n") for name in ("first", "second"))
    monkeypatch.setenv("PATH", str(second / "bin"))
    monkeypatch.setenv("JAVA_HOME", str(first))
    assert find_java() == str(first / "bin" / "java")
    monkeypatch.setenv("JAVA_HOME", "")
    assert find_java() == str(second / "bin" / "java")


def test_no_java_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match=r"need Java.*apt install"):
        find_java()


def test_a_java_home_without_java_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(Unavailable, match=r"JAVA_HOME is .* no bin/java"):
        find_java()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("#!/bin/sh\necho No runtime present >&2; exit 1", "can't start .No runtime present"),
        ("not a program", "can't start"),
        ("#!/bin/sh\necho 'java full version \"1.7.0_80\"' >&2", "Java 7, which is too old"),
    ],
)
def test_a_broken_java_is_explained(tmp_path, monkeypatch, script, message):
    monkeypatch.setenv("JAVA_HOME", str(java_home(tmp_path, script)))
    with pytest.raises(Unavailable, match=message):
        find_java()


@pytest.mark.parametrize("package", ["py4j", "no_such_package"])
def test_a_missing_jar_names_its_package(package):
    with pytest.raises(Unavailable, match=f"Reinstall the Python package {package}"):
        JavaEngine(package, "missing.jar").file("missing.jar")
