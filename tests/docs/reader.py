"""Someone who types a page's commands into an empty folder.

Every `medcls` command is parsed, and its recipe or study resolved. Then it is run, but for these:

- one with a PLACEHOLDER or a path outside the folder, or that another program launches, is not;
- a study of more than `MOST_RUNS` runs gets `--dry-run`;
- `--ray ADDRESS` is dropped;
- `corpus` searches a local stand-in for PubMed;
- `serve` listens on any free port of loopback, where the page's requests are sent.
"""

import re
import shutil
import subprocess
import threading
from pathlib import Path

import yaml

from medcls.recipe import load_recipe, shipped_recipes
from medcls.serve.server import create_server, listen
from medcls.study import load_study
from tests.docs import stand_ins
from tests.docs.manual import ROOT, SHELLS, commands, every_command
from tests.docs.parsing import PLACEHOLDER, check_other_program, medcls_arguments, parse, resolve

MOST_RUNS = 4
LOCAL_URL = re.compile(r"(http://)?(127\.0\.0\.1|localhost):\d+")
OUTSIDE = re.compile(r"(^|=)(/|~|\.\.)")


class Reader:
    def __init__(self, cli, pubmed_url, names, exit_stack):
        self.cli, self.pubmed_url, self.names, self.exit_stack = cli, pubmed_url, names, exit_stack
        self.url = ""

    def follow(self, language, code):
        if language == "python":
            for path in re.findall(r'"([\w./-]+)"', code):
                self.provide(path)
            exec(self.redirected(code), self.names)
        elif language == "yaml":
            Path("block.yaml").write_text(code, "utf-8")
            (load_study if "axes" in yaml.safe_load(code) else load_recipe)("block.yaml")
        elif language in SHELLS:
            for words in commands(code):
                self.type(words)

    def type(self, words):
        if arguments := medcls_arguments(words):
            self.medcls(arguments, launched=Path(words[0]).name != "medcls")
        elif words[0] == "curl" and any(map(LOCAL_URL.match, words)):
            subprocess.run([*map(self.redirected, words), "--fail", "--noproxy", "*"], check=True)
        else:
            check_other_program(words)
            if words[0] == "make":
                for target in words[1:]:
                    for line in _medcls_lines_of(target):
                        self.follow("sh", line)

    def redirected(self, text):
        assert self.url or not LOCAL_URL.search(text), "the page has not started a server"
        return LOCAL_URL.sub(self.url, text)

    def medcls(self, arguments, launched=False):
        given = parse(arguments)
        if address := given.get("ray"):
            arguments = [word for word in arguments if word not in ("--ray", address)]
        for name in ("recipe", "study"):
            self.provide(given.get(name, ""))
        recipes = resolve(arguments)
        if launched or any(PLACEHOLDER.search(word) or OUTSIDE.search(word) for word in arguments):
            return
        if arguments[0] == "study" and len(recipes) > MOST_RUNS:
            arguments, recipes = [*arguments, "--dry-run"], []
        if arguments[0] == "corpus":
            arguments = [*arguments, "--eutils-url", self.pubmed_url]

        inputs = [given.get(name) for name in ("model", "file", "texts", "titles")]
        inputs += [*given.get("files", ()), *given.get("exclude", ())]
        for recipe in recipes:
            data = recipe.data
            inputs += [*recipe.teacher, data.train, data.dev, data.test, data.unlabelled]
            if data.dir and not data.dir.exists():
                stand_ins.write_data_folder(data.dir)
        for path in filter(None, inputs):
            self.provide(str(path))
        expanded = [path for word in arguments for path in (Path().glob(word) if "*." in word else [word])]
        code, _, messages = self.cli(*expanded)
        assert code == 0, f"medcls {' '.join(arguments)}\n{messages}"

    def provide(self, name):
        """Make an input that the page takes for granted, the way that another page makes it if one does."""
        path = Path(name.replace("*", "1") + ("1.xml.gz" if name.endswith("/") else ""))
        if OUTSIDE.search(name) or path.exists():
            return
        if path.parts[0] in ("medcls", "recipes", "tools") and (ROOT / path).is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, path)
        elif maker := _maker_of(path):
            self.medcls(maker)
        else:
            stand_ins.write_file(path)

    def serve(self, load, name, host, port, limits):
        """In place of `medcls.serve.serve`, which would not return."""
        listener = self.exit_stack.enter_context(listen("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = create_server(load, name, listener, limits)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        self.exit_stack.callback(thread.join)
        self.exit_stack.callback(setattr, server, "should_exit", True)
        self.type(["curl", "--max-time", "60", "--output", "health.json", f"{self.url}/health"])


def _maker_of(folder):
    """The command that writes this run folder or export."""
    for arguments in filter(None, map(medcls_arguments, every_command())):
        exports = arguments[0] == "export" and str(folder) == parse(arguments)["out"]
        if exports or (arguments[0] == "run" and f"out={folder}" in arguments):
            return arguments
    return (
        ["run", folder.name] if folder.parent == Path("runs") and folder.name in shipped_recipes() else None
    )


def _medcls_lines_of(target):
    rule = re.search(rf"^{re.escape(target)}:.*\n((\t.*\n)*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    return re.findall(r"\$\(BIN\)/(medcls .*)", rule[1]) if rule else []
