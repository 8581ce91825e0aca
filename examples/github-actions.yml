# Copy this to .github/workflows/data.yml, and set the repository's variable TIEOUT_WHEEL to a wheel's URL or path.
name: Data tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tieout:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install tieout
        env:
          WHEEL: ${{ vars.TIEOUT_WHEEL }}
        run: pip install "$WHEEL"

      - name: Test
        run: tieout test --report tieout.md --report tieout.xml --report tieout.html

      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: cat tieout.md >> "$GITHUB_STEP_SUMMARY"

      - name: Annotate the failures
        if: ${{ !cancelled() }}
        uses: mikepenz/action-junit-report@v5
        with:
          report_paths: tieout.xml
          annotate_only: true
          job_summary: false

      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: tieout
          path: |
            tieout.html
            tieout.xml
