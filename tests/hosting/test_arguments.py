"""These fail if a version of Python changes the insides of argparse that one module reads."""

from argparse import ArgumentParser

from tales_hosting.arguments import actions_of, add_missing, added_by, option_strings


def add(parser):
    parser.add_argument_group("more").add_argument("-d", "--depth", type=int, default=3, required=True)
    parser.add_argument("--seed", default=1)
    parser.set_defaults(fixed=True)


def test_a_parser_tells_what_was_added_to_it():
    parser = ArgumentParser()
    assert added_by(add, parser) == ["depth", "seed", "fixed"]
    assert [action.dest for action in actions_of(parser)] == ["help", "depth", "seed"]
    assert option_strings(parser) == {"-h", "--help", "-d", "--depth", "--seed"}


def test_missing_flags_are_added_without_their_defaults():
    parser = ArgumentParser()
    parser.add_argument("--seed", default=7)
    add_missing(add, parser)
    assert vars(parser.parse_args([])) == {"seed": 7}
    assert vars(parser.parse_args(["-d", "5"])) == {"seed": 7, "depth": 5}
