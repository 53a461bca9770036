# Binder ignores pyproject.toml when this file exists, so the project's dependencies are repeated here.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - jupyterlab=4.6.4
  - ipython=9.17.1
  - ipywidgets=8.1.9
  - anywidget=0.11.0
  - jinja2=3.1.6
  - markupsafe=3.0.4
  - matplotlib-base=3.11.2
  - msgspec=0.21.1
  - nbformat=5.11.1
  - psutil=7.2.2
  - pygments=2.21.0
  - pygraphviz=2.0.3
  - python-graphviz=0.21
  - numpy=2.5.4
  - traitlets=5.16.1
  - pip
  - pip:
      - torchviz==0.0.3
