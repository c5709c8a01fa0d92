#!/usr/bin/env bash
# Installs the last commit as a stranger would, from a wheel and from a git URL, and uses it. For Linux.
#
#     tools/check_install.sh python3.10 python3.11 python3.12
: "${1:?Name one or more Pythons on PATH.}"
source "$(dirname "$0")/install_checks.sh"

git clone --quiet "$root" "$work/clone"
"$1" -m pip wheel --quiet --no-deps --wheel-dir "$work" "$work/clone"
sources=("$work"/medcls-*.whl "git+file://$work/clone")
bin=$work/venv/bin
abstract='"We enrolled 80 adults."'

offline() { unshare --map-root-user --net "$@"; }

# Every file of the package arrived, and every module imports on this Python.
check_files() {
    local site
    site=$("$bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    diff -r -x __pycache__ -x recipes "$work/clone/medcls" "$site/medcls"
    diff -r -x __pycache__ "$work/clone/recipes" "$site/medcls/recipes"
}

import_all() {
    "$bin/python" -W ignore - <<'PYTHON'
import importlib, pkgutil, medcls
for module in pkgutil.walk_packages(medcls.__path__, "medcls."):
    if module.name != "medcls.__main__":
        importlib.import_module(module.name)
PYTHON
}

# Any arguments are a prefix for each command.
train_and_predict() {
    local texts=$work/clone/medcls/samples/abstracts_new.txt
    "$@" "$bin/medcls" run demo_abstracts train.max_steps=30 # after fewer, labels are near ties that int8 flips
    "$@" "$bin/medcls" predict runs/demo_abstracts "$texts" | grep -c '"label"'
    "$@" "$bin/medcls" export runs/demo_abstracts int8 --int8 --texts "${texts/new/train}"
    "$@" "$bin/medcls" predict int8 "$texts" | grep -c '"label"'
}

for python in "$@"; do
    "$python" -m venv --clear "$work/venv"

    echo "== $("$python" --version), from ${sources[0]##*/}"
    cd "$(mktemp -d -p "$work")"
    "$bin/pip" install --quiet --no-compile "${sources[0]}"
    "$bin/pip" check
    "$bin/pip" freeze | xargs
    check_files
    import_all
    train_and_predict
    PATH=$bin:$PATH serve_and_ask int8 "$abstract"

    echo "== $("$python" --version), from ${sources[1]##*/}, with the model cached and no network"
    cd "$(mktemp -d -p "$work")"
    "$bin/pip" install --quiet --force-reinstall --no-deps "${sources[1]}"
    check_files
    train_and_predict offline
    PATH=$bin:$PATH serve_and_ask int8 "$abstract"

    sources=("${sources[1]}" "${sources[0]}") # resolving is slow, so the two take turns at it
done
echo "All installs work."
