#!/bin/sh
# Makes the folder from which Home Assistant builds the add-on: assemble.sh NEW_FOLDER
# It builds from that folder alone, so the folder gets the server's sources and its Dockerfile.
set -eu
here=$(dirname "$(realpath "$0")")
containers=$here/../../containers
mkdir "${1:?name a new folder}"
sed -n 's/^!//p' "$containers/Dockerfile.dockerignore" |
    tar --create --directory "$here/../../.." --exclude __pycache__ --files-from - |
    tar --extract --directory "$1"
cat "$containers/Dockerfile" "$here/stage.Dockerfile" >"$1/Dockerfile"
cp -R "$here/config.yaml" "$here/DOCS.md" "$here/run.py" "$here/translations" "$1"
