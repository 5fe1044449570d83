#!/usr/bin/env bash
# Installs Zoo Runner outside the checkout, from a wheel and from a git URL, and uses it there.
# Both hold the last commit, not uncommitted changes.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

uv=("$checkout/.venv/bin/uv" --quiet)
pip=("$checkout/.venv/bin/pip" --quiet --python venv)
"${uv[@]}" venv --python "$checkout/.venv" venv

check() {
  rm -rf history public
  venv/bin/zoo-runner --workdir work --log-level warning "$@" | tail -n 1
  grep -q "First run" public/index.html
  test -s public/cases/ops~test_add.html
}

git clone --quiet "$checkout" clone
"${uv[@]}" build --wheel --python venv --out-dir wheels clone
"${uv[@]}" pip install --python venv --constraint clone/tests/constraints.txt wheels/zoo_runner-*.whl
rm -rf clone
check -s smoke -m test_add,test_relu

"${pip[@]}" uninstall --yes zoo-runner
"${pip[@]}" install "git+file://$checkout"
check --config cpu -s smoke -m test_add
