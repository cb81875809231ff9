{{- if .Values.serviceMonitor.enabled -}}
{{- /* Without honorLabels, every alert would name the exporter's own pod and namespace. */ -}}
{{- $endpoint := dict "port" "metrics" "honorLabels" true "interval" .Values.serviceMonitor.interval -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "exporter.metadata" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "exporter.selectorLabels" . | nindent 6 }}
  endpoints:
    {{- merge $endpoint .Values.serviceMonitor.endpoint | list | toYaml | nindent 4 }}
{{- end }}
