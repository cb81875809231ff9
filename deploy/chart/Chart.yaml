apiVersion: v2
name: computing-unit-exporter
description: Tells Prometheus which computing units are broken, why, and who must act
type: application
version: 0.1.0
appVersion: 0.1.0
