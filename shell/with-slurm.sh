#!/usr/bin/env bash
# Run a command beside a one-node Slurm of its own, on loopback, and stop that afterwards.
# Needs Debian's slurm-wlm and munge. Jobs in the partition `urgent` pre-empt the others: those in
# `main` are requeued, and those in the hidden `spot` are cancelled.
#
#   shell/with-slurm.sh pytest -m slurm
set -euo pipefail
PATH="$PATH:/usr/sbin"
if ! command -v slurmctld >/dev/null || ! command -v munged >/dev/null; then
  echo "error: install Slurm first: apt-get install slurm-wlm munge" >&2
  exit 1
fi
host=$(hostname -s)
address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 {print $1}')
if [[ $address != 127.* ]]; then
  echo "error: Slurm listens on the address of $(hostname), and $address is not loopback." >&2
  exit 1
fi

folder=$(mktemp -d)
chmod 755 "$folder"
daemons=()
stop() {
  scancel --me 2>/dev/null || true
  for _ in {1..20}; do [[ -n $(squeue --noheader 2>/dev/null) ]] && sleep 0.5; done
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$folder"
}
trap stop EXIT

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=$host($address)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=3
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=$host NodeAddr=$address CPUs=2
PartitionName=main Nodes=ALL Default=YES PriorityTier=1
PartitionName=spot Nodes=ALL PriorityTier=1 PreemptMode=CANCEL GraceTime=5 Hidden=YES
PartitionName=urgent Nodes=ALL PriorityTier=2
CONF

mungekey --create --keyfile "$folder/munge.key"
munged --foreground --force --socket "$folder/munge.socket" --key-file "$folder/munge.key" \
  --pid-file "$folder/munged.pid" --seed-file "$folder/munged.seed" &>"$folder/munged.log" &
daemons+=($!)
for _ in {1..100}; do [[ -S $folder/munge.socket ]] || sleep 0.1; done
for daemon in slurmctld slurmd; do
  "$daemon" -D &>"$folder/$daemon.log" &
  daemons+=($!)
done
for _ in {1..60}; do
  [[ $(sinfo --noheader --partition main --format %t 2>/dev/null) == idle ]] && started=yes && break
  sleep 0.5
done
if [[ -z ${started:-} ]]; then
  tail "$folder"/*.log >&2
  echo "error: Slurm did not start." >&2
  exit 1
fi
"$@"
