"""What the manual's pages hold: blocks of code, commands, links and headings."""

import re
import shlex
from functools import cache
from itertools import groupby, takewhile
from pathlib import Path

from lxml import html
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    path.relative_to(ROOT).as_posix() for glob in ("README*.md", "docs/**/*.md") for path in ROOT.glob(glob)
]
PAGES.sort()
SHELLS = ("", "sh", "bash", "shell", "console")


@cache
def rendered(page):
    markup = MarkdownIt("commonmark").enable("table").render((ROOT / page).read_text("utf-8"))
    return html.fromstring(f"<div>{markup}</div>")


def blocks(page):
    """(language, code) of each fenced or indented block, in order."""
    codes = rendered(page).xpath("//pre/code")
    return [(code.get("class", "").removeprefix("language-"), code.text_content()) for code in codes]


def spans(page):
    """The code in running text and in tables."""
    return [code.text_content() for code in rendered(page).xpath("//code[not(parent::pre)]")]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for heading in rendered(page).xpath("//h1 | //h2 | //h3 | //h4 | //h5 | //h6"):
        slug = re.sub(r"[^\w\- ]", "", heading.text_content().lower()).replace(" ", "-")
        found.add(next(name for n in range(99) if (name := f"{slug}-{n}" if n else slug) not in found))
    return found


def commands(script):
    """The words of each command, without prompts, variable settings, comments or redirections."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;<>")
        lexer.whitespace_split = True
        for is_operator, group in groupby(lexer, lambda word: word in ("|", "||", "&", "&&", ";")):
            words = list(takewhile(lambda word: not re.fullmatch("[<>&]+", word), group))
            while words and re.fullmatch(r"\$|do|time|[A-Z_]+=.*", words[0]):
                words.pop(0)
            if words and not is_operator:
                yield words


def every_command():
    scripts = [code for page in PAGES for language, code in blocks(page) if language in SHELLS]
    return [words for script in scripts for words in commands(script)]
