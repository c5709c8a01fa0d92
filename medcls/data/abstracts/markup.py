"""Marked-up text as plain text: the HTML and JATS that databases leave in abstracts, and XML's own elements.

An HTML parser would take `<5 years and >2` or `a<b and c>d` for a tag and drop it, so only well-formed tags
with known names count here.
"""

import html
import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from itertools import groupby
from typing import Any, Literal
from xml.etree.ElementTree import Element, SubElement

from medcls.data.abstracts.headings import is_section_name
from medcls.data.abstracts.scripts import CONTEXT, fraction, spell_script

MAX_DEPTH = 50  # tags nested deeper are dropped, and their text is kept
MAX_HEADING = 80  # characters; a longer title is text

Kind = Literal["text", "sup", "sub", "heading"]
Piece = tuple[Kind, str]
Sections = list[tuple[str | None, str]]  # (heading, text)

_HEADINGS = {"title", "st", "h1", "h2", "h3", "h4", "h5", "h6"}
_BOLD = {"b", "bold", "strong"}
_SCRIPTS: dict[str, Kind] = {"sup": "sup", "sub": "sub", "inf": "sub"}
_MATH_SCRIPTS: dict[str, tuple[Kind, ...]] = {"msup": ("sup",), "msub": ("sub",), "msubsup": ("sub", "sup")}
_UNSEEN = {"annotation", "annotation-xml"}  # a formula again, in another notation
_UNCLOSED = {"p", "br", "hr", "li", "break"}  # markup even without a closing tag
_BLOCKS = {"abstract", "abstracttext", "sec", "section", "div", "p", "para", "hr", "blockquote"}
_BLOCKS |= {"list", "list-item", "ul", "ol", "li", "tr"}
_INLINE = """a i u em italic underline sc scp small span font styled-content named-content monospace
    ext-link uri email xref label table tbody thead td th inline-formula disp-formula alternatives tex-math
    math semantics mstyle mrow mi mn mo mtext mspace mfrac msqrt mfenced mover munder"""
_KNOWN = {*_HEADINGS, *_BOLD, *_SCRIPTS, *_MATH_SCRIPTS, *_UNSEEN, *_UNCLOSED, *_BLOCKS, *_INLINE.split()}

_TAG = re.compile(
    r"""<(?P<closes>/?)(?P<prefix>(?:jats|mml|ns\d|ce|m):)?(?P<name>[a-z][a-z\d-]{0,30})
    (?P<attributes>(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+)){0,20})\s*(?P<empty>/?)>""",
    re.IGNORECASE | re.VERBOSE,
)
_LABEL = re.compile(r"""\blabel=["']([^"']*)""", re.IGNORECASE)
# The semicolon is required, or `&para=1` would be decoded. Some exports escape a text twice.
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][\da-fA-F]{1,6};|[A-Za-z][A-Za-z\d]{1,30};)")


def markup_sections(text: str) -> Sections:
    """(heading, text) pairs, of which the first has None. A blank line separates paragraphs."""
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    root = _parse(text) if "<" in text else None
    return [(None, text)] if root is None else _joined(_content(root))


def without_markup(text: str) -> str:
    """`text` unchanged if it has no markup, and otherwise on one line, with a colon after each heading."""
    sections = markup_sections(text)
    return text if sections == [(None, text)] else " ".join(_inline(sections).split())


def element_text(element: Any) -> str:
    """All the text of an XML element, from lxml or from the standard library."""
    return _inline(_joined(_content(element))) if len(element) else element.text or ""


def _inline(sections: Sections) -> str:
    return "".join(f"\n\n{heading}: {text.lstrip()}" if heading else text for heading, text in sections)


def _character(entity: re.Match[str]) -> str:
    if entity[1][0] == "#" or entity[1] in html5:
        return html.unescape("&" + entity[1])
    return "&" + entity[1]


def _parse(text: str) -> Element | None:
    """The tree of the tags that are markup, or None if there is no such tag."""
    tags = [tag for tag in _TAG.finditer(text) if tag["prefix"] or tag["name"].lower() in _KNOWN]
    closed = _UNCLOSED | {tag["name"].lower() for tag in tags if tag["closes"]}
    tags = [tag for tag in tags if tag["name"].lower() in closed or tag["attributes"] or tag["empty"]]
    if not tags:
        return None
    path, start = [Element("text")], 0
    for tag in tags:
        add_text(path[-1], text[start : tag.start()])
        name, start = tag["name"].lower(), tag.end()
        open_names = [element.tag for element in path]
        if name in open_names[1:] and (tag["closes"] or name == open_names[-1] in _UNCLOSED):
            while path.pop().tag != name:
                pass
        if not tag["closes"]:
            element = SubElement(path[-1], name)
            if label := _LABEL.search(tag["attributes"]):
                SubElement(element, "title").text = label[1]
            if not tag["empty"] and name not in ("br", "hr") and len(path) < MAX_DEPTH:
                path.append(element)
    add_text(path[-1], text[start:])
    return path[0]


