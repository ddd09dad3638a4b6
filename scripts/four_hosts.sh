#!/bin/bash
# Run COMMAND on a login node whose switch has four hosts, h0 to h3. Each host has its own network and name, and
# sees FOLDER/disks/HOST as FOLDER/local. FOLDER/rsh runs a command on a host. It makes devices and mounts,
# so start it only in namespaces of its own:
#
#   unshare --net --uts --mount --pid --fork --kill-child --mount-proc four_hosts.sh FOLDER COMMAND...
set -euo pipefail
(($$ == 1)) && [[ -z $(ip -o link show up) ]] || exit 2
cd "$1"
mount -t tmpfs none /run
hostname login
ip link set lo up
# The launcher then gives up writing to a lost host after seconds, and not after a quarter of an hour.
echo 3 >/proc/sys/net/ipv4/tcp_retries2
ip link add switch type bridge
ip addr add 192.0.2.100/24 dev switch
ip link set switch up
printf '127.0.0.1 localhost\n192.0.2.100 login\n' >/run/hosts

for n in 0 1 2 3; do
    ip netns add "h$n"
    ip link add "port$n" type veth peer name cable netns "h$n"
    ip link set "port$n" master switch up
    ip -n "h$n" addr add "192.0.2.1$n/24" dev cable
    ip -n "h$n" link set cable up
    ip -n "h$n" link set lo up
    echo "192.0.2.1$n h$n" >>/run/hosts
done
mount --bind /run/hosts /etc/hosts

mkdir -p local
cat >rsh <<'RSH'
#!/bin/bash
ip netns exec "$1" unshare --uts bash -ec \
    'hostname "$1"; mount --bind "$0/disks/$1" "$0/local"; mount -t tmpfs none /dev/shm; eval "${*:2}"' "${0%/*}" "$@"
status=$?
# Like ssh, it does not hear of the end of a command on a host that is cut off.
[[ -n $(ip -n "$1" link show cable up) ]] || exec sleep infinity
exit $status
RSH
chmod +x rsh
"${@:2}"
