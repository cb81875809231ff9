apiVersion: v1
kind: Service
metadata:
  {{- include "exporter.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    {{- include "exporter.selectorLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.web.port }}
      targetPort: metrics
