image: nginx:1.27
serviceAccount:
  annotations: {}