def add_text(parent: Element, text: str) -> None:
    if len(parent) and parent[-1].tail is None:
        parent[-1].tail = text
    elif text:  # an element of its own, since adding to a long string again and again is slow
        SubElement(parent, "text").text = text


def _joined(content: Iterable[Piece]) -> Sections:
    # Exports cut one script in two, as in <sup>-</sup><sup>3</sup>.
    runs = groupby((piece for piece in content if piece[1]), key=lambda piece: piece[0])
    pieces = [(kind, [text for _, text in run]) for kind, run in runs]
    sections: list[tuple[str | None, list[str]]] = [(None, [])]
    for index, (kind, texts) in enumerate(pieces):
        parts = sections[-1][1]
        if kind == "heading":
            sections.append(("" if texts[-1].lower() == "abstract" else texts[-1], []))
        elif kind == "text":
            parts.append("".join(texts))
        else:
            before = parts.pop() if parts else ""
            after = "".join(texts[0] for kind, texts in pieces[index + 1 : index + 2] if kind == "text")
            parts += before[:-CONTEXT], spell_script(before[-CONTEXT:], "".join(texts), after, kind == "sup")
    return [(heading, "".join(parts)) for heading, parts in sections]


def _content(element: Any) -> Iterator[Piece]:
    yield "text", element.text or ""
    opens = not (element.text or "").strip()
    for child in element:
        yield from _pieces(child, opens and _name(element) in (*_BLOCKS, "text"))
        is_stray = child.tail == "." and _name(child) in _BLOCKS  # MEDLINE ends every abstract with one
        yield "text", "" if is_stray else child.tail or ""
        opens = opens and not (len(child) or (child.text or "").strip() or (child.tail or "").strip())


def _pieces(element: Any, opens_paragraph: bool = False) -> Iterator[Piece]:
    name = _name(element)
    if name in _SCRIPTS:
        yield _SCRIPTS[name], element_text(element)
    elif name in _HEADINGS or (name in _BOLD and opens_paragraph):
        text = element_text(element)
        title = " ".join(text.split()).rstrip(".:： ")
        if name in _HEADINGS:
            yield ("heading", title) if len(title) <= MAX_HEADING else ("text", f"\n\n{text}\n\n")
        else:
            runs_on = (element.tail or "").lstrip()[:1].islower() and title == text.strip()  # Patients were
            yield ("heading", title) if is_section_name(title) and not runs_on else ("text", text)
    elif name in ("math", "mfrac", *_MATH_SCRIPTS):
        yield from _formula(element)
    elif name not in _UNSEEN:
        gap = (
            "\n\n" if name in _BLOCKS else "\n" if name in _UNCLOSED else " " if name in ("td", "th") else ""
        )
        yield "text", gap
        yield from _content(element)
        yield "text", gap


def _formula(element: Any) -> Iterator[Piece]:
    """MathML, whose white space only lays out the markup."""
    name = _name(element)
    parts = [child for child in element if _name(child) != "text" or (child.text or "").strip()]
    is_tidy = not any(map(str.strip, filter(None, [element.text, *(part.tail for part in parts)])))
    if is_tidy and name in _MATH_SCRIPTS and len(parts) == 1 + len(_MATH_SCRIPTS[name]):
        yield from _formula(parts[0])
        yield from zip(_MATH_SCRIPTS[name], map(_formula_text, parts[1:]), strict=True)
    elif is_tidy and name == "mfrac":
        yield "text", fraction(map(_formula_text, parts))
    elif name not in _UNSEEN:
        opening, closing = {"msqrt": ("√(", ")"), "mfenced": "()", "mspace": (" ", "")}.get(name, ("", ""))
        yield "text", opening + (element.text or "").strip()
        for index, part in enumerate(parts):
            if index and name == "mfenced":
                yield "text", ","
            elif index and (_name(parts[index - 1]), _name(part)) == ("mn", "mfrac"):
                yield "text", " "  # 2 1/2
            yield from _formula(part)
            yield "text", (part.tail or "").strip()
        yield "text", closing


def _formula_text(element: Any) -> str:
    return _inline(_joined(_formula(element)))


def _name(element: Any) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else "annotation"
