#!/usr/bin/env bash
# Installs only what an export's requirements.txt names, in a new environment, and predicts and serves there.
# Run `make setup` first: the export is made by .venv.
#
#     tools/check_light_install.sh python3.14
: "${1:?Name a Python.}"
source "$(dirname "$0")/install_checks.sh"
MOST_MB=400

pairs=$work/pairs.csv
printf '%s\n' text_a,text_b 'heart pain,pain heart age' 'fever,heart' >"$pairs"
abstracts=$root/medcls/samples/abstracts_new.txt

"$root/.venv/bin/medcls" export "$root/tests/saved_models/v3_blend" export --texts "$pairs"
copy_source
"$1" -m venv light
light/bin/pip install --quiet --requirement export/requirements.txt
light/bin/pip install --quiet --no-deps ./source
PATH=$work/light/bin:$PATH

size=$(du -sm light | cut -f1)
echo "The environment takes $size MB."
[ "$size" -le "$MOST_MB" ]

medcls predict export "$pairs" -o labelled.xlsx
medcls predict export labelled.xlsx --explain -o labelled.html
medcls predict roles "$abstracts" -o roles.html
grep -c CONCLUSIONS roles.html

serve_and_ask export '{"text_a": "fever", "text_b": "pain"}'
serve_and_ask roles '"We enrolled 80 adults."'

says() { ! "${@:2}" 2>refusal.log && grep -E "$1" refusal.log; }
says 'without --no-deps' medcls run own_data data.train="$root/medcls/samples/queries_test.csv"
says 'without --no-deps' python -c 'import medcls; medcls.Classifier()'
says 'needs paddle.*pip install' medcls predict "$root/tests/saved_models/v3_blend" "$pairs"
[ ! -e runs ]
echo "The light install works."
