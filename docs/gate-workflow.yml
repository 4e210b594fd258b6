# Fails when a loop loses threading, offload or vectorisation. To accept a loss, commit the
# artifact's optimisation-report.json as optimisation-baseline.json.
name: Optimisation gate
on: [push, pull_request]
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04  # pinned, because vectorisation depends on the compiler
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        # requirements.txt names psybuild and the PSyclone release to build with.
        run: pip install -r requirements.txt
      - name: Build
        run: make -j 2 FC=gfortran PSYBUILD_REMARKS=1
      - name: Report
        run: |
          psybuild report build --format json -o optimisation-report.json
          psybuild report build --format html -o optimisation-report
      - name: Compare with the baseline
        run: psybuild diff optimisation-baseline.json build --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: optimisation
          path: |
            optimisation-report
            optimisation-report.json
            build/**/*.opt.json
            build/**/*.opt-record.json.gz
            build/**/*.vect
            build/**/*.opt.yaml
