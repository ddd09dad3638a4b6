#!/bin/bash
# A minimum cut for each line of PAIRS: a source and a sink, apart by a tab or, on a line with none, by
# spaces. Task N takes line N and writes FOLDER/cut-N.h5. Each saves its work and requeues by itself.
#
#   sbatch --array=1-100 -n 4 slurm/pairs.sbatch GRAPH PAIRS FOLDER [options of mpiapp mincut]
#
# For the flows and the bottlenecks alone, one job that reads the graph once is far faster:
#
#   sbatch -n 4 slurm/mincut.sbatch GRAPH R.h5 --pairs PAIRS
#
#SBATCH --job-name=mpiapp-pairs
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Slurm runs a copy of this script, so ask it where the original is. Site settings are in site.sh.
script=$(squeue --noheader --jobs="${SLURM_JOB_ID:?submit this script with sbatch}" --format=%o | head -n 1)
# shellcheck source=slurm/site.sh
source "${MPIAPP_SITE:-$(dirname "${script%%.sbatch*}")/site.sh}" || exit 2

line=${SLURM_ARRAY_TASK_ID:-0}
(($# >= 3 && line > 0)) || fail "usage: sbatch --array=1-LINES pairs.sbatch GRAPH PAIRS FOLDER [options]"

pair=$(sed -n "${line}p" "$2" | tr -d '\r')
separator=' '
[[ $pair != *$'\t'* ]] || separator=$'\t'
IFS=$separator read -r source sink more <<<"$pair"
[[ -n $sink && -z $more ]] || fail "$2, line $line: expected a source and a sink, not '$pair'"

mkdir -p "$3"
run_to_the_end "$3/cut-$line.h5" mincut "$1" --source="$source" --sink="$sink" "${@:4}"
