#!/usr/bin/env bash
# Installs only what an export's requirements.txt names, in a new environment, and predicts and serves there.
# Run `make setup` first: the export is made by .venv.
#
#     tools/check_light_install.sh python3.14
set -euo pipefail
: "${1:?Name a Python.}"
unset PYTHONPATH
MOST_MB=400

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"
pairs=$work/pairs.csv
printf '%s\n' text_a,text_b 'heart pain,pain heart age' 'fever,heart' >"$pairs"
abstracts=$root/medcls/samples/abstracts_new.txt

"$root/.venv/bin/medcls" export "$root/tests/saved_models/v3_blend" export --texts "$pairs"
mkdir source # pip builds in the folder that it is given
cp -r "$root"/{medcls,recipes,setup.py,pyproject.toml,README.md,LICENSE} source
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

declare -A asked=([export]='{"text_a": "fever", "text_b": "pain"}' [roles]='"We enrolled 80 adults."')
for model in export roles; do
    medcls serve "$model" --port 0 2>"$model.log" &
    server=$!
    until address=$(grep -so 'http://127.0.0.1:[0-9]*' "$model.log"); do
        kill -0 "$server" || { cat "$model.log"; exit 1; }
        sleep 0.2
    done
    curl -fsS --noproxy '*' "$address" | grep -c '<textarea'
    curl -fsS --noproxy '*' "$address/predict" -H 'Content-Type: application/json' \
        -d "{\"texts\": [${asked[$model]}]}" | grep '"label":"'
    kill "$server"
    wait "$server"
    server=
done

says() { ! "${@:2}" 2>refusal.log && grep -E "$1" refusal.log; }
says 'without --no-deps' medcls run own_data data.train="$root/medcls/samples/queries_test.csv"
says 'without --no-deps' python -c 'import medcls; medcls.Classifier()'
says 'needs paddle.*pip install' medcls predict "$root/tests/saved_models/v3_blend" "$pairs"
[ ! -e runs ]
echo "The light install works."
