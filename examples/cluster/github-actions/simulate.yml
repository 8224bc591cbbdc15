# Copy to .github/workflows/. Each job of the matrix runs one shard, and the last job gives the verdict.
name: simulate
on: workflow_dispatch
permissions:
  contents: read
env:
  FENCESIM: github.com/fencesim/fencesim/cmd/fencesim@latest # pin a version: shards of two do not merge
  SCENARIO: sound
  RUNS: "1e8"

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "$FENCESIM"
      - name: Simulate
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          # A violation is a result too. The job has failed only if it left none.
          fencesim simulate "$SCENARIO" --runs "$RUNS" --shard "$SHARD/$SHARDS" --out shards ||
            test -f "shards/shard-$SHARD-of-$SHARDS.json"
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shards/shard-*.json
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }} # a skipped job would count as a pass, so let merge name what is missing
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install "$FENCESIM"
      - uses: actions/download-artifact@v5
        with: {pattern: shard-*, path: shards, merge-multiple: true}
      - name: Merge
        run: fencesim merge shards --out result
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: result, path: result, overwrite: true}
