apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: backroom
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: backroom}
