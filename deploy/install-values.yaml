# The values from which `make manifests` renders install.yaml. The rest are the chart's defaults.
image:
  repository: localhost/computing-unit-exporter
