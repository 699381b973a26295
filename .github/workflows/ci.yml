name: ci

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/callproof
            ~/.cache/huggingface
          key: downloads-${{ hashFiles('requirements.lock') }}
      # The public benchmark data is not in this repository.
      - run: bash .ci/run -m "not official"
