# The same dependencies as pyproject.toml, which tests/test_project.py checks.
name: spen-completion
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - filelock>=3.12
  - fonttools>=4.50
  - freetype-py>=2.3
  - h5py>=3.11
  - ipywidgets>=8.1
  - joblib>=1.3
  - jupyterlab>=4.2
  - matplotlib>=3.8
  - numpy>=2
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.3
  - pooch>=1.8
  - pyyaml>=6
  - safetensors>=0.4
  - scikit-image>=0.24
  - scikit-learn>=1.5
  - scipy>=1.13
  - pytorch>=2.11
  - tqdm>=4.66
  - trimesh>=4.4
  - brotli-python
  - pip
  - pip:
      - --editable .
