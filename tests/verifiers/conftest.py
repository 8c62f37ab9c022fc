"""The workspace's environment can't hold verifiers, so these tests run in tox: `tox -e py311-verifiers`."""

from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("tales_verifiers") else ["test_*.py"]
