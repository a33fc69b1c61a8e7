#!/bin/bash
# One node, in network, mount and host-name namespaces of its own. site.sh starts it.
#
#   node.sh NAME ADDRESS
set -eu
name=$1 address=$2 folder=$PWD/$1
hostname "$name"
echo 1 > /proc/sys/net/ipv4/ip_forward
mount -t tmpfs run /run
mount --bind "$folder/log" /var/log
mount --bind "$folder/lib" /var/lib

# The host files and devices that the runtimes mount are faked. /home may hold the programs, so it is
# only laid over; /dev is the node's own, with the few real devices that containers need.
mount --bind "$folder/proc-driver" /proc/driver
mount -t overlay home -o "lowerdir=$folder/home:/home" /home
for device in null zero full random urandom tty kmsg ptmx; do
  touch "$folder/dev/$device"
  mount --bind "/dev/$device" "$folder/dev/$device"
done
mount --rbind "$folder/dev" /dev
mount --make-rshared /

containerd --config "$folder/containerd.toml" > "$folder/containerd.log" 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done

# The kubelet is killed while the file kubelet-down exists, and started again once that is gone.
while true; do
  kubelet --config "$folder/kubelet.json" --kubeconfig "$KUBECONFIG" --node-ip "$address" \
    >> "$folder/kubelet.log" 2>&1 &
  until [ -e "$folder/kubelet-down" ]; do sleep 0.5; done
  kill -9 $! || true
  while [ -e "$folder/kubelet-down" ]; do sleep 0.5; done
done
