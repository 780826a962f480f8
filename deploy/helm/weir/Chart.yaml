apiVersion: v2
name: weir
description: A rate-limit service for Envoy
type: application
version: 0.2.0
kubeVersion: ">=1.23.0-0"
