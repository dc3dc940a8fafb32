apiVersion: v2
name: node-metrics
description: The agent of the tutorial
version: 1.0.0
