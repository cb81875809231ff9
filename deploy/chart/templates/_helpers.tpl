{{- define "exporter.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "exporter.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "exporter.name" .) -}}
{{- end -}}

{{- define "exporter.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes the root and extra labels. The chart's own win, since its selectors depend on them. */}}
{{- define "exporter.labels" -}}
{{- $root := first . -}}
{{- $own := include "exporter.selectorLabels" $root | fromYaml -}}
{{- merge $own (dict "app.kubernetes.io/version" $root.Chart.AppVersion) (last .) | toYaml -}}
{{- end -}}

{{/* Takes the root and extra labels. */}}
{{- define "exporter.metadata" -}}
name: {{ include "exporter.name" (first .) }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "exporter.labels" . | nindent 2 }}
{{- end -}}

{{/* Takes the root and a path. Basic auth and client certificates guard the probes' paths too. */}}
{{- define "exporter.probe" -}}
{{- if (first .).Values.web.existingSecret -}}
tcpSocket:
  port: metrics
{{- else -}}
httpGet:
  path: {{ last . }}
  port: metrics
{{- end }}
timeoutSeconds: 5
{{- end -}}
