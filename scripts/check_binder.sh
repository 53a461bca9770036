#!/usr/bin/env bash
# Verifies what can be verified of the Binder image without a Docker engine. Needs Linux, git, python3 and micromamba.
set -euo pipefail

cd "$(dirname "$0")/.."
command -v micromamba >/dev/null || { echo "micromamba is not on PATH; install it first" >&2; exit 1; }
envs="$PWD/.envs"
home="$(mktemp -d)"
trap 'rm -rf "$home"' EXIT

# On Binder the repository is the home folder. A scratch copy in that role also keeps your own Jupyter settings safe.
git ls-files -z --cached --others --exclude-standard | tar --create --null --ignore-failed-read --files-from - |
    tar --extract --directory "$home"
cd "$home"

echo "== 1/4: repo2docker accepts the repository"
python3 -m venv "$envs/repo2docker"
"$envs/repo2docker/bin/pip" install --quiet jupyter-repo2docker==2026.4.0
dockerfile="$("$envs/repo2docker/bin/repo2docker" --no-build --user-id 1000 --user-name jovyan .)"
for file in binder/environment.yml binder/postBuild; do
    grep -qF "$file" <<<"$dockerfile" || { echo "the Dockerfile does not use $file" >&2; exit 1; }
done

echo "== 2/4: the environment builds"
rm -rf "$envs/binder"
micromamba create --yes --quiet --prefix "$envs/binder" --file binder/environment.yml

as_on_binder() {
    local name unset=()
    for name in "${!JUPYTER@}" "${!IPYTHON@}" "${!PYTHON@}" "${!XDG_@}"; do unset+=(-u "$name"); done
    micromamba run --prefix "$envs/binder" env "${unset[@]}" HOME="$home" "$@"
}

echo "== 3/4: postBuild succeeds"
as_on_binder binder/postBuild
as_on_binder python -m pip check
as_on_binder jupyter lab workspaces export | grep -F notebooks/00-start.ipynb >/dev/null

echo "== 4/4: every notebook and solution runs within Binder's memory"
as_on_binder python scripts/measure_notebooks.py
echo "The Binder check passed."
