name: cases

on:
  pull_request:
    paths: ["datasets_src/**", "cards/**"]

permissions:
  contents: read

jobs:
  check:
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
      - name: Prove every case
        run: callproof check datasets_src
      # No token: a pull request's code must never see one.
      - name: Compare with the published versions
        if: vars.HF_NAMESPACE != ''
        env:
          NAMESPACE: ${{ vars.HF_NAMESPACE }}
        run: |
          for manifest in datasets_src/*/dataset.toml; do
            name=$(basename "$(dirname "$manifest")")
            version=$(callproof build "datasets_src/$name" --out "dist/$name" --json |
              python -c 'import json, sys; print(json.load(sys.stdin)["version"])')
            callproof push "dist/$name" "$NAMESPACE/callproof-$name" --tag "v$version" --dry-run
          done
