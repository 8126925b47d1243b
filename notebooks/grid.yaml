# An example for `spen sweep`; see docs/sweeps.md.
notebook: 03_spen.ipynb
grid:
  inference_steps: [1, 2]
  rate: [2e-3, 5e-3]
fixed:
  steps: 100
