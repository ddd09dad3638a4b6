# shellcheck shell=bash
# Every batch script here starts by reading this file.

# ======================== SITE SETTINGS: edit these, and nothing else ========================
# The account, partition and size of a job go on sbatch's command line.

# module load openmpi python
# source "$HOME/mpiapp/.venv/bin/activate"
# export MPIAPP_CACHE=$SCRATCH/mpiapp-kernels  # if compute nodes cannot write to ~/.cache
# export SLURM_MPI_TYPE=pmix                   # pmix for Open MPI, pmi2 for MPICH; if unset, mpiapp chooses

# When a rank is lost, --wait ends the others.
launcher=(srun --wait=30 --kill-on-bad-exit=0)

# ==================================== end of site settings ====================================

set -euo pipefail

fail() {
    echo "$*" >&2
    exit 2
}

# Failing all else, the environment that scripts/demo makes.
PATH=$PATH:$(dirname "${BASH_SOURCE[0]}")/../.venv/bin
mpiapp=$(command -v mpiapp) || fail "mpiapp is not on PATH; see the site settings in ${BASH_SOURCE[0]}"

# After `sbatch --export=NONE`, srun would keep the settings above from the ranks.
export SLURM_EXPORT_ENV=ALL

if [[ -z ${SLURM_MPI_TYPE:-} ]]; then
    SLURM_MPI_TYPE=$("$mpiapp" doctor --srun-plugin="$(scontrol show config | sed -n 's/^MpiDefault *= *//p')")
    export SLURM_MPI_TYPE
fi

# A checkpoint's header changes when, and only when, the work in it does.
header_of() {
    [[ ! -f $1 ]] || head -c 512 "$1" | cksum
}

# run_to_the_end OUTPUT ARGUMENTS...
# Run `mpiapp ARGUMENTS... -o OUTPUT`. If it stops early with new work saved, requeue this job.
run_to_the_end() {
    local output=$1 checkpoint=$1.ckpt previous='' argument before step status=0 cancelled=''
    shift
    for argument; do
        [[ $previous != --checkpoint ]] || checkpoint=$argument
        [[ $argument != --checkpoint=* ]] || checkpoint=${argument#*=}
        previous=$argument
    done
    before=$(header_of "$checkpoint")

    "${launcher[@]}" "$mpiapp" "$@" -o "$output" &
    step=$!
    trap 'kill -USR1 "$step" 2>/dev/null || true' USR1 # the time limit is near
    trap 'cancelled=yes' TERM                          # Slurm tells the ranks itself
    while kill -0 "$step" 2>/dev/null; do
        wait "$step" || true # a signal ends the wait early
    done
    wait "$step" || status=$?

    if ((status != 75)) || [[ -n $cancelled ]]; then
        exit "$status"
    elif [[ $(header_of "$checkpoint") == "$before" ]]; then
        echo "This run made no progress, so it is not requeued. Give it more time, or more ranks." >&2
        exit "$status"
    fi
    echo "Requeueing, to go on from $checkpoint" >&2
    # One task of an array may have the id of the whole array.
    scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
    exit "$status"
}
