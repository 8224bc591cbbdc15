# Joins what shards.yaml wrote. Its log is the report, and it fails unless everything holds.
apiVersion: batch/v1
kind: Job
metadata:
  name: fencesim-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: merge
          image: fencesim # yours
          env:
            - {name: OUT, value: /results/run-1}
          command: [sh, -c]
          args:
            - fencesim merge "$OUT" --out "$OUT/result"
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: fencesim}
