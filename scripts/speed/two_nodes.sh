#!/usr/bin/env bash
# The manual's two-node torchrun, in two network namespaces: two_nodes.sh OUT [key=value ...]
# One run is left alone. In another a node is killed, and both are resumed. It needs root.
set -euo pipefail
out=$(realpath -m "$1")
settings=(data=demo-tastes emb=random device=cpu "${@:2}")
bin=${BIN:-$(realpath "$(dirname "$0")/../.venv/bin")}

trap 'for n in 0 1; do ip netns pids hypersar$n | xargs -r kill -9; ip netns del hypersar$n; done' EXIT
ip netns add hypersar0
ip netns add hypersar1
ip link add eth0 netns hypersar0 type veth peer eth0 netns hypersar1
for n in 0 1; do
    ip -n hypersar$n address add 10.99.0.$((n + 1))/24 dev eth0
    ip -n hypersar$n link set eth0 up
    ip -n hypersar$n link set lo up
done

# The second node has a disk of its own, and so never sees the run folder.
node() {
    mkdir -p "$out"
    GLOO_SOCKET_IFNAME=eth0 OMP_NUM_THREADS=1 ip netns exec "hypersar$1" sh -c \
        '[ "$1" = 0 ] || mount -t tmpfs own "$2"; shift 2; exec "$@"' sh "$1" "$out" \
        "$bin/torchrun" --nnodes=2 --node-rank="$1" --nproc-per-node=1 --master-addr=10.99.0.1 \
        --master-port=29500 -m hypersar train "${settings[@]}" "out=$out/$2" resume=true
}

both() {
    node 1 "$1" &
    node 0 "$1"
    wait $!
}

both whole
for killed in 1 0; do
    node $killed "killed-$killed" &
    node $((1 - killed)) "killed-$killed" &
    survivor=$!
    until [ -e "$out/killed-$killed/checkpoint.safetensors" ]; do sleep 0.05; done
    ip netns pids hypersar$killed | xargs kill -9
    if wait $survivor; then
        echo "The other node ended as if all were well." >&2
        exit 1
    fi
    wait
    both "killed-$killed"
    cmp "$out"/{whole,killed-$killed}/model/model.json
    echo "With node $killed killed and resumed, the model is the same to the bit."
done
