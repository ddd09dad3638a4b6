#!/bin/bash
# Core numbers. Near its time limit the job saves its work and requeues itself.
#
#   sbatch -N 2 -n 64 slurm/kcore.sbatch GRAPH RESULT.h5 [options of mpiapp kcore]
#
#SBATCH --job-name=mpiapp-kcore
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Slurm runs a copy of this script, so ask it where the original is. Site settings are in site.sh.
script=$(squeue --noheader --jobs="${SLURM_JOB_ID:?submit this script with sbatch}" --format=%o | head -n 1)
# shellcheck source=slurm/site.sh
source "${MPIAPP_SITE:-$(dirname "${script%%.sbatch*}")/site.sh}" || exit 2

(($# >= 2)) || fail "usage: sbatch kcore.sbatch GRAPH RESULT.h5 [options]"
run_to_the_end "$2" kcore "$1" "${@:3}"
