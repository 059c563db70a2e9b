# docs/kubernetes.md explains these values.

image:
  # Required. Build the Dockerfile, and push it where the cluster can pull it.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# An existing Secret with the keys SVMD_DATABASE_URL (of a PostgreSQL database) and SVMD_ADMIN_KEY.
secret: svmd

# Variables of every process: SVMD_… as in docs/settings.md, and OTEL_….
settings:
  SVMD_REQUIRE_PROMOTION: true

# More for every pod, as Kubernetes writes them; for a webhook's secret or a database's certificate.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
serviceAccountName: ""

# null leaves a field to the cluster, as OpenShift wants for the user and group.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  seccompProfile:
    type: RuntimeDefault

# Each pod's /tmp: uploads, exports, and the solver's machine code if it must be compiled again.
scratchSize: 4Gi

api:
  # null leaves the number to an autoscaler.
  replicas: 2
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {memory: 2Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  replicas: 2
  # The solver starts a thread for each CPU of the limit.
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {cpu: "2", memory: 4Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

migration:
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  # An Ingress is made if this is set.
  host: ""
  # A prefix, such as /svmd, also sets SVMD_ROOT_PATH.
  path: /
  className: ""
  tlsSecret: ""
  annotations: {}
