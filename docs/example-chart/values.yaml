image: node-metrics:1
interval: 30s
