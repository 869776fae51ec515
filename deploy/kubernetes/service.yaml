apiVersion: v1
kind: Service
metadata:
  name: backroom
spec:
  selector: {app.kubernetes.io/name: backroom}
  ports:
    - {name: https, port: 443, targetPort: https}
