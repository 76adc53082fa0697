apiVersion: v2
name: uploads
description: A service behind a load balancer, whose Pods call AWS under a role of their own
version: 1.0.0
