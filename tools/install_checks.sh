# What the check_*.sh scripts share. Sourcing it enters a new folder, which is deleted on exit.
set -euo pipefail
unset PYTHONPATH

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"

# pip builds in the folder that it is given, so it gets a copy.
copy_source() {
    mkdir source
    cp -r "$root"/{medcls,recipes,setup.py,pyproject.toml,README.md,LICENSE} source
}

# serve_and_ask MODEL TEXT_AS_JSON, with the medcls that is first on PATH.
serve_and_ask() {
    local address
    : >serve.log # or an earlier server's address could be read
    medcls serve "$1" --port 0 2>serve.log &
    server=$!
    until address=$(grep -so 'http://127.0.0.1:[0-9]*' serve.log); do
        kill -0 "$server" || { cat serve.log; return 1; }
        sleep 0.2
    done
    curl -fsS --noproxy '*' "$address" | grep -c '<textarea'
    curl -fsS --noproxy '*' "$address/predict" -H 'Content-Type: application/json' \
        -d "{\"texts\": [$2]}" | grep '"label":"'
    kill "$server"
    wait "$server"
    server=
}
