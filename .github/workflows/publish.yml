# The git tag gate-v1.1.0 publishes gate@1.1.0 as HF_NAMESPACE/callproof-gate, tagged v1.1.0.
name: publish

on:
  push:
    tags: ["*-v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements.lock
      - name: Install
        run: pip install --constraint requirements.lock .
      - name: Build and push
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          NAMESPACE: ${{ vars.HF_NAMESPACE }}
        run: |
          name=${GITHUB_REF_NAME%-v*} version=${GITHUB_REF_NAME##*-v}
          source="datasets_src/released/$name@$version"
          test -d "$source" ||
            { echo "$name is not frozen at version $version: see CONTRIBUTING.md"; exit 1; }
          callproof build "$source" --out "dist/$name"
          callproof push "dist/$name" "$NAMESPACE/callproof-$name" --tag "v$version"
