apiVersion: v2
name: svmd
description: A REST service that trains, versions and serves support vector machines.
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.25.0-0"
