#!/usr/bin/env bash
# A plain install on a Python that Paddle does not support: all that needs no neural network must work.
#
#     tools/check_new_python.sh python3.15
: "${1:?Name a Python, 3.13 or later.}"
source "$(dirname "$0")/install_checks.sh"
samples=$root/medcls/samples

copy_source
"$1" -m venv venv
venv/bin/pip install --quiet --no-compile ./source
PATH=$work/venv/bin:$PATH

medcls predict roles "$samples/abstracts_new.txt" -o roles.html
python -c 'import medcls; print(medcls.load("roles").predict([open(0).read()]))' <"$samples/abstracts_new.txt" | grep METHODS
medcls check "$samples/queries_train.csv" >/dev/null
medcls run own_data data.train="$samples/queries_train.csv" head=tfidf
medcls evaluate runs/own_data "$samples/queries_test.csv"
python -c 'print((" " * 10**6 + "\n") * 30)' | gzip >blank.txt.gz # its guard leans on the standard library's insides
(medcls check blank.txt.gz || true) | grep '500 times its size'
if medcls predict "$root/tests/saved_models/v1_queries" "$samples/queries_new.txt" 2>refusal.log; then exit 1; fi
grep 'up to Python 3.12' refusal.log
echo "The install on $(python --version) works."
