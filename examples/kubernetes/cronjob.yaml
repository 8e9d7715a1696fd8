# Autopilot every night, from a fresh clone. Apply rbac.yaml first, and see docs/clusters.md.
# The keys come from a secret, and stay in this pod:
#
#   kubectl --namespace ralph create secret generic ralph --from-env-file=keys.env
#
# where keys.env has the lines ANTHROPIC_API_KEY=... and GH_TOKEN=...
# The secret "registry" is for pulling the two images, if the nodes need one.
apiVersion: v1
kind: ConfigMap
metadata: {name: ralph, namespace: ralph}
data:
  # Your own settings, which need no trust: safety.allow_hosts, for one, goes here.
  ralph.yml: |
    sandbox:
      engine: kubernetes
      # PLACEHOLDER: the image for the sandboxes.
      image: "AGENT-IMAGE"
      kubernetes: {pull_secrets: [registry]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: ralph-autopilot, namespace: ralph}
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A second try would spend the budget again.
      backoffLimit: 0
      # An hour more than --max-duration, after which ralph still pushes what was verified.
      activeDeadlineSeconds: 18000
      template:
        spec:
          serviceAccountName: ralph
          restartPolicy: Never
          imagePullSecrets: [{name: registry}]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: ralph
              # PLACEHOLDER: an image with ralph, git and a shell.
              image: RALPH-IMAGE
              command:
                - /bin/sh
                - -ec
                - |
                  git -c credential.helper='!echo username=ralph; echo "password=$GH_TOKEN" #' clone "$REPOSITORY" project
                  cd project
                  exec ralph autopilot --budget 10 --max-duration 4h
              workingDir: /work
              env:
                # PLACEHOLDER: the repository's https address.
                - {name: REPOSITORY, value: "ADDRESS-OF-REPOSITORY"}
                - {name: XDG_CONFIG_HOME, value: /config}
                - {name: HOME, value: /work}
              envFrom:
                - secretRef: {name: ralph}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: work, mountPath: /work}
                - {name: tmp, mountPath: /tmp}
                - {name: config, mountPath: /config/ralph}
          volumes:
            - {name: work, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
            - {name: config, configMap: {name: ralph}}
