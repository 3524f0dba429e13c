#!/usr/bin/env bash
# What sweep.sh submits: slurm-job.sh SHARDS COMMAND...
#
# The command comes as arguments, so no shell reads it a second time. Where SHARDS is 0 it is run as it is, and
# otherwise as this array task's shard.
set -euo pipefail
shards=$1
shift
((shards)) || exec "$@"

# Slurm requeues a job that is preempted or loses its node, but not one that runs out of time. It sends USR1 shortly
# before that, so the task checkpoints and goes back into the queue itself.
requeue() {
    kill -TERM "$shard" || true
    wait "$shard" || scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    exit 0
}

echo "shard $SLURM_ARRAY_TASK_ID of $shards on $HOSTNAME, restarts so far: ${SLURM_RESTART_COUNT:-0}"
# Where Slurm does not confine tasks, those on one node would all bind their threads to its first cores.
unset OMP_PROC_BIND OMP_PLACES GOMP_CPU_AFFINITY KMP_AFFINITY
OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE} "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" &
shard=$!
trap requeue USR1
# Slurm signals every process of the job. Outliving the trainer gives it the time to checkpoint.
trap 'wait "$shard"; exit' TERM
wait "$shard" || {
    status=$?
    # Nor does Slurm requeue a task whose trainer is killed outright. A lack of memory would kill it every time.
    ((status == 128 + 9 && ${SLURM_RESTART_COUNT:-0} < 5)) || exit "$status"
    echo "the trainer was killed: the task goes back into the queue"
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
}
