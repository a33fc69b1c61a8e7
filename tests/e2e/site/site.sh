#!/bin/bash
# A Kubernetes cluster with real kubelets. site.py starts this as process 1 of new network, mount and
# process namespaces, in a folder that holds the configuration. It ends when its standard input does,
# and the kernel then ends every process and mount that it made.
#
#   site.sh NODE...
set -eu
[ $$ = 1 ] || { echo "this must be process 1 of namespaces of its own" >&2; exit 2; }
state=$PWD
export KUBECONFIG=$state/kubeconfig HOME=$state TMPDIR=$state

# Nothing outside this folder can be changed from here: not the root file system, the cgroups or the
# kernel's settings.
mount --bind "$state" "$state"
cd "$state"
for path in / /sys/fs/cgroup /sys/fs/cgroup/*; do
  if mountpoint -q "$path"; then mount --no-mtab -o remount,bind,ro "$path"; fi
done
mount -t tmpfs run /run
for part in vm kernel fs; do
  mount --bind /proc/sys/$part /proc/sys/$part
  mount -o remount,bind,ro /proc/sys/$part
done
# The kubelet insists on these three values, so plain files stand in for them.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$state/$(basename "${setting%=*}")
  echo "${setting#*=}" > "$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

# No route leads out. The API server also answers on its Service's address, so no kube-proxy is needed.
ip link set lo up
ip link add br0 type bridge
ip link set br0 up
ip addr add 10.88.0.1/24 dev br0
ip addr add 10.96.0.1/32 dev br0
echo 1 > /proc/sys/net/ipv4/ip_forward

etcd --data-dir=etcd --unsafe-no-fsync > etcd.log 2>&1 &
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --secure-port=443 --advertise-address=10.88.0.1 \
  --service-cluster-ip-range=10.96.0.0/24 --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
  --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=https://10.96.0.1 \
  --service-account-key-file=tls.key --service-account-signing-key-file=tls.key --allow-privileged \
  --kubelet-preferred-address-types=InternalIP --enable-aggregator-routing --watch-cache=false \
  > api.log 2>&1 &
docker-registry serve registry.json > registry.log 2>&1 &
touch network-ready
until [ -e images-ready ] && kubectl get --raw /readyz > /dev/null 2>&1; do
  read -r -t 0.3 || [ $? -gt 128 ] || exit 1 # a pause, which also notices that the test has gone
done
kube-controller-manager --kubeconfig=kubeconfig --secure-port=0 --leader-elect=false \
  --root-ca-file=tls.crt --service-account-private-key-file=tls.key --flex-volume-plugin-dir="$state/flex" \
  --node-monitor-grace-period=25s --kube-api-qps=200 --kube-api-burst=400 > controllers.log 2>&1 &
kube-scheduler --kubeconfig=kubeconfig --secure-port=0 --leader-elect=false > scheduler.log 2>&1 &
coredns -conf Corefile > dns.log 2>&1 &

number=0
for name in "$@"; do
  address=10.88.0.1$number
  ip netns add "$name"
  ip link add "v$number" type veth peer name eth0 netns "$name"
  ip link set "v$number" master br0 up
  ip -n "$name" addr add "$address/24" dev eth0
  ip -n "$name" link set eth0 up
  ip -n "$name" link set lo up
  ip -n "$name" route add default via 10.88.0.1
  ip route add "10.244.$number.0/24" via "$address"
  nsenter --net="/run/netns/$name" unshare --mount --uts \
    bash "$(dirname "$0")/node.sh" "$name" "$address" > "$name/node.log" 2>&1 &
  number=$((number + 1))
done
cat > /dev/null
