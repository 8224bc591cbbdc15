#!/bin/sh
#SBATCH --job-name=fencesim
#SBATCH --requeue
#SBATCH --output=fencesim-%A-%a.log
#SBATCH --open-mode=append
# One task of the array that submit.sh makes. It uses the cores that it was given.
shards=$1
shift
# A folder for each job, so that merge never takes the shards of an earlier one.
out=fencesim-$SLURM_ARRAY_JOB_ID

fencesim "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --out "$out"
# A violation is a result too. The task has failed only if it left none.
test -f "$out/shard-$SLURM_ARRAY_TASK_ID-of-$shards.json"
