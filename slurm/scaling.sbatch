#!/bin/bash
# One command at 1, 2, 4... ranks, up to all that the job has. Writes each run's summary to
# FOLDER/ranks-N.json, and a row to FOLDER/scaling.tsv. MIN_RANKS skips counts that the graph is too large for.
#
#   sbatch -N 4 -n 128 slurm/scaling.sbatch GRAPH FOLDER [COMMAND [options]]      (kcore by default)
#
#SBATCH --job-name=mpiapp-scaling
#SBATCH --time=02:00:00
#SBATCH --no-requeue

# Slurm runs a copy of this script, so ask it where the original is. Site settings are in site.sh.
script=$(squeue --noheader --jobs="${SLURM_JOB_ID:?submit this script with sbatch}" --format=%o | head -n 1)
# shellcheck source=slurm/site.sh
source "${MPIAPP_SITE:-$(dirname "${script%%.sbatch*}")/site.sh}" || exit 2

(($# >= 2)) || fail "usage: sbatch scaling.sbatch GRAPH FOLDER [COMMAND [options]]"
graph=$1 folder=$2 command=${3:-kcore} nodes=$SLURM_JOB_NUM_NODES
most=${SLURM_NTASKS:-$nodes} ranks=${MIN_RANKS:-1}
columns=(ranks load solve write total supersteps bytes_sent)

mkdir -p "$folder"
"${launcher[@]}" "$mpiapp" doctor # so that no run is timed while it compiles the main kernels
(IFS=$'\t' && echo "${columns[*]}") >"$folder/scaling.tsv"
while true; do
    summary=$folder/ranks-$ranks.json
    rm -f "$folder/result.h5.ckpt" # a resumed run would seem fast
    "${launcher[@]}" --ntasks="$ranks" --nodes="$(((ranks * nodes + most - 1) / most))" \
        "$mpiapp" "$command" "$graph" "${@:4}" -o "$folder/result.h5" --json >"$summary"
    python3 -c '
import json, sys
run = json.load(sys.stdin)["run"]
print(*({**run, **run["seconds"]}[name] for name in sys.argv[1:]), sep="\t")
' "${columns[@]}" <"$summary" >>"$folder/scaling.tsv"
    ((ranks < most)) || break
    ranks=$((2 * ranks < most ? 2 * ranks : most))
done
cat "$folder/scaling.tsv"
