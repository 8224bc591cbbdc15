#!/bin/sh
# Runs submit.sh on a real one-node Slurm, requeues a running task, and compares the merged result with
# the unsharded one. It needs root, jq, iproute2, Debian's slurm-wlm, and fencesim on PATH.
#
# The cluster has network, process and host name namespaces of its own. It listens only on their loopback,
# and every daemon ends with this script.
set -eu
if [ "${1:-}" != inside ]; then
  exec unshare --net --uts --pid --fork --mount-proc --kill-child "$0" inside
fi
here=$(cd "$(dirname "$0")" && pwd)
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, the resolver tells Slurm that there is no IPv4
hostname localhost
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
trap 'exit 1' INT TERM # the first process of a namespace ignores them otherwise
cd "$dir"

await() {
  deadline=$(($(date +%s) + 240))
  while [ "$(date +%s)" -lt "$deadline" ]; do
    if "$@"; then return; fi
    sleep 0.1
  done
  tail -n 20 ./*.log >&2
  echo "gave up waiting for: $*" >&2
  exit 1
}
shows() { [ "$(squeue --noheader --states=all --jobs="$1" --format=%T)" = "$2" ]; }
idle() { [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; }
drained() { [ -z "$(squeue --noheader)" ]; }

mungekey --create --keyfile=munge.key
munged --force --key-file="$dir/munge.key" --socket="$dir/munge.socket" --pid-file="$dir/munge.pid" \
  --log-file="$dir/munge.log" --seed-file="$dir/munge.seed" 2>/dev/null
export SLURM_CONF="$dir/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$dir/munge.socket,cred_expire=5
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
mkdir state spool
slurmctld
slurmd
await idle
echo "listening on: $(ss --listening --tcp --numeric --no-header | awk '{print $4}' | sort | xargs)"

set -- simulate check-then-append --runs 8e6 --seed 7 --workers 1
"$here/submit.sh" 4 "$@" >ids
read -r _ array _ merge <ids
await shows "${array}_2" RUNNING
await test -e "fencesim-$array-2.log"
scontrol requeue "${array}_2"
await drained
echo "task 2: $(scontrol show job "${array}_2" | grep -o 'Restarts=[0-9]*\|JobState=[A-Z]*' | xargs)"
echo "merge: $(scontrol show job "$merge" | grep -o ' ExitCode=[0-9]*' | xargs)"
scontrol show job "${array}_2" | grep -q Restarts=1

fencesim "$@" --format json | jq 'del(.run)' >whole.json
jq 'del(.run)' "fencesim-$array/result/result.json" | cmp - whole.json
echo "the merged result equals the unsharded one: $(jq -r '.results[0] | "\(.verdict), \(.histories) histories"' whole.json)"
