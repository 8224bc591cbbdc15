#!/bin/sh
# Runs a fencesim command as a Slurm job array, and merges the shards when all have ended.
#
#   submit.sh 100 simulate design.yaml --runs 1e11
#
# Run it in a folder that every node sees, with fencesim on PATH there. SBATCH_PARTITION and the other
# SBATCH_ variables apply. The result lands in fencesim-JOB/result, and the merge job's exit code is the verdict.
set -eu
shards=$1
shift

array=$(sbatch --parsable --array="1-$shards" "$(dirname "$0")/shard.sbatch" "$shards" "$@")
array=${array%%;*}
# afterany, so that a lost shard is named by merge, and does not leave this job waiting for ever.
merge=$(sbatch --parsable --job-name=fencesim-merge --dependency="afterany:$array" --output="fencesim-$array.txt" \
  --wrap="fencesim merge fencesim-$array --out fencesim-$array/result")
echo "array $array merge ${merge%%;*}"
