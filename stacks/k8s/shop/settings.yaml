apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  CURRENCY: EUR
  # Not one of the set's variables, so it reaches the cluster as written.
  GREETING: Welcome, ${customer}
