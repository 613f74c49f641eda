name: fmolib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - anywidget>=0.9.18
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - matplotlib-base>=3.9
  - nbval
  - numpy>=2
  - pandas>=2.2.2
  - papermill>=2.6
  - pooch>=1.8
  - py-opencv>=4.11.0
  - pytorch>=2.11 # the CUDA build only where conda finds an NVIDIA driver
  - requests>=2.31
  - safetensors>=0.4
  - scipy>=1.13
  - tabulate>=0.9
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip
  - pip:
      # This also brings av, filterpy and typer, whose conda-forge releases are too old.
      - --editable .
