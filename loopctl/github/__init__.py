"""The steps of the GitHub Action. `action.yml` runs them as `python -I -m loopctl.github STEP`."""
