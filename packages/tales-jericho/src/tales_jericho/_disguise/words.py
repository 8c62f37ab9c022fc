"""Puts one word in the place of another, so that the sentence still reads well."""

import re
from collections.abc import Callable

# A capital A after a word is a label, as in "exit A".
_ARTICLE = r"(?P<article>(?:(?-i:an?)|(?<![a-z] )an?)\s+)?"


def in_case_of(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.capitalize() if model[0].isupper() else word.lower()


def replacer(pattern: str, replace: Callable[[str], str]) -> Callable[[str], str]:
    """Replaces each match that begins a word, in any letter case, and makes its "a" or "an" agree."""
    compiled = re.compile(rf"(?<!\w){_ARTICLE}(?P<found>{pattern})", re.IGNORECASE)

    def with_article(match: re.Match[str]) -> str:
        article, old = match["article"] or "", match["found"]
        new = replace(old)
        if article and _takes_an(old) != _takes_an(new):
            letter_n = "N" if (article + old).isupper() else "n"
            article = article[0] + letter_n * _takes_an(new) + article.lstrip("aAnN")
        return article + new

    return lambda text: compiled.sub(with_article, text)


def _takes_an(word: str) -> bool:
    return word[0] in "aeiouAEIOU"
