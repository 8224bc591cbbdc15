# An Indexed Job with one pod for each shard. When it is complete, apply merge.yaml:
#
#   kubectl apply -f shards.yaml
#   kubectl wait --for=condition=complete --timeout=2h job/fencesim-shards
#   kubectl apply -f merge.yaml
#   kubectl logs --follow job/fencesim-merge
#
# It needs an image with sh and fencesim, and a ReadWriteMany claim named fencesim.
# Give each run a new OUT, here and in merge.yaml, so that merge never takes the shards of an earlier one.
apiVersion: batch/v1
kind: Job
metadata:
  name: fencesim-shards
spec:
  completionMode: Indexed
  completions: 8 # the same as SHARDS
  parallelism: 8
  backoffLimit: 16
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: fencesim # yours
          env:
            - {name: SHARDS, value: "8"}
            - {name: SCENARIO, value: sound}
            - {name: RUNS, value: "1e9"}
            - {name: OUT, value: /results/run-1}
          command: [sh, -c]
          args:
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              fencesim simulate "$SCENARIO" --runs "$RUNS" --shard "$shard/$SHARDS" --out "$OUT"
              # A violation is a result too. The pod has failed only if it left none.
              test -f "$OUT/shard-$shard-of-$SHARDS.json"
          resources:
            limits: {cpu: "4", memory: 512Mi}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: fencesim}
