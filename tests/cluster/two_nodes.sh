#!/bin/bash
# A two-node Slurm in FOLDER, which lives until standard input closes. Its daemons listen on every address,
# so start this only in namespaces of its own:
#
#   unshare --net --uts --pid --fork --kill-child --mount-proc two_nodes.sh FOLDER
set -euo pipefail
(($$ == 1)) && [[ -z $(ip -o link show up) ]] || exit 2
cd "$1"
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname localhost
mkdir -p state spool/n{1,2} tmp/n{1,2}

cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
TmpFS=$PWD/tmp/%n
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool/%n
SlurmctldPidFile=$PWD/controller.pid
SlurmdPidFile=$PWD/%n.pid
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=2 RealMemory=4000
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
export SLURM_CONF=$PWD/slurm.conf

(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \
    --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
slurmctld -D -c &
slurmd -D -N n1 &
slurmd -D -N n2 &
touch started
read -r || true # when the first process of the namespace ends, all do
